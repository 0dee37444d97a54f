"""Telling a repeated frame from slow motion, although a lossy codec never repeats one exactly.

A cell is the mean of 4×4 pixels, a block that of 4×4 cells, and a step's change that of its most changed block.
"""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from wa_lab.video.source import Pixels

_CELL = 4  # pixels averaged into a cell, and cells into a block, along each side
_STILL = 0.5  # levels of 255: a step that changes no block by more is a repeat
_NOISE = 6.0  # up to here a change may be the codec's, if it is small beside the steps around it
_CONTRAST = 4.0  # how many times smaller than the largest of those it must then be
_REACH = 4  # steps on either side
_WINDOW = 2 * _REACH + 1


class RepeatFinder:
    """Counts the repeats in a video. It takes the frames one at a time, and keeps only the last few steps."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        # The step in the middle of the window is the one judged. Beyond the video's ends, nothing changes.
        self._window = deque([0.0] * _WINDOW, maxlen=_WINDOW)
        self._steps = 0
        self._repeats = 0

    def add(self, frame: Pixels) -> None:
        self.add_cells(grey_cells(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)))

    def add_cells(self, cells: np.ndarray) -> None:
        """Take the next frame, as its ``grey_cells``."""
        if self._before is not None:
            blocks = _averaged(cv2.absdiff(cells, self._before))
            self._window.append(float(blocks.max()))  # not the mean: a small moving subject counts in full
            self._steps += 1
            if self._steps > _REACH and _middle_is_repeat(self._window):
                self._repeats += 1
        self._before = cells

    def share(self) -> float | None:
        """The share of steps whose frame repeats the one before, or None without any step."""
        if not self._steps:
            return None
        # The last steps have not reached the middle yet: move a copy of the window on past the end.
        window = self._window.copy()
        repeats = self._repeats
        for moved in range(1, _REACH + 1):
            window.append(0.0)
            if self._steps + moved > _REACH and _middle_is_repeat(window):
                repeats += 1
        return repeats / self._steps


def grey_cells(grey: np.ndarray) -> np.ndarray:
    """A grey picture as float32 means of 4×4 pixels, in which most of a codec's noise cancels."""
    return _averaged(grey.astype(np.float32))


def _middle_is_repeat(changes: deque[float]) -> bool:
    small_beside_others = max(changes) / _CONTRAST
    limit = min(max(small_beside_others, _STILL), _NOISE)
    return changes[_REACH] <= limit


def _averaged(picture: np.ndarray) -> np.ndarray:
    """The mean of each whole square of 4×4 values."""
    height = max(1, picture.shape[0] // _CELL)
    width = max(1, picture.shape[1] // _CELL)
    whole_squares = picture[: height * _CELL, : width * _CELL]
    return cv2.resize(whole_squares, (width, height), interpolation=cv2.INTER_AREA)
