"""Intervals of means over cases, and the paired differences between models that rest on them.

With few cases a bootstrap of the mean is far too narrow, and Student's interval misses a long tail that the sample has
not reached yet. So Student's is widened on both sides while cases are few, and further on the side of the longer tail.
The two constants were chosen by simulation, which benchmarks/intervals.py repeats.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.typing import SeriesGroupBy
from scipy import special

Floats = NDArray[np.float64]

MIN_CASES = 3
ALPHA = 0.05
_FOR_FEW = 1.5
_FOR_SKEW = 0.75
#: Points. A mean or a standard error below this is the rounding of floats, and counts as 0.
_ROUNDING = 1e-10
#: A variance below this share of the squares that it is the difference of has lost too many digits.
_CANCELLED = 1e-3
#: ``cases_needed`` settles a difference this often.
_POWER = 0.8
#: The numbers of cases that it tries: all those of two significant digits, up to 990,000.
_SIZES = np.concatenate([np.arange(MIN_CASES, 10), *(np.arange(10, 100) * 10**zeros for zeros in range(5))])


class _Moments(NamedTuple):
    """Arrays of one shape, with an entry for each mean."""

    cases: Floats
    mean: Floats
    error: Floats  # the standard error of the mean
    skew: Floats


def mean_intervals(values: pd.DataFrame | SeriesGroupBy, *, among: int = 1) -> pd.DataFrame:
    """A row per column or group of ``values``, which has one value per case and NaN for none.

    It gives ``cases``, ``mean``, the 95 % interval ``low`` to ``high``, and ``p`` for a true mean of 0. These hold for
    ``among`` such means at once (Bonferroni). Too few values, or equal ones, have no interval; equal ones still have
    the sign test's ``p``.
    """
    cases = values.count()
    moments = _Moments(*(np.asarray(moment, float) for moment in (cases, values.mean(), values.sem(), values.skew())))
    return pd.DataFrame(_intervals(moments, among), cases.index)


def duels(scores: pd.DataFrame, *, among: int = 1) -> pd.DataFrame:
    """``mean_intervals`` of each ``model`` less each ``rival``, given a row per case and a column per model.

    ``outcome`` is 1 where the model is ahead, −1 where it is behind, and 0 where that is not settled once the number
    of its rivals is allowed for (Holm).
    """
    pairs = _intervals(_paired_moments(scores.to_numpy(float)), among)
    itself = np.eye(scores.shape[1], dtype=bool)
    settled = _holm(np.where(itself, np.nan, pairs["p"]))
    # Either model's test settles a pair, so that the two agree on their order.
    pairs["outcome"] = np.where(settled | settled.T, np.sign(pairs["mean"]), 0)
    index = pd.MultiIndex.from_product([scores.columns, scores.columns], names=["model", "rival"])
    return pd.DataFrame({name: values[~itself] for name, values in pairs.items()}, index[~itself.ravel()])


def cases_needed(differences: pd.Series, *, among: int = 1) -> float:
    """How many cases in all would settle, four times in five, a mean difference of this size and spread.

    It is NaN where ``differences`` settle it already or are too few for a test, and infinite where a million would
    not do. ``among`` is as for ``mean_intervals``.
    """
    values = differences.dropna().to_numpy(float)
    now = _row_moments(values[None])
    if len(values) < MIN_CASES or _intervals(now, among)["p"].item() < ALPHA:
        return np.nan

    sizes = _SIZES[len(values) < _SIZES].astype(float)
    error = now.error * np.sqrt(len(values) / sizes)
    unlucky_mean = np.maximum(abs(now.mean) - special.ndtri(_POWER) * error, 0)
    later = _Moments(sizes, unlucky_mean, error, now.skew * np.sign(now.mean))
    enough = sizes[_intervals(later, among)["p"] < ALPHA]
    return float(enough[0]) if len(enough) else np.inf


def ratio_interval(a: Floats, b: Floats) -> tuple[float, float, float]:
    """The mean of ``a`` over that of ``b``, and its 95 % interval. Both hold an error of 0 or more for each case.

    The interval is that of ``mean_intervals``, for the jackknife's pseudo-values of the ratio's logarithm. Errors of 0
    count as any other, but there is no interval unless each side has two that are not 0, or if all cases agree.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = a.sum() / b.sum()
        without_each = np.log((a.sum() - a) / (b.sum() - b))
    if not np.isfinite(without_each).all():
        return float(ratio), np.nan, np.nan
    pseudo_values = np.log(ratio) + (len(a) - 1) * (without_each.mean() - without_each)
    interval = _intervals(_row_moments(pseudo_values[None]), among=1)
    return float(ratio), np.exp(interval["low"]).item(), np.exp(interval["high"]).item()


