"""What goes into a run, and what scoring into it again does. No video is lost, mixed up or counted twice."""

import errno
import fcntl
import io
import json
import os
import shutil
import sqlite3
import unicodedata
import warnings
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wa_lab as wa
from tests.make_cases import clip, pictures
from tests.scoring.helpers import HERE, assert_same_run, counts, keys, loaded, moving, score, write_video
from wa_lab.runs.store import shards_due

LABELLED = "{model}/{style}/{motion_category}/{case}.mp4"
pytestmark = pytest.mark.filterwarnings("ignore:.*still count in every mean")


@pytest.fixture
def measured():
    """A backend that notes the video of each flow that it is asked for, by its first frame."""
    seen = []

    def flow(first, second):
        seen.append(first.tobytes())
        return HERE.flow(first, second)

    return seen, {"backend": wa.Backend("here", flow, HERE.interpolate)}


@pytest.mark.slow
def test_the_command_stores_what_measure_gives_and_says_what_it_scored(corpus, out, wa_lab):
    status, printed, said = wa_lab("score", corpus, "--out", out, "--backend", "classical")
    assert (status, " ".join(printed.split()[:12])) == (0, "model scored kept failed a 3 0 0 b 3 0 0")
    assert "6 videos of 2 models" in said
    run = wa.load(out)
    alone = wa.measure(corpus / "b/case1.mp4", backend="classical")
    same = run.videos.columns[~run.videos.columns.str.match("sha256|sample_id|.*_source")]
    pd.testing.assert_series_equal(run.video("b", "case1")[same], alone.values[same], check_names=False)
    frames = run.frames.query("model == 'b' and case == 'case1'").reset_index(drop=True)
    pd.testing.assert_frame_equal(frames, alone.frames)
    assert frames.frame[frames.aepe.notna()].tolist() == [0, 1, 2, 3, 4]
    assert frames.frame[frames.mse.notna()].tolist() == [1, 3]
    [record] = run.provenance
    assert (record["weights_folder"], record["meters"]["aepe"]["device"]) == (None, "cpu")


def test_the_official_backend_reproduces_a_golden_clip(shared, seeded_weights, out):
    golden = shared / "conformance/goldens/clip_b"
    expected = json.loads((golden / "expected.json").read_text())
    with pytest.warns(wa.WaLabWarning) as heard:
        run = score(golden, out, backend="official", weights=seeded_weights, device="cpu")
    [video] = run.videos.itertuples()
    assert video.aepe == pytest.approx(expected["sea_raft_m"]["mean"]["aepe"], rel=2e-4)
    assert video.mse == pytest.approx(expected["vfimamba"]["mean"]["mse_float"], rel=5e-4)
    assert video.lpips == pytest.approx(expected["vfimamba"]["mean"]["lpips"], rel=5e-4)
    assert (video.aepe_status, run.provenance[0]["weights_folder"]) == ("proxy", str(seeded_weights))
    assert any("VFIMamba.pkl" in str(one.message) for one in heard)


def test_a_video_is_opened_no_more_often_for_two_metrics_than_for_one(corpus, monkeypatch):
    opened = []
    real_open = av.open
    monkeypatch.setattr(av, "open", lambda *given, **options: opened.append(1) or real_open(*given, **options))
    score(corpus / "a/case0.mp4", metrics="aepe")
    for_one = len(opened)
    score(corpus / "a/case0.mp4")
    assert len(opened) == 2 * for_one > 0


def test_under_a_cap_size_and_magnitude_stay_in_source_pixels(tmp_path):
    [row] = score(write_video(tmp_path / "v.mp4", clip(0, 3, 4, 0)), max_side=96).videos.itertuples()
    assert (row.width, row.height, row.aepe_protocol) == (192, 128, "here/none/96/reference/v1")
    assert row.magnitude == pytest.approx(4, abs=0.2)


@pytest.mark.slow
def test_bad_videos_fail_by_metric_and_only_they_are_tried_again(corpus, out, wa_lab):
    (corpus / "a/case0.mp4").write_bytes(b"")
    write_video(corpus / "a/case1.mp4", moving(2))
    write_video(corpus / "a/case2.mp4", moving(20)[:, :24, :24])
    with pytest.warns(wa.WaLabWarning, match=r"(?s)failed on 3 of 6 videos.*a/case0: .*case0\.mp4"):
        videos = score(corpus, out, backend="classical").videos
    assert videos.aepe_status[:3].tolist() == ["failed", "proxy", "failed"]
    assert videos.smoothness_status[:3].tolist() == ["failed"] * 3
    assert "too short" in videos.smoothness_error[1]
    assert "too small" in videos.smoothness_error[2]
    write_video(corpus / "a/case0.mp4", moving())
    assert counts(wa_lab, corpus, "--out", out) == (1, 3, 2)
    statuses = [wa_lab("score", corpus / f"a/case{n}.mp4", "--out", n, "--backend", "classical")[0] for n in (1, 2)]
    assert statuses == [1, 2]


