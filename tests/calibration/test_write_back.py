import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.helpers import SMOOTHNESS, contents, rows_of, write_rows
from tests.made_up import MADE_UP, A, B, C
from wa_lab.bounds import Bounds
from wa_lab.protocol import CORRECTED
from wa_lab.worldatlas.spec import ROWS_FILE, SUMMARY_FILE

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
OLD, NEW = Path("old"), Path("new")
SUMMARIES = {SUMMARY_FILE, "per_dimension_summary.json", "domain_breakdown.json", "leaderboard.csv"}
#: Each component scores a half under the benchmark's bounds.
HALF = {"mse": 41.2007, "ssim": 0.9612, "lpips": 0.0114}


@pytest.fixture
def onto(wa_lab):
    """Writes values, given by row number, onto a copy of a sample report."""

    def export(report, values, *options, out=NEW, **columns):
        if not OLD.exists():
            shutil.copytree(report, OLD)
        rows, model = rows_of(report), read(report / "run_manifest.json")["model_name"]
        facts = {"model": model, "status": "official"} | columns
        table = pd.DataFrame([facts | {"case": rows[number]["sample_id"]} | own for number, own in values.items()])
        table.to_csv("rescored.csv", index=False)
        before = contents(OLD)
        options = ("--ids", "legacy", "--format", "worldatlas", *options)
        result = wa_lab("export", "rescored.csv", *options, "--onto", OLD, "--out", out)
        assert contents(OLD) == before
        assert result[0] == 0 or sorted(path.name for path in Path().glob("[.n]*")) == []
        return result

    return export


def read(file):
    return json.loads(file.read_text())


def changed():
    old, new = contents(OLD), contents(NEW)
    return {name for name in old | new if old.get(name) != new.get(name)}


def write_legacy_and_rescored(folder):
    """A legacy report that holds a metric of someone else's, and the corrected smoothness of its videos."""
    rows = rows_of(C)
    rescored = []
    for row in filter(lambda row: row["metrics"], rows):
        row["metrics"]["another_metric"] = {"raw": 0.5, "normalized": 0.5, "backend": "other", "error": None}
        raw = row["metrics"][SMOOTHNESS]["raw"]
        new = {"mse": 2.5 * raw["mse"], "mse_wrapped": raw["mse"], "smoothness_status": "official"}
        rescored.append({"model": "model_c", "sample_id": row["sample_id"], **raw, **new})
    write_rows(shutil.copytree(C, folder / OLD), rows)
    pd.DataFrame(rescored).to_csv(folder / "rescored.csv", index=False)


def all_legacy():
    return dict.fromkeys((0, 1, 3, 4), HALF)


@pytest.mark.slow
def test_only_smoothness_and_its_summaries_change(onto):
    rows = rows_of(shutil.copytree(C, OLD))
    rows[0]["metrics"]["another_metric"] = {"raw": [1, 2], "normalized": 0.5}
    rows[0]["metrics"][SMOOTHNESS]["note"] = rows[0]["reviewer"] = "é"
    write_rows(OLD, rows)
    (OLD / "logs").mkdir()
    (OLD / "logs/run.log").write_bytes(b"\xff")
    status, out, err = onto(C, all_legacy())
    assert (status, out, "provisional" in err) == (0, "new: new smoothness in 4 rows.\n", True)
    assert changed() == {ROWS_FILE, *SUMMARIES}
    for old, new in zip(rows, rows_of(NEW), strict=True):
        if result := new["metrics"].pop(SMOOTHNESS, None):
            was = old["metrics"].pop(SMOOTHNESS)
            assert result == was | {"raw": HALF, "normalized": pytest.approx(0.5), "details": result["details"]}
            now = {"native_components": HALF, "frame_max_side": 1920, "motion_smoothness_scoring_version": CORRECTED}
            assert result["details"].items() >= (was["details"] | now | {"provisional": True}).items()
        assert json.dumps(new) == json.dumps(old)
    means = {"motion_magnitude": 0.4048, SMOOTHNESS: 0.5, "optical_flow_aepe": 0.5725}
    assert read(NEW / SUMMARY_FILE) == {"image_dynamic": means}
    assert read(NEW / "per_dimension_summary.json")["image_dynamic"] == {"consistency_3d_4d": 0.5725, "physics": 0.4524}
    breakdown = read(C / "domain_breakdown.json")
    for group in (group for label in breakdown.values() for group in label.values()):
        group["image_dynamic"][SMOOTHNESS] = 0.5
    assert read(NEW / "domain_breakdown.json") == breakdown
    assert (NEW / "leaderboard.csv").read_bytes().endswith(b"\r\nmodel_c,0.4048,0.5,0.5725\r\n")
    assert wa.leaderboard(wa.load(NEW)).smoothness_status.tolist() == ["official"]


