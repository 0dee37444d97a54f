"""No video is lost, mixed up with another, or counted after it has gone."""

import errno
import fcntl
import io
import os
import shutil
import sqlite3
import subprocess
import unicodedata
import warnings
from contextlib import closing
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.scoring.helpers import command
from tests.video.clips import moving_clip, write_video
from wa_lab.names import Key
from wa_lab.nets import classical
from wa_lab.store.folder import shards_due
from wa_lab.store.shards import Shard

HERE = wa.Backend("here", classical.flow, classical.interpolate)  # starts no process


def score(videos, out, **options):
    return wa.score(videos, out, **{"backend": HERE, "metrics": "aepe", "progress": False} | options)


def keys(run):
    return [f"{model}/{case}" for model, case in run.videos[["model", "case"]].to_numpy()]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("same_folder_name", "model_a/videos", "model_b/videos"),
        ("same_case_in_two_suites", "m/image_static", "m/image_dynamic"),
    ],
)
@pytest.mark.slow
def test_another_file_of_the_same_name_is_refused(tmp_path, out, name, first, second):
    CASES[name](tmp_path)
    before = score(tmp_path / first, out).videos
    with pytest.raises(wa.WaLabError, match=r"of another video.*--model or --pattern.*--replace"):
        score(tmp_path / second, out)
    assert wa.load(out).videos.equals(before)
    assert len(score(tmp_path / second, shutil.copytree(out, tmp_path / "both"), model="other").videos) == 2
    with warnings.catch_warnings(action="error"):
        (replaced,) = score(tmp_path / second, out, replace=True).videos.itertuples()
    assert second in replaced.path
    assert replaced.aepe != before.aepe[0]


