import json

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import MODELS, OLD, TRUE, VALUES, figures_by_kind, rescored
from tests.made_up import A, C, run_of

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


@pytest.fixture(scope="module")
def old():
    return wa.load(OLD)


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
def test_wrapped_and_corrected_rows_are_never_pooled(tmp_path):
    for sources in ((A, C), (C,)):
        with pytest.raises(wa.WaLabError, match=r"MSE of 4 videos.*model_c/image_dynamic.*wrapped") as refusal:
            wa.calibrate(wa.load(*sources))
        assert refusal.value.mixture.kind == "wrapped"
        assert set(refusal.value.videos.model) == {"model_c"}
    mixed = VALUES.assign(status=np.where(VALUES.model == "good", "official", "proxy"))
    with pytest.raises(wa.WaLabError, match=r"protocol of 80 videos.*Rescore them"):
        wa.calibrate(run_of(tmp_path, mixed))
    assert wa.calibrate(wa.load(A, C), "aepe").status == "official"


@pytest.mark.slow
def test_a_sample_gives_an_estimate_that_says_so(old, wa_lab, tmp_path):
    sample = rescored(wa.plan(old, 240))
    result = wa.calibrate(wa.load(OLD, sample))
    assert result.bound == pytest.approx(sample.mse.quantile(0.95))
    assert result.interval[0] < TRUE.mse.quantile(0.95) < result.interval[1]
    assert figures_by_kind(result)["estimate"] == {"drawn": 240, "total": 1440, "due": 1200, "more": 400}
    assert "estimated from 240 of 1,440 videos" in repr(result)

    OLD.to_csv("old.csv"), sample.to_csv("new.csv")
    status, out, _ = wa_lab("calibrate", "old.csv", "new.csv", "--out", "b.json", "--rule", "matched")
    assert (status, result.sample_note in out) == (0, True)
    origin = json.loads((tmp_path / "b.json").read_text())["mse"]["calibration"]
    assert origin["rule"] == "matched, estimated from 240 of 1,440 videos"
    assert origin.keys() == json.loads((A.parents[2] / "bounds_v1.json").read_text())["mse"]["calibration"].keys()
    assert "estimated from 240" in (tmp_path / "b.benchmark.yaml").read_text()


@pytest.mark.slow
def test_a_model_that_is_corrected_in_full_counts_no_more_than_the_others():
    sources = [OLD[OLD.model != "f"], TRUE[TRUE.model == "f"]]
    plan = wa.plan(wa.load(*sources), 200)
    assert set(plan.model) == set("abcde")
    result = wa.calibrate(wa.load(*sources, rescored(plan)), resamples=20)
    assert result.corpus.videos.model.value_counts().to_dict() == dict.fromkeys(MODELS, 40)
    assert figures_by_kind(result)["estimate"] == {"drawn": 240, "total": 1440, "due": 1000, "more": 330}
