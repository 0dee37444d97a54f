"""The first-frame check, and the web copies of pictures that it runs on."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.video.clips import moving_clip, write_frames, write_video
from wa_lab.video.match import MIN_INLIERS, count_inliers, first_frame_inliers, web_picture


def test_a_web_picture_is_a_fitted_jpeg(tmp_path):
    Image.new("RGBA", (1920, 1080)).save(tmp_path / "input.png")
    picture = Image.open(io.BytesIO(web_picture(tmp_path / "input.png")))
    assert (picture.format, picture.size) == ("JPEG", (960, 540))


@pytest.mark.slow
def test_only_the_same_scene_matches(tmp_path):
    clip, other = moving_clip(3, 256, 192), moving_clip(3, 256, 192, seed=1)
    image = write_frames(tmp_path, clip[:1]) / "0.png"
    same = first_frame_inliers(image, write_video(tmp_path / "same.mp4", clip))
    assert same >= MIN_INLIERS
    assert same == first_frame_inliers(image, tmp_path / "same.mp4")
    assert first_frame_inliers(image, write_video(tmp_path / "other.mp4", other)) < 10
    flat = np.zeros_like(clip[0])
    assert count_inliers(flat, clip[0]) == count_inliers(clip[0], flat) == 0


@pytest.mark.parametrize(
    ("video", "fewest", "most"),
    [
        *((f"{m}/{case}.mp4", 0, 5) for m in ("videocrafter1", "dynamicrafter-m800") for case in ("bloom", "campfire")),
        ("svd/sunflower.mp4", 151, 2200),
        ("dynamicrafter-m1000/sunflower.gif", 151, 2200),
    ],
)
@pytest.mark.slow
def test_first_frames_of_real_clips(shared, video, fewest, most):
    path = shared / "clips/generated" / video
    assert fewest <= first_frame_inliers(shared / f"clips/inputs/{path.stem}.png", path) <= most
