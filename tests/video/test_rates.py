"""Rates that are equal but for rounding, and thinning by them."""

import numpy as np
import pytest

import wa_lab as wa
from tests.video.clips import moving_clip, write_animation
from wa_lab.video.choice import Choice, frame_step, same_rate
from wa_lab.video.read import chosen_frames, thinned


def gif(hundredths):
    """The rate of a GIF whose frames last this many hundredths of a second."""
    return 100 / hundredths


@pytest.mark.parametrize(
    ("stored", "wanted", "step"),
    [
        (24, 8, 3),
        (29.97, 15, 2),
        (gif(12), 8, 1),
        (gif(13), 8, 1),
        (gif(8), 12, 1),
        (gif(6), 8, 2),
        (gif(3), 30, 1),
        (8.33333, 8, 1),  # as a table holds it
    ],
)
def test_rounding_does_not_spoil_a_whole_step(stored, wanted, step):
    assert frame_step(stored, wanted) == step


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [(24, 16), (8, 16), (gif(11), 8), (gif(14), 8), (gif(9), 10), (8.2, 8), (25, 24), (25, 30), (20, 24), (50, 48)],
)
def test_other_rates_keep_their_ratio(stored, wanted):
    assert frame_step(stored, wanted) == stored / wanted


def test_sameness_holds_either_way_round_and_not_for_multiples():
    assert same_rate(8, gif(12)) and same_rate(gif(12), 8) and same_rate(30, 29.97)
    assert not same_rate(16, 8) and not same_rate(8, 16) and not same_rate(24, 25)


def test_thinning_keeps_the_nearest_frames():
    assert list(thinned(range(9), 4 / 3)) == [0, 1, 3, 4, 5, 7, 8]


@pytest.mark.parametrize("hundredths", [12, 13])
def test_a_gif_saved_at_the_chosen_rate_loses_no_frame(hundredths):
    choice = Choice.of(1920, fps=8)
    assert len(list(chosen_frames(choice, np.zeros((40, 4, 4, 3), np.uint8), gif(hundredths)))) == 40
    assert choice.warning(gif(hundredths)) is None


@pytest.mark.slow
def test_a_gif_measures_the_same_at_the_rate_it_was_saved_with(tmp_path):
    path = write_animation(tmp_path / "a.gif", moving_clip(17), duration=125)
    whole = wa.measure(path, backend="classical").values
    chosen = wa.measure(path, backend="classical", fps=8).values
    assert (chosen.frame_count, chosen.measured_fps, chosen.mse) == (17, 8, whole.mse)
