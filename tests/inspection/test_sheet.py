"""``wa.plot.maps``."""

import base64

import imageio.v3 as iio
import numpy as np
import pytest

import wa_lab as wa
from tests.made_up import pan, write_video

pytestmark = pytest.mark.slow


def scored(folder, **options):
    clip = pan(frames=6, size=(128, 96))
    clip[3] //= 2
    write_video(folder / "videos/<b>m/boat.mp4", clip)
    return wa.score(folder / "videos", folder / "run", backend="classical", progress=False, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("sheet"))


def titles(figure):
    return [note.text for note in figure.layout.annotations]


def pictures(figure):
    return [iio.imread(base64.b64decode(image.source.partition(",")[2])) for image in figure.layout.images]


def test_it_shows_the_worst_frame_with_its_stored_values(run):
    figure = wa.plot.maps(run, "<b>m", "boat")
    values = run.frames.loc[3]
    assert titles(figure)[:5] == [
        "Frame 3",
        "Rebuilt from frames 2 and 4",
        f"Squared error: mean {values.mse:.4g} levels²",
        f"SSIM: mean {values.ssim:.4g}",
        f"Round-trip error 3 → 4: mean {values.aepe:.4g} px",
    ]
    assert titles(figure)[-1].startswith("&lt;b&gt;m on boat · AEPE: proxy")
    truth, rebuilt, error = pictures(figure)[:3]
    assert truth.mean() == pytest.approx(rebuilt.mean() / 2, rel=0.05)
    assert error.mean() > 3 * pictures(wa.plot.maps(run, "<b>m", "boat", 1))[2].mean()
    assert len(figure.to_json()) < 60_000


def test_an_even_frame_shows_its_own_step_and_its_neighbours_twin(run):
    shown = titles(wa.plot.maps(run, "<b>m", "boat", np.int64(0)))
    assert shown[0] == "Frame 1"
    assert shown[4].startswith("Round-trip error 0 → 1")


@pytest.mark.parametrize("frame", [5, -1, 1.0, "1"])
def test_a_frame_without_maps_is_refused(run, frame):
    with pytest.raises(wa.WaLabError, match="Choose from frames 0 to 4"):
        wa.plot.maps(run, "<b>m", "boat", frame)


def test_one_metric_a_choice_of_frames_and_a_lost_video(tmp_path):
    run = scored(tmp_path, metrics=["aepe"], frames="2:")
    assert titles(wa.plot.maps(run, "<b>m", "boat", 0))[:2] == ["Frame 0 (2 in the file)", "Frame 1 (3 in the file)"]
    (tmp_path / "videos/<b>m/boat.mp4").unlink()
    with pytest.raises(wa.WaLabError, match=r"There are no maps of .* is no longer at .* root="):
        wa.plot.maps(run, "<b>m", "boat")
