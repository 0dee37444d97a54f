"""``wa.inspect`` in code: which video it opens, and that its maps are those behind the stored values."""

import shutil

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import pan, run_of, write_video
from wa_lab.analysis import maps
from wa_lab.nets import classical

SMALL = (96, 64)
HOLD = wa.Backend("hold", interpolate=lambda before, after: before)
DIS = wa.Backend("dis", flow=classical.flow)


def score(videos, out=None, **options):
    return wa.score(videos, out, **{"backend": "classical", "progress": False} | options)


def assert_maps_give_the_stored_values(inspector, run, frame):
    stored = run.frames_of(*inspector.video[["model", "case", "sample"]]).set_index("frame")
    flow, odd, rebuilt = inspector.maps(frame)
    assert (flow.frame, odd) == (frame, rebuilt.frame)
    assert flow.error.mean(dtype=float) == pytest.approx(stored.aepe[frame], rel=2e-4)
    assert flow.magnitude == pytest.approx(stored.magnitude[frame], rel=2e-4)
    assert rebuilt.squared_error.mean(dtype=float) == pytest.approx(stored.mse[odd], rel=5e-4)
    assert rebuilt.ssim.mean(dtype=float) == pytest.approx(stored.ssim[odd], abs=1e-4)
    return rebuilt


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """Model long has two samples of 9 frames, the second with a flash. Model short has 5 frames."""
    folder = tmp_path_factory.mktemp("seeds")
    flash = pan(frames=9, size=SMALL)
    flash[5] //= 2
    clips = {"long/c-2": pan(frames=9, size=SMALL), "long/c-10": flash, "short/c-10": pan(frames=5, size=SMALL)}
    for name, clip in (clips | {"short/c-2": pan(frames=5, speed=0, size=SMALL)}).items():
        write_video(folder / f"{name}.mp4", clip)
    return score(folder, pattern="{model}/{case}-{sample}.mp4")


def test_it_opens_the_worst_frame_of_the_worst_video_that_fits(seeds):
    inspector = wa.inspect(seeds)
    assert (inspector.video.model, inspector.video["sample"], inspector.worst_frame) == ("long", "10", 5)
    assert inspector.table.smoothness_score.is_monotonic_increasing
    assert wa.inspect(seeds, sample=2).video["sample"] == "2"
    assert wa.inspect(seeds, beside="long").video.model == "short"
    with pytest.raises(wa.WaLabError, match="no sample called '3'; choose from 2, 10"):
        wa.inspect(seeds, sample="3")


@pytest.mark.parametrize(("metric", "raw"), [("AEPE", "aepe"), ("smoothness", "mse")])
def test_the_metric_decides_the_worst_frame(seeds, metric, raw):
    inspector = wa.inspect(seeds, "long", "c", sample="10", metric=metric)
    worst = seeds.frames_of("long", "c", "10").set_index("frame")[raw].idxmax()
    assert inspector.worst_frame == worst
    assert f"{raw.upper()} is worst at frame {worst} " in repr(inspector.finding())


def test_equal_videos_stay_in_natural_order(tmp_path):
    run = run_of(tmp_path, [{"model": f"step_{step}", "case": "c", "aepe": 0.1} for step in (1000, 90, 500)])
    assert wa.inspect(run, metric="aepe").table.model.tolist() == ["step_90", "step_500", "step_1000"]


def test_maps_give_the_stored_values_in_any_order_with_few_frames_kept(monkeypatch):
    monkeypatch.setattr(maps, "_BYTES_KEPT", 0)
    run = score(pan(frames=14, noise=3, size=(128, 128)), max_side=64)
    inspector = wa.inspect(run)
    for frame in (12, 0, 7, 6, 1):
        assert assert_maps_give_the_stored_values(inspector, run, frame).ssim.shape == (64, 64)
    with pytest.raises(wa.WaLabError, match="frames 0 to 12"):
        inspector.maps(13)


