import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, A, C, run_of
from tests.worldatlas.helpers import RIGID, aepe_set, edited
from wa_lab.runs.csv import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def test_retries_merge_by_value_then_by_date(tmp_path):
    edited(A, tmp_path / "z_first", aepe_set(raw=0.5), generated_at="2026-10-01")
    edited(A, tmp_path / "m_retry", aepe_set(raw=0.25), generated_at="2026-10-02", model_name="model_a_retry")
    edited(A, tmp_path / "a_broken", aepe_set(raw=None, error="boom"), generated_at="2026-10-03")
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


def test_official_against_proxy_is_refused(tmp_path):
    run_of(tmp_path, [{"model": "model_a", "case": RIGID, "aepe": 0.1, "status": "proxy"}])
    with pytest.raises(wa.WaLabError, match=f"model_a_current, .*values.csv.*model_a/{RIGID}.*Official and proxy"):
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
        for again in (videos, wa.load(tmp_path / "v.csv").videos):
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


def rows(**columns):
    return pd.DataFrame({"model": ["m", "m"], "case": "c", "status": "official"} | columns)


def test_seeds_are_refused_until_they_are_called_samples():
    seeds = rows(aepe=[0.1, 0.2], seed=[1, 2])
    with pytest.raises(wa.WaLabError, match=r"DataFrame 1.*m/c differ in seed.*'sample'"):
        wa.load(seeds)
    assert wa.load(seeds.rename(columns={"seed": "sample"})).videos.aepe.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (rows(aepe=[0.1, 0.2]), "aepe"),
        (rows(aepe=0.1, suite=["image_static", "image_dynamic"]), "suite"),
        (rows(aepe=0.1, path=["1.mp4", "2.mp4"]), "path"),
        (rows(aepe=[0.1, None], status=["official", "failed"], seed=[1, 2]), "seed"),
        (rows(mse=30, ssim=[0.9, None]), "ssim"),
        (rows(metric="mse", raw=[30, 40]), "mse"),
        (rows(model=["é ", "e\u0301"], aepe=[0.1, 0.2]), "aepe"),
    ],
)
def test_rows_of_one_source_that_differ_are_refused(table, column):
    with pytest.raises(wa.WaLabError, match=f"/c differ in {column}"):
        wa.load(table)


def test_a_new_name_cannot_hide_a_value():
    with pytest.raises(wa.WaLabError, match="differ in aepe"):
        wa.load(rows(model=["m", "retry"], aepe=[0.1, 0.2]), names={"retry": "m"})


@pytest.mark.parametrize(
    "table",
    [
        rows(aepe=0.1),
        rows(aepe=[0.1, None], mse=[None, 30], job=["flow", "smoothness"]),
        rows(aepe=[0.1, None], status=["official", "failed"]),
    ],
)
@pytest.mark.slow
def test_rows_whose_order_decides_nothing_are_merged(table):
    for ordered in (table, table[::-1]):
        assert wa.load(ordered).videos.aepe.tolist() == [0.1]


@pytest.mark.slow
def test_a_retry_may_have_another_file_than_the_one_that_failed():
    both = rows(aepe=[None, 0.1], status=["failed", "official"], sha256=["cut", "whole"])
    for sources in ([both[:1], both[1:]], [both[1:], both[:1]]):
        assert wa.load(sources).videos[["aepe", "sha256"]].to_numpy().tolist() == [[0.1, "whole"]]
