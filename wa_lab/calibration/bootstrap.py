"""Seeded percentile bootstraps of quantiles, which resample cases. Arrays in, numbers out.

Videos of one case share an input image, so they rise and fall together; resampling videos or frames would treat
them as independent evidence and give intervals that are too narrow.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wa_lab.runs.intervals import Floats

Integers = NDArray[np.int64]

RESAMPLES = 1000
_DRAWS_AT_ONCE = 250_000


def interval(estimates: ArrayLike) -> Floats:
    """The central 95 % of the first axis."""
    return np.quantile(np.asarray(estimates, dtype=float), [0.025, 0.975], axis=0)


def _draws(cases: int, resamples: int, seed: int) -> Iterator[Integers]:
    """Blocks of resamples × cases, holding the indices drawn."""
    generator = np.random.default_rng(seed)
    block = max(1, _DRAWS_AT_ONCE // cases)
    for done in range(0, resamples, block):
        yield generator.integers(cases, size=(min(block, resamples - done), cases))


def video_weights(case_of_video: Integers, *, resamples: int = RESAMPLES, seed: int = 0) -> Iterator[Integers]:
    """For each resample, how often each video is in it. Cases are numbered from 0 without gaps."""
    cases = int(case_of_video.max()) + 1
    for block in _draws(cases, resamples, seed):
        for drawn in block:
            yield np.bincount(drawn, minlength=cases).take(case_of_video)


def weighted_quantile(ascending: Floats, weights: Integers, q: ArrayLike) -> Floats:
    """``numpy.quantile`` (linear) of ``numpy.repeat(ascending, weights)``, without building or sorting that array."""
    ends = np.cumsum(weights)
    position = np.asarray(q, dtype=float) * (ends[-1] - 1)
    below, above = (
        ascending[np.searchsorted(ends, rank.astype(np.int64), side="right")]
        for rank in (np.floor(position), np.ceil(position))
    )
    return below + (above - below) * (position - np.floor(position))
