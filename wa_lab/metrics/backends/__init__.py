"""FORWARDER: these names are in ``wa_lab.metrics.backend``."""

from wa_lab.metrics.backend import BUILT_IN as BUILT_IN
from wa_lab.metrics.backend import CLASSICAL as CLASSICAL
from wa_lab.metrics.backend import OFFICIAL as OFFICIAL
from wa_lab.metrics.backend import Backend as Backend
from wa_lab.metrics.backend import backend_of as backend_of


def open_meter(metric, **options):
    from wa_lab.metrics.settings import Settings

    return Settings.of(**options).meter(metric)
