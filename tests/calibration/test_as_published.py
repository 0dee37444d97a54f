import json

import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.corpora import OLD, TRUE, VALUES, rescored
from tests.cases import CASES

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def by_model(run, column="published", **options):
    return wa.calibrate(run, resamples=2, **options).ranks.set_index("model")[column]


def scores_of(run):
    return 100 * run.videos.groupby("model").smoothness_score.mean()


@pytest.mark.slow
def test_the_published_score_is_the_reports_even_where_a_rescoring_differs(tmp_path):
    CASES["write_back"](tmp_path)
    summary = json.loads((tmp_path / "old/per_metric_summary.json").read_text())
    reported = pytest.approx(100 * summary["image_dynamic"]["motion_smoothness"], abs=0.005)  # it has four decimals
    new = pd.read_csv(tmp_path / "rescored.csv").assign(ssim=0.99, mse_wrapped=1)
    run = wa.load(tmp_path / "old", new, ids="legacy")
    result = wa.calibrate(run, resamples=2)
    assert result.ranks.published.item() == reported
    assert result.ranks.change.item() == result.ranks.new.item() - result.ranks.published.item()
    assert by_model(wa.load(run.videos)).item() == reported
    assert by_model(run.under(result.bounds), component="ssim").item() == reported


@pytest.mark.slow
def test_a_video_that_the_report_lacks_is_not_in_its_score():
    old = OLD[OLD.model == "a"][5:]
    assert by_model(wa.load(old, TRUE[TRUE.model == "a"])).item() == pytest.approx(scores_of(wa.load(old)).item())


def test_without_a_report_it_needs_the_wrapped_mse_of_every_video():
    values = VALUES.assign(status="official", mse_wrapped=VALUES.mse_wrapped.where(VALUES.index > 0))
    expected = scores_of(wa.load(VALUES.drop(columns="mse").assign(status="legacy")))
    expected["good"] = float("nan")
    assert by_model(wa.load(values)).to_dict() == pytest.approx(expected.to_dict(), nan_ok=True)


@pytest.mark.slow
def test_beside_a_sample_it_is_of_all_videos_and_the_change_is_of_the_sampled_ones():
    plan = wa.plan(wa.load(OLD), 240)
    ranks = wa.calibrate(wa.load(OLD, rescored(plan)), resamples=2).ranks.set_index("model")
    assert ranks.published.to_dict() == pytest.approx(scores_of(wa.load(OLD)).to_dict())
    same_videos = scores_of(wa.load(OLD.merge(plan[["model", "case"]])))
    assert ranks.change.to_dict() == pytest.approx((ranks.new - same_videos).to_dict())
