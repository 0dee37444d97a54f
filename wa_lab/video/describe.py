"""What a video looks like, from the frames that are decoded anyway. The audit reads it; no score does.

A cell is the mean of 4×4 grey pixels, in which most of a codec's noise cancels. A block is that of 4×4 cells. Only
OpenCV and NumPy touch whole frames, and both release the interpreter's lock meanwhile.
"""

import math
from array import array

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wa_lab.video.read import fit, resize
from wa_lab.video.source import BORDERS, FACTS, TRAVEL_VERSION, Pixels

#: The width and height of the grey pictures on which motion and cuts are found.
THUMBNAIL = (48, 32)
_CELL = 4
_STRIDE = 3  # sharpness is taken on every third frame: many generators decode four at a time, and those differ
_DETAIL_SIDE = 512  # larger frames are shrunk to this side first, so that sizes compare
_REBLUR = 1 / 256  # σ, as a share of the longer side

_NOISE = 6.0  # levels of 255 that a codec may add to a cell that stands still
_STRAY = 0.05  # the share of a strip's line that may change nevertheless
_SEAM = 2  # cells over which a codec smears a strip's edge
_ABRUPT = 0.6  # the share of the line beyond the seam that must differ

_FAINT = 0.5  # levels of 255: a smaller change, or less detail, is none
_REACH = 4  # steps on either side, beside which a change may be the codec's noise
_DWARFED = 4  # if it is this many times smaller than the largest of them
_SHIFT = 6  # thumbnail pixels that the view may move between frames
_ALIKE = 0.45  # the correlation below which two frames show different views


