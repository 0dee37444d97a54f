"""The finder of repeated frames."""

import numpy as np

from tests.video.clips import moving_clip, saved
from wa_lab.video.decode import read_frames
from wa_lab.video.preview import encode_mp4
from wa_lab.video.repeats import RepeatFinder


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
