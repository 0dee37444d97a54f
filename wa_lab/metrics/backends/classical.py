"""The classical backend: OpenCV's estimators, which need no weights and give proxy values."""

from wa_lab.metrics.backends.backend import BuiltInBackend
from wa_lab.nets import classical


class ClassicalBackend(BuiltInBackend):
    """A meter of it keeps little more than one core busy, so it scores fastest in many small processes."""

    wants_gpu = False
    most_processes = 8
    most_cores = 1


CLASSICAL = ClassicalBackend("classical", classical.flow, classical.interpolate)
