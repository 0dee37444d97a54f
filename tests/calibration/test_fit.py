"""Rules, intervals and warnings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wa_lab as wa
from tests.calibration.corpora import VALUES, by_aepe, official
from tests.made_up import A, B, corpus
from wa_lab.bounds import Bounds
from wa_lab.calibration.rules import estimator, mirrored_interval, resampled_cases, weighted_quantile

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run():
    return official(VALUES)


def warns_of(result, words):
    return any(words in sentence for sentence in result.warnings)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, np.quantile(VALUES.mse, 0.95)),
        ({"q": 0.8}, np.quantile(VALUES.mse, 0.8)),
        ({"rule": "baseline"}, VALUES.mse_blend.mean()),
        ({"component": "ssim"}, np.quantile(VALUES.ssim, 0.05)),
        ({"component": "lpips"}, np.quantile(VALUES.lpips, 0.95)),
        ({"component": "aepe"}, np.quantile(VALUES.aepe, 0.95)),
    ],
)
def test_rules(run, options, expected):
    result = wa.calibrate(run, resamples=100, **options)
    assert result.bound == pytest.approx(expected)
    assert result.interval[0] < result.bound < result.interval[1]
    assert result.bounds.range_of(result.component).worst == result.bound
    assert run.under(result.bounds).videos.provisional.any() == (result.component != "mse")


def test_a_bound_is_fitted_to_videos_and_not_to_the_means_of_their_cases(case):
    run = wa.load(case("four_seeds") / "values.csv")
    assert wa.calibrate(run, rule="max").bound == run.videos.mse.max() == pytest.approx(248, abs=0.5)
    result = wa.calibrate(run, resamples=50)
    assert result.bound == pytest.approx(65.1, abs=0.05)
    assert result.clipped.after[0] == 0.05


def test_matched_keeps_the_clipped_share_and_max_has_no_interval(run):
    matched = wa.calibrate(run, rule="matched", resamples=20)
    assert (VALUES.mse > matched.bound).sum() == (VALUES.mse_wrapped > 82.4014).sum() > 0
    assert matched.clipped.after[0] == matched.clipped.wrapped[0]
    unclipped = wa.calibrate(official(VALUES.assign(mse_wrapped=1)), rule="matched")
    assert (unclipped.bound, unclipped.interval) == (VALUES.mse.max(), None)
    worst = wa.calibrate(run, "ssim", "max")
    assert (worst.bound, worst.interval, worst.clipped.after[0]) == (VALUES.ssim.min(), None, 0)


def test_a_rule_of_ones_own_has_the_same_interval_and_evidence(run):
    def high(videos):
        return videos.mse.quantile(0.9)

    ours, own = (wa.calibrate(run, rule=rule, q=0.9, resamples=20) for rule in ("quantile", high))
    assert (own.bound, *own.interval) == pytest.approx((ours.bound, *ours.interval))
    for name in ("leave_one_out", "clipped", "ranks", "sensitivity"):
        pd.testing.assert_frame_equal(getattr(own, name), getattr(ours, name))
    assert (own.bounds.mse.calibration.rule, own.bounds.mse.calibration.q) == ("custom high", None)


@pytest.mark.parametrize(
    "rule",
    [
        lambda videos: videos.pop("mse").max(),
        lambda videos: videos.pivot(index="case", columns="model", values="mse").mean().max(),
        lambda videos: np.nan if videos.duplicated(["model", "case"]).any() else 100,
    ],
)
def test_a_rule_that_resamples_cannot_judge_has_no_interval(run, rule):
    result = wa.calibrate(run, rule=rule, resamples=10)
    assert result.interval is None
    assert warns_of(result, "no interval")
    assert result.components.bound[0] == result.bound


def test_a_rule_that_names_a_model_has_no_bound_without_it(run):
    result = wa.calibrate(run, rule=lambda videos: videos.groupby("model").mse.median()["poor"], resamples=5)
    assert result.leave_one_out.bound.isna().tolist() == [False, False, True]


def test_the_evidence(run):
    result = wa.calibrate(run, resamples=100)
    assert result.interval == wa.calibrate(run, resamples=100).interval
    assert result.interval != wa.calibrate(run, resamples=100, seed=1).interval
    clipped = result.clipped.set_index(["by", "name"])
    assert clipped.before["model", "poor"] == (VALUES.mse[VALUES.model == "poor"] > 82.4014).mean()
    assert clipped.after["category", "fluid"] == (VALUES.mse[VALUES.case.str.contains("fluid")] > result.bound).mean()
    curve = result.sensitivity.set_index("q")
    assert curve.bound.tolist() == pytest.approx(np.quantile(VALUES.mse, curve.index))
    assert tuple(curve.loc[0.95, ["low", "high", "clipped"]]) == pytest.approx((*result.interval, 0.05))
    assert curve.low.isna().tolist() == (curve.index > 0.95).tolist()
    without = result.leave_one_out.set_index("model").bound
    assert without["poor"] == pytest.approx(np.quantile(VALUES.mse[VALUES.model != "poor"], 0.95))
    shares = result.components.set_index("component")
    unchanged = {"ssim": (VALUES.ssim < 0.9224).mean(), "lpips": (VALUES.lpips > 0.0228).mean()}
    assert shares.before.to_dict() == {"mse": (VALUES.mse > 82.4014).mean(), **unchanged}
    assert shares.after.to_dict() == {"mse": 0.05, **unchanged}


def test_another_quantile_from_the_same_resamples_is_that_of_a_new_fit(run):
    assert wa.calibrate(run, rule="max", resamples=30).at(0.8).bounds == wa.calibrate(run, q=0.8, resamples=30).bounds


def test_all_fits_the_three_bounds_together(run):
    result = wa.calibrate(run, "all", resamples=20)
    scores = 100 * run.under(result.bounds).videos.groupby("model").smoothness_score.mean()
    for name, part in result.parts.items():
        assert result.bounds.range_of(name) == wa.calibrate(run, name, resamples=20).bounds.range_of(name)
        assert part.ranks.set_index("model").new.to_dict() == pytest.approx(scores.to_dict())
    assert result.at(0.8).components.after.tolist() == [0.2] * 3


def test_values_that_give_no_score_still_give_a_bound():
    result = wa.calibrate(official(VALUES.drop(columns="lpips")), "all", resamples=2)
    assert list(result.parts) == ["mse", "ssim"]
    assert result.ranks.new.isna().all()
    assert f"{result.bound:.6g}" in result.change_note + result._repr_html_()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rule": "matched"}, "needs the column mse_wrapped"),
        ({"rule": "baseline"}, "needs the column mse_blend"),
        ({"rule": "baseline", "component": "aepe"}, "for mse only"),
        ({"rule": max, "component": "all"}, "name one component"),
        ({"q": 95}, "between 0 and 1"),
        ({"q": "high"}, "between 0 and 1"),
        ({"seed": "a"}, "seed must be a whole number"),
        ({"rule": "median"}, "no rule called"),
        ({"component": "psnr"}, "no component called"),
        ({"rule": lambda videos: videos.mse}, "one finite number"),
        ({"rule": lambda videos: np.nan}, "returned nan"),
        ({"rule": lambda videos: -1}, "no worse than a perfect value"),
    ],
)
def test_refusals(options, cause, reports):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.calibrate(reports, **options)


@pytest.fixture(scope="module")
def reports():
    return wa.load(A, B)


@given(st.lists(st.tuples(st.floats(0, 1e4), st.integers(0, 4)), min_size=1), st.floats(0, 1))
def test_a_weighted_quantile_is_numpys(rows, q):
    values, weights = map(np.array, zip(*sorted([*rows, (1.0, 1)]), strict=True))
    assert weighted_quantile(values, weights, q) == pytest.approx(np.quantile(values.repeat(weights), q))


@pytest.mark.slow
def test_the_interval_covers_the_true_quantile_only_if_cases_are_resampled():
    """Log-normal, with most of the variance shared within a case. benchmarks/calibration.py has more sizes."""
    generator = np.random.default_rng(0)
    truth = np.exp(np.hypot(0.9, 0.45) * stats.norm.ppf(0.95))
    limits = Bounds.read().aepe
    covered = {"case": [], "video": []}
    for trial in range(200):
        values = np.exp(generator.normal(0, 0.9, (100, 1)) + generator.normal(0, 0.45, (100, 8))).ravel()
        for unit, groups in (("case", np.arange(800) // 8), ("video", np.arange(800))):
            bound = estimator(pd.DataFrame({"aepe": values}), groups, "aepe", limits, "quantile", 0.95)
            resampled = list(map(bound, resampled_cases(groups[-1] + 1, 100, trial)))
            low, high = mirrored_interval(limits, np.quantile(values, 0.95), resampled)
            covered[unit].append(low <= truth <= high)
    assert 0.9 <= np.mean(covered["case"]) <= 0.98
    assert np.mean(covered["video"]) < 0.8


def test_copies_of_a_model_do_not_narrow_the_interval():
    one = corpus(cases=100, models=["m"])
    copies = pd.concat(one.assign(model=name) for name in "abcdefgh")
    widths = [np.ptp(wa.calibrate(official(rows), q=0.8, resamples=300).interval) for rows in (one, copies)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@pytest.mark.parametrize(("options", "needed"), [({}, 40), ({"q": 0.8}, 12), ({"rule": "baseline"}, 40)])
def test_there_is_no_interval_where_it_would_cover_too_seldom(run, options, needed):
    assert wa.calibrate(run.select(cases=VALUES.case[:needed]), resamples=10, **options).interval
    assert wa.calibrate(run.select(cases=VALUES.case[: needed - 1]), resamples=10, **options).interval is None


def test_failed_and_missing_videos_are_counted_by_model():
    rows = VALUES.assign(status="official")
    rows.loc[[2, 41, 42, 43], "status"] = "missing", "failed", "failed", "failed"
    assert warns_of(wa.calibrate(wa.load(rows), resamples=2), "(3 of fair, 1 of good)")

    old = VALUES.drop(columns="mse").assign(status="legacy")
    again = VALUES.assign(status=np.where(VALUES.index == 7, "failed", "official"), smoothness_error="cut")
    assert warns_of(wa.calibrate(wa.load(old, again), resamples=2), "(1 of good)")


def test_warnings_only_where_due(run):
    assert warns_of(wa.calibrate(run, resamples=2), "only 40 cases")
    even = corpus(cases=200, models=["a"]).aepe
    assert wa.calibrate(by_aepe(a=even, b=even), "aepe", resamples=2).warnings == []
    assert warns_of(wa.calibrate(by_aepe(a=even, b=even, c=10 * even), "aepe", resamples=2), "without c (")
    with pytest.warns(wa.WaLabWarning, match="a made 91% of the videos"):
        wa.calibrate(by_aepe(a=even, b=even[:20]), "aepe", resamples=2)