@pytest.fixture
def two_models(tmp_path, monkeypatch):
    """Work in a folder with the videos ``v``, other videos of their names in ``later``, and ``list.csv`` of ``v``."""
    CASES["two_models"](tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_labels_stay_until_others_of_their_name_are_given(two_models, out):
    score("list.csv", out)
    score(pd.DataFrame([{"model": "a", "case": "boat", "path": "v/a/boat.mp4", "suite": "s", "guidance": 3}]), out)
    for metric in ("aepe", "smoothness"):  # with nothing to measure, and with something
        videos = score("v", out, metrics=metric).videos
        assert videos.guidance.tolist() == [3, 7.5, 7.5, 7.5]
        assert videos.prompt.tolist() == ["A"] * 4
        assert videos.suite[0] == "s"


@pytest.mark.slow
def test_other_content_at_another_path_needs_replace_even_if_the_first_is_gone(two_models, out):
    before = score("v", out).videos
    Path("v").rename("moved")
    with pytest.raises(wa.WaLabError, match=r"later/a/boat.mp4 would replace .*v/a/boat.mp4.*--replace"):
        score("later", out)
    assert wa.load(out).videos.equals(before)
    assert (score("later", out, replace=True).videos.aepe != before.aepe).all()


@pytest.mark.filterwarnings("ignore:.*still count in every mean")
@pytest.mark.slow
def test_pruning_keeps_to_what_was_given(two_models, out):
    score("v", out)
    Path("v").rename("moved")
    Path("moved/a/fire.mp4").unlink()
    assert len(score("moved/a/boat.mp4", out, prune=True).videos) == 4
    assert keys(score("moved/a", out, prune=True)) == ["a/boat", "b/boat", "b/fire"]
    Path("v").mkdir()
    assert keys(score(["moved/a", "v"], out, prune=True)) == ["a/boat"]


@pytest.mark.filterwarnings("ignore:.*still count in every mean")
@pytest.mark.slow
def test_pruning_one_suite_leaves_the_models_others(tmp_path, out):
    CASES["same_case_in_two_suites"](tmp_path)
    score(tmp_path / "m", out)
    (tmp_path / "moved").mkdir()
    moved = (tmp_path / "m").rename(tmp_path / "moved/m")
    assert len(score(moved / "image_static", out, prune=True).videos) == 2


@pytest.mark.slow
def test_a_dry_run_lists_what_it_would_prune_and_changes_nothing(wa_lab, two_models, out):
    score("v", out)
    Path("v").rename("moved")
    Path("moved/a/fire.mp4").unlink()
    before = {path: path.read_bytes() for path in out.iterdir()}
    status, listed, said = wa_lab("score", "moved/a", "--out", out, "--prune", "--dry-run")
    rows = pd.read_csv(io.StringIO(listed))[["model", "case", "would_prune"]].to_numpy().tolist()
    assert (status, rows) == (0, [["a", "boat", False], ["a", "fire", True]])
    assert "Would prune 1 video" in said
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_dry_run_lists_its_shard(corpus, out, wa_lab):
    listed = pd.read_csv(io.StringIO(wa_lab("score", corpus, "--dry-run", "--shard", "0/2")[1]))
    with pytest.warns(wa.WaLabWarning, match="incomplete"):
        scored = keys(score(corpus, out, shard="0/2"))
    assert (listed.model + "/" + listed.case).tolist() == scored
    assert 0 < len(scored) < 6
    assert score(corpus / "a/case0.mp4", None, dry_run=True, shard="0/99").empty


@pytest.mark.slow
def test_a_path_that_cannot_be_read_does_not_clear_the_way_for_other_content(two_models, out):
    score("v", out)
    listed = pd.DataFrame({"model": "a", "case": ["boat", "fire"], "path": ["v/a/boat.mp4", "soon.mp4"]})
    score(listed, out)
    shutil.copy("later/a/fire.mp4", "soon.mp4")
    with pytest.raises(wa.WaLabError, match="--replace"):
        score(listed, out)


def test_clips_in_memory_can_be_samples_of_one_case(out):
    for seed in (0, 1):
        run = score(moving_clip(seed=seed), out, case="c", sample=seed)
    assert run.videos[["case", "sample"]].to_numpy().tolist() == [["c", "0"], ["c", "1"]]


def test_other_frames_under_one_case_are_refused_too(out):
    score(moving_clip(), out, case="c")
    with pytest.raises(wa.WaLabError, match="--replace"):
        score(moving_clip(speed=3), out, case="c")


@pytest.mark.slow
def test_deleted_and_renamed_videos_are_warned_of_until_pruned(corpus, out):
    score(corpus, out)
    (corpus / "a/case0.mp4").unlink()
    (corpus / "b").rename(corpus / "c")
    with pytest.warns(wa.WaLabWarning, match=r"4 videos.*renamed or deleted.*a/case0, b/case0.*--prune"):
        assert len(score(corpus, out).videos) == 9
    with warnings.catch_warnings(action="error"):
        run = score(corpus, out, prune=True)
    assert keys(run) == ["a/case1", "a/case2", "c/case0", "c/case1", "c/case2"]
    assert set(run.frames.model) == {"a", "c"}
    with pytest.warns(wa.WaLabWarning, match="that share a file"):
        score(corpus / "c", out, model="d")
    assert score(corpus / "c", out, model="d", prune=True).models == ["a", "d"]


def test_a_run_that_was_taken_elsewhere_draws_no_warning(corpus, out):
    score(corpus / "a", out)
    shutil.rmtree(corpus)
    with warnings.catch_warnings(action="error"):
        assert len(wa.load(out).videos) == 3


@pytest.mark.filterwarnings("ignore:Scoring failed")
@pytest.mark.slow
def test_a_folder_that_grows_while_it_is_scored_fails_alone(tmp_path, out):
    frames = moving_clip(30)
    for case in ("growing", "whole"):
        (tmp_path / "m" / case).mkdir(parents=True)
        for number, frame in enumerate(frames[:-2]):
            iio.imwrite(tmp_path / f"m/{case}/{number:03d}.png", frame)

    def flow(first, second):
        for number in (28, 29):
            iio.imwrite(tmp_path / f"m/growing/{number:03d}.png", frames[number])
        return np.zeros((*first.shape[:2], 2))

    options = {"backend": wa.Backend("slow", flow, lambda before, after: before), "metrics": None}
    run = score(tmp_path / "m", out, **options)
    assert run.videos.smoothness_status.tolist() == run.videos.aepe_status.tolist() == ["failed", "proxy"]
    assert "changed while it was being scored" in run.videos.aepe_error[0]
    assert run.frames.case.tolist() == ["whole"] * 28
    assert score(tmp_path / "m", out, **options).videos.frame_count.tolist() == [30, 28]


@pytest.mark.filterwarnings("ignore:The run is incomplete")
@pytest.mark.slow
def test_a_shard_shows_what_another_has_left(corpus, out, capsys):
    for shard in ("0/2", "1/2"):
        score(corpus, out, shard=shard)
    case = next(f"new{n}" for n in range(99) if Shard.holding(Key("a", f"new{n}"), 2).number == 1)
    write_video(corpus / f"a/{case}.mp4", moving_clip(seed=9))
    with pytest.warns(wa.WaLabWarning, match=f"no results from shard 1/2 for 1 video still to score .a/{case}"):
        score(corpus, out, shard="0/2", progress=True)
    assert "Shard 1/2 has 1 video left to score" in capsys.readouterr().err
    with warnings.catch_warnings(action="error"):
        assert score(corpus, out, shard="1/2").videos.aepe.count() == 7


@pytest.mark.slow
def test_one_shard_after_a_whole_run_warns_only_of_what_is_left(corpus, out, tmp_path):
    score(corpus, out)
    with warnings.catch_warnings(action="error"):
        score(corpus, out, shard="0/2")

    with pytest.warns(wa.WaLabWarning, match="no results from shard 1/2"):
        score(corpus, tmp_path / "apart", shard="0/2")
    assert shards_due([out, tmp_path / "apart"]) == ["1/2"]
    with pytest.warns(wa.WaLabWarning, match="no results from shard 1/2"):
        score(corpus, shutil.copytree(out, tmp_path / "more"), shard="0/2", metrics="smoothness")

    case = next(f"new{n}" for n in range(99) if Shard.holding(Key("a", f"new{n}"), 3).number == 1)
    write_video(corpus / f"a/{case}.mp4", moving_clip(seed=9))
    with pytest.warns(wa.WaLabWarning, match=f"no results from shard 1/3 for 1 video still to score .a/{case}"):
        score(corpus, out, shard="0/3")


@pytest.mark.slow
def test_a_name_that_version_1_stored_decomposed_keeps_its_frames_and_results(tmp_path, out, capsys):
    CASES["decomposed_name"](tmp_path / "videos")
    assert len(score(tmp_path / "videos", out).frames) == 9
    with closing(sqlite3.connect(out / "results.sqlite")) as database, database:
        for table in ("videos", "results", "series"):
            database.execute(f"UPDATE {table} SET [case] = ?", [unicodedata.normalize("NFD", "café")])
    run = score(tmp_path / "videos", out, progress=True)
    assert "1 already scored, 0 to do" in capsys.readouterr().err
    assert (len(run.videos), len(run.frames), len(run.frames_of("modèle", "cafe\u0301"))) == (1, 9, 9)


@pytest.mark.slow
def test_a_case_keeps_its_long_name_when_scored_apart_from_its_namesake(tmp_path, out):
    CASES["same_case_in_two_suites"](tmp_path)
    both = keys(score(tmp_path / "m", out))
    assert keys(score(tmp_path / "m/image_static", out)) == both == ["m/image_dynamic_0001", "m/image_static_0001"]


@pytest.mark.filterwarnings("ignore:.*still count in every mean", "ignore:Scoring failed")
@pytest.mark.slow
def test_a_list_names_videos_samples_and_labels(corpus, out, wa_lab):
    text = "Model;Case;Sample;Path;step\nm;0077;1;a/case0.mp4;500\nm;0077;2;a/case1.mp4;1000\nm;x;;gone.mp4;500\n"
    (corpus / "list.csv").write_text(text)
    status, listed, _ = wa_lab("score", corpus / "list.csv", "--dry-run", "--out", out)
    assert (status, out.exists()) == (0, False)
    for source in (corpus / "list.csv", pd.read_csv(io.StringIO(listed), dtype=str)):
        videos = score(source, out).videos
        expected = [["0077", "1", 500, "proxy"], ["0077", "2", 1000, "proxy"], ["x", "", 500, "failed"]]
        assert videos[["case", "sample", "step", "aepe_status"]].to_numpy().tolist() == expected
    assert wa.load(out).frames.groupby("sample").size().to_dict() == {"1": 5, "2": 6}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,case\nm,c\n", "no column 'path'"),
        ("model,case,path\nm,c,\n", "line 2: path is empty"),
        ("model,case,path\nm,c,nowhere.mp4\n", "None of the videos"),
        ("model,case,path\nm,c,a/case0.mp4\nm,c,a/case1.mp4\n", "lines 2 and 3: both name m/c"),
    ],
)
def test_a_bad_list_is_named(corpus, out, text, cause):
    (corpus / "list.csv").write_text(text)
    with pytest.raises(wa.WaLabError, match=cause):
        score(corpus / "list.csv", out)


