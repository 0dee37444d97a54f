import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wa_lab as wa
from tests.made_up import A, B, C, corpus, run_of
from wa_lab.analysis import bootstrap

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


def test_the_interval_covers_the_true_quantile_only_if_cases_are_resampled():
    """200 cases × 5 models, log-normal, with most of the variance shared within a case."""
    rng, trials = np.random.default_rng(0), 400
    truth = np.exp(np.hypot(0.9, 0.45) * stats.norm.ppf(0.95))
    covered = {"cases": 0, "videos": 0}
    for trial in range(trials):
        values = np.exp(rng.normal(0, 0.9, (200, 1)) + rng.normal(0, 0.45, (200, 5))).ravel()
        order = np.argsort(values)
        for unit, numbers in (("cases", order // 5), ("videos", order)):
            draws = bootstrap.video_weights(numbers, resamples=400 if unit == "cases" else 100, seed=trial)
            low, high = bootstrap.interval([bootstrap.weighted_quantile(values[order], w, 0.95) for w in draws])
            covered[unit] += low <= truth <= high
    print(f"coverage: {covered['cases'] / trials:.1%} by case, {covered['videos'] / trials:.1%} by video")
    assert 0.92 <= covered["cases"] / trials <= 0.98
    assert covered["videos"] / trials < 0.88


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
    result = wa.calibrate(run, **options)
    assert result.bound == pytest.approx(expected)
    assert result.interval[0] < result.bound < result.interval[1]
    assert result.bounds.range_of(result.component).worst == result.bound
    assert run.under(result.bounds).videos.provisional.any() == (result.component != "mse")


def test_matched_keeps_the_clipped_share_and_max_has_no_interval(run, tmp_path):
    matched = wa.calibrate(run, rule="matched")
    assert (VALUES.mse > matched.bound).sum() == (VALUES.mse_wrapped > 82.4014).sum() > 0
    assert matched.clipped.after[0] == matched.clipped.wrapped[0]
    worst = wa.calibrate(run, rule="max")
    assert (worst.bound, worst.interval) == (pytest.approx(VALUES.mse.max()), None)
    unclipped = wa.calibrate(run_of(tmp_path, VALUES.assign(mse_wrapped=1)), rule="matched")
    assert (unclipped.bound, unclipped.interval) == (worst.bound, None)
    assert "clipped none" in unclipped.warnings[0]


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


def test_a_rank_move(tmp_path):
    rows = [("wild", 2000, 1), ("mild", 90, 0.99), ("fine", 1, 1)]
    run = run_of(tmp_path, [{"model": m, "case": "c", "mse": mse, "ssim": ssim, "lpips": 0} for m, mse, ssim in rows])
    result = wa.calibrate(run, rule="max")
    assert dict(zip(result.ranks.model, result.ranks.move, strict=True)) == {"fine": 0, "mild": 1, "wild": -1}
    assert list(result.kendall_tau.values()) == pytest.approx([1 / 3])


def test_warnings_only_where_due(run, tmp_path):
    assert "too small: with 40 cases" in wa.calibrate(run).warnings[0]
    wild = VALUES.assign(mse=VALUES.mse * np.where(VALUES.model == "poor", 10, 1))
    assert "moves by over a quarter without poor" in wa.calibrate(run_of(tmp_path, wild)).warnings[1]
    even = corpus(cases=200, models=["a"])
    twins = [row | {"model": name} for name in "ab" for row in even.to_dict("records")]
    assert wa.calibrate(run_of(tmp_path, twins)).warnings == []
    with pytest.warns(wa.WaLabWarning, match="a made 91% of the videos"):
        wa.calibrate(run_of(tmp_path, twins[:220]))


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
        ({"rule": "median"}, "no rule called"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.calibrate(wa.load(A, B), **options)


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
    from wa_lab.analysis.snippets import settings
    from wa_lab.bounds import Bounds

    real = shared / "worldatlas/samples/real"
    for metric in ("aepe", "smoothness"):
        config, policy = settings(Bounds.read(), metric)
        theirs = yaml.safe_load((real / "benchmark.excerpt.yaml").read_text())["benchmark"]["normalization"]
        assert yaml.safe_load(config)["benchmark"]["normalization"].items() <= theirs.items()
        theirs = json.loads((real / "leaderboard_scoring_v1.excerpt.json").read_text())["metrics"]
        assert json.loads(policy)["metrics"].items() <= theirs.items()
