"""Patterns in time, on synthetic errors with a known truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.inspection.simulated import drift, found_in, noise, rhythm, spike
from wa_lab.inspection.decompose import aligned, find_patterns

STEPS = np.arange(48)
DRIFT = ("drift", None, None)


@pytest.mark.slow
def test_a_rhythm_is_found_with_its_period():
    rng = np.random.default_rng(0)
    assert sum(("rhythm", 4, 3) in found_in(noise(rng) * rhythm(4, 3)) for _ in range(50)) >= 45


@pytest.mark.slow
def test_a_model_without_a_pattern_seldom_draws_a_finding():
    rng = np.random.default_rng(0)
    assert sum(bool(found_in(noise(rng))) for _ in range(120)) <= 6


SHAPES = {
    "a video VAE": (np.tile([0.209, 0.138, 0.088, 0.072], 12), [("rhythm", 4, 0)]),
    "chunks that decay": (np.tile(np.geomspace(1, 2, 12), 4), [("rhythm", 12, 11)]),
    "a dark frame every 17": (rhythm(17, 0, 4) * rhythm(17, 1, 3), [("rhythm", 17, 0)]),
    "a huge first step": (spike(0, 30), [("spike", None, 0)]),
    "a huge last step": (spike(47, 30), [("spike", None, 47)]),
    "one bad frame, two bad steps": (spike(20, 3) * spike(21, 4), [("spike", None, 21)]),
    "two spikes": (spike(8, 2) * spike(24, 2), [("spike", None, 8), ("spike", None, 24)]),
    "a dip": (spike(20, 0.2), []),
    "faults that grow late": (np.exp(np.maximum(STEPS - 36, 0) / 10), [DRIFT]),
    "a jump that stays": (np.where(STEPS < 24, 1, 2), [DRIFT]),
    "a fall": (drift(0.5), [DRIFT]),
    "all three": (rhythm(4, 3) * spike(0, 3) * drift(2), [("rhythm", 4, 3), ("spike", None, 0), DRIFT]),
    "trifles": (rhythm(4, 3, 1.04) * spike(0, 1.04) * drift(1.04), []),
}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("cases", [100, 2000])
def test_each_rise_is_explained_once(name, cases):
    shape, truth = SHAPES[name]
    assert found_in(noise(np.random.default_rng(0), cases) * shape) == truth


def test_one_wild_case_is_no_finding():
    errors = noise(np.random.default_rng(0))
    errors[0] *= rhythm(5, 0, 20) * spike(7, 1000) * drift(20)
    assert found_in(errors) == []


def test_sizes_and_intervals_are_those_of_the_cases():
    sizes = np.array([[1.4], [1.5], [1.6]] * 2)
    [found] = find_patterns(aligned(np.log(rhythm(4, 3, sizes))))
    logs = np.log(sizes[:, 0])
    assert found.ratio == pytest.approx(np.exp(logs.mean()))
    assert 1.3 < found.low < found.ratio < found.high < 1.7
    assert found.cases == 6


def test_videos_that_end_early_leave_no_step_in_the_mean():
    logs = np.tile(STEPS / 10, (4, 1))
    logs[:2, 20:] = np.nan
    assert np.diff(np.nanmean(aligned(logs), axis=0)) == pytest.approx(0.1)


def test_a_case_counts_only_for_what_it_reaches():
    errors = noise(np.random.default_rng(0), 60) * spike(40, 3) * rhythm(4, 1, 2)
    errors[:20, 16:] = np.nan
    found = find_patterns(aligned(np.log(errors)))
    assert [(each.kind, each.place, each.cases) for each in found] == [("rhythm", 1, 60), ("spike", 40, 40)]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 16), min_size=1, max_size=12), st.integers(0, 99))
def test_the_level_and_order_of_cases_change_nothing(lengths, seed):
    rng = np.random.default_rng(seed)
    errors = noise(rng, len(lengths), 16) * rhythm(3, 1, 3, steps=16)
    errors[np.arange(16) >= np.array(lengths)[:, None]] = np.nan
    levels = rng.lognormal(0, 3, (len(lengths), 1))
    assert found_in(errors) == found_in((errors * levels)[::-1])
