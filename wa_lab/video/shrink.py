"""Shrinking frames to fit, as the benchmark does."""

from __future__ import annotations

from typing import cast

import cv2

from wa_lab.video.sizes import fitted_size
from wa_lab.video.source import Pixels


def resize(frame: Pixels, width: int, height: int) -> Pixels:
    """``frame`` at this size, by averaging areas. A frame that has the size already is not copied."""
    if frame.shape[:2] == (height, width):
        return frame
    return cast(Pixels, cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))


def fit(frame: Pixels, max_width: int, max_height: int) -> Pixels:
    """``frame`` at its ``fitted_size``."""
    height, width = frame.shape[:2]
    return resize(frame, *fitted_size(width, height, max_width, max_height))
