import pytest

from wa_lab.metrics.backend import CLASSICAL
from wa_lab.metrics.base import Meter
from wa_lab.metrics.settings import Settings
from wa_lab.protocol import PUBLISHED
from wa_lab.scoring import workers
from wa_lab.scoring.measurer import Measurer


class StandIn(Meter):
    """An official meter with the published weights, as far as its callers can tell. Its values are classical."""

    weights = PUBLISHED

    def __init__(self, metric):
        self.classical = Settings.of(backend=CLASSICAL).meter(metric)
        for name in ("metric", "title", "provenance", "min_side"):
            setattr(self, name, getattr(self.classical, name))

    def _rows(self, frames, scale):
        for row in self.classical.rows(frames, scale):
            values = dict(zip(self.classical.names, row, strict=True))
            values["lpips"] = (1 - values.get("ssim", 1)) / 4
            yield [values[name] for name in self.names]


@pytest.fixture
def published(monkeypatch):
    """Stands in for the networks, which then run in this process."""
    real_meter = Settings.meter

    def meter(settings, metric):
        return StandIn(metric) if settings.backend.is_official else real_meter(settings, metric)

    monkeypatch.setattr(Settings, "meter", meter)
    monkeypatch.setattr(workers, "_child_process", lambda own: workers.Worker(Measurer(own).answer, lambda: None))
    return StandIn
