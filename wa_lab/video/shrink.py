"""Shrinking frames to fit, as the benchmark does."""

from __future__ import annotations

from typing import cast

import cv2

from wa_lab.video.source import Pixels


def scaled_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """A width and a height times ``scale``. Ties round to even, odd sides stay odd, and no side vanishes."""
    return max(1, round(width * scale)), max(1, round(height * scale))


def fitted_size(width: int, height: int, max_width: int, max_height: int) -> tuple[int, int]:
    """The size of a frame that is shrunk to fit within a box, keeping its shape. It is never enlarged."""
    scale = min(1.0, max_width / width, max_height / height)
    return scaled_size(width, height, scale)


def capped_size(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """The size of a frame under the benchmark's size cap."""
    if max_side is None:
        return width, height
    return fitted_size(width, height, max_side, max_side)


def resize(frame: Pixels, width: int, height: int) -> Pixels:
    """``frame`` at this size, by averaging areas. A frame that has the size already is not copied."""
    if frame.shape[:2] == (height, width):
        return frame
    return cast(Pixels, cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))


def fit(frame: Pixels, max_width: int, max_height: int) -> Pixels:
    """``frame`` at its ``fitted_size``."""
    height, width = frame.shape[:2]
    return resize(frame, *fitted_size(width, height, max_width, max_height))