def test_a_video_that_breaks_off_fails_every_metric(tmp_path):
    pictures(tmp_path / "m/x", moving(9))
    (tmp_path / "m/x/008.png").write_bytes(b"cut")
    with pytest.warns(wa.WaLabWarning, match=r"008\.png"):
        [row] = score(tmp_path / "m").videos.itertuples()
    assert (row.aepe_status, row.smoothness_status, row.aepe_error) == ("failed", "failed", row.smoothness_error)


def test_all_that_is_not_scored_is_named(case):
    case("unmentioned")
    with pytest.warns(wa.WaLabWarning) as heard:
        videos = score("v", metrics="aepe").videos
    assert keys(videos) == ["a/boat", "a/tree"]
    assert all(any(name in str(one.message) for one in heard) for name in ("v/.b", "c/boat.npy", "tree.mp4"))


@pytest.mark.slow
def test_only_what_is_new_or_changed_is_measured(corpus, out, tmp_path, measured):
    seen, backend = measured
    score(corpus / "a", out, metrics="smoothness")
    score(corpus, out, metrics="smoothness, aepe")
    score(corpus, tmp_path / "at once")
    assert_same_run(out, tmp_path / "at once")

    moved = shutil.copytree(corpus, tmp_path / "moved")
    (moved / "b/case0.mp4").unlink()
    (moved / "b/case0.mp4").symlink_to(tmp_path / "unmounted")
    videos = score(moved, out, **backend).videos
    assert (seen, videos.aepe.count()) == ([], 6)
    assert [str(moved) in path for path in videos.path] == [True, True, True, False, True, True]

    path = moved / "a/case0.mp4"
    before = path.stat()
    write_video(path, moving(9, step=3))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.warns(wa.WaLabWarning, match="changed.*a/case0"):
        run = score(moved, out, metrics="aepe", **backend)
    assert len(set(seen)) == 9
    assert run.videos.smoothness_status[:2].tolist() == ["not_run", "proxy"]
    assert run.frames.query("model == 'a' and case == 'case0'").mse.count() == 0


@pytest.mark.parametrize(
    "options",
    [
        {"backend": wa.Backend("other", HERE.flow)},
        {"max_side": 48},
        *({"metrics": "smoothness"} | choice for choice in ({"frames": "0:5"}, {"fps": 4}, {"crop": "32:32:0:0"})),
    ],
)
def test_another_protocol_or_other_pixels_are_refused_and_change_nothing(corpus, out, options):
    score(corpus / "a/case0.mp4", out, metrics="aepe")
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(wa.WaLabError, match=r"here/none/1920/reference/v1,.*another folder"):
        score(corpus, out, **options)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.slow
def test_frames_in_memory_are_kept_in_the_run_and_move_with_it(out, tmp_path):
    for seed in (0, 1, 1):
        score(list(moving(seed=seed)), out, case="c", sample=seed)
    with pytest.raises(wa.WaLabError, match="--replace"):
        score(moving(seed=2), out, case="c", sample=1)
    videos = wa.load(out.rename(tmp_path / "elsewhere")).videos
    assert keys(videos) == ["frames/c/0", "frames/c/1"]
    assert np.array_equal([Image.open(file) for file in sorted(Path(videos.path[1]).iterdir())], moving(seed=1))


