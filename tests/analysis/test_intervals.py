import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.analysis.coverage import ERRORS, SCORES, coverage, ratio_coverage, settled_as_advised
from wa_lab.analysis.intervals import cases_needed, duels, mean_intervals, ratio_interval


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.slow
def test_intervals_cover_the_mean_nine_times_in_ten_from_three_cases_up(name):
    assert min(coverage(SCORES[name], cases, trials=2000) for cases in (3, 4, 6, 12, 30)) >= 0.9


def test_few_or_equal_values_have_no_interval():
    values = pd.DataFrame({"two": [1, 2, None], "equal": [0.3, 0.1 + 0.2, 0.3], "three": [1, 2, 3]})
    table = mean_intervals(values)
    assert table.low.isna().tolist() == table.high.isna().tolist() == [True, True, False]
    assert table.high["three"] == pytest.approx(2 + 1.5 * stats.t.ppf(0.975, 2) / np.sqrt(3))
    assert table.p["equal"] == stats.binomtest(3, 3).pvalue


@given(st.lists(st.integers(-50, 100), min_size=3, max_size=20).filter(lambda values: len(set(values)) > 1))
def test_the_interval_contains_students_and_agrees_with_its_p(values):
    row = mean_intervals(pd.DataFrame({"x": values})).iloc[0]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert row.low < low < high < row.high
    assert (row.p < 0.05) == (row.low > 0 or row.high < 0)


def test_many_equal_models_are_not_told_apart_by_chance():
    table = duels(np.random.default_rng(0).normal(size=(60, 20)))
    assert (table["p"] < 0.05).any()
    assert not table["settled"].any()


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 1000).map(lambda x: x / 10)] * 2), min_size=1, max_size=12))
def test_a_duel_is_the_interval_of_the_paired_differences(rows):
    scores = pd.DataFrame(rows, columns=["a", "b"], dtype=float)
    expected = mean_intervals((scores.a - scores.b).to_frame()).iloc[0]
    found = duels(scores.to_numpy())
    assert [found[name][0, 1] for name in expected.index] == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("seed", range(5))
def test_checkpoints_that_barely_differ_get_the_plain_formula(seed):
    generator = np.random.default_rng(seed)
    first = generator.uniform(40, 95, 200)
    scores = pd.DataFrame({"a": first, "b": first + generator.normal(1e-5, 1e-4, 200), "far": first - 30})
    gaps = scores.a - scores.b
    widening = 1 + 1.5 / 200 + 0.75 * max(-np.sign(gaps.mean()) * gaps.skew(), 0) / np.sqrt(200)
    p = 2 * stats.t.sf(abs(gaps.mean()) / gaps.sem() / widening, 199)
    assert duels(scores.to_numpy())["p"][0, 1] == pytest.approx(p)


@given(st.integers(0, 999), st.floats(0, 0.9))
@pytest.mark.slow
def test_duels_of_near_and_far_models_with_gaps_are_those_of_the_differences(seed, lacking):
    generator = np.random.default_rng(seed)
    noise = generator.exponential([1e-6, 1e-6, 0.3, 1, 30], (40, 5))
    scores = pd.DataFrame(generator.uniform(0, 70, (40, 1)) + noise, columns=list("abcde"))
    scores = scores.mask(generator.random(scores.shape) < lacking)
    found = duels(scores.to_numpy())
    expected = mean_intervals(pd.DataFrame({(a, b): scores[a] - scores[b] for a in scores for b in scores if a != b}))
    for name, values in expected.items():
        assert found[name][~np.eye(5, dtype=bool)] == pytest.approx(values.to_numpy(), rel=1e-7, nan_ok=True)


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.slow
def test_intervals_cover_a_ratio_nine_times_in_ten(errors):
    assert min(ratio_coverage(cases, *errors, trials=1000) for cases in (4, 30)) >= 0.9


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 50)), min_size=3, max_size=12))
def test_a_ratio_lies_in_its_interval_and_turns_over_with_the_models(errors):
    a, b = np.array([(1, 2), (2, 1), *errors], float).T
    ratio, low, high = ratio_interval(a, b)
    assert low < ratio == a.sum() / b.sum() < high
    assert ratio_interval(b, a) == pytest.approx((1 / ratio, 1 / high, 1 / low))


@pytest.mark.parametrize(
    ("a", "b", "ratio"),
    [
        ([0, 0, 0], [1, 2, 3], 0),
        ([1, 2, 3], [0, 0, 0], np.inf),
        ([0, 0, 0], [0, 0, 0], np.nan),
        ([0, 0, 3], [1, 2, 3], 0.5),
        ([1, 2], [3, 3], 0.5),
        ([1], [2], 0.5),
    ],
)
@pytest.mark.filterwarnings("error")
def test_too_few_errors_give_a_ratio_without_an_interval(a, b, ratio):
    assert ratio_interval(np.array(a, float), np.array(b, float)) == pytest.approx((ratio, np.nan, np.nan), nan_ok=True)


@pytest.mark.parametrize(
    ("differences", "needed"),
    [
        ([5, 6, 5, 6], np.nan),  # settled
        ([1, -2], np.nan),
        ([1, -1, 0], np.inf),
        ([0, 0, 0], np.inf),
        ([7, 7, 7], 6),  # by the sign test
        ([1.1, -0.9] * 50, 800),  # the textbook's ((1.96 + 0.84) × 1.005 / 0.1)² is 792
    ],
)
def test_cases_needed(differences, needed):
    assert cases_needed(pd.Series(differences)) == pytest.approx(needed, nan_ok=True)
    assert cases_needed(-pd.Series(differences)) == pytest.approx(needed, nan_ok=True)


@pytest.mark.slow
def test_the_cases_needed_settle_a_difference_of_that_size_four_times_in_five():
    assert settled_as_advised(0.3, 30, as_seen=True, trials=300) == pytest.approx(0.8, abs=0.06)
