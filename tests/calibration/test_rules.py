import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import VALUES, figures_by_kind
from tests.made_up import run_of

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_of(tmp_path_factory.mktemp("corpus"), VALUES)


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
    assert {"nothing_clipped", "extreme_value"} <= figures_by_kind(unclipped).keys()


@pytest.mark.slow
def test_a_rule_of_ones_own_has_the_same_interval_and_evidence(run):
    def high(videos):
        return videos.mse.quantile(0.9)

    ours, own = (wa.calibrate(run, rule=rule, q=0.9, resamples=40) for rule in ("quantile", high))
    assert (own.bound, *own.interval) == pytest.approx((ours.bound, *ours.interval))
    for name in ("leave_one_out", "clipped", "ranks", "sensitivity"):
        pd.testing.assert_frame_equal(getattr(own, name), getattr(ours, name))
    assert (own.rule, own.q, own.bounds.mse.calibration.rule) == ("custom high", None, "custom high")
    assert f"{own.bound:.4g}</b> (95 % interval" in own._repr_html_()

    of_one = wa.calibrate(run, rule=lambda videos: videos.groupby("model").mse.median()["poor"], resamples=20)
    assert of_one.leave_one_out.bound.isna().tolist() == [False, False, True]
    worst = wa.calibrate(run, rule=lambda videos: videos.pop("mse").max(), resamples=20)
    assert worst.interval is None
    assert "one_sided" in figures_by_kind(worst)
