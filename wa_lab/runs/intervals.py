"""Intervals of means over cases, and the paired differences between models that rest on them.

With few cases a bootstrap of the mean is far too narrow, and Student's interval misses a long tail that the sample has
not reached yet. So Student's is widened on both sides while cases are few, and further on the side of the longer tail.
The two constants were chosen by simulation, which benchmarks/intervals.py repeats.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy
from scipy import special

from wa_lab.calibration.bootstrap import Floats

MIN_CASES = 3
ALPHA = 0.05
_FOR_FEW, _FOR_SKEW = 1.5, 0.75
_ROUNDING = 1e-5  # points


def mean_intervals(values: pd.DataFrame | SeriesGroupBy, *, among: int = 1) -> pd.DataFrame:
    """A row per column or group of ``values``, which has one value per case and NaN for none.

    It gives ``cases``, ``mean``, the 95 % interval ``low`` to ``high``, and ``p`` for a true mean of 0. These hold for
    ``among`` such means at once (Bonferroni). Too few values, or equal ones, have no interval; equal ones still have
    the sign test's ``p``.
    """
    moments = (cases := values.count()), values.mean(), values.sem(), values.skew()
    return pd.DataFrame(_intervals(*(np.asarray(part, float) for part in moments), among=among), cases.index)


def duels(scores: pd.DataFrame, *, among: int = 1) -> pd.DataFrame:
    """``mean_intervals`` of each ``model`` less each ``rival``, given a row per case and a column per model.

    ``outcome`` is 1 where the model is ahead, −1 where it is behind, and 0 where that is not settled once the number
    of its rivals is allowed for (Holm).
    """
    pairs = _intervals(*_paired_moments(scores.to_numpy(float)), among=among)
    p = pd.DataFrame(pairs["p"]).mask(itself := np.eye(scores.shape[1], dtype=bool))
    remaining = p.rank(axis=1, ascending=False, method="max")
    first_unsettled = p.where(p * remaining >= ALPHA).min(axis=1).fillna(1)
    settled = p.lt(first_unsettled, axis=0).to_numpy()
    # Either model's test settles a pair, so that the two agree on their order.
    pairs["outcome"] = np.where(settled | settled.T, np.sign(pairs["mean"]), 0)
    index = pd.MultiIndex.from_product([scores.columns] * 2, names=["model", "rival"])
    return pd.DataFrame({name: values.ravel() for name, values in pairs.items()}, index)[~itself.ravel()]


def _paired_moments(scores: Floats) -> tuple[Floats, ...]:
    """Count, mean, standard error and skewness of every column less every other, over the rows that both have."""
    has = np.isfinite(scores)
    powers = [np.where(has, scores, 0) ** power * has for power in range(4)]
    # The binomial theorem turns the sums of (a − b)ⁿ for all pairs into a few matrix products.
    count, *sums = (
        np.sum([math.comb(n, k) * (-1) ** k * powers[n - k].T @ powers[k] for k in range(n + 1)], axis=0)
        for n in range(4)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, square, cube = np.divide(sums, count)
        variance = np.maximum(square - mean**2, 0)
        skew = (cube - 3 * mean * variance - mean**3) / variance**1.5 * np.sqrt(count * (count - 1)) / (count - 2)
        return count, mean, np.sqrt(variance / (count - 1)), np.clip(skew, -np.sqrt(count), np.sqrt(count))


def _intervals(*moments: Floats, among: int) -> dict[str, Floats]:
    count, mean, error, skew = moments
    enough, equal = np.where(count >= MIN_CASES, count, np.nan), error < _ROUNDING
    below, above = (
        np.where(equal, np.nan, error) * (1 + _FOR_FEW / enough + _FOR_SKEW * np.maximum(tail, 0) / np.sqrt(enough))
        for tail in (-skew, skew)
    )
    reach = special.stdtrit(enough - 1, 1 - ALPHA / among / 2)
    p = 2 * special.stdtr(enough - 1, -abs(mean) / np.where(mean > 0, below, above))
    p = np.where(equal & (count >= MIN_CASES), np.where(abs(mean) < _ROUNDING, 1, 0.5) ** (enough - 1), p)
    ends = {"low": mean - reach * below, "high": mean + reach * above}
    return {"cases": count.astype(int), "mean": mean, **ends, "p": np.minimum(among * p, 1)}
