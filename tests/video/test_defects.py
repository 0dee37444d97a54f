import numpy as np
import pytest

from tests.video.clips import moving_clip
from wa_lab.errors import WaLabError
from wa_lab.video.defects import DEFECTS, apply_defect

CLIP = moving_clip(12, 65, 49)


def order(frames):
    """Which of the original frames each frame is."""
    return [next(i for i, original in enumerate(CLIP) if np.array_equal(frame, original)) for frame in frames]


@pytest.mark.parametrize("name", DEFECTS)
def test_every_defect_starts_from_nothing_is_seeded_and_leaves_a_clip(name):
    before = CLIP.copy()
    assert np.array_equal(apply_defect(CLIP, name, 0), CLIP)
    for strength in (0.1, 1):
        spoilt = apply_defect(CLIP, name, strength)
        assert not np.array_equal(spoilt, CLIP)
        assert np.array_equal(spoilt, apply_defect(CLIP, name, strength))
        assert (spoilt.dtype, spoilt.shape[3]) == (np.uint8, 3)
        assert len(apply_defect(CLIP[:3], name, strength)) >= 3
    assert np.array_equal(CLIP, before)
    assert DEFECTS[name].describe(0.25) != DEFECTS[name].describe(1)


@pytest.mark.parametrize("name", ["flicker", "jitter", "noise", "blur", "compression"])
def test_more_strength_does_more_harm(name):
    harm = [np.abs(apply_defect(CLIP, name, strength) - CLIP.astype(float)).mean() for strength in (0.1, 0.5, 1)]
    assert harm[0] < harm[1] < harm[2]


def test_defects_of_timing():
    assert order(apply_defect(CLIP, "repeat", 0.25)) == sorted([*range(12)] * 2)
    assert order(apply_defect(CLIP, "freeze", 1)) == [0] * 12
    assert order(apply_defect(CLIP, "freeze", 0.5)) == [0, 1, 2, 3, 4] + [5] * 7
    dropped = order(apply_defect(CLIP, "drop", 0.5))
    assert (len(dropped), dropped) == (7, sorted(set(dropped)))
    shuffled = order(apply_defect(CLIP, "shuffle", 0.5))
    assert sorted(shuffled) == [*range(12)]
    assert np.count_nonzero(np.arange(12) != shuffled) == 6
    assert (apply_defect(CLIP, "cut", 0.25) != CLIP).any(axis=(1, 2, 3)).tolist() == [False] * 6 + [True] * 6


@pytest.mark.parametrize("length", [4, 7, 12])
@pytest.mark.parametrize("strength", [0.25, 0.5, 0.75, 1])
def test_dropping_frames_never_trims_a_clip(length, strength):
    kept = order(apply_defect(CLIP[:length], "drop", strength))
    assert (kept[0], kept[-1]) == (0, length - 1)
    assert 3 <= len(kept) < length


def test_descriptions_state_what_is_done():
    grey = np.full((4, 64, 96, 3), 128, np.uint8)
    assert DEFECTS["noise"].describe(0.25) == "σ = 8 of 255 levels"
    assert apply_defect(grey, "noise", 0.25).std() == pytest.approx(8, rel=0.02)
    assert DEFECTS["resolution"].describe(0.5) == "50% of width and height"
    assert apply_defect(grey, "resolution", 0.5).shape == (4, 32, 48, 3)


@pytest.mark.parametrize(("name", "strength", "cause"), [("rain", 1, "defect 'rain'"), ("blur", 2, "between 0 and 1")])
def test_mistakes_are_named(name, strength, cause):
    with pytest.raises(WaLabError, match=cause):
        apply_defect(CLIP, name, strength)
