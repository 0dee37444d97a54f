"""The range and the size of clips in memory. Their forms are in tests/scoring/test_measure.py."""

import warnings

import numpy as np
import pytest

import wa_lab as wa
from tests.make_cases import clip
from wa_lab.errors import WaLabWarning
from wa_lab.video.arrays import as_frames

CLIP = clip(1, frames=5)


@pytest.mark.parametrize(("values", "value_range"), [(CLIP, (-1, 1)), (CLIP, (0, 1)), (CLIP / 127.5 - 1, (0, 1))])
def test_values_far_beyond_their_range_are_refused(values, value_range):
    with pytest.raises(wa.WaLabError, match="value_range"):
        wa.measure(values, backend="classical", value_range=value_range)


@pytest.mark.parametrize(("values", "value_range"), [(CLIP / 255, (0, 255)), (CLIP, (0, 65535))])
def test_a_nearly_flat_clip_is_warned_of(values, value_range):
    with pytest.warns(WaLabWarning, match="nearly flat"):
        as_frames(values, value_range=value_range)


def test_rounding_below_black_and_above_white_is_let_through():
    values = CLIP / 255
    values[0, 0, :2] = [[-0.0001], [1.0001]]
    frames = as_frames(values)
    assert frames[0, 0, :2, 0].tolist() == [0, 255]
    assert np.array_equal(frames[1:], CLIP[1:])


@pytest.mark.parametrize("values", [1.3 * (CLIP / 127.5 - 1), CLIP / 2550 - 1, np.full(CLIP.shape, -1.0)])
def test_overshooting_dark_and_black_clips_fit(values):
    with warnings.catch_warnings(action="error"):
        frames = as_frames(values, value_range=(-1, 1))
    assert np.abs(frames - (values.clip(-1, 1) + 1) * 127.5).max() < 0.501


@pytest.mark.parametrize(
    ("shape", "cause"), [((2, 9000, 8000, 3), "8000×9000 is over"), ((3, 1_000_001, 8, 8), "1,000,000 frames")]
)
def test_a_clip_over_the_limits_is_refused(shape, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        as_frames(np.broadcast_to(0.5, shape))
