import numpy as np
import pytest

from wa_lab.video.decode import probe, read_frames
from wa_lab.video.lossless import write_lossless


@pytest.mark.parametrize("fps", [8, 24, 30000 / 1001, 100 / 12])
def test_every_pixel_and_the_rate_come_back(tmp_path, fps):
    frames = np.random.default_rng(0).integers(0, 256, (5, 33, 47, 3), np.uint8)
    write_lossless(tmp_path / "copy.mkv", frames, fps)
    assert np.array_equal(list(read_frames(tmp_path / "copy.mkv")), frames)
    info = probe(tmp_path / "copy.mkv")
    assert (info.fps, info.warning) == (pytest.approx(fps), None)