def test_it_shows_exactly_the_frames_that_were_measured(tmp_path):
    write_video(path := tmp_path / "m/c.mp4", pan(frames=14, noise=3, size=(160, 120)))
    run = score(path, frames="3:13", fps=4, crop="128:96:20:8", max_side=64)
    inspector = wa.inspect(run)
    source = iio.imread(path, plugin="pyav")[7, 8:104, 20:148].reshape(48, 2, 64, 2, 3).mean(axis=(1, 3))
    assert np.abs(inspector.maps(2).flow.first - source).max() <= 1
    assert wa.plot.maps(run, "m", "c", 2).layout.annotations[0].text == "Frame 2 (7 in the file)"
    assert_maps_give_the_stored_values(inspector, run, 3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
def test_official_maps_find_the_runs_weights(small_weights):
    run = wa.score(pan(frames=3), weights=small_weights, progress=False)
    lpips = assert_maps_give_the_stored_values(wa.inspect(run), run, 1).lpips
    assert lpips.mean(dtype=float) == pytest.approx(run.videos.lpips[0], rel=5e-4)


@pytest.mark.parametrize("backend", [HOLD, DIS])
def test_a_users_backend_with_one_estimator(tmp_path, backend):
    run = score(pan(frames=3, size=SMALL), tmp_path, backend=backend)
    for inspector in (wa.inspect(run), wa.inspect(wa.load(tmp_path), backend=backend)):
        flow, _, rebuilt = inspector.maps(1)
        assert (flow is None, rebuilt is None) == (backend is HOLD, backend is DIS)
        value = flow.aepe if flow else rebuilt.squared_error.mean(dtype=float)
        assert value == pytest.approx(run.frames["aepe" if flow else "mse"][1], rel=1e-6)
    with pytest.raises(wa.WaLabError, match="backend="):
        wa.inspect(wa.load(tmp_path)).maps(0)


def test_another_backend_measures_anew_and_says_so(seeds):
    inspector = wa.inspect(seeds, "long", "c", sample="2", backend=HOLD)
    assert inspector.video.smoothness_protocol.startswith("hold/")
    assert "computed here, by the hold backend" in repr(inspector.finding())
    assert inspector.frames.mse[1] > 2 * seeds.frames_of("long", "c", "2").mse[1]


def test_a_moved_video_is_checked_can_be_corrected_and_keeps_the_size_cap(tmp_path, monkeypatch):
    write_video(tmp_path / "m/c.mp4", pan(frames=3, noise=2, size=(128, 128)))
    write_video(tmp_path / "other.mp4", pan(frames=5, speed=4, size=(128, 128)))
    run = score(tmp_path / "m", max_side=64)
    before = run.videos.copy()
    shutil.move(tmp_path / "m/c.mp4", tmp_path / "moved.mp4")
    monkeypatch.setenv("HOME", str(tmp_path))
    inspector = wa.inspect(run)
    assert inspector.worst_frame == 1
    with pytest.raises(wa.WaLabError, match=r"c\.mp4 is no longer at its place"):
        inspector.maps(0)
    with pytest.raises(wa.WaLabError, match=r"absent\.mp4"):
        inspector.compute("~/absent.mp4")

    with pytest.warns(wa.WaLabWarning, match="other.mp4 is not the video that was scored as m/c"):
        inspector.compute("~/other.mp4")
    assert inspector.maps(3).smoothness.ssim.shape == (64, 64)
    assert "is not the video" in repr(inspector.finding())

    inspector.compute("~/moved.mp4")
    assert "is not the video" not in repr(inspector.finding())
    pd.testing.assert_frame_equal(inspector.frames, run.frames.set_index("frame"))
    assert_maps_give_the_stored_values(inspector, run, 0)
    pd.testing.assert_frame_equal(run.videos, before)


def test_a_video_that_is_replaced_while_it_is_open_gives_no_maps(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "_BYTES_KEPT", 0)  # as for a long video, most frames must be decoded again
    write_video(path := tmp_path / "m/c.mp4", pan(frames=12, size=SMALL))
    inspector = wa.inspect(score(path))
    inspector.maps(10)
    write_video(path, pan(frames=12, speed=4, size=SMALL))
    with pytest.raises(wa.WaLabError, match="has changed since it was scored"):
        inspector.maps(0)
    with pytest.warns(wa.WaLabWarning, match="is not the video that was scored"):
        inspector.compute()
    assert inspector.maps(0).flow.magnitude == pytest.approx(4, abs=0.3)


def test_an_imported_row_is_measured_on_request(tmp_path):
    write_video(video := tmp_path / "m/c.mp4", pan(size=SMALL, speed=4))
    rows = [{"model": "m", "case": case, "path": path, "aepe": 0.1} for case, path in (("c", video), ("d", None))]
    run = run_of(tmp_path, rows)
    inspector = wa.inspect(run, "m", "c")
    with pytest.raises(wa.WaLabError, match="no per-frame values"):
        inspector.maps(0)
    inspector.compute(backend="classical")
    assert inspector.maps(0).flow.magnitude == pytest.approx(4, abs=0.3)
    with pytest.raises(wa.WaLabError, match="names no file"):
        wa.inspect(run, "m", "d").compute()


def test_a_series_of_frames(tmp_path):
    for name, speed in (("cat", 2), ("dog", 4)):
        for number, frame in enumerate(pan(frames=3, speed=speed, size=SMALL)):
            iio.imwrite(tmp_path / f"{name}_{number:03d}.png", frame)
    run = score(pd.DataFrame({"model": ["m"], "case": "cat", "path": str(tmp_path / "cat_*.png")}))
    assert wa.inspect(run).maps(0).flow.magnitude == pytest.approx(2, abs=0.2)
