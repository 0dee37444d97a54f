"""Every format variant of the shared clips gets the reading that their README gives."""

import numpy as np
import pytest

from tests.video.clips import opencv_frames
from wa_lab.errors import VideoError
from wa_lab.video.read import probe, read_frames

#: Frames, width and height.
LIKE_OPENCV = {
    **dict.fromkeys(
        [
            "h264_untagged.mp4",
            "h264_bt709.mp4",
            "h264_fullrange.mp4",
            "h264_yuv444.mp4",
            "hevc_10bit.mp4",
            "vp9.webm",
            "vp9_fullrange.webm",
            "av1.mp4",
            "rotated_90.mp4",
            "vfr.mp4",
            "with_audio.mp4",
            "cover_art.mp4",
            "gray.mp4",
            "rgba_vp9.webm",
        ],
        (12, 192, 128),
    ),
    "odd_191x127.webm": (12, 191, 127),
    "odd_191x127_yuv444.mp4": (12, 191, 127),
    "rgba_png.mov": (12, 72, 48),
    "merged_duplicates.gif": (9, 144, 96),
    "trimmed_editlist.mp4": (8, 192, 128),
    "one_frame.mp4": (1, 192, 128),
    "two_frames.mp4": (2, 192, 128),
}
READABLE = {
    **LIKE_OPENCV,
    "animated.webp": (12, 192, 128),
    "merged_duplicates.webp": (9, 192, 128),
    "frames_unpadded": (12, 72, 48),
    "frames_16bit": (12, 48, 32),
    "frames_16bit_gray": (12, 48, 32),
}
UNEVEN = ("vfr.mp4", "merged_duplicates.gif", "merged_duplicates.webp")
REFUSED = {
    "audio_cover_only.mp4": "holds no video",
    "truncated_faststart.mp4": "cut short",
    "truncated_faststart_at_packet.mp4": "7 of 12 frames",
    "truncated.webm": "0.75 of 1.5 s",
    "truncated_no_moov.mp4": "cut short",
    "zero_bytes.mp4": "is empty",
}


@pytest.fixture
def variants(shared):
    return shared / "clips" / "variants"


def test_no_variant_is_left_out(variants):
    assert {path.name for path in variants.iterdir()} == {*READABLE, *REFUSED, "README.md"}


@pytest.mark.parametrize("name", READABLE)
@pytest.mark.slow
def test_readable(variants, name):
    frames, info = np.stack(list(read_frames(variants / name))), probe(variants / name)
    count, width, height = READABLE[name]
    assert frames.shape == (count, height, width, 3)
    assert (info.width, info.height) == (width, height)
    assert (info.warning is not None) == (name in UNEVEN)
    if name not in UNEVEN:
        assert info.fps == (None if name.startswith("frames_") else 8)
    if name in LIKE_OPENCV:
        assert np.array_equal(frames, opencv_frames(variants / name))


@pytest.mark.parametrize(("name", "mean"), [("frames_16bit", 74), ("frames_16bit_gray", 75)])
def test_16_bit_frames_keep_their_brightness(variants, name, mean):
    assert next(read_frames(variants / name)).mean() == pytest.approx(mean, abs=1)


def test_unpadded_frames_are_in_order(variants):
    expected = opencv_frames(variants / "frames_unpadded" / "frame_%d.png")
    assert np.array_equal(list(read_frames(variants / "frames_unpadded")), expected)


@pytest.mark.parametrize("name", REFUSED)
def test_refused(variants, name):
    with pytest.raises(VideoError, match=f"{name}.*{REFUSED[name]}"):
        probe(variants / name)
    with pytest.raises(VideoError, match=f"{name}.*{REFUSED[name]}"):
        list(read_frames(variants / name))
