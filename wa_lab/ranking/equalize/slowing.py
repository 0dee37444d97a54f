"""How far a video's content gets, and slowing it down. Frames are uint8 RGB, H×W×3."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np

from wa_lab.nets.classical import flow
from wa_lab.video.shrink import resize
from wa_lab.video.sizes import scaled_size
from wa_lab.video.source import Pixels, to_pixels
from wa_lab.video.travel import Paths, stretched

#: Travel is found on frames that are shrunk to about this many pixels.
_TRAVEL_PIXELS = 128 * 80
_SHORTEST_SIDE = 64
#: Even a slight slowing replaces every frame with a smoother, interpolated one, so the noise in travel must cause none.
_NEAR_ENOUGH = 0.95


def distances(frames: Iterable[Pixels]) -> np.ndarray:
    """Return a row for each frame: how far the content has travelled since the first, and how far beyond chance.

    Both are in pixels of a shrunk frame.
    """
    paths = Paths()
    found = [(0.0, 0.0)]
    for before, after in pairwise(map(_small, frames)):
        paths.add(flow(before, after))
        travel = paths.travel()
        beyond_chance = paths.travel_beyond_chance() if paths.steps > 1 else travel
        found.append((paths.steps * travel, paths.steps * beyond_chance))
    return np.array(found)


def speed_for(own_distances: np.ndarray, way: float) -> float:
    """Return the highest speed at which a video goes no further than ``way``, given its ``distances``.

    A video is slowed only if it surely goes further. Or shake would have it slowed, and so be smoothed away.
    """
    travelled, beyond_chance = own_distances.T
    last = len(travelled) - 1
    if _NEAR_ENOUGH * beyond_chance[last] <= way:
        return 1.0
    frame = int(np.flatnonzero(travelled <= way)[-1])
    part = (way - travelled[frame]) / (travelled[frame + 1] - travelled[frame])
    return float(frame + part) / last


def frames_at(frames: Iterable[Pixels], times: Iterable[float]) -> Iterator[Pixels]:
    """Yield the picture at each of ``times``, which count frames, never fall, and may lie between two frames."""
    steps = (_Step(index, *pair) for index, pair in enumerate(pairwise(frames)))
    step = next(steps)
    for time in times:
        while time > step.start + 1:
            step = next(steps)
        yield step.picture_at(time - step.start)


class _Step:
    """Two neighbouring frames, of which the first is frame ``start``."""

    def __init__(self, start: int, before: Pixels, after: Pixels) -> None:
        self.start = start
        self._before = before
        self._after = after
        self._flows: tuple[np.ndarray, np.ndarray] | None = None

    def picture_at(self, part: float) -> Pixels:
        """Return the picture ``part`` of the way through (Jiang et al., "Super SloMo", CVPR 2018, equation 4)."""
        if part == 0:
            return self._before
        if part == 1:
            return self._after
        if self._flows is None:
            self._flows = flow(self._before, self._after), flow(self._after, self._before)
        forward, backward = self._flows
        rest = 1 - part
        from_before = _sampled(self._before, part * (part * backward - rest * forward))
        from_after = _sampled(self._after, rest * (rest * forward - part * backward))
        return to_pixels(rest * from_before + part * from_after)


def _sampled(frame: Pixels, offsets: np.ndarray) -> np.ndarray:
    """Return the picture in which each pixel is read from ``frame`` at its own place plus its offset, in float32."""
    relative_cubic = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    moved = cv2.remap(frame, offsets.astype(np.float32), np.empty(0), relative_cubic, borderMode=cv2.BORDER_REPLICATE)
    return moved.astype(np.float32)


def _small(frame: Pixels) -> Pixels:
    height, width = frame.shape[:2]
    scale = max(np.sqrt(_TRAVEL_PIXELS / (width * height)), _SHORTEST_SIDE / min(width, height))
    return stretched(resize(frame, *scaled_size(width, height, min(scale, 1.0))))
