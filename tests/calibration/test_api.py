import json

import pytest
import yaml

import wa_lab as wa
from tests.calibration.corpora import VALUES
from tests.made_up import A, B, C, run_of
from wa_lab.bounds import Bounds

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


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


def test_all_fits_the_three_bounds_together(tmp_path):
    run = wa.load(VALUES.assign(status="official"))
    result = wa.calibrate(run, "all", resamples=20)
    saved = Bounds.read(result.save(tmp_path / "b.json")[0])
    for name in ("mse", "ssim", "lpips"):
        assert saved.range_of(name) == wa.calibrate(run, name, resamples=20).bounds.range_of(name)
    scores = 100 * run.under(saved).videos.groupby("model").smoothness_score.mean()
    for part in result.parts.values():
        assert part.ranks.set_index("model").new.to_dict() == pytest.approx(scores.to_dict())
    assert result.at(0.8).components.after.tolist() == [0.2] * 3


def test_all_takes_what_was_measured_and_one_of_our_rules():
    run = wa.load(VALUES.drop(columns="lpips").assign(status="official"))
    assert list(wa.calibrate(run, "all", resamples=2).parts) == ["mse", "ssim"]
    for rule, cause in (("baseline", "for mse only"), (lambda videos: 1, "name one component")):
        with pytest.raises(wa.WaLabError, match=cause):
            wa.calibrate(run, "all", rule)
