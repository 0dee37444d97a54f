"""What a video looks like, from the frames that are decoded anyway. The audit reads it; no score does."""

from __future__ import annotations

from itertools import product

import cv2
import numpy as np

from wa_lab.video.repeats import RepeatFinder, grey_cells
from wa_lab.video.source import Pixels

#: How far a constant strip reaches into the frame from each side, as a share of the width or height.
BORDERS = ("border_left", "border_right", "border_top", "border_bottom")
FACTS = ("repeated_share", "sharpness", "contrast", "constant_share", "cuts", *BORDERS)

_STRIDE = 3  # sharpness is taken on every third frame: many generators decode four at a time, and those differ
_DETAIL_SIDE = 512  # larger frames are shrunk to this side first, so that sizes compare
_REBLUR = 1 / 256  # σ, as a share of the longer side

_UNCHANGED = 6.0  # levels of 255 that a codec may add to a cell that stands still
_STRAY = 0.05  # the share of a strip's line that may change nevertheless
_SEAM = 2  # cells over which a codec smears a strip's edge
_ABRUPT = 0.6  # the share of the line beyond the seam that must differ

_THUMBNAIL = 48, 32
_SHIFT = 6  # thumbnail pixels that the view may move between frames
_FAINT = 0.5  # levels of 255: a thumbnail with less detail shows nothing
_ALIKE = 0.45  # the correlation below which two frames show different views


class Describer:
    """Takes a video's frames (uint8 RGB, H×W×3) one at a time, in constant memory.

    >>> import numpy as np
    >>> from wa_lab.video.describe import Describer
    >>> describer = Describer()
    >>> for level in (0, 0, 0):
    ...     describer.add(np.full((32, 48, 3), level, np.uint8))
    >>> describer.facts()["contrast"], describer.facts()["repeated_share"]
    (0.0, 1.0)
    """

    def __init__(self) -> None:
        self._repeats = RepeatFinder()
        self._count = self._cuts = self._sampled = 0
        self._contrast = self._sharpness = 0.0

    def add(self, frame: Pixels) -> None:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        cells = grey_cells(grey)
        outline = _outline(cells)
        if self._count == 0:
            self._low, self._high = cells.copy(), cells.copy()
        else:
            np.minimum(self._low, cells, out=self._low)
            np.maximum(self._high, cells, out=self._high)
            self._cuts += _is_cut(self._outline, outline)
        if self._count % _STRIDE == 1 and (sharpness := _sharpness(grey)) is not None:
            self._sharpness += sharpness
            self._sampled += 1
        self._repeats.add_cells(cells)
        self._contrast += _spread(cells)
        self._outline: np.ndarray = outline
        self._count += 1

    def facts(self) -> dict[str, float | None]:
        """A value for each of ``FACTS``, or None where the frames do not tell. docs/audit.md defines them."""
        if self._count < 2:
            return dict.fromkeys(FACTS) | {"contrast": self._contrast if self._count else None}
        return {
            "repeated_share": self._repeats.share(),
            "sharpness": self._sharpness / self._sampled if self._sampled else None,
            "contrast": self._contrast / self._count,
            "constant_share": float(np.mean(self._high - self._low <= _UNCHANGED)),
            "cuts": self._cuts,
            **{
                name: _strip(low, high)
                for name, low, high in zip(BORDERS, _sides(self._low), _sides(self._high), strict=True)
            },
        }


def _spread(picture: np.ndarray) -> float:
    return float(cv2.meanStdDev(picture)[1][0, 0])


def _sharpness(grey: np.ndarray) -> float | None:
    """The share of the differences between neighbouring pixels that a slight blur removes; None for a flat picture.

    A blurred picture has little left to lose, whatever its contrast (Crété-Roffet et al., "The Blur Effect", 2007).
    """
    if (scale := _DETAIL_SIDE / max(grey.shape)) < 1:
        height, width = (max(1, round(side * scale)) for side in grey.shape)
        grey = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    if min(grey.shape) < 2:
        return None
    picture = grey.astype(np.float32)
    edges = _edges(picture)
    return 1 - _edges(cv2.GaussianBlur(picture, (0, 0), _REBLUR * max(grey.shape))) / edges if edges else None


def _edges(picture: np.ndarray) -> float:
    return float(np.hypot(cv2.norm(picture[1:], picture[:-1]), cv2.norm(picture[:, 1:], picture[:, :-1])))


def _outline(cells: np.ndarray) -> np.ndarray:
    """A thumbnail without its broad shading, which two different views often share."""
    thumbnail = cv2.resize(cells, _THUMBNAIL, interpolation=cv2.INTER_AREA)
    return thumbnail - cv2.blur(thumbnail, (9, 9))


def _likeness(before: np.ndarray, after: np.ndarray) -> float:
    middle = after[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    return float(cv2.matchTemplate(before, middle, cv2.TM_CCOEFF_NORMED).max())


def _is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    spreads = _spread(before), _spread(after)
    if max(spreads) < _FAINT or np.mean(before * after) > _ALIKE * spreads[0] * spreads[1]:
        return False
    return min(spreads) < _FAINT or _likeness(before, after) < _ALIKE


def _sides(cells: np.ndarray) -> list[np.ndarray]:
    """The picture turned so that each of ``BORDERS`` in turn lies along its first rows."""
    return [cells.T, cells.T[::-1], cells, cells[::-1]]


def _strip(low: np.ndarray, high: np.ndarray) -> float:
    """The share of rows, from the first on, that are a still picture or a bar, given each cell's extreme levels.

    Either ends along a straight line, whereas the background of a fixed camera gives way to its subject by degrees.
    """
    colour, rows = np.median(low[0]), 0
    over_time, from_colour = high - low, np.maximum(high - colour, colour - low)
    for departure, noise in product((over_time, from_colour), (_UNCHANGED, _UNCHANGED / 2, _UNCHANGED / 4)):
        shares = np.mean(departure > noise, axis=1)
        end = int(np.argmax(shares > _STRAY))
        if shares[end : end + _SEAM].max() >= _ABRUPT:
            rows = max(rows, end)
    return rows / len(low)
