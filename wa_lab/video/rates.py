"""Frame rates and times, which files store only roughly: comparing them, and thinning frames to a lower rate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from wa_lab.video.oddity import Oddity
from wa_lab.video.source import Pixels

#: A GIF stores how long a frame lasts in whole hundredths of a second.
GIF_TICK = 0.01

_SLACK = 0.01  # 29.97 frames a second count as 30
_JITTER = 0.1  # of a frame's time: frames that differ by less, beyond rounding, are evenly timed
_EXACT = 1e-4  # what is left of a whole number after a table has stored a rate with six digits


def frame_step(stored: float, wanted: float) -> float:
    """The number of stored frames to each frame that is kept, to get from one rate to the other.

    It is a whole number if only rounding keeps it from being one, and below 1 if the stored rate is too low.

    >>> frame_step(24, 16), frame_step(29.97, 15), frame_step(100 / 12, 8)
    (1.5, 2.0, 1.0)
    """
    step = stored / wanted
    whole = round(step)
    if abs(step - whole) < _SLACK * step:
        return float(whole)
    if whole and _is_rounded_by_gif(stored, meant=whole * wanted):
        return float(whole)
    return step


def is_multiple(stored: float, wanted: float) -> bool:
    """Whether ``stored`` is ``wanted`` or a whole multiple of it, so that thinning keeps the frames evenly spaced."""
    return frame_step(stored, wanted).is_integer()


def same_rate(one: float, other: float) -> bool:
    """Whether two rates are equal but for rounding, such as 29.97 and 30, or 8 and a GIF's 8.33."""
    return frame_step(one, other) == 1 or frame_step(other, one) == 1


def thinned(frames: Iterable[Pixels], step: float) -> Iterator[Pixels]:
    """The frames nearest to every ``step``-th, beginning with the first."""
    kept = 0
    for index, frame in enumerate(frames):
        if index >= round(kept * step):
            kept += 1
            yield frame


def uneven_times(seconds: np.ndarray, tick: float) -> Oddity | None:
    """An oddity if the ``seconds`` that frames last differ by more than a clock of ``tick`` seconds explains."""
    if len(seconds) < 2:
        return None
    shortest = float(seconds.min())
    longest = float(seconds.max())
    rounding = tick if shortest > 1.5 * tick else 0.0  # one tick against two is a merged frame, not rounding
    if longest - shortest <= rounding + _JITTER * shortest:
        return None
    return Oddity.of("uneven_times", shortest_ms=shortest * 1000, longest_ms=longest * 1000)


def _is_rounded_by_gif(stored: float, meant: float) -> bool:
    """Whether a GIF that was saved at the rate ``meant`` could hold ``stored``. Writers round either way.

    A whole rate is taken as it stands: 25 is far more often a video's own rate than a GIF's 24 or 30.
    """
    stored_ticks = 1 / stored / GIF_TICK
    meant_ticks = 1 / meant / GIF_TICK
    if _is_whole(stored) or not _is_whole(stored_ticks):
        return False
    return abs(round(stored_ticks) - meant_ticks) < 1 - _EXACT


def _is_whole(number: float) -> bool:
    return math.isclose(number, round(number), rel_tol=_EXACT)
