import json
import shutil

import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, MANIFEST, REPORTS, A, C, run_of
from tests.worldatlas.helpers import ROWS
from wa_lab.runs.export import export_csv, export_worldatlas

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.mark.slow
def test_csv_export_loads_back_equal(tmp_path):
    run = wa.load(REPORTS, manifest=MANIFEST)
    export_csv(run, tmp_path / "all.csv")
    before, after = (
        videos.filter(regex="^(?!.*_source$)") for videos in (run.videos, wa.load(tmp_path / "all.csv").videos)
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_worldatlas_export_loads_back_and_matches_the_benchmarks_files(tmp_path):
    run = wa.load(REPORTS)
    with pytest.warns(wa.WaLabWarning, match="Left out 4 proxy or legacy values"):
        export_worldatlas(run, tmp_path)
    before, after = run.videos, wa.load(tmp_path).videos
    same = ["model", "case", "suite", "path", "aepe", "aepe_status", "aepe_error", "magnitude", "mse", "frame_count"]
    pd.testing.assert_frame_equal(before[same], after[same])
    assert not after.smoothness_status.eq("legacy").any()
    for name in ("per_metric_summary.json", "domain_breakdown.json", "metric_failures.json"):
        ours, theirs = (pd.json_normalize(json.loads((f / name).read_text())) for f in (tmp_path / "model_a", A))
        pd.testing.assert_frame_equal(ours, theirs, check_like=True, atol=1e-3)  # the stored raw values are rounded
    pd.testing.assert_frame_equal(*(pd.read_csv(f / "leaderboard.csv") for f in (tmp_path / "model_a", A)), atol=1e-3)
    with pytest.raises(wa.WaLabError, match="already exists"):
        export_worldatlas(run, tmp_path)


def test_proxy_values_are_not_exported_as_official(tmp_path):
    with pytest.raises(wa.WaLabError, match="no official values"):
        export_worldatlas(
            run_of(tmp_path, [{"model": "m", "case": "c", "aepe": 1, "status": "proxy"}]), tmp_path / "out"
        )


def test_the_export_keeps_a_failed_model_and_names_a_suite(tmp_path):
    rows = [
        {"model": "m", "aepe": 1, "status": "official"},
        *({"model": s, "status": s} for s in ("failed", "missing")),
    ]
    folders = export_worldatlas(run_of(tmp_path, [row | {"case": "c"} for row in rows]), tmp_path / "out")
    assert {json.loads((folder / ROWS).read_text())["suite"] for folder in folders} == {"unknown"}
    statuses = wa.load(tmp_path / "out").videos.set_index("model").aepe_status
    assert statuses.to_dict() == {"m": "official", "failed": "failed", "missing": "missing"}


def test_the_export_says_that_it_renumbers(tmp_path):
    with pytest.warns(wa.WaLabWarning, match=r"5 legacy ids: .*fluid_0001 is now .*fluid_0012.*--onto"):
        export_worldatlas(wa.load(C), tmp_path)


def test_samples_do_not_fit_a_report(tmp_path):
    run = run_of(tmp_path, [{"model": "m", "case": "c", "sample": seed, "aepe": 1} for seed in "12"])
    with pytest.raises(wa.WaLabError, match=r"m/c \(sample 1\).*one row for each case"):
        export_worldatlas(run, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_an_export_loses_no_file(wa_lab, tmp_path):
    run_of(tmp_path, [{"model": "m", "case": "c", "aepe": 1}], "v.csv")
    shutil.copytree(MADE_UP.parent / "run_v1", "run")
    shutil.copytree(A, "a")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for source, format, out, cause in (
        ("v.csv", "csv", "v.csv", "one of the inputs"),
        ("v.csv", "worldatlas", "v.csv", "already exists"),
        ("a", "csv", "a/leaderboard.csv", "no record of writing it as an export"),
        ("run", "csv", "run/results-0-of-2.sqlite", "named like a file of a run"),
        ("run", "csv", "run/results.sqlite", "named like a file of a run"),
    ):
        status, _, err = wa_lab("export", source, "--format", format, "--out", out)
        assert (status, cause in err) == (2, True), err
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
