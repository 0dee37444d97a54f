"""Shrinking to fit."""

import numpy as np

from wa_lab.video.shrink import fit


def test_fit_keeps_the_shape_and_never_enlarges():
    frame = np.zeros((100, 200, 3), np.uint8)
    assert [fit(frame, *box).shape[:2] for box in [(50, 50), (500, 50), (500, 500)]] == [
        (25, 50),
        (50, 100),
        (100, 200),
    ]
