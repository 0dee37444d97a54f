import pytest

from wa_lab.metrics.backends import open_meter


@pytest.fixture(scope="package")
def meters(small_weights):
    """CPU meters by backend and metric, with seeded weights and the small VFIMamba."""
    return {
        (backend, metric): open_meter(metric, backend=backend, weights=small_weights, device="cpu")
        for backend in ("official", "classical")
        for metric in ("aepe", "smoothness")
    }
