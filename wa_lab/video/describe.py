"""What a video looks like, from the frames that are decoded anyway. The audit reads it; no score does."""

from __future__ import annotations

import cv2
import numpy as np

from wa_lab.video.repeats import RepeatFinder, grey_cells
from wa_lab.video.source import Pixels

FACTS = ("repeated_share", "sharpness", "contrast", "constant_share", "border_share", "cuts")

_STRIDE = 3  # sharpness is taken on every third frame: many generators decode four at a time, and those differ
_DETAIL_SIDE = 512  # larger frames are shrunk to this side first, so that sizes compare
_REBLUR = 1 / 256  # σ, as a share of the longer side

_UNCHANGED = 6.0  # levels of 255 that a codec may add to a cell that stands still
_STRAY = 0.05  # the share of a strip's line that may change nevertheless
_SEAM = 3  # cells over which a codec smears a strip's edge
_ABRUPT = 0.5  # the share of the line beyond the seam that must differ

_THUMBNAIL = 48, 32
_SHIFT = 6  # thumbnail pixels that the view may move between frames
_FAINT = 0.5  # levels of 255: a thumbnail with less detail shows nothing
_ALIKE = 0.45  # the correlation below which two frames show different views


class Describer:
    """Takes a video's frames (uint8 RGB, H×W×3) one at a time, in constant memory.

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
            "border_share": _border_share(self._low, self._high),
            "cuts": self._cuts,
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


def _border_share(low: np.ndarray, high: np.ndarray) -> float:
    """The share of the frame in constant strips along its four sides, from each cell's darkest and brightest level."""
    inner = 1.0
    for darkest, brightest in ((low, high), (low.T, high.T)):
        lines = _strip(darkest, brightest) + _strip(darkest[::-1], brightest[::-1])
        inner *= max(0, 1 - lines / len(darkest))
    return 1 - inner


def _strip(low: np.ndarray, high: np.ndarray) -> int:
    """How many of the first rows are a still picture or a bar of one colour.

    Either ends along a straight line, whereas the background of a fixed camera gives way to its subject by degrees.
    """
    colour = np.median(low[0])
    changing, not_bar = high - low > _UNCHANGED, np.maximum(high - colour, colour - low) > _UNCHANGED
    found = 0
    for differs in (changing, not_bar):
        shares = differs.mean(axis=1)
        end = int(np.argmax(shares > _STRAY))
        if shares[end : end + _SEAM].max() >= _ABRUPT:
            found = max(found, end)
    return found
