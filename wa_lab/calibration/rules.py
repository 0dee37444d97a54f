"""Rules that turn raw values into a bound, and their intervals. All four are ours: the benchmark publishes none."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wa_lab.bounds import WRAPPED_MSE_BOUND, Range
from wa_lab.calibration import bootstrap
from wa_lab.calibration.bootstrap import Floats, Integers
from wa_lab.calibration.corpus import Corpus
from wa_lab.errors import WaLabError

RULES = {
    "quantile": "the value that a chosen share of the videos stay within",
    "matched": "the value that clips the same share of the videos as the old bound did",
    "baseline": "the mean error of blending the two neighbouring frames, with no interpolator at all",
    "max": "the worst video's value, so that none is clipped",
}
#: One of ``RULES``, or a function from a table of videos to the bound.
Rule = str | Callable[[pd.DataFrame], float]


def needed_column(rule: Rule, component: str) -> str:
    """The raw value that a rule reads, beyond the component itself."""
    others = {("matched", "mse"): "mse_wrapped", ("baseline", "mse"): "mse_blend"}
    return component if callable(rule) else others.get((rule, component), component)


def fewest_cases(q: float | None) -> int:
    """The cases that an interval needs to cover 90 % of the time, by benchmarks/calibration.py.

    A quantile needs two of them on either side. ``None`` stands for any other statistic.
    """
    return 40 if q is None else max(12, math.ceil(round(2 / min(q, 1 - q), 6)))


@dataclass(frozen=True)
class Fit:
    """Rows in ascending order of the component. Each estimate takes a count for every row."""

    rows: pd.DataFrame
    values: Floats
    clipped_before: Floats  # 1 where the old bound clipped the value that it was made for
    old: Range

    @classmethod
    def of(cls, rows: pd.DataFrame, component: str, old: Range) -> Fit:
        rows = rows.sort_values(component, kind="stable")
        before = rows.mse_wrapped > WRAPPED_MSE_BOUND if component == "mse" else old.clips(rows[component])
        return cls(rows, rows[component].to_numpy(), np.asarray(before, float), old)

    def quantile(self, weights: Integers, q: ArrayLike) -> Floats:
        """The value that a share ``q`` of the rows is no worse than."""
        share = np.asarray(q, dtype=float)
        return bootstrap.weighted_quantile(self.values, weights, 1 - share if self.old.higher_is_better else share)

    def bound(self, rule: Rule, q: float) -> float:
        if not callable(rule):
            return self.refit(np.ones(len(self.rows), np.int64), rule, q)
        bound = rule(self.rows.sort_index())
        if not isinstance(bound, Real) or not math.isfinite(bound):
            answer = bound if isinstance(bound, Real) else type(bound).__name__
            raise WaLabError(f"A rule must return one finite number, and yours returned {answer}.")
        return float(bound)

    def refit(self, weights: Integers, rule: Rule, q: float) -> float:
        """The bound of a resample or a part. NaN where a user's rule misses a row or group that it names."""
        if callable(rule):
            drawn = np.repeat(np.arange(len(weights)), weights)
            try:
                return float(rule(self.rows.take(drawn).reset_index(drop=True)))
            except (LookupError, ValueError, ArithmeticError):
                return math.nan
        if rule == "baseline":
            return float(np.average(self.rows.mse_blend, weights=weights))
        if rule == "matched":
            q = 1 - np.average(self.clipped_before, weights=weights)
        return float(self.quantile(weights, 1 if rule == "max" else q))

    def interval(self, bounds: Floats, resampled: Floats, share: float | None = None) -> Floats:
        """The low and the high ends for each column of ``resampled``.

        A resample holds nothing worse than the worst row, so its percentiles fall short of a far quantile. Each end
        is therefore also mirrored, as a ratio of errors, and the wider is kept. For a sample that is a ``share`` of
        its corpus the interval is of that corpus's bound, and narrows as the share grows.
        """
        sign = -1 if self.old.higher_is_better else 1
        error = np.maximum(sign * (bounds - self.old.best), np.finfo(float).eps)
        low, high = bootstrap.interval(sign * (resampled - self.old.best)).clip(0) / error
        ratios = np.array([np.minimum(low, 1 / np.maximum(high, 1)), np.maximum(high, 1 / np.maximum(low, 0.25))])
        if share is not None:
            ratios **= math.sqrt(max(1 - share, 0.25))
        return np.sort(self.old.best + sign * error * ratios, axis=0)


def intervals(
    corpus: Corpus, fit: Fit, rule: Rule, q: float, quantiles: Floats, bounds: Floats, resamples: int, seed: int
) -> Floats:
    """The ends for the rule and then for each quantile, and NaN where they would cover too seldom."""
    # A plan draws videos one by one from a corpus whose cases are given. Otherwise the luck is in the cases.
    units = np.arange(len(fit.rows)) if corpus.is_sample else pd.factorize(fit.rows.case, sort=True)[0]
    refused = [bool(why_no_interval(corpus, fit, rule, q))] + [
        units.max() + 1 < fewest_cases(each) for each in quantiles
    ]
    resampled = np.array(
        [
            [np.nan if refused[0] else fit.refit(weights, rule, q), *fit.quantile(weights, quantiles)]
            for weights in bootstrap.video_weights(units, resamples=resamples, seed=seed)
        ]
    )
    if callable(rule):  # it may be an extreme value, like max, or fail on some resamples
        own = resampled[:, 0]
        refused[0] = not (np.isfinite(own).all() and own.min() < bounds[0] < own.max())
    ends = fit.interval(bounds, resampled, len(corpus.videos) / corpus.total if corpus.is_sample else None)
    return np.where(refused, np.nan, ends)


def why_no_interval(corpus: Corpus, fit: Fit, rule: Rule, q: float) -> str | None:
    share = {"quantile": q, "matched": 1 - fit.clipped_before.mean(), "max": 1}.get("" if callable(rule) else rule)
    if share in (0, 1):
        return "the bound is an extreme value, which no resample can exceed"
    count, unit = (len(fit.rows), "video") if corpus.is_sample else (fit.rows.case.nunique(), "case")
    if count < (needed := fewest_cases(share)):
        return f"under this rule one needs {needed:,} {unit}s to cover 90 % of the time, and there are {count:,}"
    return None


def more_to_halve(drawn: int, total: int, due: int) -> int | None:
    """How many of the ``due`` videos halve a sample's interval: it goes as √(1/n − 1/N), until ¾ are drawn."""
    needed = 4 * drawn * total / (total + 3 * drawn)
    return round(float(f"{(needed - drawn) * due / (total - drawn):.2g}")) if needed <= 0.75 * total else None
