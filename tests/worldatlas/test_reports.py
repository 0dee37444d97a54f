import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wa_lab as wa
from tests.made_up import REPORTS, A, B, C
from tests.worldatlas.helpers import RIGID, ROWS, aepe_set, edited

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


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
    with pytest.warns(wa.WaLabWarning, match="does not say how many shards ran. Check that shard0 was the last"):
        assert len(wa.load(folder).videos) == 3


@pytest.mark.filterwarnings("error::wa_lab.WaLabWarning")
def test_a_shard_that_ran_again_after_the_merge(tmp_path):
    folder = edited(B, tmp_path / "b")
    wa.load(folder)
    shutil.rmtree(folder / "shard1")
    edited(B / "shard1", folder / "shard1", generated_at="2026-10-21T00:00:00+00:00")
    with pytest.warns(wa.WaLabWarning, match=", shard1 is newer than the merged"):
        wa.load(folder)


def test_rows_that_the_manifest_counts_and_the_file_lacks(tmp_path):
    with pytest.warns(wa.WaLabWarning, match="has 5 rows, but run_manifest.json counts 1,628 items"):
        wa.load(edited(A, tmp_path / "a", items=1628))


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


def test_damage_is_named_by_file_and_line(tmp_path, monkeypatch):
    rows = edited(A, tmp_path / "a") / ROWS
    text = rows.read_text()
    for content, cause in (
        (text[:-40], rf"{ROWS}, line 5, is not a WorldAtlas result"),
        (text * 2, "more than once"),
        ("", "no results"),
        ("[" * 100_000, "line 1, is not a WorldAtlas result"),
    ):
        rows.write_text(content)
        with pytest.raises(wa.WaLabError, match=cause):
            wa.load(rows.parent)
    monkeypatch.setattr("wa_lab.worldatlas.reports.MAX_FILE_BYTES", 2000)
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


@pytest.mark.parametrize(("report", "mse", "status"), [(C, 900, "failed"), (A, 900, "official"), (A, 1e6, "failed")])
def test_an_impossible_mse_is_a_failure(tmp_path, report, mse, status):
    def set_mse(row):
        if row["sample_id"].startswith("image_dynamic_photorealistic_rigid"):
            row["metrics"]["motion_smoothness"]["raw"]["mse"] = mse

    videos = wa.load(edited(report, tmp_path / "report", set_mse)).videos
    assert videos.smoothness_status[videos.case == RIGID].tolist() == [status]


def test_warnings_name_no_local_folder(tmp_path):
    report = edited(A, tmp_path / "a", aepe_set(backend="farneback"), items=9)
    (tmp_path / "values.csv").write_text("model,case,metric,raw\nm,c,aepe,1\nm,c,clip,2\n")
    with pytest.warns(wa.WaLabWarning) as caught:
        wa.load(report, tmp_path / "values.csv", root=tmp_path)
    assert [tmp_path.name in str(warning.message) for warning in caught] == [False] * 5