def _holm(p: Floats) -> NDArray[np.bool_]:
    """Which tests of each row pass Holm's procedure. NaN stands for no test."""
    ordered = np.sort(p, axis=1)  # NaN sorts last
    remaining = np.isfinite(p).sum(axis=1, keepdims=True) - np.arange(p.shape[1])
    first_to_fail = ordered.min(axis=1, keepdims=True, where=ordered * remaining >= ALPHA, initial=1)
    return p < first_to_fail


def _paired_moments(scores: Floats) -> _Moments:
    """The moments of every column less every other, over the rows that both have, as models × models."""
    moments, imprecise = _moments_by_products(scores)
    table = np.array(moments)
    by_model = np.ascontiguousarray(scores.T)
    for model in np.flatnonzero(imprecise.any(axis=1)):
        rivals = np.flatnonzero(imprecise[model])
        count, mean, error, skew = _row_moments(by_model[model] - by_model[rivals])
        table[:, model, rivals] = count, mean, error, skew
        table[:, rivals, model] = count, -mean, error, -skew
    return _Moments(*table)


def _moments_by_products(scores: Floats) -> tuple[_Moments, NDArray[np.bool_]]:
    """``_paired_moments`` from the binomial theorem, and which pairs above the diagonal are too alike for that.

    The sums of (a − b)ⁿ for all pairs are a few matrix products, which is quick enough for a slider.
    """
    present = np.isfinite(scores).astype(float)
    values = np.where(present, scores, 0)
    level = values.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    values = (values - level[:, None]) * present  # no difference changes, and less cancels
    squares = values * values

    count = present.T @ present
    first = values.T @ present
    second = squares.T @ present
    third = (squares * values).T @ present - 3 * squares.T @ values
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = (first - first.T) / count
        size = (second + second.T) / count
        variance = size - 2 * (values.T @ values) / count - mean**2
        cubes = (third - third.T) / count - 3 * mean * variance - mean**3
        skew = cubes / variance**1.5 * np.sqrt(count * (count - 1)) / (count - 2)
        error = np.sqrt(variance / (count - 1))
    return _Moments(count, mean, error, skew), np.triu(variance <= _CANCELLED * size, 1)


def _row_moments(values: Floats) -> _Moments:
    """The moments of each row, without its NaN, by the formulas of pandas."""
    present = np.isfinite(values)
    count = present.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = values.sum(axis=1, where=present) / count
        centred = np.where(present, values - mean[:, None], 0)
        squares = centred * centred
        variance = squares.sum(axis=1) / (count - 1)
        skew = np.vecdot(squares, centred) / variance**1.5 * count / ((count - 1) * (count - 2))
        return _Moments(count, mean, np.sqrt(variance / count), skew)


def _intervals(moments: _Moments, among: int) -> dict[str, Floats]:
    """The columns of ``mean_intervals``."""
    mean = moments.mean
    count = np.where(moments.cases >= MIN_CASES, moments.cases, np.nan)
    all_equal = (moments.error < _ROUNDING) & np.isfinite(count)
    error = np.where(all_equal, np.nan, moments.error)

    def widened(tail: Floats) -> Floats:
        return error * (1 + _FOR_FEW / count + _FOR_SKEW * np.maximum(tail, 0) / np.sqrt(count))

    below = widened(-moments.skew)
    above = widened(moments.skew)
    reach = special.stdtrit(count - 1, 1 - ALPHA / among / 2)

    towards_zero = np.where(mean > 0, below, above)
    t_test = 2 * special.stdtr(count - 1, -abs(mean) / towards_zero)
    sign_test = np.where(abs(mean) < _ROUNDING, 1, 0.5 ** (count - 1))
    p = np.where(all_equal, sign_test, t_test)
    return {
        "cases": moments.cases.astype(int),
        "mean": mean,
        "low": mean - reach * below,
        "high": mean + reach * above,
        "p": np.minimum(among * p, 1),
    }
