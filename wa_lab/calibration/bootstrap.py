"""Seeded resamples as counts of rows, and quantiles under such counts. Arrays in, numbers out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wa_lab.runs.intervals import Floats

Integers = NDArray[np.int64]

RESAMPLES = 1000
_DRAWS_AT_ONCE = 250_000


def percentile_interval(estimates: ArrayLike) -> Floats:
    """The low and the high end of the central 95 % of the first axis."""
    return np.quantile(np.asarray(estimates, dtype=float), [0.025, 0.975], axis=0)


def row_weights(unit_of_row: Integers, *, resamples: int = RESAMPLES, seed: int = 0) -> Iterator[Integers]:
    """For each resample, how often each row is in it.

    Units are drawn with replacement, and bring all their rows. They are numbered from 0 without gaps.
    """
    units = int(unit_of_row.max()) + 1
    generator = np.random.default_rng(seed)
    at_once = max(1, _DRAWS_AT_ONCE // units)
    for done in range(0, resamples, at_once):
        block = generator.integers(units, size=(min(at_once, resamples - done), units))
        for drawn in block:
            yield np.bincount(drawn, minlength=units).take(unit_of_row)


def weighted_quantile(ascending: Floats, weights: Integers, q: ArrayLike) -> Floats:
    """``numpy.quantile`` (linear) of ``numpy.repeat(ascending, weights)``, without building or sorting that array."""
    ends = np.cumsum(weights)

    def value_at(rank: Floats) -> Floats:
        return ascending[np.searchsorted(ends, rank.astype(np.int64), side="right")]

    position = np.asarray(q, dtype=float) * (ends[-1] - 1)
    below = value_at(np.floor(position))
    above = value_at(np.ceil(position))
    return below + (above - below) * (position - np.floor(position))
