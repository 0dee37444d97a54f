import pytest

import wa_lab as wa
from tests.made_up import pan


@pytest.fixture(scope="session")
def official(small_weights):
    """A run of the official backend with seeded weights, and its inspector, which keeps the maps that are so slow."""
    run = wa.score(pan(frames=3), weights=small_weights, progress=False)
    return run, wa.inspect(run)
