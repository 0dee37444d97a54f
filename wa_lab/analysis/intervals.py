"""Intervals of means over cases, and the paired differences between models that rest on them.

With few cases a bootstrap of the mean is far too narrow, and Student's interval misses a long tail that the sample has
not reached yet. So Student's is widened on both sides while cases are few, and further on the side of the longer tail.
The two constants were chosen by simulation, which benchmarks/intervals.py repeats.

The *moments* of some means are four arrays of one shape: the count, the mean, its standard error, and the skew.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.typing import SeriesGroupBy
from scipy import special

Floats = NDArray[np.float64]
#: Arrays of one shape: ``cases``, ``mean``, the 95 % interval ``low`` to ``high``, and ``p`` for a true mean of 0.
Intervals = dict[str, Any]

MIN_CASES = 3
ALPHA = 0.05
#: A mean or a standard error below this is the rounding of floats, and counts as 0.
ROUNDING = 1e-12
_FOR_FEW = 1.5
_FOR_SKEW = 0.75
#: A variance below this share of the squares that it is the difference of has lost too many digits.
_CANCELLED = 1e-3
#: ``cases_needed`` settles a difference this often.
_POWER = 0.8
#: The numbers of cases that it tries: all those of two significant digits, up to 990,000.
_SIZES = np.unique(np.outer(np.arange(100), 10.0 ** np.arange(5)))


def mean_intervals(values: pd.DataFrame | SeriesGroupBy, *, among: int = 1) -> pd.DataFrame:
    """A row of ``Intervals`` per column or group of ``values``, which has one value per case and NaN for none.

    They hold for ``among`` such means at once (Bonferroni). Too few values, or equal ones, have no interval; equal
    ones still have the sign test's ``p``.
    """
    cases = values.count()
    figures = np.array([cases, values.mean(), values.sem(), values.skew()], float)
    return pd.DataFrame(_intervals(figures, among), cases.index)


def column_intervals(values: Floats) -> Intervals:
    """``mean_intervals`` for the columns of an array."""
    return _intervals(moments(values))


def duels(scores: Floats, *, among: int = 1, comparable: Any = True) -> Intervals:
    """The intervals of each model (a row) less each rival, given ``scores`` with a row per case and a column per model.

    ``settled`` says whether a difference is shown once the number of rivals is allowed for (Holm). Only the pairs that
    the matrix ``comparable`` marks have any cases.
    """
    is_pair = comparable & ~np.eye(scores.shape[1], dtype=bool)
    pairs = _intervals(np.where(is_pair, _paired_moments(scores), np.nan), among)
    passed = _holm(pairs["p"])
    return pairs | {"settled": passed | passed.T}  # either model's test settles a pair, so that the two agree


def cases_needed(differences: Any, *, among: int = 1) -> float:
    """How many cases in all would settle, four times in five, a mean difference of this size and spread.

    It is NaN where ``differences`` settle it already or are too few for a test, and infinite where a million would
    not do. ``among`` is as for ``mean_intervals``.
    """
    count, mean, error, skew = now = moments(np.asarray(differences, float))
    if count < MIN_CASES or _intervals(now, among)["p"] < ALPHA:
        return np.nan
    sizes = _SIZES[count < _SIZES]
    errors = error * np.sqrt(count / sizes)
    unlucky_means = np.maximum(abs(mean) - special.ndtri(_POWER) * errors, 0)
    later = _intervals((sizes, unlucky_means, errors, skew * np.sign(mean)), among)
    return float(sizes[later["p"] < ALPHA].min(initial=np.inf))


@np.errstate(divide="ignore", invalid="ignore")
def ratio_interval(a: Floats, b: Floats) -> tuple[float, float, float]:
    """The mean of ``a`` over that of ``b``, and its 95 % interval. Both hold an error of 0 or more for each case.

    The interval is that of ``mean_intervals``, for the jackknife's pseudo-values of the ratio's logarithm. Errors of 0
    count as any other, but there is no interval unless each side has two that are not 0, or if all cases agree.
    """
    ratio = a.sum() / b.sum()
    without_each = np.log((a.sum() - a) / (b.sum() - b))
    pseudo_values = np.log(ratio) + (len(a) - 1) * (without_each.mean() - without_each)
    interval = column_intervals(pseudo_values)
    return ratio, np.exp(interval["low"]), np.exp(interval["high"])


def student_reach(count: Floats, among: int = 1) -> Floats:
    """How many standard errors Student's 95 % interval reaches to each side."""
    return special.stdtrit(count - 1, 1 - ALPHA / among / 2)


