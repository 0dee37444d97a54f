"""The range and the size of clips in memory. Their forms are in tests/scoring/test_measure.py."""

import tracemalloc
import warnings

import numpy as np
import pytest
from PIL import Image

from tests.cases import clip
from wa_lab.errors import VideoError, WaLabWarning
from wa_lab.video.arrays import as_frames

CLIP = clip(1, frames=5)


@pytest.mark.parametrize(
    ("values", "value_range", "outcome"),
    [
        (CLIP, (-1, 1), "clipped"),
        (CLIP, (0, 1), "clipped"),
        (CLIP / 127.5 - 1, (0, 1), "clipped"),
        (CLIP / 255, (0, 255), "nearly flat"),
        (CLIP / 127.5 - 1, (0, 255), "nearly flat"),
        (CLIP, (0, 65535), "nearly flat"),
    ],
)
def test_values_that_plainly_do_not_fit_their_range_are_warned_of(values, value_range, outcome):
    with pytest.warns(WaLabWarning, match=f"values run from .* but value_range is .* {outcome}"):
        as_frames(values, value_range=value_range)


@pytest.mark.parametrize("values", [1.3 * (CLIP / 127.5 - 1), CLIP / 2550 - 1, np.full(CLIP.shape, -1.0)])
def test_overshooting_dark_and_black_clips_fit(values):
    with warnings.catch_warnings(action="error"):
        frames = as_frames(values, value_range=(-1, 1))
    assert np.abs(frames - (values.clip(-1, 1) + 1) * 127.5).max() < 0.501


class TensorOnACard:
    """As much of a tensor as can be known without copying it."""

    shape = (1, 3, 5, 9000, 8000)

    def detach(self):
        raise AssertionError("It was copied.")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: np.broadcast_to(0.5, (2, 9000, 8000, 3)), "8000×9000 is over the limit"),
        (lambda: np.broadcast_to(np.uint8(0), (3, 1_000_001, 8, 8)), "over the limit of 1,000,000 frames"),
        (lambda: [np.broadcast_to(np.uint8(0), (9000, 8000, 1))] * 2, "8000×9000"),
        (lambda: [Image.new("1", (8000, 9000))] * 2, "8000×9000"),
        (TensorOnACard, "8000×9000"),
    ],
)
def test_a_clip_over_the_limits_is_refused_before_it_is_copied(make, cause):
    too_large = make()
    tracemalloc.start()
    try:
        with pytest.raises(VideoError, match=cause):
            as_frames(too_large)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000