def test_series_in_one_folder_keep_their_own_frames(tmp_path):
    pictures(tmp_path / "m", moving(4), "cat_{:05d}_.png")
    pictures(tmp_path / "m", moving(6), "dog_2_{:05d}_.png")
    videos = score(tmp_path, pattern="{model}/{case}_*_.png").videos
    assert dict(zip(videos.case, videos.frame_count, strict=True)) == {"cat": 4, "dog_2": 6}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metrics": "aepe,fid"}, "'fid'"),
        ({"backend": "raft"}, "official or classical"),
        ({"shard": "4/4"}, "I from 0"),
        ({"shard": "1"}, "I/N"),
        ({"model": " "}, "cannot be empty"),
        ({"videos": []}, "No videos"),
        ({"videos": [3]}, "not int"),
        ({"videos": np.full((3, 48, 64, 3), 9.0)}, "value_range"),
    ],
)
def test_mistakes_are_named_and_create_nothing(corpus, out, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        score(**{"videos": corpus, "out": out, **options})
    assert not out.exists()


@pytest.mark.slow
def test_unusable_weights_create_nothing(corpus, out, tmp_path):
    (tmp_path / "Tartan-C-T-TSKH-spring540x960-M.safetensors").write_bytes(b"cut")
    with pytest.raises(wa.WaLabError, match="spring540x960-M"):
        score(corpus, out, backend="official", weights=tmp_path, metrics="aepe")
    assert not out.exists()


def test_something_else_is_never_written_into(corpus):
    before = sorted(corpus.rglob("*"))
    for out in (corpus, corpus / "a/case0.mp4"):
        with pytest.raises(wa.WaLabError, match="is not a wa_lab run"):
            score(corpus, out)
    assert sorted(corpus.rglob("*")) == before


def test_a_file_system_without_locks_gets_the_way_out(corpus, out, monkeypatch):
    def flock(file, how):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(wa.WaLabError, match=r"locks.*local disk"):
        score(corpus, out)


@pytest.mark.slow
def test_another_file_of_the_same_name_needs_replace_even_if_the_first_is_gone(case, out):
    case("two_files_one_name")
    before = score("first", out).videos
    for _ in ("beside the first", "without it"):
        with pytest.raises(wa.WaLabError, match=r"second/m/boat.mp4 .*first/m/boat.mp4.*--model.*--replace"):
            score("second", out)
        shutil.rmtree("first", ignore_errors=True)
    assert loaded(out).videos.aepe.equals(before.aepe)
    with warnings.catch_warnings(action="error"):
        assert score("second", out, replace=True).videos.aepe[0] != before.aepe[0]


def test_a_path_that_cannot_be_read_does_not_clear_the_way_for_other_content(corpus, out):
    score(corpus / "a", out, metrics="aepe")
    paths = [corpus / "a/case0.mp4", corpus / "soon.mp4"]
    listed = pd.DataFrame({"model": "a", "case": ["case0", "case1"], "path": paths})
    score(listed, out, metrics="aepe")
    shutil.copy(corpus / "b/case1.mp4", corpus / "soon.mp4")
    with pytest.raises(wa.WaLabError, match="--replace"):
        score(listed, out, metrics="aepe")


def test_a_growing_folder_renames_nothing(case, out):
    case("growing_folder")
    score("v", out, pattern=LABELLED)
    shutil.copytree("later", "v", dirs_exist_ok=True)
    assert keys(score("v", out, pattern=LABELLED).videos) == ["m/stylized_fluid_000", "m/stylized_rigid_000"]


def rename_stored_case(out, name):
    with closing(sqlite3.connect(out / "results.sqlite")) as database, database:
        for table in ("videos", "results", "series"):
            database.execute(f"UPDATE {table} SET [case] = ?", [name])


@pytest.mark.slow
def test_a_run_of_release_1_2_goes_on_with_its_short_names(tmp_path, wa_lab):
    """That release scored the sample with this pattern, and named its one case 000."""
    run = shutil.copytree(Path(__file__).parents[1] / "data/run_v2_short_names", tmp_path / "run")
    videos = shutil.copytree(run / "videos", tmp_path / "moved")
    shutil.copytree(videos / "m", videos / "n")
    write_video(videos / "m/stylized/fluid/000.mp4", moving())
    assert counts(wa_lab, videos, "--out", run, "--pattern", LABELLED, "--prune") == (2, 1, 0)
    assert keys(wa.load(run).videos) == ["m/000", "m/stylized_fluid_000", "n/000"]


@pytest.mark.slow
def test_a_stored_file_keeps_its_name_until_it_is_pruned(corpus, out):
    score(corpus / "a", out, metrics="aepe")
    with pytest.warns(wa.WaLabWarning, match="keep their names.*--prune"):
        assert keys(score(corpus / "a", out, pattern="case{case}.mp4").videos) == ["a/case0", "a/case1", "a/case2"]
    assert keys(score(corpus / "a", out, pattern="case{case}.mp4", prune=True).videos) == ["a/0", "a/1", "a/2"]
    assert score(corpus / "a", out, model="d", prune=True).models == ["d"]
    assert "b/mine" in keys(score(corpus / "b/case0.mp4", out, pattern="case{case}.mp4", case="mine").videos)


def test_a_name_that_version_1_stored_decomposed_keeps_its_results(tmp_path, out, measured):
    seen, backend = measured
    decomposed = unicodedata.normalize("NFD", "café")
    path = write_video(tmp_path / f"m/{decomposed}.mp4", moving())
    score(path, out)
    rename_stored_case(out, decomposed)
    path.touch()
    run = score(path, out, **backend)
    assert (seen, keys(run.videos), len(run.frames)) == ([], ["m/café"], 5)


@pytest.mark.slow
def test_a_list_names_videos_and_its_labels_stay_until_others_are_given(corpus, out, wa_lab):
    text = "Model;Case;Sample;Path;step\nm;0077;1;a/case0.mp4;500\nm;0077;2;a/case1.mp4;1000\nm;x;;gone.mp4;500\n"
    (corpus / "list.csv").write_text(text)
    status, printed, _ = wa_lab("score", corpus / "list.csv", "--dry-run", "--out", out)
    assert (status, out.exists()) == (0, False)
    relabelled = pd.read_csv(io.StringIO(printed), dtype=str).drop(columns="step").assign(note="n", suite="s")
    for source in (corpus / "list.csv", relabelled, corpus / "list.csv"):
        with pytest.warns(wa.WaLabWarning, match="gone.mp4"):
            videos = score(source, out).videos
        expected = [["0077", "1", 500, "proxy"], ["0077", "2", 1000, "proxy"], ["x", "", 500, "failed"]]
        assert videos[["case", "sample", "step", "aepe_status"]].to_numpy().tolist() == expected
    assert videos[["note", "suite"]].to_numpy().tolist() == [["n", "s"]] * 3


@pytest.mark.slow
def test_pruning_keeps_to_what_was_given_and_a_dry_run_marks_it(corpus, out, tmp_path, wa_lab):
    score(corpus, out, metrics="aepe")
    moved = corpus.rename(tmp_path / "moved")
    (moved / "a/case1.mp4").unlink()
    before = {path: path.read_bytes() for path in out.iterdir()}
    listed = pd.read_csv(io.StringIO(wa_lab("score", moved / "a", "--out", out, "--prune", "--dry-run")[1]))
    assert listed.case[listed.would_prune].tolist() == ["case1"]
    assert {path: path.read_bytes() for path in out.iterdir()} == before

    assert len(score(moved / "a/case0.mp4", out, metrics="aepe", prune=True).videos) == 6
    assert len(score(moved / "a", out, metrics="aepe", prune=True).videos) == 5
    corpus.mkdir()
    run = score([moved / "a", corpus], out, metrics="aepe", prune=True)
    assert keys(run.videos) == sorted(set(keys(run.frames))) == ["a/case0", "a/case2"]


def test_pruning_one_suite_leaves_the_models_others(tmp_path, out):
    write_video(tmp_path / "v/m/image_static/x.mp4", moving())
    write_video(tmp_path / "v/m/image_dynamic/y.mp4", moving())
    score(tmp_path / "v", out)
    moved = (tmp_path / "v").rename(tmp_path / "moved")
    assert len(score(moved / "m/image_static", out, prune=True).videos) == 2


@pytest.mark.slow
def test_a_folder_that_grows_while_it_is_scored_fails_alone(tmp_path, out):
    frames = moving(30)
    for name in ("growing", "whole"):
        pictures(tmp_path / "m" / name, frames[:-2])

    def flow(first, second):
        if not (tmp_path / "m/growing/030.png").exists():
            for number in (29, 30):
                Image.fromarray(frames[number - 1]).save(tmp_path / f"m/growing/{number:03d}.png")
        return np.zeros((*first.shape[:2], 2))

    backend = wa.Backend("slow", flow, lambda before, after: before)
    with pytest.warns(wa.WaLabWarning, match="changed while it was being scored"):
        run = score(tmp_path / "m", out, backend=backend)
    assert run.videos.smoothness_status.tolist() == run.videos.aepe_status.tolist() == ["failed", "proxy"]
    assert score(tmp_path / "m", out, backend=backend).videos.frame_count.tolist() == [30, 28]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*incomplete")
def test_shards_in_folders_of_their_own_cover_the_corpus_once(corpus, tmp_path):
    folders = [tmp_path / f"shard{number}" for number in range(2)]
    first = keys(score(corpus, folders[0], shard="0/2").videos)
    assert first == keys(score(corpus, shard="0/2", dry_run=True))
    with pytest.warns(wa.WaLabWarning, match="1/2"):
        wa.load(folders[0])
    second = keys(score(corpus, folders[1], shard="1/2").videos)
    assert shards_due(folders) == []
    assert sorted(first + second) == keys(score(corpus, dry_run=True))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*incomplete")
def test_another_split_builds_on_the_run_and_new_videos_make_other_shards_due(corpus, out, measured):
    seen, backend = measured
    score(corpus, out, metrics="aepe")
    score(corpus, out, metrics="aepe", shard="0/3", **backend)
    assert (seen, shards_due([out])) == ([], [])
    write_video(corpus / "a/new.mp4", moving(seed=9))
    score(corpus, out, metrics="aepe", shard="0/2")
    assert shards_due([out]) == ["1/2"]
    assert score(corpus, out, metrics="aepe", shard="1/2").videos.aepe.count() == 7
    assert shards_due([out]) == []
    score(corpus, out, metrics="smoothness", shard="0/2")
    assert shards_due([out]) == ["1/2"]
