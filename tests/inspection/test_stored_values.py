"""What the inspector and the explorer work out anew agrees with what a run stores."""

import base64
import zlib

import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan, run_of, write_video

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


def assert_maps_give_the_stored_values(run, inspector, frame):
    stored, (flow, odd, rebuilt) = run.frames.set_index("frame"), inspector.maps(frame)
    assert flow.error.mean(dtype=float) == pytest.approx(stored.aepe[frame], rel=2e-4)
    assert flow.magnitude == pytest.approx(stored.magnitude[frame], rel=2e-4)
    assert rebuilt.squared_error.mean(dtype=float) == pytest.approx(stored.mse[odd], rel=5e-4)
    assert rebuilt.ssim.mean(dtype=float) == pytest.approx(stored.ssim[odd], abs=1e-4)
    return rebuilt


@pytest.mark.slow
def test_maps_use_the_runs_own_size_cap_in_any_order():
    clip = pan(frames=10, noise=3)
    clip[7] //= 2
    run = wa.score(clip, backend="classical", max_side=150, progress=False)
    inspector = wa.inspect(run)
    assert inspector.worst_frame == 7
    for frame in (8, 0, 5, 4):
        assert assert_maps_give_the_stored_values(run, inspector, frame).ssim.shape == (150, 150)
    assert inspector.maps(4).flow is inspector.maps(4).flow
    with pytest.raises(wa.WaLabError, match="frames 0 to 8"):
        inspector.maps(9)


@pytest.mark.slow
def test_official_maps_find_the_runs_weights(official):
    run, inspector = official
    lpips = assert_maps_give_the_stored_values(run, inspector, 1).lpips
    assert lpips.mean(dtype=float) == pytest.approx(run.videos.lpips[0], rel=5e-4)
    panels = inspector._scene(inspector._key, 1, False).rows[1][1]
    assert [panel["title"] for panel in panels] == ["True frame 1", "Rebuilt", "Squared error", "SSIM", "LPIPS"]
    high, low = np.frombuffer(zlib.decompress(base64.b64decode(panels[4]["data"].split(",")[1])), np.uint8).reshape(
        2, 256, 256
    )
    np.testing.assert_allclose((high.astype(np.uint16) << 8 | low).view(np.float16), lpips, rtol=1e-3)


@pytest.mark.slow
def test_a_changed_video_and_an_imported_row_say_what_to_do(tmp_path):
    write_video(video := tmp_path / "m/c.mp4", pan(size=(96, 96)))
    run = wa.score(video, backend="classical", progress=False)
    write_video(video, pan(size=(96, 96), speed=4))
    imported = run_of(tmp_path, [{"model": "m", "case": "c", "path": video, "aepe": 0.1}])
    for source, advice in ((run, "has changed since it was scored"), (imported, "no per-frame values")):
        inspector = wa.inspect(source, "m", "c")
        with pytest.raises(wa.WaLabError, match=advice):
            inspector.maps(0)
        inspector.compute(backend="classical")
        assert inspector.maps(0).flow.magnitude == pytest.approx(4, abs=0.2)


@pytest.mark.slow
def test_exploring_shows_what_fools_the_metrics():
    sweep = wa.explore(pan(frames=9, noise=2, size=(96, 96))).sweep().set_index(["defect", "strength"])
    clean = sweep.loc["none", 0]
    assert sweep.loc[("freeze", 1), ["aepe", "mse"]].tolist() == pytest.approx([0, 0], abs=1e-3)
    assert sweep.aepe["repeat", 0.25] == pytest.approx(clean.aepe * 8 / 17, rel=0.01)
    assert sweep.mse["blur", 0.5] < clean.mse < sweep.mse["flicker", 0.5]
    assert sweep.aepe_status["resolution", 1] == "failed"  # 24 px leave nothing inside the crop
    assert len(sweep) == 57
