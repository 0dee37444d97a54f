import shutil
import subprocess
import sys

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write_video(folder / "m/moving.mp4", pan(size=(96, 96)))
    write_video(folder / "m/still.mp4", pan(speed=0, size=(96, 96)))
    write_video(folder / "m/two.mp4", pan(frames=2, size=(96, 96)))
    return folder


@pytest.fixture(scope="module")
def run(videos, tmp_path_factory):
    return wa.score(videos, tmp_path_factory.mktemp("run"), backend="classical", progress=False)


@pytest.mark.slow
def test_the_tables_have_the_designs_columns_and_agree(run):
    columns = "model case suite path width height fps frame_count aepe magnitude mse mse_wrapped mse_blend ssim lpips"
    marks = [f"{metric}_{part}" for metric in ("aepe", "smoothness") for part in ("score", "status", "error")]
    assert {*columns.split(), *marks, "provisional", "magnitude_score"} <= set(run.videos)
    frames = run.frames_of("m", "moving")
    assert frames.frame[frames.aepe.notna()].tolist() == [0, 1, 2, 3, 4, 5]
    assert frames.frame[frames.mse.notna()].tolist() == [1, 3, 5]
    means = run.frames.groupby("case")[["aepe", "mse", "ssim"]].mean()
    np.testing.assert_allclose(means, run.videos[["aepe", "mse", "ssim"]])
    assert run.provenance[0]["weights_folder"] is None


@pytest.mark.slow
def test_failures_are_counted_per_metric_and_flags_change_no_score(run):
    two = run.video("m", "two")
    assert (two.aepe_status, two.smoothness_status) == ("proxy", "failed")
    assert "too short" in two.smoothness_error
    assert run.videos.still.tolist() == run.videos.repeating.tolist() == [False, True, False]
    row = wa.leaderboard(run).iloc[0]
    assert (row.smoothness_scored, row.smoothness_failed, row.still, row.provisional) == (2, 1, 1, True)
    assert row.smoothness == pytest.approx(100 * run.videos.smoothness_score[:2].mean())


@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
@pytest.mark.slow
def test_frames_follow_the_result_that_won_the_merge(run, videos, tmp_path):
    small = wa.score(
        videos, tmp_path, model="other", metrics=["aepe"], backend="classical", max_side=64, progress=False
    )
    merged = wa.load(run.videos.aepe_source[0], tmp_path, names={"other": "m"})
    frames = merged.frames_of("m", "moving")
    assert frames.aepe.equals(small.frames_of("other", "moving").aepe)
    assert frames.mse.equals(run.frames_of("m", "moving").mse)
    assert len(merged.frames) == len(run.frames)


@pytest.mark.slow
def test_shards_are_joined_and_the_missing_named(videos, tmp_path):
    with pytest.warns(wa.WaLabWarning, match="no results from shard 1/2"):
        wa.score(videos, tmp_path / "0", backend="classical", metrics="aepe", shard="0/2", progress=False)
    with pytest.warns(wa.WaLabWarning, match="no results from shard 0/2"):
        wa.score(videos, tmp_path / "1", backend="classical", metrics="aepe", shard="1/2", progress=False)
    assert wa.load(tmp_path).videos.aepe.count() == 3


@pytest.mark.slow
def test_frames_in_memory_need_no_folder():
    run = wa.score(pan(size=(96, 96)), backend="classical", progress=False)
    assert run.videos.magnitude[0] == pytest.approx(2, abs=0.1)


@pytest.mark.slow
def test_analysis_never_imports_torch(run):
    script = (
        "import sys, wa_lab as wa; run = wa.load(sys.argv[1]); run.frames; wa.leaderboard(run); wa.calibrate(run);"
        "wa.gap_pairs(run); import wa_lab.notebook; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-W", "ignore", "-c", script, run.videos.aepe_source[0]]).returncode == 0


@pytest.mark.slow
def test_mistakes_say_what_exists(run, tmp_path):
    with pytest.raises(wa.WaLabError, match="no case of m called 'movin'; choose from moving"):
        run.video("m", "movin")
    with pytest.raises(wa.WaLabError, match="holds no run"):
        wa.load(tmp_path)


@pytest.mark.slow
def test_two_files_never_share_a_row(case):
    folder = case("two_files_one_name")
    for name, metric in (("first", "aepe"), ("second", "smoothness")):
        wa.score(name, f"runs/{name}", backend="classical", metrics=metric, progress=False)
    with pytest.raises(wa.WaLabError, match=r"first, .*second, the rows of m/boat differ in sha256"):
        wa.load("runs")
    shutil.rmtree(folder / "first")
    with pytest.warns(wa.WaLabWarning, match="not the ones that were scored"):
        assert wa.load("runs/first", root="second").videos.path.isna().all()
