"""How sure a bound is: its bootstrap interval, or the reason why it has none.

Videos of one case share an input image, so they rise and fall together. Resampling videos or frames would treat them
as independent evidence and give intervals that are too narrow, so cases are resampled. A plan is the exception: it
draws videos one by one from a corpus whose cases are given, and so its luck is in the videos.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wa_lab.bounds import Range
from wa_lab.calibration.bootstrap import Integers, percentile_interval, row_weights
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.rules import ERRORS_ON_A_PART, BoundRule, Fit
from wa_lab.runs.intervals import Floats

#: A sample's interval stops narrowing once this share of its corpus is drawn.
_NARROWS_UNTIL = 0.75
#: The low end of an interval is mirrored to at most this many times the error.
_WIDEST_MIRROR = 4


@dataclass(frozen=True, eq=False)
class Resampling:
    """One seeded set of resamples of a fit's rows, which every rule and quantile shares."""

    fit: Fit
    #: The share of the corpus that the rows are, if they are a sample.
    share: float | None
    #: Those of ``curve``, ascending.
    quantiles: Floats
    resamples: int
    seed: int

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The quantile rule's ``bound`` at each ``q``, and its interval from ``low`` to ``high`` where it has one."""
        fit = self.fit
        bounds = fit.quantile(fit.each_once, self.quantiles)
        resampled = np.array([fit.quantile(weights, self.quantiles) for weights in self._weights()])
        ends = mirrored_interval(fit.old, bounds, resampled, self.share)
        too_few = [self._units < fewest_cases(q) for q in self.quantiles]
        low, high = np.where(too_few, np.nan, ends)
        return pd.DataFrame({"q": self.quantiles, "bound": bounds, "low": low, "high": high})

    @cached_property
    def quantiles_without_each_model(self) -> pd.DataFrame:
        """The quantile rule's bound, with a row for each model that is left out and a column for each quantile."""
        bounds = [self.fit.quantile(weights, self.quantiles) for weights in self.fit.without_each_model()]
        return pd.DataFrame(bounds, columns=self.quantiles)

    def interval(self, rule: BoundRule, bound: float) -> tuple[float, float] | Objection:
        """The 95 % interval around the ``bound`` that a rule gave, or the reason why it would cover too seldom."""
        objection = self._objection_in_advance(rule)
        if objection:
            return objection
        if rule.q is not None:
            row = self.curve.set_index("q").loc[rule.q]
            return float(row.low), float(row.high)

        try:
            resampled = np.array([self.fit.refit(weights, rule) for weights in self._weights()])
        except ERRORS_ON_A_PART as error:
            if rule.function is None:
                raise
            return Objection("rule_raised", {"error": error})
        if not np.isfinite(resampled).all():
            return Objection("rule_not_finite")
        if rule.function is not None and not resampled.min() < bound < resampled.max():  # it behaves like max
            return Objection("one_sided")
        low, high = mirrored_interval(self.fit.old, bound, resampled, self.share)
        return float(low), float(high)

    def _objection_in_advance(self, rule: BoundRule) -> Objection | None:
        """The reason for no interval that is plain without resampling, if there is one."""
        q = self.fit.quantile_taken(self.fit.each_once, rule)
        if q in (0, 1):
            return Objection("extreme_value")
        needed = fewest_cases(q)
        if self._units < needed:
            unit = "case" if self.share is None else "video"
            return Objection("too_few", {"unit": unit, "count": self._units, "needed": needed})
        return None

    def _weights(self) -> Iterator[Integers]:
        return row_weights(self._unit_of_row, resamples=self.resamples, seed=self.seed)

    @cached_property
    def _unit_of_row(self) -> Integers:
        """The number of what each row is drawn with: its case, or in a sample the row itself."""
        if self.share is not None:
            return np.arange(len(self.fit.rows))
        case_of_row, _ = pd.factorize(self.fit.rows.case, sort=True)
        return case_of_row

    @cached_property
    def _units(self) -> int:
        return int(self._unit_of_row.max()) + 1


def fewest_cases(q: float | None) -> int:
    """The cases that an interval needs to cover 90 % of the time, by benchmarks/calibration.py.

    A quantile needs two of them on either side. ``None`` stands for any other statistic.
    """
    if q is None:
        return 40
    tail = min(q, 1 - q)
    return max(12, math.ceil(round(2 / tail, 6)))


def mirrored_interval(old: Range, bounds: Floats | float, resampled: Floats, share: float | None = None) -> Floats:
    """The low and the high ends around ``bounds``, whose values in each resample are a row of ``resampled``.

    A resample holds nothing worse than the worst row, so its percentiles fall short of a far quantile. Each end is
    therefore also mirrored, as a ratio of errors, and the wider is kept. An error is a distance from ``old.best``.
    For a sample that is a ``share`` of its corpus the interval is of that corpus's bound, and narrows as that grows.
    """
    worse = -1 if old.higher_is_better else 1
    error = np.maximum(worse * (bounds - old.best), np.finfo(float).eps)
    resampled_errors = worse * (resampled - old.best)
    low, high = percentile_interval(resampled_errors).clip(0) / error

    mirrored_high = 1 / np.maximum(high, 1)
    mirrored_low = 1 / np.maximum(low, 1 / _WIDEST_MIRROR)
    ratios = np.array([np.minimum(low, mirrored_high), np.maximum(high, mirrored_low)])
    if share is not None:
        ratios **= math.sqrt(1 - min(share, _NARROWS_UNTIL))
    return np.sort(old.best + worse * error * ratios, axis=0)


def more_to_halve(drawn: int, total: int, due: int) -> int | None:
    """How many of the ``due`` videos would halve a sample's interval, to two digits; None if no number would.

    For n videos drawn from a total of N, the interval goes as √(1/n − 1/N).
    """
    needed = 4 * drawn * total / (total + 3 * drawn)
    if needed > _NARROWS_UNTIL * total:
        return None
    more = (needed - drawn) * due / (total - drawn)
    return round(float(f"{more:.2g}"))
