"""What goes into a run, and what running it again does."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.scoring.helpers import assert_same_run, counts_of, finished, read_frames, read_results, score
from tests.video.clips import moving_clip, write_animation, write_video
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.metrics.backends import open_meter
from wa_lab.names import Key
from wa_lab.scoring import planner
from wa_lab.store.folder import RunFolder, shards_due
from wa_lab.video import decode
from wa_lab.video.source import video_hash


@pytest.mark.slow
def test_a_run_holds_what_the_meters_measure(corpus, out, capsys):
    assert score(corpus, out, progress=True) == (6, 0, 0)
    assert capsys.readouterr().err.startswith("Found 6 videos of 2 models: a (3), b (3).\n")
    path = corpus / "b/case1.mp4"
    rows = read_results(out).query("model == 'b' and case == 'case1'").set_index("metric")
    frames = read_frames(out, "b", "case1").set_index("frame")
    assert list(frames.index) == [0, 1, 2, 3, 4, 5]
    for metric, numbers in (("aepe", [0, 1, 2, 3, 4]), ("smoothness", [1, 3])):
        for name, values in open_meter(metric, backend="classical").measure(decode.read_frames(path)).items():
            assert frames[name].dropna().to_dict() == dict(zip(numbers, values, strict=True))
            assert rows[name].dropna().to_dict() == {metric: values.mean()}
    facts = ["path", "sha256", "width", "height", "fps", "frame_count", "repeated_share", "status", "protocol"]
    expected = [str(path), video_hash(path), 64, 48, 8, 6, 0, "proxy", "classical/none/1920/reference/v1"]
    assert rows.loc["aepe", facts].tolist() == expected
    assert read_frames(out).query("model == 'b' and case == 'case1'").set_index("frame").equals(frames)
    [record] = RunFolder(out).provenance()
    assert (record["weights_folder"], record["meters"]["aepe"]["device"]) == (None, "cpu")


def test_the_official_backend_reproduces_a_golden_clip(shared, seeded_weights, out):
    clip = shared / "conformance/goldens/clip_b"
    expected = json.loads((clip / "expected.json").read_text())
    with pytest.warns(WaLabWarning) as heard:
        assert score(clip, out, backend="official", weights=seeded_weights, device="cpu") == (1, 0, 0)
    results = read_results(out)
    assert results.aepe.max() == pytest.approx(expected["sea_raft_m"]["mean"]["aepe"], rel=2e-4)
    assert results.mse.max() == pytest.approx(expected["vfimamba"]["mean"]["mse_float"], rel=5e-4)
    assert results.lpips.max() == pytest.approx(expected["vfimamba"]["mean"]["lpips"], rel=5e-4)
    assert set(results.status) == {"proxy"}
    assert RunFolder(out).provenance()[0]["weights_folder"] == str(seeded_weights)
    assert any(f"{seeded_weights}/VFIMamba.pkl is not the published" in str(one.message) for one in heard)


@pytest.mark.slow
def test_under_a_cap_size_and_magnitude_stay_in_source_pixels(tmp_path, out):
    score(write_video(tmp_path / "v.mp4", moving_clip(3, 192, 128, speed=4)), out, max_side=96, metrics="aepe")
    [row] = read_results(out).itertuples()
    assert (row.width, row.height, row.protocol) == (192, 128, "classical/none/96/reference/v1")
    assert row.magnitude == pytest.approx(4, abs=0.2)


@pytest.mark.slow
def test_bad_videos_fail_by_metric_and_only_they_are_tried_again(corpus, out):
    (corpus / "a/case0.mp4").write_bytes(b"")
    write_video(corpus / "a/case1.mp4", moving_clip(2))
    write_video(corpus / "a/case2.mp4", moving_clip(20, 24, 24))
    write_animation(corpus / "b/merged.gif", moving_clip()[[0, 1, 1, 2, 3]])
    counts = counts_of(corpus, out)
    assert (counts.scored, counts.failed) == (4, 3)
    assert counts.failures[Key("a", "case0")] == f"{corpus}/a/case0.mp4 is empty"
    results = read_results(out).set_index(["model", "case", "metric"])
    assert list(results.status["a"]) == ["failed", "failed", "proxy", "failed", "failed", "failed"]
    assert "too short" in results.error["a", "case1", "smoothness"]
    assert "too small" in results.error["a", "case2", "smoothness"]
    assert "merged duplicates" in results.warning["b", "merged", "aepe"]
    assert results[results.status == "failed"][["aepe", "mse"]].isna().all(axis=None)

    write_video(corpus / "a/case0.mp4", moving_clip())
    assert score(corpus, out) == (1, 4, 2)


@pytest.mark.slow
def test_a_moved_corpus_is_hashed_once_and_not_rescored(corpus, out, tmp_path, monkeypatch):
    score(corpus, out)
    hashed = []
    monkeypatch.setattr(planner, "video_hash", lambda path: hashed.append(path) or video_hash(path))
    moved = shutil.copytree(corpus, tmp_path / "moved")
    assert score(moved, out) == score(moved, out) == (0, 6, 0)
    assert len(hashed) == 6
    assert all(path.startswith(str(moved)) for path in read_results(out).path)


@pytest.mark.slow
def test_a_changed_video_is_rescored_and_loses_its_other_metric(corpus, out):
    score(corpus, out)
    path = corpus / "a/case0.mp4"
    before = path.stat()
    write_video(path, moving_clip(9, speed=3))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert score(corpus, out, metrics=["aepe"]) == (1, 5, 0)
    assert list(read_results(out).status[:3]) == ["proxy", "not_run", "proxy"]
    frames = read_frames(out, "a", "case0")
    assert (len(frames), frames.mse.count()) == (9, 0)


@pytest.mark.slow
def test_a_video_that_cannot_be_reached_keeps_its_results(corpus, out, tmp_path):
    score(corpus, out)
    (corpus / "a/case0.mp4").unlink()
    (corpus / "a/case0.mp4").symlink_to(tmp_path / "unmounted")
    assert score(corpus, out) == (0, 6, 0)
    assert len(finished(out)) == 12


@pytest.mark.slow
def test_adding_a_metric_or_a_model_keeps_what_is_there(corpus, out, tmp_path):
    assert score(corpus / "a", out, metrics="smoothness") == (3, 0, 0)
    assert score(corpus, out, metrics="smoothness") == (3, 3, 0)
    assert score(corpus, out, metrics="smoothness, aepe") == (6, 0, 0)
    score(corpus, tmp_path / "at once")
    assert_same_run(out, tmp_path / "at once")


@pytest.mark.slow
def test_another_protocol_is_refused_and_changes_nothing(corpus, out):
    score(corpus, out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(WaLabError, match=r"classical/none/1920/.* classical/none/512/"):
        score(corpus, out, max_side=512)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.slow
def test_frames_in_memory_are_kept_in_the_run_and_move_with_it(out, tmp_path):
    clip = moving_clip()
    assert score(clip, out, model="mine") == (1, 0, 0)
    assert score(list(clip), out, model="mine") == (0, 1, 0)
    results = read_results(out.rename(tmp_path / "elsewhere"))
    assert np.array_equal(list(decode.read_frames(results.path[0])), clip)


@pytest.mark.slow
def test_videos_can_be_named_by_the_caller(corpus, out):
    score(pd.DataFrame([{"model": "m", "case": "c", "suite": "video_static", "path": corpus / "a/case0.mp4"}]), out)
    assert read_results(out).loc[0, ["model", "case", "suite"]].tolist() == ["m", "c", "video_static"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metrics": "aepe,fid"}, "Unknown metric 'fid'"),
        ({"metrics": []}, "No metric is named"),
        ({"backend": "raft"}, "official or classical"),
        ({"precision": "half"}, "reference or fast"),
        ({"max_side": 0}, "at least 32"),
        ({"shard": "4/4"}, "I from 0"),
        ({"shard": "1"}, "I/N"),
        ({"model": " "}, "cannot be empty"),
        ({"device": "cuda"}, "CPU only"),
        ({"videos": []}, "No videos"),
        ({"videos": [3]}, "not int"),
        ({"videos": np.full((3, 48, 64, 3), 9.0)}, "value_range"),
        ({"videos": np.zeros((3, 3, 48, 64), np.uint8)}, "pass layout"),
    ],
)
@pytest.mark.slow
def test_mistakes_are_named_and_create_nothing(corpus, out, options, cause):
    with pytest.raises(WaLabError, match=cause):
        score(**{"videos": corpus, "out": out, **options})
    assert not out.exists()


@pytest.mark.slow
def test_unusable_weights_create_nothing(corpus, out, tmp_path):
    (tmp_path / "Tartan-C-T-TSKH-spring540x960-M.safetensors").write_bytes(b"cut")
    with pytest.raises(WaLabError, match="spring540x960-M"):
        score(corpus, out, backend="official", weights=tmp_path, metrics="aepe")
    assert not out.exists()


def test_something_else_is_never_written_into(corpus):
    for out, cause in ((corpus, "is not a wa_lab run"), (corpus / "a/case0.mp4", "is a file")):
        with pytest.raises(WaLabError, match=cause):
            score(corpus, out)
    assert not RunFolder(corpus).is_run()


@pytest.mark.slow
def test_shards_in_folders_of_their_own_cover_the_corpus_once(corpus, tmp_path):
    folders = [tmp_path / f"shard{index}" for index in range(3)]
    for index in (0, 2):
        score(corpus, folders[index], shard=f"{index}/3")
    assert shards_due(folders[::2]) == ["1/3"]
    score(corpus, folders[1], shard="1/3")
    assert shards_due(folders) == []
    assert sum(len(finished(folder)) for folder in folders) == len(set().union(*map(finished, folders))) == 12


@pytest.mark.slow
def test_another_split_builds_on_what_any_shard_did(corpus, out, tmp_path):
    first = score(corpus, out, shard="0/2")[0]
    assert 0 < first < 6
    assert shards_due([out]) == ["1/2"]
    for path in corpus.glob("b/*"):
        write_video(path, moving_clip(speed=3))
    score(corpus, out)
    assert shards_due([out]) == []
    assert score(corpus, out, shard="0/2") == (0, first, 0)
    score(corpus, tmp_path / "at once")
    assert_same_run(out, tmp_path / "at once")