def _holm(p: Floats) -> NDArray[np.bool_]:
    """Which tests of each row pass Holm's procedure. NaN stands for no test."""
    ordered = np.sort(p)  # NaN sorts last
    remaining = np.isfinite(p).sum(axis=1, keepdims=True) - np.arange(len(p))
    first_to_fail = ordered.min(axis=1, keepdims=True, where=ordered * remaining >= ALPHA, initial=1)
    return p < first_to_fail


@np.errstate(divide="ignore", invalid="ignore")
def _paired_moments(scores: Floats) -> Floats:
    """The moments of every column less every other, over the rows that both have.

    By the binomial theorem, the sums of (a − b)ⁿ for all pairs are a few matrix products, which is quick enough for a
    slider. Pairs that are too alike for that are subtracted case by case.
    """
    present = np.isfinite(scores).astype(float)
    level = np.fmax.reduce(scores, axis=1, keepdims=True, initial=-np.inf)
    values = np.where(present, scores - level, 0)  # no difference changes, and less cancels
    squares = values * values

    count = present.T @ present
    first = values.T @ present
    second = squares.T @ present
    third = (squares * values).T @ present - 3 * squares.T @ values
    mean = (first - first.T) / count
    size = (second + second.T) / count
    variance = size - 2 * (values.T @ values) / count - mean**2
    cubes = (third - third.T) / count - 3 * mean * variance - mean**3
    table = _of_powers(count, mean, variance, cubes)

    too_alike = (variance <= _CANCELLED * size) & ~np.eye(len(count), dtype=bool)
    for model in np.flatnonzero(too_alike.any(axis=1)):
        rivals = too_alike[model]
        table[:, model, rivals] = moments(scores[:, [model]] - scores[:, rivals])
    return table


@np.errstate(divide="ignore", invalid="ignore")
def moments(values: Floats) -> Floats:
    """The moments of each column, without its NaN."""
    present = np.isfinite(values)
    count = present.sum(axis=0)
    mean = values.sum(axis=0, where=present) / count
    centred = np.where(present, values - mean, 0)
    squares = centred * centred
    return _of_powers(count, mean, squares.sum(axis=0) / count, (squares * centred).sum(axis=0) / count)


def _of_powers(count: Floats, mean: Floats, variance: Floats, cubes: Floats) -> Floats:
    """The moments, by the formulas of pandas, from the mean square and cube of the deviations."""
    skew = cubes / variance**1.5 * np.sqrt(count * (count - 1)) / (count - 2)
    return np.array([count, mean, np.sqrt(variance / (count - 1)), skew])


def _intervals(figures: Any, among: int = 1) -> Intervals:
    cases, mean, error, skew = figures
    count = np.where(cases >= MIN_CASES, cases, np.nan)
    all_equal = (error < ROUNDING) & (cases >= MIN_CASES)
    error = np.where(all_equal, np.nan, error)

    def widened(tail: Floats) -> Floats:
        return error * (1 + _FOR_FEW / count + _FOR_SKEW * np.maximum(tail, 0) / np.sqrt(count))

    below = widened(-skew)
    above = widened(skew)
    reach = student_reach(count, among)

    towards_zero = np.where(mean > 0, below, above)
    t_test = 2 * special.stdtr(count - 1, -abs(mean) / towards_zero)
    sign_test = np.where(abs(mean) < ROUNDING, 1, 0.5 ** (count - 1))
    return {
        "cases": np.nan_to_num(cases).astype(int),
        "mean": mean,
        "low": mean - reach * below,
        "high": mean + reach * above,
        "p": np.minimum(among * np.where(all_equal, sign_test, t_test), 1),
    }
