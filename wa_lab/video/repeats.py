"""Telling a repeated frame from slow motion, although a lossy codec never repeats one exactly."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from wa_lab.video.source import Pixels

_CELL = 4  # pixels averaged into a cell, and cells into a block, along each side
_STILL = 0.5  # levels of 255: a step that changes no block by more is a repeat
_NOISE = 6.0  # up to here a change may be the codec's, if it is small beside the steps around it
_CONTRAST = 4.0
_REACH = 4  # steps on either side


class RepeatFinder:
    """Takes a video's frames one at a time, and keeps only the last few steps."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._changes = deque([0.0] * 2 * _REACH, 2 * _REACH + 1)
        self._steps = self._repeats = 0

    def add(self, frame: Pixels) -> None:
        self.add_cells(grey_cells(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)))

    def add_cells(self, cells: np.ndarray) -> None:
        if self._before is not None:
            # The most changed block, not the mean: a small moving subject counts in full.
            self._changes.append(float(_shrink(cv2.absdiff(cells, self._before)).max()))
            self._steps += 1
            if self._steps > _REACH:
                self._repeats += _is_repeat(list(self._changes))
        self._before = cells

    def share(self) -> float | None:
        """The share of steps whose frame repeats the one before, or None without any step."""
        if not self._steps:
            return None
        padded = [*self._changes, *[0.0] * _REACH]
        last = sum(
            _is_repeat(padded[-1 - 2 * _REACH - back :][: 2 * _REACH + 1]) for back in range(min(self._steps, _REACH))
        )
        return (self._repeats + last) / self._steps


def _is_repeat(changes: list[float]) -> bool:
    """Whether the middle one of these steps is a repeat."""
    return changes[_REACH] <= min(max(max(changes) / _CONTRAST, _STILL), _NOISE)


def grey_cells(grey: np.ndarray) -> np.ndarray:
    """A grey picture as float32 means of 4×4 pixels, in which most of a codec's noise cancels."""
    return _shrink(grey.astype(np.float32))


def _shrink(picture: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // _CELL) for side in picture.shape)
    return cv2.resize(picture[: height * _CELL, : width * _CELL], (width, height), interpolation=cv2.INTER_AREA)
