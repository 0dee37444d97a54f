"""Web copies, the first-frame check that runs on them, and the finder of repeated frames."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from tests.video.clips import basics, moving_clip, write_frames, write_video
from wa_lab.errors import WaLabError
from wa_lab.video.decode import read_frames
from wa_lab.video.match import MIN_INLIERS, count_inliers, first_frame_inliers, web_picture
from wa_lab.video.preview import encode_mp4, fit, web_copy
from wa_lab.video.repeats import RepeatFinder


def saved(tmp_path, data):
    (tmp_path / "saved.mp4").write_bytes(data)
    return tmp_path / "saved.mp4"


def test_fit_keeps_the_shape_and_never_enlarges():
    frame = np.zeros((100, 200, 3), np.uint8)
    assert [fit(frame, *box).shape[:2] for box in [(50, 50), (500, 50), (500, 500)]] == [
        (25, 50),
        (50, 100),
        (100, 200),
    ]


def test_encoding_is_what_browsers_play_and_is_repeatable(tmp_path):
    clip = moving_clip(6, 131, 97)[..., :1] // 2 + np.array([120, 10, 60], np.uint8)
    data = encode_mp4(iter(clip), 12.5, crf=10)
    assert data == encode_mp4(clip, 12.5, crf=10)
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(io.BytesIO(data)) as container:
        assert (container.streams.video[0].name, container.streams.video[0].pix_fmt) == ("h264", "yuv420p")
    path = saved(tmp_path, data)
    assert basics(path) == (130, 96, 12.5, None)
    assert np.abs(np.array(list(read_frames(path)), float) - clip[:, :96, :130]).mean() < 2.5
    with pytest.raises(WaLabError, match="at least one frame"):
        encode_mp4([], 8)


def test_a_web_copy_is_small_and_lasts_as_long(tmp_path):
    ramp = [np.full((720, 720, 3), 8 * level, np.uint8) for level in range(15)]
    path = saved(tmp_path, web_copy(write_video(tmp_path / "big.mp4", ramp, rate=30)))
    assert basics(path) == (360, 360, 12.0, None)
    assert [round(frame.mean() / 8) for frame in read_frames(path)] == [0, 2, 5, 8, 10, 12]
    assert basics(saved(tmp_path, web_copy(write_frames(tmp_path / "frames", moving_clip())))) == (64, 48, 8.0, None)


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


def repeated_share(frames):
    finder = RepeatFinder()
    for frame in frames:
        finder.add(frame)
    return finder.share()


def test_repeats_are_found_through_codec_noise(tmp_path):
    doubled = np.repeat(moving_clip(8, 192, 128, speed=2.3), 2, axis=0)
    decoded = list(read_frames(saved(tmp_path, encode_mp4(doubled, 16, crf=26))))
    assert not np.array_equal(decoded[0::2], decoded[1::2])
    assert repeated_share(decoded) == 8 / 15
    assert repeated_share(doubled[[0, 0, 0]]) == 1
    assert repeated_share(doubled[:1]) is None


def test_slow_motion_and_a_small_subject_are_not_repeats():
    assert repeated_share(moving_clip(9, 192, 128, speed=0.1)) == 0
    still = moving_clip(9, 640, 360, speed=0)
    for t, frame in enumerate(still):
        frame[100:108, 100 + t : 108 + t] = 255
    assert repeated_share(still) == 0
