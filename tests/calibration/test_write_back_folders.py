"""Writing back onto a folder of reports, links in reports, and reading the copies back."""

import io
import json
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.helpers import SMOOTHNESS, contents, rows_of, write_rows
from tests.made_up import MADE_UP, A, B, C
from wa_lab.bounds import Bounds
from wa_lab.worldatlas.held_bounds import BOUNDS_FILE
from wa_lab.worldatlas.spec import MANIFEST_FILE, ROWS_FILE, SUMMARY_FILE

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")]
REPORTS, NEW = Path("reports"), Path("new")
CALIBRATED = MADE_UP.with_name("bounds_v1.json")


def copy_of(sample, place, model=None):
    folder = shutil.copytree(sample, REPORTS / place)
    if model:
        manifest = json.loads((folder / MANIFEST_FILE).read_text())
        (folder / MANIFEST_FILE).write_text(json.dumps(manifest | {"model_name": model}))
    return folder


def rescore(*reports, mse=30):
    """Write a table with a new value for each smoothness result of ``reports``."""
    rows = []
    for report in reports:
        model = json.loads((report / MANIFEST_FILE).read_text())["model_name"]
        measured = [row for row in rows_of(report) if SMOOTHNESS in row["metrics"]]
        rows += [{"model": model, "case": row["sample_id"], "image": row["path"]} for row in measured]
    pd.DataFrame(rows).assign(mse=mse, ssim=0.97, lpips=0.01, status="official").to_csv("rescored.csv", index=False)


def stored_scores(report):
    results = [row["metrics"].get(SMOOTHNESS) for row in rows_of(report)]
    return sorted(result["normalized"] for result in results if result and result["raw"])


def loaded_scores(*sources, **options):
    return sorted(wa.load(*sources, **options).videos.smoothness_score.dropna())


@pytest.fixture
def export(wa_lab):
    return lambda *more, onto=REPORTS, out=NEW: wa_lab("export", "rescored.csv", "--onto", onto, "--out", out, *more)


def test_every_report_of_a_folder_gets_its_copy(export):
    rescore(copy_of(C, "july/c"))
    copy_of(C, "july/c_retry")
    copy_of(B, "b")
    (copy_of(A, "means_only") / ROWS_FILE).unlink()
    status, out, err = export()
    lines = ["new/b: no row changed.", *(f"new/july/{name}: new smoothness in 4 rows." for name in ("c", "c_retry"))]
    assert (status, out.splitlines()) == (0, lines)
    assert "were left out: " in err
    assert sorted(path.name for path in NEW.iterdir()) == ["b", "july"]
    assert contents(NEW / "b") == contents(B)
    assert contents(NEW / "july/c") == contents(NEW / "july/c_retry") != contents(C)


def test_a_model_that_was_not_rescored_stops_all(export):
    rescore(copy_of(C, "c"), copy_of(C, "d", "misspelt"))
    for model in "de":
        shutil.rmtree(REPORTS / model, ignore_errors=True)
        copy_of(C, model, f"model_{model}")
    status, out, err = export()
    assert status == 2
    assert "smoothness of 8 videos" in err
    assert "4 rescored videos: misspelt/" in err
    assert pd.read_csv(io.StringIO(out)).model.value_counts().to_dict() == {"model_d": 4, "model_e": 4}
    assert sorted(path.name for path in Path().iterdir()) == ["reports", "rescored.csv"]