@pytest.mark.slow
def test_a_table_of_legacy_ids_beside_its_report(wa_lab):
    write_legacy_and_rescored(Path())
    assert wa_lab("export", OLD, "rescored.csv", "--ids", "legacy", "--onto", OLD, "--out", NEW)[0] == 0
    old, new = rows_of(OLD), rows_of(NEW)
    assert new[0]["metrics"][SMOOTHNESS]["raw"]["mse"] == pytest.approx(2.5 * 47.2193, abs=1e-4)
    for row in (*old, *new):
        row["metrics"].pop(SMOOTHNESS, None)
    assert new == old


def test_untouched_rows_keep_their_bytes(onto):
    lines = [json.dumps(row, separators=(",", ":")).encode() + b"\r\n" for row in rows_of(shutil.copytree(A, OLD))]
    (OLD / ROWS_FILE).write_bytes(b"\xef\xbb\xbf" + b"".join(lines) + b"\r\n")
    assert onto(A, {1: HALF})[0] == 0
    old, new = ((folder / ROWS_FILE).read_bytes().split(b"\r\n") for folder in (OLD, NEW))
    assert [one == other for one, other in zip(old, new, strict=True)] == [True, False, *[True] * 5]


def test_a_corrected_report_takes_a_new_bound_with_no_rescoring(wa_lab):
    assert "no new values" in wa_lab("export", A, "--onto", A, "--out", NEW)[2]
    out = wa_lab("export", A, "--onto", A, "--out", NEW, "--bounds", MADE_UP.with_name("bounds_v1.json"))[1]
    assert out == "new: new smoothness in 4 rows.\n"


def test_a_mix_is_refused_with_the_videos_due(onto):
    status, out, err = onto(C, {0: HALF, 1: HALF})
    assert (status, "mix wrapped and corrected MSE" in err) == (2, True)
    assert "smoothness of 2 videos" in err
    assert pd.read_csv(io.StringIO(out)).path.tolist() == [row["prediction_path"] for row in rows_of(C)[3:]]


@pytest.mark.slow
def test_a_failed_rescoring_is_due_unless_it_is_to_be_written(onto):
    values = all_legacy() | {4: {"status": "failed", "smoothness_error": "cut short"}}
    status, _, err = onto(C, values, C)
    assert (status, "of 1 video first" in err, "--write-failures" in err) == (2, True, True)
    assert (
        "failed rescoring replaces the smoothness value of model_c/image" in onto(C, values, OLD, "--write-failures")[2]
    )
    result = rows_of(NEW)[4]["metrics"][SMOOTHNESS]
    assert (result["raw"], result["error"], "native_components" in result["details"]) == (None, "cut short", False)
    assert read(NEW / "metric_failures.json")["image_dynamic"][SMOOTHNESS]["errors"][0]["message"] == "cut short"
    assert read(NEW / "run_manifest.json")["reported_failures"] == {"image_dynamic": [SMOOTHNESS]}
    assert SMOOTHNESS not in read(NEW / "domain_breakdown.json")["motion_category"]["deformable"]["image_dynamic"]


def test_a_value_replaces_a_failure_everywhere(onto):
    (failed,) = (number for number, row in enumerate(rows_of(A)) if row["metrics"][SMOOTHNESS]["error"])
    manifest = read(shutil.copytree(A, OLD) / "run_manifest.json")
    (OLD / "run_manifest.json").write_text(json.dumps(manifest | {"metric_coverage": {SMOOTHNESS: {"nonnull": 4}}}))
    assert onto(A, {failed: HALF})[0] == 0
    assert not (NEW / "metric_failures.json").exists()
    coverage = {SMOOTHNESS: {"nonnull": 5}}
    assert read(NEW / "run_manifest.json") == manifest | {"reported_failures": {}, "metric_coverage": coverage}


