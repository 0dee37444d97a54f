import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import LEGACY_MANIFEST, MADE_UP, MANIFEST, REPORTS, A, B, C, run_of
from wa_lab import schema
from wa_lab.runs.export import export_csv, export_worldatlas

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
ROWS = "per_sample_scores.jsonl"
RIGID = "image_dynamic_photorealistic_rigid_0007"


def edited(source, folder, change=lambda row: None, **manifest):
    shutil.copytree(source, folder)
    rows = [json.loads(line) for line in (folder / ROWS).read_text().splitlines()]
    for row in rows:
        change(row)
    (folder / ROWS).write_text("".join(json.dumps(row) + "\n" for row in rows))
    stored = json.loads((folder / "run_manifest.json").read_text())
    (folder / "run_manifest.json").write_text(json.dumps(stored | manifest))
    return folder


def aepe_set(**fields):
    return lambda row: row["metrics"].get("optical_flow_aepe", {}).update(fields)


@pytest.mark.slow
def test_the_samples_give_the_benchmarks_leaderboard():
    board = wa.leaderboard(wa.load(REPORTS)).set_index("model").sort_index()
    assert board.aepe.round(4).tolist() == [90.1957, 39.3029, 57.25]
    assert board.aepe_error_ref.round(2).tolist()[:2] == [66.16, 23.57]
    assert board.aepe_scored.tolist() == [5, 4, 4]  # shards are not counted twice
    assert board.smoothness_failed.tolist() == [1, 1, 0]  # one of them says "official"
    assert board.aepe_missing.tolist() == [0, 0, 1]
    assert board.smoothness_status.tolist() == ["official", "official", "legacy"]
    assert board.provisional.tolist() == [True, True, False]
    for folder, score in zip((A, B, C), board.smoothness, strict=True):
        summary = json.loads((folder / "per_metric_summary.json").read_text())
        assert score / 100 == pytest.approx(summary["image_dynamic"]["motion_smoothness"], abs=1e-3)


def test_legacy_mse_is_kept_as_wrapped():
    video = wa.load(C).video("model_c", RIGID)
    assert video.mse_wrapped == 47.2193
    assert np.isnan(video.mse)


def test_shards_stand_in_for_a_missing_merge_and_gaps_are_named(tmp_path):
    folder = edited(B, tmp_path / "b")
    (folder / ROWS).unlink()
    assert wa.load(folder).videos.aepe.equals(wa.load(B).videos.aepe)
    shutil.rmtree(folder / "shard1")
    with pytest.warns(wa.WaLabWarning, match="lacks shard1"):
        assert len(wa.load(folder).videos) == 3


def test_without_a_merge_the_last_shards_may_be_absent(tmp_path):
    folder = edited(B, tmp_path / "b")
    shutil.rmtree(folder / "shard1")
    for name in (ROWS, "run_manifest.json"):
        (folder / name).unlink()
    with pytest.warns(wa.WaLabWarning, match="does not say how many shards ran: any after shard0"):
        assert len(wa.load(folder).videos) == 3


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
@pytest.mark.parametrize("evidence", ["its manifest", "the file's time"])
def test_a_shard_that_ran_again_after_the_merge(tmp_path, evidence):
    folder = edited(B, tmp_path / "b")
    wa.load(folder)
    if evidence == "its manifest":
        shutil.rmtree(folder / "shard1")
        edited(B / "shard1", folder / "shard1", generated_at="2026-10-21T00:00:00+00:00")
        os.utime(folder / "shard1" / ROWS, (0, 0))
    else:
        os.utime(folder / "shard1" / ROWS, (0, (folder / ROWS).stat().st_mtime + 60))
    with pytest.warns(wa.WaLabWarning, match=": shard1 is newer than the merged"):
        wa.load(folder)


def test_rows_that_the_manifest_counts_and_the_file_lacks(tmp_path):
    with pytest.warns(wa.WaLabWarning, match="has 5 rows, but run_manifest.json counts 1,628 items"):
        wa.load(edited(A, tmp_path / "a", items=1628))


@pytest.mark.slow
def test_cases_are_joined_by_their_image_not_their_id(tmp_path):
    def reuse_the_legacy_id(row):  # rigid_0001 is now another picture
        if row["sample_id"] == RIGID:
            row.update(sample_id=RIGID[:-1] + "1", path=row["path"].replace("007", "001"))

    run = wa.load(A, C)
    assert run.videos.case.nunique() == 5
    assert run.video("model_c", RIGID).sample_id == "image_dynamic_photorealistic_rigid_0001"
    shared_cases = wa.compare(wa.load(edited(A, tmp_path / "a", reuse_the_legacy_id), C), "model_a", "model_c").cases
    assert shared_cases.case.nunique() == 3
    assert not shared_cases.case.str.contains("rigid").any()


@pytest.mark.parametrize("manifest", [MANIFEST, LEGACY_MANIFEST])
def test_either_manifest_describes_both_eras(manifest):
    videos = wa.load(A, C, manifest=manifest).videos
    assert set(videos.prompt[videos.case == RIGID]) == {"Made-up prompt for rigid motion."}
    assert set(videos.prompt_source) == {"prompt_target"}