def test_a_damaged_summary_in_the_last_report_stops_all(export):
    rescore(copy_of(C, "c"), copy_of(C, "d", "model_d"))
    (REPORTS / "d" / SUMMARY_FILE).write_text("[")
    status, _, err = export()
    assert (status, "is not a WorldAtlas summary" in err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["reports", "rescored.csv"]


def test_one_value_does_not_go_onto_two_videos(export):
    rescore(copy_of(C, "c"))
    rows = rows_of(C)
    rows[0]["prediction_path"] = "/another/seed.mp4"
    write_rows(copy_of(C, "c_again"), rows)
    status, _, err = export()
    assert (status, "name different videos for the same cases: model_c/" in err) == (2, True)


def test_two_reports_of_a_model_may_number_its_cases_differently(export):
    rescore(copy_of(C, "legacy_ids"), mse=[10, 20, 30, 40])
    current = wa.load(C).videos.set_index("sample_id").case
    write_rows(copy_of(C, "current_ids"), [row | {"sample_id": current[row["sample_id"]]} for row in rows_of(C)])
    assert export()[0] == 0
    for name in ("legacy_ids", "current_ids"):
        results = [row["metrics"][SMOOTHNESS] for row in rows_of(NEW / name) if row["metrics"]]
        assert [result["raw"]["mse"] for result in results] == [10, 20, 30, 40]


def test_the_copy_does_not_go_among_the_reports(export):
    rescore(copy_of(C, "c"))
    assert "which is to be copied" in export(out=REPORTS / "new")[2]
    assert "is not a WorldAtlas report folder" in export(onto="rescored.csv")[2]


def test_links_stay_links_and_no_original_changes(export):
    report = copy_of(C, "c")
    rescore(report)
    Path("videos").mkdir()
    (report / ROWS_FILE).rename("videos/rows")
    links = {
        ROWS_FILE: "../../videos/rows",
        "relative": "../../videos",
        "absolute": Path("videos").resolve(),
        "inside": report.resolve() / SUMMARY_FILE,
        "dangling": "../../gone",
    }
    for name, target in links.items():
        (report / name).symlink_to(target)
    Path("disk/deep/down").mkdir(parents=True)
    NEW.symlink_to("disk/deep/down")
    assert export(onto=report)[0] == 0
    assert NEW.is_symlink()
    leads_to = {name: (NEW / name).resolve().relative_to(Path.cwd()) for name in links if (NEW / name).is_symlink()}
    expected = {
        "relative": "videos",
        "absolute": "videos",
        "inside": f"disk/deep/down/{SUMMARY_FILE}",
        "dangling": "gone",
    }
    assert leads_to == {name: Path(place) for name, place in expected.items()}
    assert rows_of(report) == rows_of(C) != rows_of(NEW)


def test_a_linked_report_and_its_linked_shard_are_copied_to_be_changed(export):
    report = shutil.copytree(B, "elsewhere")
    Path(report, "shard0").rename("shard")
    Path(report, "shard0").symlink_to("../shard")
    REPORTS.mkdir()
    (REPORTS / "b").symlink_to("../elsewhere")
    rescore(B)
    assert export()[0] == 0
    assert contents(Path("shard")) == contents(B / "shard0")
    assert rows_of(NEW / "b/shard0")[0]["metrics"][SMOOTHNESS]["raw"]["mse"] == 30


def test_a_copy_reads_back_with_its_scores_and_keeps_them_when_patched(export, wa_lab):
    rescore(copy_of(C, "c"))
    copy_of(A, "a")
    bounds = json.loads(CALIBRATED.read_text())
    bounds["aepe"]["upper"] = 2  # which the reports' AEPE scores do not follow
    Path("bounds.json").write_text(json.dumps(bounds))
    assert export("--bounds", "bounds.json")[0] == 0
    with warnings.catch_warnings(action="error"):
        run = wa.load(NEW)
    assert (run.bounds.mse, run.bounds.aepe) == (Bounds.read(CALIBRATED).mse, Bounds.read().aepe)
    assert loaded_scores(NEW / "c") == pytest.approx(stored_scores(NEW / "c"))

    rescore(C, mse=50)
    status, out, err = export(onto=NEW, out="patched")
    assert (status, "a: no row changed" in out, "provisional" in err) == (0, True, False)
    assert wa.load("patched").bounds == run.bounds
    assert loaded_scores("patched/c") == pytest.approx(stored_scores(Path("patched/c")))

    Path("benchmark.json").write_text(Bounds.read().as_text())
    assert export("--bounds", "benchmark.json", onto=NEW, out="back")[0] == 0
    assert not list(Path("back").rglob(BOUNDS_FILE))


def test_a_copy_that_cannot_have_its_bounds_says_which_to_pass(export):
    rescore(copy_of(C, "c"))
    assert export("--bounds", CALIBRATED)[0] == 0
    file = (NEW / "c" / BOUNDS_FILE).resolve()
    with pytest.warns(wa.WaLabWarning, match=f"pass --bounds {file} "):
        assert wa.load(A, NEW).bounds == Bounds.read()
    file.unlink()  # as release 1.1 wrote a copy
    assert wa.load(NEW).videos.provisional.any()
    with warnings.catch_warnings(action="error"):
        assert loaded_scores(NEW, bounds=CALIBRATED) == pytest.approx(stored_scores(NEW / "c"))


def test_a_new_report_holds_its_bounds_too(wa_lab):
    assert wa_lab("export", A, "--format", "worldatlas", "--bounds", CALIBRATED, "--out", NEW)[0] == 0
    assert loaded_scores(NEW) == pytest.approx(stored_scores(NEW / "model_a"))
    assert loaded_scores(NEW) != pytest.approx(loaded_scores(A))


def test_a_report_that_release_1_2_corrected_opens_with_its_bounds_and_is_written_again_byte_for_byte(export):
    released = MADE_UP.with_name("corrected_1.2")
    with warnings.catch_warnings(action="error"):
        run = wa.load(released)
    assert run.bounds == Bounds.read(CALIBRATED)
    assert not run.videos.provisional.any()
    assert loaded_scores(released) == pytest.approx(stored_scores(released))

    rescore(C)
    assert export("--bounds", CALIBRATED, onto=C)[0] == 0
    stamped = {
        name: text.replace(b'"1.2.0"', f'"{wa.__version__}"'.encode()) for name, text in contents(released).items()
    }
    assert contents(NEW) == stamped


def test_a_write_protected_report_is_copied(export):
    report = copy_of(B, "b")
    rescore(B)
    for path in (report, *report.rglob("*")):
        path.chmod(0o555)
    assert export()[0] == 0
    assert all(path.stat().st_mode & 0o200 for path in (NEW / "b").rglob("*"))
    assert contents(report) == contents(B)
    for path in (report, *report.rglob("*")):
        path.chmod(0o755)
