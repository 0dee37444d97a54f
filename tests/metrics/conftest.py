import pytest

import wa_lab as wa
from wa_lab.metrics.settings import Settings


@pytest.fixture(scope="package")
def meters(small_weights):
    """CPU meters by backend and metric, with seeded weights and the small VFIMamba."""
    yield {
        (backend, metric): Settings.of(backend=backend, weights=small_weights, device="cpu").meter(metric)
        for backend in ("official", "classical")
        for metric in ("aepe", "smoothness")
    }
    wa.release()
