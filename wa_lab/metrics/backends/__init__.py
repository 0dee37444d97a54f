"""FORWARDER: these names are in ``wa_lab.metrics.backend``."""

from wa_lab.metrics.backend import BUILT_IN as BUILT_IN
from wa_lab.metrics.backend import CLASSICAL as CLASSICAL
from wa_lab.metrics.backend import OFFICIAL as OFFICIAL
from wa_lab.metrics.backend import Backend as Backend
from wa_lab.metrics.backend import backend_of as backend_of


def open_meter(metric, **options):
    from wa_lab.metrics.settings import Settings

    return Settings.of(**options).meter(metric)


Backend.uses_device = Backend.is_benchmarks = Backend.loads_weights = Backend.is_official
Backend.wants_gpu = property(lambda self: self.name != "classical")
Backend.most_processes = property(lambda self: 8 if self.name == "classical" else 1)
Backend.most_cores = property(lambda self: 1 if self.name == "classical" else 4)
