"""Rules that turn raw values into a bound, and the bootstrap over cases that gives it an interval.

Videos of one case share an input, so they rise and fall together. Resampling videos would take them for independent
evidence, and give intervals that are too narrow.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wa_lab.bounds import WRAPPED_MSE_BOUND, Range

#: All four are ours: the benchmark publishes none.
RULES = {
    "quantile": "the value that a chosen share of the videos stay within",
    "matched": "the value that clips as many videos as the old bound did on the values that it was made for",
    "baseline": "the mean error of blending the two neighbouring frames, with no interpolator at all",
    "max": "the worst video's value, so that none is clipped",
}
#: The low end of an interval is mirrored to at most this many times the error.
_WIDEST_MIRROR = 4

#: One of ``RULES``, or a function from a table of videos to the bound.
Rule = str | Callable[[pd.DataFrame], float]


def estimator(
    videos: pd.DataFrame, groups: np.ndarray, component: str, old: Range, rule: Rule, q: ArrayLike
) -> Callable[[np.ndarray], Any]:
    """The bound as a function of how often each group is taken. ``groups`` has the number of each video's group."""
    if callable(rule):
        return lambda counts: rule(videos.take(np.arange(len(videos)).repeat(counts[groups])).reset_index(drop=True))
    if rule == "baseline":
        blend = videos.mse_blend.to_numpy()
        return lambda counts: np.average(blend, weights=counts[groups])

    errors = old.worse * videos[component].to_numpy()
    order = errors.argsort()
    ascending = errors[order]
    ordered_groups = groups[order]
    unclipped = ~clipped_before(videos, component, old)[order]

    def bound(counts: np.ndarray) -> np.ndarray:
        weights = counts.take(ordered_groups)
        share = 1 if rule == "max" else q
        if rule == "matched":
            share = np.average(unclipped, weights=weights)
        return old.worse * weighted_quantile(ascending, weights, share)

    return bound


def clipped_before(videos: pd.DataFrame, component: str, old: Range) -> np.ndarray:
    """Which videos the old bound clipped, on the value that it was made for."""
    if component == "mse":
        return videos.mse_wrapped.to_numpy() > WRAPPED_MSE_BOUND
    return old.clips(videos[component])


def weighted_quantile(ascending: np.ndarray, weights: np.ndarray, q: ArrayLike) -> np.ndarray:
    """``numpy.quantile`` of ``numpy.repeat(ascending, weights)``, without building or sorting that array."""
    ends = weights.cumsum()
    fraction, rank = np.modf(np.multiply(q, ends[-1] - 1))
    neighbours = np.array([rank, rank + (fraction > 0)], int)
    below, above = ascending[ends.searchsorted(neighbours, side="right")]
    return below + (above - below) * fraction


def resampled_cases(cases: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """For each resample, how often each case is in it."""
    generator = np.random.default_rng(seed)
    for _ in range(resamples):
        yield np.bincount(generator.integers(cases, size=cases), minlength=cases)


def fewest_cases(q: float) -> int:
    """The cases that a quantile's interval needs to cover about 90 % of the time: two on either side of it."""
    return max(12, math.ceil(round(2 / min(q, 1 - q), 6)))


def mirrored_interval(old: Range, bound: ArrayLike, resampled: ArrayLike) -> np.ndarray:
    """The low and the high end of the 95 % interval of ``bound``, whose value in each resample is ``resampled``.

    A resample holds nothing worse than the worst video, so its percentiles fall short of a far quantile. Each end is
    therefore also mirrored, as a ratio of errors, and the wider is kept. An error is a distance from ``old.best``.
    """
    error = np.maximum(old.worse * np.subtract(bound, old.best), np.finfo(float).eps)
    resampled_errors = old.worse * np.subtract(resampled, old.best)
    low, high = np.quantile(resampled_errors, [0.025, 0.975], axis=0).clip(0) / error
    widest_low = np.minimum(low, 1 / np.maximum(high, 1))
    widest_high = np.maximum(high, 1 / np.maximum(low, 1 / _WIDEST_MIRROR))
    return np.sort(old.best + old.worse * error * np.array([widest_low, widest_high]), axis=0)
