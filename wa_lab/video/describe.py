"""What a video looks like, from the frames that are decoded anyway. The audit reads it; no score does."""

from __future__ import annotations

import cv2
import numpy as np

from wa_lab.video.facts import BORDERS, FACTS
from wa_lab.video.repeats import RepeatFinder, grey_cells
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels
from wa_lab.video.travel import Paths, stretched

_STRIDE = 3  # sharpness is taken on every third frame: many generators decode four at a time, and those differ
_DETAIL_SIDE = 512  # larger frames are shrunk to this side first, so that sizes compare
_REBLUR = 1 / 256  # σ, as a share of the longer side

_UNCHANGED = 6.0  # levels of 255 that a codec may add to a cell that stands still
_STRAY = 0.05  # the share of a strip's line that may change nevertheless
_SEAM = 2  # cells over which a codec smears a strip's edge
_ABRUPT = 0.6  # the share of the line beyond the seam that must differ

_THUMBNAIL = (48, 32)
_SHIFT = 6  # thumbnail pixels that the view may move between frames
_FAINT = 0.5  # levels of 255: a thumbnail with less detail shows nothing
_ALIKE = 0.45  # the correlation below which two frames show different views


class Describer:
    """Learns a video's ``FACTS``. It takes the frames (uint8 RGB, H×W×3) one at a time, in constant memory.

    >>> import numpy as np
    >>> from wa_lab.video.describe import Describer
    >>> describer = Describer()
    >>> for level in (0, 0, 0):
    ...     describer.add(np.full((32, 48, 3), level, np.uint8))
    >>> describer.facts()["contrast"], describer.facts()["repeated_share"]
    (0.0, 1.0)
    """

    # From the first frame on:
    _darkest: np.ndarray  # each cell's lowest level so far
    _brightest: np.ndarray
    _last_outline: np.ndarray
    _last_thumbnail: np.ndarray

    def __init__(self) -> None:
        self._repeats = RepeatFinder()
        self._paths = Paths()
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._count = 0
        self._cuts = 0
        self._contrast_sum = 0.0
        self._sharpness_sum = 0.0
        self._sharpness_count = 0

    def add(self, frame: Pixels) -> None:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        cells = grey_cells(grey)
        thumbnail = cv2.resize(cells, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        outline = _outline(thumbnail)
        if self._count == 0:
            self._darkest = cells.copy()
            self._brightest = cells.copy()
        else:
            np.minimum(self._darkest, cells, out=self._darkest)
            np.maximum(self._brightest, cells, out=self._brightest)
            if _is_cut(self._last_outline, outline):
                self._cuts += 1
            self._add_flow(thumbnail, grey.shape)
        if self._count % _STRIDE == 1:
            self._add_sharpness(grey)
        self._repeats.add_cells(cells)
        self._contrast_sum += _spread(cells)
        self._last_outline = outline
        self._last_thumbnail = thumbnail
        self._count += 1

    def facts(self) -> dict[str, float | None]:
        """A value for each of ``FACTS``, or None where the frames do not tell. docs/methods.md defines them."""
        facts: dict[str, float | None] = dict.fromkeys(FACTS)
        if self._count:
            facts["contrast"] = self._contrast_sum / self._count
        if self._sharpness_count:
            facts["sharpness"] = self._sharpness_sum / self._sharpness_count
        if self._count < 2:
            return facts

        is_constant = self._brightest - self._darkest <= _UNCHANGED
        facts["constant_share"] = float(is_constant.mean())
        facts["repeated_share"] = self._repeats.share()
        facts["cuts"] = self._cuts
        for border, darkest, brightest in zip(BORDERS, _sides(self._darkest), _sides(self._brightest), strict=True):
            facts[border] = _strip(darkest, brightest)
        if self._count > 2:
            facts["travel"] = self._paths.travel_beyond_chance()
        return facts

    def _add_flow(self, thumbnail: np.ndarray, shape: tuple[int, ...]) -> None:
        """Add the step to ``thumbnail`` to the paths, in longer sides of a frame of this ``shape``."""
        flow = self._search.calc(stretched(self._last_thumbnail), stretched(thumbnail), np.empty(0, np.float32))
        height, width = shape
        self._paths.add(flow * np.divide((width, height), _THUMBNAIL) / max(shape))

    def _add_sharpness(self, grey: np.ndarray) -> None:
        sharpness = sharpness_of(grey)
        if sharpness is not None:
            self._sharpness_sum += sharpness
            self._sharpness_count += 1


def _spread(picture: np.ndarray) -> float:
    """The standard deviation of a grey picture's levels."""
    _, deviation = cv2.meanStdDev(picture)
    return float(deviation.item())


def contrast_of(grey: np.ndarray) -> float:
    """The spread of one grey frame's cells, in levels of 255. A video's ``contrast`` is the mean of these."""
    return _spread(grey_cells(grey))


def sharpness_of(grey: np.ndarray) -> float | None:
    """The share of the differences between neighbouring pixels that a slight blur removes; None for a flat picture.

    A blurred picture has little left to lose, whatever its contrast (Crété-Roffet et al., "The Blur Effect", 2007).
    """
    picture = fit(grey, _DETAIL_SIDE, _DETAIL_SIDE).astype(np.float32)
    if min(picture.shape) < 2:
        return None
    edges = _edges(picture)
    if not edges:
        return None
    blurred = cv2.GaussianBlur(picture, (0, 0), _REBLUR * max(picture.shape))
    return 1 - _edges(blurred) / edges


def _edges(picture: np.ndarray) -> float:
    """The Euclidean norm of all differences between neighbouring pixels."""
    down = cv2.norm(picture[1:], picture[:-1])
    across = cv2.norm(picture[:, 1:], picture[:, :-1])
    return float(np.hypot(down, across))


def _outline(thumbnail: np.ndarray) -> np.ndarray:
    """A thumbnail without its broad shading, which two different views often share."""
    return thumbnail - cv2.blur(thumbnail, (9, 9))


def _is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two outlines show different views."""
    detail_before = _spread(before)
    detail_after = _spread(after)
    if max(detail_before, detail_after) < _FAINT:
        return False
    alike_in_place = np.mean(before * after) > _ALIKE * detail_before * detail_after
    if alike_in_place:
        return False
    if min(detail_before, detail_after) < _FAINT:
        return True
    return _best_correlation(before, after) < _ALIKE


def _best_correlation(before: np.ndarray, after: np.ndarray) -> float:
    """The correlation of two outlines under the shift that suits them best."""
    middle = after[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    return float(cv2.matchTemplate(before, middle, cv2.TM_CCOEFF_NORMED).max())


def _sides(cells: np.ndarray) -> list[np.ndarray]:
    """The picture turned so that each of ``BORDERS`` in turn lies along its first rows."""
    return [cells.T, np.flipud(cells.T), cells, np.flipud(cells)]


def _strip(darkest: np.ndarray, brightest: np.ndarray) -> float:
    """The share of rows, from the first on, that are a still picture or a bar, given each cell's extreme levels.

    Either ends along a straight line, whereas the background of a fixed camera gives way to its subject by degrees.
    """
    bar_level = np.median(darkest[0])
    from_still = brightest - darkest
    from_bar = np.maximum(brightest - bar_level, bar_level - darkest)
    rows = 0
    for departure in (from_still, from_bar):
        for noise in (_UNCHANGED, _UNCHANGED / 2, _UNCHANGED / 4):
            rows = max(rows, _rows_before_edge(departure > noise))
    return rows / len(darkest)


def _rows_before_edge(differs: np.ndarray) -> int:
    """The number of first rows in which hardly a cell ``differs``, if they end abruptly, and otherwise 0."""
    shares = differs.mean(axis=1)
    end = int(np.argmax(shares > _STRAY))
    is_abrupt = shares[end : end + _SEAM].max() >= _ABRUPT
    return end if is_abrupt else 0
