from concurrent.futures import ThreadPoolExecutor

import pytest

from wa_lab.metrics.backends import open_meter
from wa_lab.metrics.settings import Settings
from wa_lab.protocol import PUBLISHED
from wa_lab.scoring.measurer import Measurer
from wa_lab.scoring.workers import start


class StandIn:
    """An official meter with the published weights, as far as its callers can tell. Its values are classical."""

    weights = PUBLISHED

    def __init__(self, metric):
        self.classical = open_meter(metric, backend="classical")
        self.provenance = self.classical.provenance

    def measure(self, frames, **options):
        values = self.classical.measure(frames, **options)
        return values | ({"lpips": (1 - values["ssim"]) / 4} if "ssim" in values else {})


@pytest.fixture
def published(monkeypatch):
    """Stands in for the networks, which then run in this process."""
    monkeypatch.setattr(Settings, "meter", lambda self, metric: StandIn(metric))
    monkeypatch.setattr(start, "ProcessWorker", lambda settings: Measurer(settings, ThreadPoolExecutor(1)))
    return StandIn
