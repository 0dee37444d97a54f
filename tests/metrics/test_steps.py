"""``wa.flows`` and ``wa.rebuilds``: their steps are those that were measured, and their means the stored values."""

import tracemalloc
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab.nets import devices

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")
HOLD = wa.Backend("hold", lambda first, second: np.ones((*first.shape[:2], 2)), lambda before, after: before)


@pytest.fixture(params=["official", "classical", HOLD], ids=["official", "classical", "own"])
def options(request):
    if request.param != "official":
        return {"backend": request.param}
    return {"backend": "official", "weights": request.getfixturevalue("small_weights"), "device": "cpu"}


@pytest.mark.slow
def test_flows_hold_the_frames_and_the_maps_behind_the_values(options):
    clip = pan(frames=3, size=(250, 243))
    frames = wa.measure(clip, metrics="aepe", layout="THWC", **options).frames
    steps = list(wa.flows(clip, layout="THWC", **options))
    height = 242 if options["backend"] == "official" else 243
    assert [step.frame for step in steps] == [0, 1]
    for step in steps:
        np.testing.assert_array_equal([step.first, step.second], clip[step.frame : step.frame + 2])
        assert (step.flow.shape, step.backward.shape, step.flow.dtype) == ((height, 250, 2),) * 2 + (np.float32,)
        assert step.error.shape == (height - 2 * step.crop, 220)
        np.testing.assert_allclose(step.error, wa.metrics.round_trip_error(step.flow, step.backward), rtol=1e-6)
        assert [step.aepe, step.error.mean()] == pytest.approx([frames.aepe[step.frame]] * 2, rel=1e-6)
        assert step.magnitude == frames.magnitude[step.frame]
        assert step.magnitude == pytest.approx(np.median(np.linalg.norm(step.flow, axis=2)), rel=1e-3)
        assert len(repr(step)) < 100


@pytest.mark.slow
def test_rebuilds_hold_the_frames_and_the_maps_behind_the_values(options):
    clip = pan(frames=6, size=(90, 67))
    frames = wa.measure(clip, metrics="smoothness", **options).frames
    steps = list(wa.rebuilds(clip / 127.5 - 1, value_range=(-1, 1), **options))
    assert [step.frame for step in steps] == [1, 3]
    for step in steps:
        np.testing.assert_array_equal([step.before, step.truth, step.after], clip[step.frame - 1 : step.frame + 2])
        assert (step.rebuilt.shape, step.rebuilt.dtype, step.ssim.dtype) == ((67, 90, 3), np.uint8, np.float32)
        np.testing.assert_allclose(step.squared_error, np.square(step.rebuilt - step.truth.astype(float)).mean(2), 1e-6)
        np.testing.assert_allclose(step.ssim, wa.metrics.ssim_map(step.rebuilt, step.truth).mean(axis=2), atol=1e-4)
        assert step.squared_error.mean() == pytest.approx(frames.mse[step.frame], rel=1e-6)
        assert step.ssim.mean() == pytest.approx(frames.ssim[step.frame], abs=1e-6)
        if options["backend"] == "official":
            bgr = wa.metrics.lpips(step.rebuilt[..., ::-1], step.truth[..., ::-1], options["weights"], "cpu")
            assert step.lpips.shape == (67, 90)
            assert [step.lpips.mean(), bgr] == pytest.approx([frames.lpips[step.frame]] * 2, rel=1e-5)
        else:
            assert step.lpips is None


@pytest.mark.slow
def test_drawing_on_a_step_changes_neither_the_clip_nor_the_next_step(options, monkeypatch):
    monkeypatch.setattr(devices, "free_memory", lambda device: 2**40)  # batches, as on a card
    clip = pan(frames=5, size=(40, 32))
    for step in wa.rebuilds(clip, **options):
        np.testing.assert_array_equal(step.before, pan(frames=5, size=(40, 32))[step.frame - 1])
        step.before[:] = step.truth[:] = step.after[:] = 0
    np.testing.assert_array_equal(clip, pan(frames=5, size=(40, 32)))


@pytest.fixture
def run(tmp_path):
    write_video(tmp_path / "videos/m/c.mp4", pan(frames=9, size=(160, 96)))
    options = {"frames": "2:8", "crop": "128:80:8:8", "max_side": 64, "backend": "classical", "progress": False}
    return wa.score(tmp_path / "videos", tmp_path / "run", **options)


@pytest.mark.slow
def test_a_row_is_measured_as_its_protocol_says(run):
    for video in (run.video("m", "c"), next(run.videos.itertuples())):
        steps = list(wa.flows(video))
        assert (len(steps), steps[0].first.shape) == (5, (40, 64, 3))
        assert np.mean([(step.aepe, step.magnitude) for step in steps], axis=0) == pytest.approx(
            [video.aepe, video.magnitude]
        )
        assert np.mean([step.squared_error for step in wa.rebuilds(video)]) == pytest.approx(video.mse)


@pytest.mark.slow
def test_a_row_whose_values_cannot_be_had_again_is_refused(run, small_weights):
    video = run.video("m", "c")

    def changed(**cells):
        return type(video)(dict(video) | cells)

    for row, options, cause in (
        (changed(aepe_protocol=None), {}, "not measured for aepe"),
        (changed(aepe_protocol="hold/none/64/reference/v1"), {}, "backend="),
        (changed(aepe_protocol="official/published/64/reference/v1"), {"weights": small_weights}, "weights="),
        (changed(path=None), {}, "root="),
        (changed(path=f"{video.path}.gone"), {}, "gone"),
        (video, {"frames": "0:4"}, "frames"),
        (video, {"backend": HOLD}, "classical"),
    ):
        with pytest.raises(wa.WaLabError, match=cause):
            wa.flows(row, **options)
    assert next(wa.flows(changed(aepe_protocol="hold/none/64/reference/v1"), HOLD)).aepe == pytest.approx(8**0.5)

    write_video(Path(video.path), pan(frames=9, size=(160, 96), speed=1))
    with pytest.raises(wa.WaLabError, match="has changed since it was scored"):
        wa.flows(video)


@pytest.mark.slow
@pytest.mark.parametrize("steps", ["flows", "rebuilds"])
def test_memory_does_not_grow_with_the_video(tmp_path, steps):
    peaks = []
    for count in (9, 9, 90):  # the first pass imports what it needs
        write_video(tmp_path / "clip.mp4", pan(frames=count, speed=0, size=(128, 128)))
        tracemalloc.start()
        deque(getattr(wa, steps)(tmp_path / "clip.mp4", HOLD), maxlen=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