def test_a_file_system_without_locks_gets_the_way_out(corpus, out, monkeypatch):
    def flock(file, how):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(wa.WaLabError, match=r"without locks.*local disk"):
        score(corpus, out)


@pytest.mark.slow
def test_scoring_needs_nothing_that_windows_lacks(corpus, out, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'resource', 'termios']))\n"
        "del os.fork, os.setsid, os.killpg, os.sched_getaffinity, signal.SIGALRM\n"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), os.getcwd()])}
    subprocess.run(command(corpus / "a", out), env=environment, check=True)
    assert wa.load(out).videos.aepe_status.tolist() == ["proxy"] * 3


@pytest.mark.parametrize("choice", [{"frames": "0:5"}, {"fps": 4}, {"crop": "32:32:0:0"}, {"max_side": 48}])
@pytest.mark.slow
def test_the_metrics_of_a_run_are_of_the_same_frames_and_pixels(out, choice):
    clip = write_video(out.with_name("clip.mp4"), moving_clip(9))
    before = score(clip, out).videos
    with pytest.raises(wa.WaLabError, match=r"smoothness would be of other frames or pixels.*another folder"):
        score(clip, out, metrics="smoothness", **choice)
    assert wa.load(out).videos.equals(before)
    other_backend = wa.Backend("hold", interpolate=lambda before, after: before)
    after = score(clip, out, metrics="smoothness", backend=other_backend).videos
    assert after.loc[0, ["frame_count", "aepe_status", "smoothness_status"]].tolist() == [9, "proxy", "proxy"]


def test_failures_are_warned_of_with_their_causes(tmp_path, out):
    (tmp_path / "m").mkdir()
    for number in range(12):
        (tmp_path / f"m/junk{number}.mp4").write_bytes(b"")
    with pytest.warns(wa.WaLabWarning, match="failed on 12 of 12 videos") as heard:
        score(tmp_path / "m", out)
    lines = str(heard[0].message).splitlines()
    assert lines[1] == f"m/junk0: {tmp_path}/m/junk0.mp4 is empty"
    assert lines[11:] == ["The error columns of run.videos hold every cause."]