@pytest.mark.parametrize(("report", "score"), [(A, 0.5), (C, 1 - 0.2 / 1.192)])
@pytest.mark.slow
def test_a_rescored_aepe_keeps_the_reports_scale(onto, report, score):
    assert onto(report, {0: {"aepe": 0.2} | HALF}, "--metrics", "aepe")[0] == 0
    old, new = rows_of(OLD)[0]["metrics"], rows_of(NEW)[0]["metrics"]
    assert new["optical_flow_aepe"]["normalized"] == pytest.approx(score)
    assert new[SMOOTHNESS] == old[SMOOTHNESS]


@pytest.mark.parametrize("merged", [True, False])
@pytest.mark.slow
def test_shards_change_with_the_merged_file(onto, merged):
    shutil.copytree(B, OLD)
    if not merged:
        (OLD / ROWS_FILE).unlink()
    assert onto(B, {0: HALF})[0] == 0
    assert changed() == SUMMARIES | {f"shard0/{name}" for name in (ROWS_FILE, *SUMMARIES)} | (
        {ROWS_FILE} if merged else set()
    )
    assert rows_of(NEW / "shard0")[0]["metrics"][SMOOTHNESS]["raw"] == HALF
    for folder in (NEW, NEW / "shard0"):
        mean = wa.load(folder).videos.smoothness_score.mean()
        assert read(folder / SUMMARY_FILE)["image_dynamic"][SMOOTHNESS] == pytest.approx(mean, abs=1e-3)


def test_a_new_bound_applies_to_rows_that_were_not_rescored(onto):
    wider = Bounds.read(file := MADE_UP.with_name("bounds_v1.json"))
    status, _, err = onto(A, {0: HALF}, "--bounds", file)
    assert (status, "provisional" in err) == (0, False)
    results = [row["metrics"][SMOOTHNESS] for row in rows_of(NEW) if row["metrics"][SMOOTHNESS]["raw"]]
    for result in results:
        components = [wider.range_of(name).score(value) for name, value in result["raw"].items()]
        assert result["normalized"] == pytest.approx(sum(components) / 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"status": "proxy"}, "have proxy smoothness values"),
        ({"model": "model c"}, "pass --name"),
        ({"out": OLD}, "which is to be copied"),
        ({"out": OLD / "copy"}, "which is to be copied"),
        ({"out": "rescored.csv"}, "already holds something"),
    ],
)
@pytest.mark.slow
def test_refusals(onto, arguments, cause):
    status, _, err = onto(C, all_legacy(), **arguments)
    assert (status, cause in err) == (2, True), err


def test_a_value_without_all_its_components_is_refused(onto):
    status, _, err = onto(C, all_legacy() | {0: {"mse": 3}})
    assert (status, "rigid_0001 has no score: it needs all of" in err) == (2, True)


@pytest.mark.slow
def test_one_sample_a_case_fits_and_several_do_not(onto):
    twin = {"case": rows_of(C)[0]["sample_id"], "sample": "8"}
    assert "several samples" in onto(C, all_legacy() | {2: HALF | twin}, sample="7")[2]
    assert onto(C, all_legacy(), sample="7")[0] == 0


def test_what_does_not_fit_the_report_is_said(onto):
    values = all_legacy() | {0: HALF | {"frame_count": 49}, 2: HALF, -1: HALF | {"case": "stranger"}}
    status, _, err = onto(C, values, "--name", "model_c=c", "--name", "mine=c", model="mine")
    assert status == 0
    for words in ("another frame count", "no row for 1 rescored video: c/stranger", "could not read c/image"):
        assert words in err
    assert rows_of(NEW)[2] == rows_of(C)[2]


@pytest.mark.slow
def test_every_path_takes_a_tilde(wa_lab, monkeypatch, tmp_path):
    write_legacy_and_rescored(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for options in (
        ["--onto", "~/old", "--out", "~/a"],
        ["--format", "worldatlas", "--out", "~/b"],
        ["--out", "~/c.csv"],
    ):
        assert wa_lab("export", "~/rescored.csv", "--ids", "legacy", *options)[0] == 0
        assert Path(options[-1][2:]).exists()
