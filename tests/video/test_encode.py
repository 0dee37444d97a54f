"""Encoding, and web copies of videos."""

import io

import av
import numpy as np
import pytest

from tests.video.clips import basics, moving_clip, saved, write_frames, write_video
from wa_lab.video.encode import encode_mp4, web_copy, write_lossless
from wa_lab.video.read import probe, read_frames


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


def test_a_web_copy_is_small_and_lasts_as_long(tmp_path):
    ramp = [np.full((720, 720, 3), 8 * level, np.uint8) for level in range(15)]
    path = saved(tmp_path, web_copy(write_video(tmp_path / "big.mp4", ramp, rate=30)))
    assert basics(path) == (360, 360, 12.0, None)
    assert [round(frame.mean() / 8) for frame in read_frames(path)] == [0, 2, 5, 8, 10, 12]
    assert basics(saved(tmp_path, web_copy(write_frames(tmp_path / "frames", moving_clip())))) == (64, 48, 8.0, None)


@pytest.mark.parametrize("fps", [8, 30000 / 1001, 100 / 12])
def test_a_lossless_file_gives_back_every_pixel_and_the_rate(tmp_path, fps):
    frames = np.random.default_rng(0).integers(0, 256, (5, 33, 47, 3), np.uint8)
    write_lossless(tmp_path / "copy.avi", frames, fps)
    assert np.array_equal(list(read_frames(tmp_path / "copy.avi")), frames)
    info = probe(tmp_path / "copy.avi")
    assert (info.fps, info.warning) == (pytest.approx(fps), None)
