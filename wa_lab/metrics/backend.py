"""FORWARDER: the code of these names is moving here."""

from wa_lab.metrics.backends import BUILT_IN as BUILT_IN
from wa_lab.metrics.backends import Backend as Backend
from wa_lab.metrics.backends import backend_of as backend_of
from wa_lab.metrics.backends.backend import release as release
