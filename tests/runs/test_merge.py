import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, A, C, run_of
from tests.worldatlas.helpers import RIGID, aepe_set, edited
from wa_lab.runs.csv_output import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def test_retries_merge_by_value_then_by_date(tmp_path):
    edited(A, tmp_path / "z_first", aepe_set(raw=0.5), generated_at="2026-10-01")
    edited(A, tmp_path / "m_retry", aepe_set(raw=0.25), generated_at="2026-10-02", model_name="model_a_retry")
    edited(A, tmp_path / "a_broken", aepe_set(raw=None, error="boom"), generated_at="2026-10-03")
    with pytest.warns(wa.WaLabWarning, match="may be one model"):
        assert len(wa.load(tmp_path).models) == 2
    run = wa.load(tmp_path, names={"model_a_retry": "model_a"})
    assert run.videos.aepe.tolist() == [0.25] * 5
    assert run.replaced["aepe"] == 10


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.slow
def test_a_rescoring_replaces_its_legacy_report_in_either_order(tmp_path, order):
    rescored = {"model": "model_c", "case": RIGID[:-1] + "1", "mse": 300, "ssim": 0.9, "lpips": 0.02}
    run_of(tmp_path, [rescored])
    run = wa.load(*[C, tmp_path / "values.csv"][::order], ids="legacy")
    video = run.video("model_c", RIGID)
    assert (len(run.videos), video.mse, video.smoothness_status, video.aepe) == (5, 300, "official", 0.6120873)
    assert run.replaced["smoothness"] == 1
    findings = wa.audit(run)
    assert findings.kind[findings.check == "protocol"].tolist() == ["left_out"]
    row = wa.leaderboard(run).iloc[0]
    assert (row.smoothness_scored, row.smoothness_excluded, row.smoothness) == (1, 3, 100 * video.smoothness_score)


def test_official_against_proxy_is_refused(tmp_path):
    run_of(tmp_path, [{"model": "model_a", "case": RIGID, "aepe": 0.1, "status": "proxy"}])
    with pytest.raises(wa.WaLabError, match=f"official and .*values.csv has proxy.*model_a/{RIGID}"):
        wa.load(A, tmp_path / "values.csv")


def test_a_rescoring_keeps_the_wrapped_mse_and_a_failed_one_leaves_a_trace():
    old = pd.DataFrame({"model": "m", "case": ["a", "b"], "mse": [40, 50], "ssim": 1, "lpips": 0, "status": "legacy"})
    new = old.assign(mse=[90, None], status=["official", "failed"], smoothness_error=[None, "is empty"])
    videos = wa.load(old, new).videos
    assert (videos.mse_wrapped.tolist(), videos.smoothness_status.tolist()) == ([40, 50], ["official", "legacy"])
    assert videos.smoothness_error.fillna("").tolist() == ["", "rescoring failed: is empty"]


@pytest.mark.slow
def test_a_failed_rescoring_stays_marked_in_a_csv_and_under_other_bounds(tmp_path):
    old = pd.DataFrame({"model": "m", "case": ["a", "b"], "mse": 40, "ssim": 1, "lpips": 0, "status": "legacy"})
    failed = old.tail(1).assign(status="failed", smoothness_error="is empty")
    for bounds in (None, MADE_UP.with_name("bounds_v1.json")):
        videos = wa.load(old, failed, bounds=bounds).videos
        write_csv(videos, tmp_path / "v.csv", "an export")
        as_released = videos.drop(columns="rescoring_failed")
        for again in (videos, wa.load(tmp_path / "v.csv").videos, wa.load(as_released).videos):
            assert again.rescoring_failed.tolist() == [False, True]
            assert again.smoothness_error[1] == "rescoring failed: is empty"
    rescored = wa.load(tmp_path / "v.csv", old.assign(status="official"))
    assert rescored.videos.rescoring_failed.tolist() == [False, False]


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
@pytest.mark.slow
def test_correcting_legacy_values_is_no_cause_for_a_warning_but_a_repeat_is():
    old = pd.DataFrame({"model": "m", "case": ["a", "b"], "mse": 40, "ssim": 1, "lpips": 0, "status": "legacy"})
    new = old.assign(mse=90, status="official")
    assert wa.load(old, new).replaced["smoothness"] == 2
    with pytest.warns(wa.WaLabWarning, match="so 1 smoothness result went unused"):
        assert wa.load(old, new, new.head(1)).replaced["smoothness"] == 3
