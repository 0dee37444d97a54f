"""Selecting, users' labels, and a run as a snapshot."""

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import MADE_UP, MANIFEST, REPORTS, corpus, pan, write_video
from wa_lab.nets import classical

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
HERE = wa.Backend("here", classical.flow, classical.interpolate)  # starts no process


def test_a_selection_is_a_run_of_its_own(run):
    limit = 1.5  # noqa: F841
    assert run.select(models="good").models == ["good"]
    assert run.select(models=[], suite="image_dynamic").videos.equals(run.videos)
    assert run.select(where="magnitude > @limit and Lens == 'wide'").videos.groupby("model").size().tolist() == [4, 4]
    assert len(run.select(cases=run.videos.case[:2], where=run.videos.model != "poor").videos) == 4
    without = run.select(where="model != 'poor'")
    assert wa.leaderboard(without).model.tolist() == ["good", "fair"]


def test_a_label_put_into_videos_survives_selection():
    run = wa.load(corpus(cases=4))
    run.videos["half"] = run.videos.index % 2
    assert run.select(where="half == 1").under(run.bounds).videos.half.tolist() == [1] * 6


def test_cases_that_were_not_selected_are_not_missing():
    run = wa.load(REPORTS, manifest=MANIFEST)
    part = run.select(models="model_a", cases=run.videos.dropna(subset="aepe").case.iloc[0])
    assert wa.leaderboard(part)[["aepe_scored", "aepe_missing"]].to_numpy().tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": ["god"]}, "no model called 'god'; choose from good"),
        ({"suite": "video_static"}, "no suite called"),
        ({"where": "speed > 1"}, "speed"),
        ({"where": "mse"}, "boolean Series"),
        ({"where": pd.Series([True])}, "the index of run.videos"),
        ({"where": "mse < 0"}, "No video meets"),
    ],
)
def test_a_bad_selection_is_named(run, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        run.select(**options)


def test_a_run_shows_its_marks_and_escapes_names():
    html = wa.load(corpus(cases=2, models=["<b>"]).assign(status="official"))._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<td>official</td>" in html
    assert "provisional: corrected MSE" in html


@pytest.mark.slow
def test_frames_agree_with_videos_or_say_that_the_folder_changed(tmp_path):
    def score():
        return wa.score(tmp_path / "m", tmp_path / "run", backend=HERE, progress=False)

    write_video(tmp_path / "m/a.mp4", pan(frames=3, size=(48, 48)))
    early, also_early = score(), score()
    write_video(tmp_path / "m/b.mp4", pan(frames=5, size=(48, 48)))
    later = score()
    assert early.frames.case.tolist() == ["a"] * 3
    assert later.select(cases="b").frames.case.tolist() == ["b"] * 5
    worst = later.frames.groupby(["model", "case"]).agg({"mse": "max", "ssim": "min", "lpips": "max"})
    by_worst = wa.load(worst.assign(status="proxy")).videos
    assert (by_worst.smoothness_score <= later.videos.smoothness_score).all()

    write_video(tmp_path / "m/a.mp4", pan(frames=3, speed=4, size=(48, 48)))
    score()
    with pytest.raises(wa.WaLabError, match="run has changed since it was loaded: m/a"):
        also_early.frames_of("m", "a")
    assert len(later.frames_of("m", "b")) == 5


def test_only_videos_that_were_measured_have_frames():
    stored = MADE_UP.parent / "run_v1"
    run = wa.load(stored, corpus(cases=2))
    pd.testing.assert_frame_equal(run.frames, wa.load(stored).frames)
    assert run.select("good").frames.columns.equals(run.frames.columns)
    assert run.frames_of("synthetic", "slow").frame.tolist() == list(range(6))


def test_names_sort_naturally_and_samples_are_videos_of_their_own():
    run = wa.load(
        pd.DataFrame({"model": ["s1000", "s500", "s500"], "case": "c", "sample": [1, 10, 2], "aepe": [1, 2, 3]})
    )
    assert (run.models, run.videos.aepe.tolist()) == (["s500", "s1000"], [3, 2, 1])
    assert (run.video("s500", "c").aepe, run.video("s500", "c", 10).aepe) == (3, 2)


def test_names_of_the_wrong_type_get_a_sentence(run):
    with pytest.raises(wa.WaLabError, match="a dict of old and new names"):
        wa.load(run.videos, names=["good"])


@pytest.mark.slow
def test_labels_are_added_with_the_frames_kept(tmp_path):
    for name, speed in (("a", 1), ("copy", 1), ("b", 3)):
        write_video(tmp_path / f"m/{name}.mp4", pan(frames=3, speed=speed, size=(48, 48)))
    wa.score(tmp_path / "m", tmp_path / "run", backend=HERE, progress=False)
    run = wa.load(tmp_path / "run", names={"m": "mine"})

    labelled = wa.load(run.videos.assign(fast=run.videos.magnitude > 2))
    pd.testing.assert_frame_equal(labelled.frames, run.frames)
    pd.testing.assert_frame_equal(labelled.frames_of("mine", "copy"), run.frames_of("mine", "copy"))
    assert labelled.provenance == run.provenance
    pd.testing.assert_frame_equal(wa.load(labelled.videos.assign(again=1)).frames, run.frames)

    changed = wa.load(run.videos.assign(mse=2 * run.videos.mse))
    assert changed.frames.mse.isna().all()
    assert changed.frames.aepe.equals(run.frames.aepe)

    with pytest.raises(wa.WaLabError, match=r"mine/a.* differ in frame"):
        wa.load(run.frames)


def test_other_bounds_may_be_a_file(run):
    path = REPORTS.parents[1] / "bounds_v1.json"
    assert run.under(path).videos.smoothness_score.equals(wa.load(run.videos, bounds=path).videos.smoothness_score)
    with pytest.raises(wa.WaLabError, match="dict"):
        run.under({"mse": 200})


@pytest.mark.slow
def test_a_value_of_ones_own_is_a_label_that_keeps_paths_and_frames():
    run = wa.load(MADE_UP.parent / "run_v1")
    mine = run.videos.aepe / run.videos.magnitude
    loaded = wa.load(run.videos.assign(mine=mine))
    run.videos["mine"] = mine
    for own in (loaded, run.under(None), run.select(models="synthetic")):
        assert own.labels[-1] == "mine"
        pd.testing.assert_frame_equal(own.videos[["path", "mine"]], run.videos[["path", "mine"]])
        pd.testing.assert_frame_equal(own.frames, run.frames)
        assert wa.leaderboard(own, value="mine").mine.tolist() == pytest.approx([mine.mean()])


def test_a_message_shows_numpys_values_plainly(run):
    with pytest.raises(wa.WaLabError, match="no model called 'best';"):
        run.video(np.str_("best"), "c")
    with pytest.raises(wa.WaLabError, match=r"no case of good called 1\.5;"):
        run.video("good", np.float64(1.5))
