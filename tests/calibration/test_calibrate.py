import json

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import A, B, C, corpus, run_of
from wa_lab.bounds import Bounds
from wa_lab.calibration import bootstrap
from wa_lab.calibration.rules import Fit

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
VALUES = corpus()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


@given(
    st.lists(st.tuples(st.floats(0, 1e4), st.integers(0, 4)), min_size=1).filter(lambda rows: any(w for _, w in rows)),
    st.floats(0, 1),
)
def test_the_weighted_quantile_is_numpys(rows, q):
    values, weights = map(np.array, zip(*sorted(rows), strict=True))
    expected = np.quantile(np.repeat(values, weights), q)
    assert bootstrap.weighted_quantile(values, weights, q) == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "models", "least"), [(200, 5, 0.92), (40, 1, 0.88)])
def test_the_interval_covers_the_true_quantile_only_if_cases_are_resampled(cases, models, least):
    """Log-normal, with most of the variance shared within a case. benchmarks/calibration.py has more sizes."""
    rng, trials = np.random.default_rng(0), 300
    truth = np.exp(np.hypot(0.9, 0.45) * stats.norm.ppf(0.95))
    fit, covered = Fit.of(VALUES, "mse", Bounds.read().mse), {"cases": 0, "plain, by video": 0}
    for trial in range(trials):
        values = np.exp(rng.normal(0, 0.9, (cases, 1)) + rng.normal(0, 0.45, (cases, models))).ravel()
        order = np.argsort(values)
        by_case, by_video = (
            [bootstrap.weighted_quantile(values[order], w, [0.95]) for w in bootstrap.video_weights(units, **draws)]
            for units, draws in ((order // models, {"resamples": 100, "seed": trial}), (order, {"resamples": 40}))
        )
        ends = fit.interval(np.quantile(values, [0.95]), np.array(by_case)), bootstrap.interval(by_video)
        for unit, (low, high) in zip(covered, ends, strict=True):
            covered[unit] += low[0] <= truth <= high[0]
    assert least <= covered["cases"] / trials <= 0.98
    assert covered["plain, by video"] / trials < 0.85


@pytest.mark.parametrize(
    ("options", "needed"),
    [({}, 40), ({"q": 0.8}, 12), ({"rule": "baseline"}, 40), ({"rule": lambda v: v.mse.mean()}, 40)],
)
@pytest.mark.slow
def test_there_is_no_interval_where_it_would_cover_too_seldom(run, options, needed):
    enough, few = (
        wa.calibrate(run.select(cases=VALUES.case[:count]), resamples=30, **options) for count in (needed, needed - 1)
    )
    assert enough.interval
    assert few.interval is None
    assert f"needs {needed} cases to cover 90 % of the time, and there are {needed - 1}" in few.warnings[-1]
    assert few.sensitivity.low[few.sensitivity.q >= 0.95].isna().all()


@pytest.mark.slow
def test_copies_of_a_model_do_not_narrow_the_interval(tmp_path):
    one = corpus(cases=100, models=["m"])
    copies = [row | {"model": name} for name in "abcdefgh" for row in one.to_dict("records")]
    widths = [np.ptp(wa.calibrate(run_of(tmp_path, rows), q=0.8).interval) for rows in (one, copies)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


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
    result = wa.calibrate(run, resamples=200, **options)
    assert result.bound == pytest.approx(expected)
    assert result.interval[0] < result.bound < result.interval[1]
    assert result.bounds.range_of(result.component).worst == result.bound
    assert run.under(result.bounds).videos.provisional.any() == (result.component != "mse")


@pytest.mark.slow
def test_matched_keeps_the_clipped_share_and_max_has_no_interval(run, tmp_path):
    matched = wa.calibrate(run, rule="matched")
    assert (VALUES.mse > matched.bound).sum() == (VALUES.mse_wrapped > 82.4014).sum() > 0
    assert matched.clipped.after[0] == matched.clipped.wrapped[0]
    worst = wa.calibrate(run, rule="max")
    assert (worst.bound, worst.interval) == (pytest.approx(VALUES.mse.max()), None)
    unclipped = wa.calibrate(run_of(tmp_path, VALUES.assign(mse_wrapped=1)), rule="matched")
    assert (unclipped.bound, unclipped.interval) == (worst.bound, None)
    assert "clipped none" in unclipped.warnings[0]


@pytest.mark.slow
def test_the_evidence(run):
    result = wa.calibrate(run)
    assert result.interval == wa.calibrate(run).interval != wa.calibrate(run, seed=1).interval
    clipped = result.clipped.set_index(["by", "name"])
    assert clipped.before["model", "poor"] == (VALUES.mse[VALUES.model == "poor"] > 82.4014).mean()
    assert clipped.after["category", "fluid"] == (VALUES.mse[VALUES.case.str.contains("fluid")] > result.bound).mean()
    assert result.sensitivity.bound.tolist() == pytest.approx(np.quantile(VALUES.mse, result.sensitivity.q))
    without = result.leave_one_out.set_index("model").bound
    assert without["poor"] == pytest.approx(np.quantile(VALUES.mse[VALUES.model != "poor"], 0.95))
    assert result.ranks.new.tolist() == pytest.approx(result.new_leaderboard.smoothness.tolist())
    assert result.ranks.old.tolist() == pytest.approx(result.old_leaderboard.smoothness.tolist())
    assert result.kendall_tau == {"image_dynamic": pytest.approx(1)}


@pytest.mark.slow
def test_a_rule_of_ones_own_has_the_same_interval_and_evidence(run):
    def high(videos):
        return videos.mse.quantile(0.9)

    ours, own = (wa.calibrate(run, rule=rule, q=0.9, resamples=40) for rule in ("quantile", high))
    assert (own.bound, *own.interval) == pytest.approx((ours.bound, *ours.interval))
    for name in ("leave_one_out", "clipped", "ranks", "sensitivity"):
        pd.testing.assert_frame_equal(getattr(own, name), getattr(ours, name))
    assert (own.rule, own.q, own.bounds.mse.calibration.rule) == ("custom high", None, "custom high")
    assert f"{own.bound:.4g} (95 % interval" in own._repr_html_()

    of_one = wa.calibrate(run, rule=lambda videos: videos.groupby("model").mse.median()["poor"], resamples=20)
    assert of_one.leave_one_out.bound.isna().tolist() == [False, False, True]
    worst = wa.calibrate(run, rule=lambda videos: videos.pop("mse").max(), resamples=20)
    assert worst.interval is None
    assert "both sides" in worst.warnings[-1]


@pytest.mark.slow
def test_samples_are_averaged_within_their_case_first(run):
    hard = VALUES[VALUES.mse > VALUES.mse.median()]
    more = [hard.assign(sample=name, mse=hard.mse * factor) for name, factor in (("low", 0.5), ("high", 1.5))]
    sampled = wa.load(pd.concat([VALUES.assign(sample="0"), *more]).assign(status="official"))
    once, thrice = (wa.calibrate(each, resamples=40) for each in (run, sampled))
    assert (thrice.bound, *thrice.interval) == pytest.approx((once.bound, *once.interval))
    scores = sampled.videos.groupby(["model", "case"]).smoothness_score.mean().groupby("model").mean()
    assert thrice.ranks.set_index("model").old.to_dict() == pytest.approx((100 * scores).to_dict())


@pytest.mark.slow
def test_failed_and_missing_videos_are_counted_by_model(tmp_path):
    CASES["hard_cases_fail"](tmp_path)
    said = wa.calibrate(wa.load(tmp_path / "values.csv"), "aepe", resamples=20).warnings[-1]
    assert "20 failed videos (20 of fails_on_hard_cases). They may be the hard cases" in said

    rows = VALUES.assign(status="official").drop([0, 1, 40])
    rows.loc[[2, 41, 42], "status"] = "missing", "failed", "failed"
    other_suite = {"model": "good", "case": "image_static_stylized_city_0001", "status": "missing"}
    said = wa.calibrate(wa.load(rows, pd.DataFrame([other_suite]).assign(aepe=None)), resamples=20).warnings[-1]
    assert "2 failed videos (2 of fair) and 4 missing videos (3 of good, 1 of fair)" in said

    old = VALUES.drop(columns="mse").assign(status="legacy")
    again = VALUES.assign(status=np.where(VALUES.index == 7, "failed", "official"), smoothness_error="cut")
    assert "1 failed video (1 of good)" in wa.calibrate(wa.load(old, again), resamples=20).warnings[-1]


def test_mixed_sizes_and_frame_rates_are_warned_of():
    rows = VALUES.assign(status="official", width=832, height=480, fps=np.where(VALUES.index % 2, 23.976, 24))
    assert "mixes" not in str(wa.calibrate(wa.load(rows), resamples=2).warnings)
    rows.loc[rows.model == "poor", ["width", "height", "fps"]] = 1280, 720, 16
    sizes, rates = wa.calibrate(wa.load(rows), resamples=2).warnings[-2:]
    assert "mixes sizes (80 at 832×480, 40 at 1280×720)" in sizes
    assert "mixes frame rates (80 at 24 fps, 40 at 16 fps)" in rates


def test_a_rank_move(tmp_path):
    rows = [("wild", 2000, 1), ("mild", 90, 0.99), ("fine", 1, 1)]
    run = run_of(tmp_path, [{"model": m, "case": "c", "mse": mse, "ssim": ssim, "lpips": 0} for m, mse, ssim in rows])
    result = wa.calibrate(run, rule="max")
    assert dict(zip(result.ranks.model, result.ranks.move, strict=True)) == {"fine": 0, "mild": 1, "wild": -1}
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


@pytest.mark.slow
def test_warnings_only_where_due(run, tmp_path):
    assert "too small: with 40 cases" in wa.calibrate(run).warnings[0]
    wild = VALUES.assign(mse=VALUES.mse * np.where(VALUES.model == "poor", 10, 1))
    assert "moves by over a quarter without poor" in wa.calibrate(run_of(tmp_path, wild)).warnings[1]
    even = corpus(cases=200, models=["a"])
    twins = [row | {"model": name} for name in "ab" for row in even.to_dict("records")]
    assert wa.calibrate(run_of(tmp_path, twins)).warnings == []
    with pytest.warns(wa.WaLabWarning, match="a made 91% of the videos"):
        wa.calibrate(run_of(tmp_path, twins[:220]))


@pytest.mark.slow
def test_wrapped_and_corrected_rows_are_never_pooled(tmp_path):
    for sources in ((A, C), (C,)):
        with pytest.raises(wa.WaLabError, match=r"Rescore 4 videos.*wrapped.*model_c/image_dynamic") as refusal:
            wa.calibrate(wa.load(*sources))
        assert set(refusal.value.videos.model) == {"model_c"}
    mixed = VALUES.assign(status=np.where(VALUES.model == "good", "official", "proxy"))
    with pytest.raises(wa.WaLabError, match=r"Rescore 80 videos.*never pooled"):
        wa.calibrate(run_of(tmp_path, mixed))
    assert wa.calibrate(wa.load(A, C), "aepe").status == "official"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rule": "matched"}, "needs the column mse_wrapped"),
        ({"rule": "baseline"}, "needs the column mse_blend"),
        ({"rule": "baseline", "component": "aepe"}, "for mse only"),
        ({"q": 95}, "between 0 and 1"),
        ({"q": "high"}, "between 0 and 1"),
        ({"seed": "a"}, "whole seed"),
        ({"rule": "median"}, "no rule called"),
        ({"rule": lambda videos: videos.mse}, "returned Series"),
        ({"rule": lambda videos: np.nan}, "returned nan"),
        ({"rule": lambda videos: -1}, "no worse than a perfect value"),
    ],
)
@pytest.mark.slow
def test_refusals(options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.calibrate(wa.load(A, B), **options)


@pytest.mark.slow
def test_the_bounds_file_applies_to_its_own_protocol_only(tmp_path):
    result = wa.calibrate(wa.load(A, B))
    bounds, config, policy = result.save(tmp_path / "new.json")
    videos = wa.load(A, B, C, bounds=bounds).videos
    legacy = videos[videos.smoothness_status == "legacy"]
    assert not videos.provisional.any()
    assert legacy.smoothness_score.isna().all()
    assert legacy.smoothness_error.str.contains("are for protocol official/").all()
    assert legacy.aepe_score.notna().all()
    origin = json.loads(bounds.read_text())["mse"]["calibration"]
    assert (origin["rule"], origin["interval"], origin["cases"]) == ("quantile", None, 5)
    assert origin["fingerprint"] == wa.calibrate(wa.load(B, A)).bounds.mse.calibration.fingerprint
    assert origin["fingerprint"] != wa.calibrate(wa.load(A)).bounds.mse.calibration.fingerprint
    settings = yaml.safe_load(config.read_text())["benchmark"]["normalization"]["motion_smoothness"]
    assert (settings["empirical_max"], settings["reducer"]) == ([result.bound, 1, 0.0228], "arithmetic_mean")
    assert "migration" in config.read_text()
    assert json.loads(policy.read_text())["metrics"]["motion_smoothness"]["components"][0] == [
        "mse",
        0,
        result.bound,
        False,
    ]


def test_a_bound_from_proxy_values_stays_proxy(tmp_path):
    result = wa.calibrate(run_of(tmp_path, VALUES.assign(status="proxy")))
    assert result.save(tmp_path / "proxy.json") == [tmp_path / "proxy.json"]
    assert result.bounds.mse.calibration.status == "proxy"
    assert wa.load(A, bounds=tmp_path / "proxy.json").videos.smoothness_score.isna().all()


def test_the_snippets_have_the_shape_of_the_benchmarks_files(shared):
    from wa_lab.worldatlas.snippets import settings

    real = shared / "worldatlas/samples/real"
    for metric in ("aepe", "smoothness"):
        config, policy = settings(Bounds.read(), metric)
        theirs = yaml.safe_load((real / "benchmark.excerpt.yaml").read_text())["benchmark"]["normalization"]
        assert yaml.safe_load(config)["benchmark"]["normalization"].items() <= theirs.items()
        theirs = json.loads((real / "leaderboard_scoring_v1.excerpt.json").read_text())["metrics"]
        assert json.loads(policy)["metrics"].items() <= theirs.items()
