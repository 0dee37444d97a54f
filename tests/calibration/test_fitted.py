import numpy as np
import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES
from tests.made_up import A, B, run_of

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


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


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rule": "matched"}, "needs the column mse_wrapped"),
        ({"rule": "baseline"}, "needs the column mse_blend"),
        ({"rule": "baseline", "component": "aepe"}, "for mse only"),
        ({"q": 95}, "between 0 and 1"),
        ({"q": "high"}, "between 0 and 1"),
        ({"seed": "a"}, "seed must be a whole number from 0, not 'a'"),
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


def test_another_rule_from_the_same_resamples_is_that_of_a_new_fit(run):
    first = wa.calibrate(run, rule="max", resamples=30)
    assert first.at(0.8).bounds == wa.calibrate(run, q=0.8, resamples=30).bounds
    with pytest.raises(wa.WaLabError, match=r"no result at q = 0\.123"):
        first.at(0.123)