class Travel:
    """Finds the speed of a video of ``width`` × ``height`` from its thumbnails, in constant memory.

    With f the flow of a step and g that of the next, steady motion gives |f + g|² = 4 |f|², and shake only |f|². So a
    pixel's speed is √((mean |f + g|² − mean |f|²) / 3), with the means over time. The video's is the mean over pixels.
    """

    _picture: np.ndarray
    _flow: np.ndarray

    def __init__(self, width: int, height: int) -> None:
        self._to_longer_sides = np.divide((width, height), THUMBNAIL) / max(width, height)
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._count = 0
        self._sums = np.zeros(2)

    def add(self, thumbnail: np.ndarray) -> None:
        """Take the next frame. Its levels are spread from 0 to 255 first, so that flicker and fading do not count."""
        picture = cv2.normalize(thumbnail, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        if self._count:
            flow = self._search.calc(self._picture, picture, np.empty(0, np.float32))
            if self._count > 1:
                self._sums = self._sums + (self._flow + flow) ** 2 - (self._flow**2 + flow**2) / 2
            self._flow = flow
        self._picture = picture
        self._count += 1

    def speed(self) -> float | None:
        """The speed in longer sides of the frame a step, or None with under three frames."""
        if self._count < 3:
            return None
        squares = self._sums @ self._to_longer_sides**2 / (3 * (self._count - 2))
        return float(np.sqrt(squares.clip(min=0)).mean())


class Describer:
    """Learns a video's ``FACTS``. It takes the frames (uint8 RGB, H×W×3) one at a time, and keeps a number for each.

    >>> import numpy as np
    >>> from wa_lab.video.describe import Describer
    >>> describer = Describer()
    >>> for level in (0, 0, 0):
    ...     describer.add(np.full((32, 48, 3), level, np.uint8))
    >>> describer.facts()["contrast"], describer.facts()["repeated_share"]
    (0.0, 1.0)
    """

    # From the first frame on:
    _travel: Travel
    _darkest: np.ndarray  # each cell's lowest level so far
    _brightest: np.ndarray
    _last_cells: np.ndarray
    _last_outline: np.ndarray

    def __init__(self) -> None:
        self._count = 0
        self._cuts = 0
        self._contrast_sum = 0.0
        self._sharpness = array("d")
        self._changes = array("f")  # of each step's most changed block, so that a small subject counts in full

    def add(self, frame: Pixels) -> None:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        cells = averaged(grey)
        is_small = cells.shape[1] < THUMBNAIL[0] or cells.shape[0] < THUMBNAIL[1]  # enlarged cells hide slow motion
        thumbnail = resize(grey.astype(np.float32) if is_small else cells, *THUMBNAIL)
        outline = thumbnail - cv2.blur(thumbnail, (9, 9))  # two different views often share their broad shading
        if self._count == 0:
            self._travel = Travel(grey.shape[1], grey.shape[0])
            self._darkest = self._brightest = cells
        else:
            self._darkest = np.minimum(self._darkest, cells)
            self._brightest = np.maximum(self._brightest, cells)
            self._changes.append(averaged(cv2.absdiff(cells, self._last_cells)).max())
            self._cuts += _is_cut(self._last_outline, outline)
        if self._count % _STRIDE == 1 and (sharpness := sharpness_of(grey)) is not None:
            self._sharpness.append(sharpness)
        self._travel.add(thumbnail)
        self._contrast_sum += _spread(cells)
        self._last_cells = cells
        self._last_outline = outline
        self._count += 1

    def facts(self) -> dict[str, float | None]:
        """A value for each of ``FACTS``, or None where the frames do not tell. docs/methods.md defines them."""
        facts: dict[str, float | None] = dict.fromkeys(FACTS)
        if self._count:
            facts["contrast"] = self._contrast_sum / self._count
        if self._sharpness:
            facts["sharpness"] = sum(self._sharpness) / len(self._sharpness)
        if self._changes:
            facts["constant_share"] = float(np.mean(self._brightest - self._darkest <= _NOISE))
            facts["repeated_share"] = _repeated_share(np.array(self._changes))
            facts["cuts"] = self._cuts
            facts["travel"] = self._travel.speed()
            facts["travel_version"] = TRAVEL_VERSION
            levels = np.dstack([self._darkest, self._brightest])
            for border, turns in zip(BORDERS, (3, 1, 0, 2), strict=True):  # each side is turned to the top
                facts[border] = _strip(*np.rot90(levels, turns).transpose(2, 0, 1))
        return facts


def sharpness_of(grey: np.ndarray) -> float | None:
    """The share of the differences between neighbouring pixels that a slight blur removes; None for a flat picture.

    A blurred picture has little left to lose, whatever its contrast (Crété-Roffet et al., "The Blur Effect", 2007).
    """
    picture = fit(grey, _DETAIL_SIDE, _DETAIL_SIDE).astype(np.float32)
    edges = _edges(picture) if min(picture.shape) > 1 else 0
    if not edges:
        return None
    return 1 - _edges(cv2.GaussianBlur(picture, (0, 0), _REBLUR * max(picture.shape))) / edges


def _edges(picture: np.ndarray) -> float:
    """The Euclidean norm of all differences between neighbouring pixels."""
    return math.hypot(cv2.norm(picture[1:], picture[:-1]), cv2.norm(picture[:, 1:], picture[:, :-1]))


def averaged(picture: np.ndarray) -> np.ndarray:
    """The mean of each whole square of 4×4 values, as float32: the cells of a grey picture, or their blocks."""
    height, width = (max(1, side // _CELL) for side in picture.shape)
    whole_squares = picture[: height * _CELL, : width * _CELL]
    return resize(whole_squares.astype(np.float32), width, height)


def _spread(picture: np.ndarray) -> float:
    """The standard deviation of a grey picture's levels."""
    _, deviation = cv2.meanStdDev(picture)
    return float(deviation.item())


def _repeated_share(changes: np.ndarray) -> float:
    """The share of steps whose frame repeats the one before, which a lossy codec never does exactly."""
    largest_nearby = sliding_window_view(np.pad(changes, _REACH), 2 * _REACH + 1).max(axis=1)
    return float(np.mean(changes <= np.clip(largest_nearby / _DWARFED, _FAINT, _NOISE)))


def _is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two outlines show different views."""
    least, most = sorted([_spread(before), _spread(after)])
    if most < _FAINT or np.mean(before * after) > _ALIKE * least * most:  # both are empty, or alike in place
        return False
    middle = after[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    return least < _FAINT or bool(cv2.matchTemplate(before, middle, cv2.TM_CCOEFF_NORMED).max() < _ALIKE)


def _strip(darkest: np.ndarray, brightest: np.ndarray) -> float:
    """The share of rows, from the first on, that are a still picture or a bar, given each cell's extreme levels.

    Either ends along a straight line, whereas the background of a fixed camera gives way to its subject by degrees.
    """
    bar_level = np.median(darkest[0])
    from_still = brightest - darkest
    from_bar = np.maximum(brightest - bar_level, bar_level - darkest)
    rows = 0
    for departure in (from_still, from_bar):
        for noise in (_NOISE, _NOISE / 2, _NOISE / 4):
            differing = np.mean(departure > noise, axis=1)
            end = int(np.argmax(differing > _STRAY))
            if differing[end : end + _SEAM].max() >= _ABRUPT:
                rows = max(rows, end)
    return rows / len(darkest)
