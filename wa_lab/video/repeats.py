"""Telling a repeated frame from slow motion, although a lossy codec never repeats one exactly."""

from __future__ import annotations

import cv2
import numpy as np

from wa_lab.video.source import Pixels

_CELL = 4  # pixels averaged into a cell, and cells into a block, along each side
_STILL = 0.5  # levels of 255: a step that changes no block by more is a repeat
_NOISE = 6.0  # up to here a change may be the codec's, if it is small beside the steps around it
_CONTRAST = 4.0
_REACH = 4  # steps on either side


class RepeatFinder:
    """Takes a video's frames one at a time, and keeps one number for each step."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._changes: list[float] = []

    def add(self, frame: Pixels) -> None:
        cells = _shrink(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32))
        if self._before is not None:
            # The most changed block, not the mean: a small moving subject counts in full.
            self._changes.append(float(_shrink(np.abs(cells - self._before)).max()))
        self._before = cells

    def share(self) -> float | None:
        """The share of steps whose frame repeats the one before, or None without any step."""
        if not self._changes:
            return None
        changes = np.array(self._changes)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(changes, _REACH), 2 * _REACH + 1).max(axis=1)
        return float(np.mean(changes <= np.clip(around / _CONTRAST, _STILL, _NOISE)))


def _shrink(picture: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // _CELL) for side in picture.shape)
    return cv2.resize(picture[: height * _CELL, : width * _CELL], (width, height), interpolation=cv2.INTER_AREA)
