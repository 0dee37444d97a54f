import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, MANIFEST, REPORTS, A, C, run_of
from tests.worldatlas.helpers import ROWS
from wa_lab.runs.export import export_csv, export_worldatlas

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def assert_loads_back_equal(run, file):
    export_csv(run, file)
    sources = ["aepe_source", "magnitude_source", "smoothness_source"]
    before, after = (videos.drop(columns=sources) for videos in (run.videos, wa.load(file).videos))
    pd.testing.assert_frame_equal(before, after, check_exact=True, check_like=True)


@pytest.mark.slow
def test_csv_export_loads_back_equal(tmp_path):
    assert_loads_back_equal(wa.load(REPORTS, MADE_UP.parent / "run_v1", manifest=MANIFEST), tmp_path / "all.csv")


def test_labels_of_any_name_and_value_load_back_equal(case):
    folder = case("marks_and_headers")
    run = wa.load("flag.csv")
    assert run.videos["--cfg"].tolist() == [7]
    for name in ("status", "Status", "metric", "raw", "Model", "optical_flow_aepe", "=sum"):
        run.videos[name] = "done"
    run.videos["mine"] = 0.1 + 0.2
    assert_loads_back_equal(run, folder / "all.csv")


@pytest.mark.parametrize("release", ["1.0", "1.1", "1.2"])
def test_every_released_export_loads_equal(release):
    """Each file is what ``wa-lab export`` of that release wrote, from the made-up reports and a few more rows."""
    file = MADE_UP.parent / f"export_{release}.csv"
    written = pd.read_csv(file, dtype={"note": "str", "sample": "str"}, engine="pyarrow")
    videos = wa.load(file).videos.replace({"sample": {"": None}})
    videos, written = (table.sort_values(["model", "case"], ignore_index=True) for table in (videos, written))
    for name in written.dropna(axis=1, how="all"):
        expected = written[name].replace("^'=", "=", regex=True).dropna()
        assert videos[name].dropna().to_dict() == expected.to_dict(), name
    assert videos.rescoring_failed.sum() == (release != "1.0")


@pytest.mark.slow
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
    with pytest.raises(wa.WaLabError, match="already holds something"):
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


def test_a_new_report_has_current_ids(tmp_path):
    run = wa.load(C)
    export_worldatlas(run, tmp_path)
    assert wa.load(tmp_path).videos.sample_id.tolist() == run.videos.case.tolist() != run.videos.sample_id.tolist()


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
        ("v.csv", "worldatlas", "v.csv", "already holds something"),
        ("a", "csv", "a/leaderboard.csv", "is not an export"),
        ("run", "csv", "run/results-0-of-2.sqlite", "named like a file of a run"),
        ("run", "csv", "run/results.sqlite", "named like a file of a run"),
    ):
        status, _, err = wa_lab("export", source, "--format", format, "--out", out)
        assert (status, cause in err) == (2, True), err
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_reports_are_written_all_or_not_at_all(case, wa_lab):
    folder = case("two_models")
    words = ["export", "values.csv", "--format", "worldatlas", "--out", "reports"]
    command = ["bash", "-c", 'ulimit -f 20; exec "$@"', "bash", sys.executable, "-B", "-m", "wa_lab", *words]
    limited = subprocess.run(command, capture_output=True, text=True)
    assert limited.returncode == 2
    assert "reports cannot be written: File too large" in limited.stderr
    assert [path.name for path in folder.iterdir()] == ["values.csv"]
    assert wa_lab(*words)[0] == 0
    assert wa.load("reports").models == ["a", "b"]
