"""Selecting, DataFrames as sources, users' labels, and a run as a snapshot."""

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES
from tests.made_up import MADE_UP, MANIFEST, REPORTS, corpus, pan, write_video
from wa_lab.nets import classical
from wa_lab.runs import cells

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
HERE = wa.Backend("here", classical.flow, classical.interpolate)  # starts no process


@pytest.fixture(scope="module")
def run():
    table = corpus(cases=8)
    return wa.load(table.assign(status="official", Lens=["wide", "long"] * 12, step=np.repeat([500, 1000, 2000], 8)))


@pytest.mark.slow
def test_a_dataframe_is_read_as_its_csv_is(run, tmp_path):
    cells.write_csv(run.videos, tmp_path / "v.csv")
    columns = [name for name in run.videos if not name.endswith("_source")]
    for source in (tmp_path / "v.csv", run.videos, run.videos.set_index(["model", "case"])):
        pd.testing.assert_frame_equal(
            wa.load(source).videos[columns], run.videos[columns], check_exact=True, check_dtype=False
        )
    assert run.labels[-2:] == ["Lens", "step"]
    assert wa.load(tmp_path / "v.csv").videos.step.max() == 2000


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"name": ["a"], "aepe": 1}, "needs the columns 'model' and 'case', and has name, aepe"),
        ({"model": ["a", None], "case": "c", "aepe": 1}, "row 1: model is empty"),
        ({"model": ["a"], "case": "c", "aepe": -1}, "row 0: aepe.*outside"),
        ({"model": ["a"], "case": "c", "aepe": "high"}, "row 0: aepe 'high' is not a plain number"),
    ],
)
def test_a_bad_dataframe_is_refused_by_row(table, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.load(pd.DataFrame(table))


def test_values_that_a_user_calls_proxy_lose_their_official_protocol(run):
    changed = wa.load(run.videos.assign(mse=2 * run.videos.mse, status="proxy")).videos
    assert set(changed.smoothness_status) == {"proxy"}
    assert not changed.smoothness_protocol.str.startswith("official").any()


@pytest.mark.slow
def test_a_selection_is_a_run_of_its_own(run):
    limit = 1.5  # noqa: F841
    assert run.select(models="good").models == ["good"]
    assert run.select(models=[], suite="image_dynamic").videos.equals(run.videos)
    assert run.select(where="magnitude > @limit and Lens == 'wide'").videos.groupby("model").size().tolist() == [4, 4]
    assert len(run.select(cases=run.videos.case[:2], where=run.videos.model != "poor").videos) == 4
    without = run.select(where="model != 'poor'")
    assert wa.calibrate(without, resamples=20).bound == pytest.approx(without.videos.mse.quantile(0.95))
    assert wa.leaderboard(without).model.tolist() == ["good", "fair"]


def test_a_label_put_into_videos_survives_selection():
    run = wa.load(corpus(cases=4))
    run.videos["half"] = run.videos.index % 2
    assert run.select(where="half == 1").under(run.bounds).videos.half.tolist() == [1] * 6


@pytest.mark.slow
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
    assert "2 official, provisional" in html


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


def test_rows_per_metric_and_the_benchmarks_column_names(tmp_path):
    CASES["long_csv"](tmp_path / "in")
    with pytest.warns(wa.WaLabWarning, match="rows of clip_score are ignored"):
        long = wa.load(tmp_path / "in/long.csv")
    for run in (long, wa.load(tmp_path / "in/wide.csv")):
        assert run.videos[["aepe", "mse", "ssim", "lpips"]].to_numpy().tolist() == [[0.1, 14.2, 0.98, 0.004]]
        assert not any(run.replaced.values())


@pytest.mark.parametrize("twin", ["é ", "e\u0301"])
def test_names_never_merge_unseen(twin):
    with pytest.warns(wa.WaLabWarning, match="differ only in spaces or Unicode form"):
        wa.load(pd.DataFrame({"model": ["é", twin], "case": ["a", "b"], "aepe": 0.1}))


def test_names_sort_naturally_and_samples_are_videos_of_their_own():
    run = wa.load(
        pd.DataFrame({"model": ["s1000", "s500", "s500"], "case": "c", "sample": [1, 10, 2], "aepe": [1, 2, 3]})
    )
    assert (run.models, run.videos.aepe.tolist()) == (["s500", "s1000"], [3, 2, 1])
    assert (run.video("s500", "c").aepe, run.video("s500", "c", 10).aepe) == (3, 2)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 5)
    corpus(cases=2).to_csv(tmp_path / "v.csv")
    with pytest.raises(wa.WaLabError, match=r"v\.csv is .* than the limit"):
        wa.load(tmp_path / "v.csv")


def test_a_table_is_written_over_nothing_but_its_like(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for _ in range(2):
        cells.write_csv(run.videos.assign(**{"=label": pd.Series(["@x"] * 24, dtype=object)}), "~/v.csv")
    assert ",'=label\n" in (text := (tmp_path / "v.csv").read_text()) and text.endswith(",'@x\n")
    with pytest.raises(wa.WaLabError, match="one of the inputs"):
        cells.write_csv(run.videos, "~/v.csv", wa.load("~/v.csv").sources)
    (tmp_path / "notes.csv").write_text("day,note\n")
    with pytest.raises(wa.WaLabError, match="is not such a table"):
        cells.write_csv(run.videos, tmp_path / "notes.csv")


def test_a_rescoring_keeps_the_wrapped_mse_and_a_failed_one_leaves_a_trace():
    old = pd.DataFrame({"model": "m", "case": ["a", "b"], "mse": [40, 50], "ssim": 1, "lpips": 0, "status": "legacy"})
    new = old.assign(mse=[90, None], status=["official", "failed"], smoothness_error=[None, "is empty"])
    videos = wa.load(old, new).videos
    assert (videos.mse_wrapped.tolist(), videos.smoothness_status.tolist()) == ([40, 50], ["official", "legacy"])
    assert videos.smoothness_error.fillna("").tolist() == ["", "rescoring failed: is empty"]


def test_a_failed_rescoring_stays_marked_in_a_csv_and_under_other_bounds(tmp_path):
    old = pd.DataFrame({"model": "m", "case": ["a", "b"], "mse": 40, "ssim": 1, "lpips": 0, "status": "legacy"})
    failed = old.tail(1).assign(status="failed", smoothness_error="is empty")
    for bounds in (None, MADE_UP.with_name("bounds_v1.json")):
        videos = wa.load(old, failed, bounds=bounds).videos
        cells.write_csv(videos, tmp_path / "v.csv")
        as_released = videos.drop(columns="rescoring_failed")
        for again in (videos, wa.load(tmp_path / "v.csv").videos, wa.load(as_released).videos):
            assert again.rescoring_failed.tolist() == [False, True]
            assert again.smoothness_error[1] == "rescoring failed: is empty"
    rescored = wa.load(tmp_path / "v.csv", old.assign(status="official"))
    assert rescored.videos.rescoring_failed.tolist() == [False, False]


def test_a_parameter_of_the_wrong_type_gets_a_sentence(run):
    for function in (wa.gap_pairs, wa.leaderboard, wa.compare):
        with pytest.raises(wa.WaLabError, match="min_motion is a number, not 'x'"):
            function(run, min_motion="x")
    with pytest.raises(wa.WaLabError, match="maps old names to new"):
        wa.load(run.videos, names=["good"])
