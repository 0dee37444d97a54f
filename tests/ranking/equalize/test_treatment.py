"""Slowing a video, and deciding how to treat one."""

import numpy as np
import pytest

from tests.cases import clip
from wa_lab.ranking.equalize.slowing import frames_at, speed_for
from wa_lab.ranking.equalize.treatment import Footage, treatments
from wa_lab.video.choice import Choice
from wa_lab.video.lossless import write_lossless


def test_slow_motion_shows_what_lay_between_the_frames():
    fast = clip(frames=3, step=4, shake=0)
    truth = clip(frames=9, step=1, shake=0)
    slowed = np.stack(list(frames_at(fast, np.arange(9) / 4)))
    assert np.array_equal(slowed[::4], fast)
    inner = np.s_[:, 8:-8, 8:-8]
    held = fast[np.arange(9) // 4]
    assert np.abs(slowed[inner] - truth[inner].astype(int)).mean() < 0.1 * np.abs(held - truth.astype(int)).mean()


@pytest.mark.parametrize(("way", "speed"), [(10, 1), (9.6, 1), (5, 0.75), (1.5, 0.375), (0, 0)])
def test_the_speed_is_that_at_which_the_way_is_covered(way, speed):
    travelled = np.array([0, 1, 2, 5, 10])
    assert speed_for(np.column_stack([travelled, travelled]), way) == speed
    assert speed_for(np.column_stack([travelled, 0 * travelled]), way) == 1  # all of it may be shake


def test_beside_a_blank_video_the_other_is_frozen_and_faded_out(tmp_path):
    footage = {}
    for model, frames in {"blank": np.zeros((3, 40, 48, 3), np.uint8), "pan": clip(frames=3)[:, :40, :48]}.items():
        write_lossless(tmp_path / f"{model}.mkv", frames, 8)
        footage[model] = [Footage(tmp_path / f"{model}.mkv", Choice())]
    found = treatments(footage)
    assert (found["pan"].speed, found["pan"].gain) == (0, 0)
    assert len(np.unique(list(found["pan"].frames(footage["pan"][0])))) == 1
