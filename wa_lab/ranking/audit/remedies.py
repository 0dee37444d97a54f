"""The options that clear a finding without drawing another. Each function returns None where there are none."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.protocol import BENCHMARK_MAX_SIDE, Protocol
from wa_lab.ranking.audit.finding import Remedy
from wa_lab.ranking.audit.suite import AuditedSuite
from wa_lab.runs.intervals import MIN_CASES
from wa_lab.table import MIN_MOTION
from wa_lab.video.choice import Choice
from wa_lab.video.facts import BORDERS
from wa_lab.video.rates import frame_step, is_multiple

_SLOWEST_RATE = 4  # a common divisor of the frame rates is no remedy below this
_FEWEST_FRAMES = 3  # smoothness needs a frame between two others
_SMALLEST_CROP = 32
_PROTOCOLS = [f"{metric}_protocol" for metric in METRICS]
#: What ``without_borders`` reads of the videos that have borders.
CROP_COLUMNS = ("width", "height", *BORDERS, *_PROTOCOLS)


def moving_cases(suite: AuditedSuite) -> Remedy | None:
    """Ranking on the cases in which every model moves, if there are enough and they hold no still sample."""
    motion = suite.videos.magnitude
    moving = suite.count(motion >= MIN_MOTION)[suite.videos.model.unique()]
    still = suite.count(motion < MIN_MOTION)
    kept = (moving > 0).all(axis=1)
    if kept.sum() < MIN_CASES or still[kept].any(axis=None):
        return None
    return Remedy("rank", {"min_motion": MIN_MOTION})


def equal_terms(suite: AuditedSuite, model: str, rivals: Collection[str]) -> Remedy | None:
    """Equalizing ``model`` and the highest of those ``rivals`` with which it shares enough videos on disk."""
    cases = suite.remeasurable[model].to_dict()
    able = [rival for rival in rivals if rival != model and cases[rival] >= MIN_CASES]
    if not able:
        return None
    return Remedy("equalize", {"model_a": model, "model_b": max(able, key=lambda rival: suite.means[rival])})


def without_borders(bordered: pd.DataFrame, videos: pd.DataFrame) -> Remedy | None:
    """The crop that removes all borders of ``bordered``, if it leaves enough and all of ``videos`` can take it."""
    first = bordered.iloc[0]
    if pd.isna(first.width) or pd.isna(first.height):
        return None
    width, height, x, y = _choice_of(first).crop or (int(first.width), int(first.height), 0, 0)
    reach = np.array([bordered[border].max() for border in BORDERS]) * [width, width, height, height]
    left, right, top, bottom = (math.ceil(round(pixels, 3)) for pixels in reach)

    width -= left + right
    height -= top + bottom
    x += left
    y += top
    too_small = min(width, height) < _SMALLEST_CROP
    reaches_beyond = x + width > videos.width.min() or y + height > videos.height.min()
    if too_small or reaches_beyond:
        return None
    return _scoring(first, crop=f"{width}:{height}:{x}:{y}")


def equal_size(videos: pd.DataFrame) -> Remedy | None:
    """The cap that brings all frames to one scale, or the crop that gives them one shape if they have that already."""
    sides = longer_side(videos)
    if sides.nunique() > 1 or are_narrowed(videos):
        return _scoring(videos.iloc[0], max_side=int(sides.min()))
    return _scoring(videos.iloc[0], crop=f"{videos.width.min():.0f}:{videos.height.min():.0f}:0:0")


def equal_rate(videos: pd.DataFrame) -> Remedy | None:
    """The highest rate that keeps every video's frames evenly spaced.

    Videos that last unequally long would then differ in their number of frames, so they are to be trimmed first.
    """
    stored = videos.fps.fillna(videos.measured_fps)
    if stored.hasnans:  # such a video cannot be thinned at all
        return None
    rate = _common_rate(list(stored.unique()))
    if rate is None:
        return None
    steps = stored.map({own: frame_step(own, rate) for own in stored.unique()})
    frames = np.ceil(videos.frame_count * _steps(videos) / steps)
    if frames.min() < _FEWEST_FRAMES:
        return None
    lengths_differ = (frames.groupby(videos.case).nunique() > 1).any()
    return _scoring(videos.iloc[0], fps=f"{rate:g}", seconds=float(frames.min() / rate) if lengths_differ else None)


def equal_length(videos: pd.DataFrame) -> Remedy | None:
    """The range of frames that all videos have.

    --frames counts stored frames, of which --fps may have kept a different share for each model. Then the files
    themselves are to be trimmed.
    """
    first = videos.iloc[0]
    shortest = videos.frame_count.min()
    steps = _steps(videos)
    if steps[videos.frame_count > shortest].min() < steps.max():
        return _scoring(first, seconds=float(shortest / videos.measured_fps.min()))
    start, _ = _choice_of(first).frames or (0, None)
    return _scoring(first, frames=f"{start}:{start + round(shortest * steps.max())}")


def longer_side(videos: pd.DataFrame) -> pd.Series:
    """The longer side of each video's frames as they were measured, in pixels."""
    return np.maximum(videos.measured_width, videos.measured_height)


def are_narrowed(videos: pd.DataFrame) -> bool:
    """Whether --max-side or --crop has made any of ``videos`` narrower."""
    return bool((videos.measured_width < videos.width).any())


def _common_rate(rates: list[float]) -> float | None:
    """The highest whole rate of which all ``rates`` are multiples, or else their lowest, as for 12.5 and 25."""
    lowest = min(rates)
    whole_rates = range(round(lowest), _SLOWEST_RATE - 1, -1)
    for rate in (round(lowest), round(lowest, 2), *whole_rates):
        if rate and all(is_multiple(own, rate) for own in rates):
            return rate
    return None


def _steps(videos: pd.DataFrame) -> pd.Series:
    """The number of stored frames to each measured one."""
    return (videos.fps / videos.measured_fps).fillna(1).round(1)


def _protocol_of(video: pd.Series) -> Protocol | None:
    texts = [video[column] for column in _PROTOCOLS if pd.notna(video[column])]
    return Protocol.parse(texts[0]) if texts else None


def _choice_of(video: pd.Series) -> Choice:
    protocol = _protocol_of(video)
    return Choice.of_protocol(protocol) if protocol else Choice()


def _scoring(video: pd.Series, *, seconds: float | None = None, **changes: Any) -> Remedy:
    """The remedy of scoring with the options that ``video`` was measured with, and these ``changes`` to them."""
    options: dict[str, Any] = {}
    if protocol := _protocol_of(video):
        if protocol.max_side != BENCHMARK_MAX_SIDE:
            options["max_side"] = protocol.max_side
        options |= Choice.options_in(protocol)
    return Remedy("score", options | changes, seconds)
