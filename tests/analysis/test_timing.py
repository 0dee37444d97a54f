"""``wa.timing`` and its figure, on synthetic errors and videos with a known truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wa_lab as wa
from tests.analysis.simulated_errors import drift, found_in, noise, rhythm, spike, table_of
from tests.made_up import corpus, pan, run_of, write_video

STEPS = np.arange(48)
DRIFT = ("drift",)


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
    "a huge first step": (spike(0, 30), [("spike", 0, 0)]),
    "a huge last step": (spike(47, 30), [("spike", 47, 47)]),
    "one bad frame, two bad steps": (spike(20, 3) * spike(21, 4), [("spike", 20, 21)]),
    "a bad start": (np.r_[7, 5, 3.5, 2, np.ones(44)], [("spike", 0, 3)]),
    "a bad end": (np.r_[np.ones(42), 2, 3, 5, 9, 20, 50], [("spike", 42, 47)]),
    "two spikes": (spike(8, 2) * spike(24, 2), [("spike", 8, 8), ("spike", 24, 24)]),
    "a dip": (spike(20, 0.2), []),
    "faults that grow late": (np.exp(np.maximum(STEPS - 36, 0) / 10), [DRIFT]),
    "a jump that stays": (np.where(STEPS < 24, 1, 2), [DRIFT]),
    "a fall": (drift(0.5), [DRIFT]),
    "all three": (rhythm(4, 3) * spike(0, 3) * drift(2), [("rhythm", 4, 3), ("spike", 0, 0), DRIFT]),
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


def test_a_long_video_shows_all_its_patterns():
    steps = 810
    shape = rhythm(81, 80, 2, steps) * spike(333, 1.5, steps) * np.where(np.arange(steps) < 507, 1, 2)
    assert found_in(noise(np.random.default_rng(0), 100, steps) * shape) == [
        ("rhythm", 81, 80),
        ("spike", 333, 333),
        DRIFT,
    ]


def test_sizes_and_intervals_are_those_of_the_cases():
    sizes = np.array([[1.4], [1.5], [1.6]] * 2)
    [found] = wa.timing(table_of(m=rhythm(4, 3, sizes)), "mine").itertuples()
    assert found.ratio == pytest.approx(np.exp(np.log(sizes).mean()))
    assert 1.3 < found.low < found.ratio < found.high < 1.7
    assert (found.cases, found.status) == (6, "own")


def test_a_case_counts_only_for_what_it_reaches():
    errors = noise(np.random.default_rng(0), 60) * spike(40, 3) * rhythm(4, 1, 2)
    errors[:20, 16:] = np.nan
    found = wa.timing(table_of(m=errors), "mine")
    assert found[["kind", "frame", "cases"]].values.tolist() == [["rhythm", 1, 60], ["spike", 40, 40]]


@settings(max_examples=15)
@given(st.lists(st.integers(4, 16), min_size=3, max_size=12), st.integers(0, 99))
def test_the_level_and_order_of_cases_change_nothing(lengths, seed):
    rng = np.random.default_rng(seed)
    errors = noise(rng, len(lengths), 16) * rhythm(3, 1, 3, steps=16)
    errors[np.arange(16) >= np.array(lengths)[:, None]] = np.nan
    levels = rng.lognormal(0, 3, (len(lengths), 1))
    assert found_in(errors) == found_in((errors * levels)[::-1])


def beating(period=4, steps=40):
    return noise(np.random.default_rng(0), steps=steps) ** 0.2 * rhythm(period, 3, 2, steps)


def test_a_table_may_be_shuffled_and_have_gaps_or_only_odd_frames():
    table = table_of(m=beating(5)).sample(frac=0.98, random_state=0)
    assert wa.timing(table, "mine")[["period", "frame"]].values.tolist() == [[5, 3]]
    [of_odd] = wa.timing(table[table.frame % 2 == 1], "mine").itertuples()
    assert (of_odd.period, of_odd.frame) == (10, 3)
    assert "may be 5" in of_odd.message


def test_repeated_frames_are_a_rhythm_of_two():
    assert found_in(noise(np.random.default_rng(0)) * rhythm(2, 0, 0)) == [("rhythm", 2, 1)]


def test_samples_are_no_cases():
    table = table_of(m=beating())
    with pytest.raises(wa.WaLabError, match="column sample"):
        wa.timing(table.assign(case=table.case % 2), "mine")
    with pytest.raises(wa.WaLabError, match="not tested for m"):
        wa.timing(table.assign(sample=table.case, case=table.case % 2), "mine")


def test_models_that_cannot_be_tested_are_named():
    still = np.zeros((5, 40))
    table = table_of(beat=[*beating(), *still], frozen=still, short=beating(steps=3))
    with pytest.warns(wa.WaLabWarning, match="not tested for frozen, short"):
        assert wa.timing(table, "mine")[["model", "period", "cases"]].values.tolist() == [["beat", 4, 12]]
    figure = wa.plot.timing(table, "mine")
    assert "no curve for frozen" in figure.layout.title.text
    line = figure.data[0]
    assert line.x[line.marker.size > 5].tolist() == list(range(3, 40, 4))
    assert line.y[3] / line.y[2] == pytest.approx(2, rel=0.05)


def test_what_is_no_error_by_frame_is_refused(tmp_path):
    table = table_of(m=beating())
    for wrong in (table.assign(mine=-table.mine), table.assign(mine="high"), table.assign(frame=table.frame / 3)):
        with pytest.raises(wa.WaLabError, match="numbers of 0 or more"):
            wa.timing(wrong, "mine")
    with pytest.raises(wa.WaLabError, match="called 'frame'"):
        wa.timing(table.drop(columns="frame"), "mine")
    with pytest.raises(wa.WaLabError, match="no per-frame values"):
        wa.timing(run_of(tmp_path, corpus(4)))


@pytest.mark.slow
def test_bad_ends_are_spikes_that_say_what_to_trim(case):
    run = wa.score(case("bad_ends") / "v", backend="classical", progress=False)
    for value, frames in {"aepe": [[44, 47], [0, 3]], "mse": [[45, 47], [1, 3]]}.items():
        found = wa.timing(run, value)
        assert found[["model", "kind", "status"]].values.tolist() == [
            ["fade", "spike", "proxy"],
            ["flash", "spike", "proxy"],
        ]
        assert found[["frame", "last_frame"]].values.tolist() == frames
        assert "trim from frame 45 on" in found.message[0]
        assert "trim frames 0 to 3" in found.message[1]


@pytest.mark.slow
def test_protocols_are_not_mixed_and_chosen_frames_are_traced_to_the_files(tmp_path):
    for number in range(9):
        frames = pan(frames=14, speed=1 + number % 3, size=(64, 64))
        frames[9] //= 2
        write_video(tmp_path / f"{'late' if number < 7 else 'whole'}/m/c{number}.mp4", frames)
    wa.score(tmp_path / "late", tmp_path / "a", backend="classical", frames="4:", progress=False)
    wa.score(tmp_path / "whole", tmp_path / "b", backend="classical", progress=False)
    found = wa.timing(wa.load(tmp_path / "a", tmp_path / "b")).query("kind == 'spike'")
    assert found[["frame", "last_frame", "cases"]].values.tolist() == [[4, 5, 7]]
    assert "4, 5 are 8, 9 in the files" in found.message.iloc[0]