def test_the_manifest_reveals_missing_cases(tmp_path):
    board = wa.leaderboard(run_of(tmp_path, [{"model": "m", "case": RIGID, "aepe": 0.1}], manifest=MANIFEST))
    assert (board.aepe_scored[0], board.aepe_missing[0], board.smoothness_missing[0]) == (1, 4, 0)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"backend": "farneback"}, "not_run"),
        ({"eligibility_status": "diagnostic"}, "not_run"),
        ({"raw": float("nan")}, "failed"),
        ({"normalized": 1.5}, "failed"),
        ({"details": {"frame_max_side": 512}}, "proxy"),
    ],
)
def test_what_only_claims_to_be_official(tmp_path, fields, status):
    videos = wa.load(edited(A, tmp_path / "a", aepe_set(**fields))).videos
    assert set(videos.aepe_status) == {status}
    assert videos.aepe_score.notna().all() == (status == "proxy")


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
    run = wa.load(*[C, tmp_path / "values.csv"][::order])
    video = run.video("model_c", RIGID)
    assert (len(run.videos), video.mse, video.smoothness_status, video.aepe) == (5, 300, "official", 0.6120873)
    assert run.replaced["smoothness"] == 1
    with pytest.warns(wa.WaLabWarning, match="never mixes"):
        row = wa.leaderboard(run).iloc[0]
    assert (row.smoothness_scored, row.smoothness_excluded, row.smoothness) == (1, 3, 100 * video.smoothness_score)


def test_official_against_proxy_is_refused(tmp_path):
    run_of(tmp_path, [{"model": "model_a", "case": RIGID, "aepe": 0.1, "status": "proxy"}])
    with pytest.raises(wa.WaLabError, match=f"official and .*values.csv has proxy.*model_a/{RIGID}"):
        wa.load(A, tmp_path / "values.csv")


def test_root_finds_moved_videos_by_their_longest_tail(tmp_path):
    for folder in ("predictions/model_a", "."):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / f"{RIGID}.mp4").touch()
    assert wa.load(A, root=tmp_path).video("model_a", RIGID).path == str(tmp_path / f"predictions/model_a/{RIGID}.mp4")
    with pytest.warns(wa.WaLabWarning, match="No stored video was found"):
        wa.load(C, root=tmp_path)


@pytest.mark.slow
def test_summaries_stay_as_published(tmp_path):
    for source in (A, C):
        (edited(source, tmp_path / source.name) / ROWS).unlink()
    run = wa.load(tmp_path)
    board = wa.leaderboard(run).set_index("model")
    assert run.videos.empty
    assert set(board.aepe_status) == {"published"}
    assert board.aepe["model_c"] == pytest.approx(57.25)
    assert np.isnan(board.aepe["model_a"])  # its summary is on another scale
    assert board.aepe_error_ref["model_a"] == pytest.approx(66.16)
    assert board[["magnitude", "aepe_low"]].isna().all(axis=None)
    assert wa.leaderboard(wa.load(tmp_path, A)).set_index("model").aepe_status["model_a"] == "official"


def test_the_sites_leaderboard_shows_that_stillness_wins(shared):
    board = wa.leaderboard(wa.load(shared / "worldatlas/samples/real/leaderboard-results.excerpt.json"))
    assert board.smoothness.corr(board.magnitude_score, "spearman") == pytest.approx(-0.89, abs=0.005)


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
    with pytest.warns(wa.WaLabWarning, match="4 proxy or legacy values were left out"):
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
    with pytest.warns(wa.WaLabWarning, match=r"5 legacy ids renumbered .*fluid_0001 to .*fluid_0012.*--onto"):
        export_worldatlas(wa.load(C), tmp_path)


def test_samples_do_not_fit_a_report(tmp_path):
    run = run_of(tmp_path, [{"model": "m", "case": "c", "sample": seed, "aepe": 1} for seed in "12"])
    with pytest.raises(wa.WaLabError, match=r"one row a case.*m/c \(sample 1\)"):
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
        ("a", "csv", "a/leaderboard.csv", "is not such a table"),
        ("run", "csv", "run/results-0-of-2.sqlite", "named like a file of a run"),
        ("run", "csv", "run/results.sqlite", "named like a file of a run"),
    ):
        status, _, err = wa_lab("export", source, "--format", format, "--out", out)
        assert (status, cause in err) == (2, True), err
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_damage_is_named_by_file_and_line(tmp_path, monkeypatch):
    rows = edited(A, tmp_path / "a") / ROWS
    text = rows.read_text()
    for content, cause in (
        (text[:-40], rf"{ROWS}, line 5, .*Invalid JSON"),
        (text * 2, "more than once"),
        ("", "no results"),
        ("[" * 100_000, "line 1, .*Invalid JSON"),
        ("[" * 5_000_000, "line 1, is longer than the limit"),
    ):
        rows.write_text(content)
        with pytest.raises(wa.WaLabError, match=cause):
            wa.load(rows.parent)
    monkeypatch.setattr(schema, "MAX_FILE_BYTES", 2000)
    with pytest.raises(wa.WaLabError, match="larger than the limit"):
        wa.load(A)


JSON_VALUES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4) | st.just([]) | st.just({})


@given(st.data())
@pytest.mark.slow
def test_any_field_may_hold_anything(tmp_path_factory, data):
    row = json.loads((A / ROWS).read_text().splitlines()[0])
    holders = [
        row,
        row["metrics"],
        *row["metrics"].values(),
        *(result["details"] for result in row["metrics"].values()),
    ]
    holder = data.draw(st.sampled_from([*holders, row["metrics"]["motion_smoothness"]["raw"]]))
    holder[data.draw(st.sampled_from(sorted(holder)))] = data.draw(JSON_VALUES)
    folder = tmp_path_factory.mktemp("fuzzed")
    (folder / ROWS).write_text(json.dumps(row))
    try:
        scores = wa.load(folder).videos[["aepe_score", "smoothness_score"]].iloc[0].dropna()
        assert scores.between(0, 1).all()
    except wa.WaLabError as error:
        assert ROWS in str(error)
