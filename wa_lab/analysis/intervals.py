"""Intervals of means over cases, and the paired differences between models that rest on them.

With few cases a bootstrap of the mean is far too narrow, and Student's interval misses a long tail that the sample has
not reached yet. So Student's is widened on both sides while cases are few, and further on the side of the longer tail.
The two constants were chosen by simulation, which benchmarks/intervals.py repeats.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy
from scipy import special

MIN_CASES = 3
ALPHA = 0.05
_FOR_FEW, _FOR_SKEW = 1.5, 0.75
_ROUNDING = 1e-9


def mean_intervals(values: pd.DataFrame | SeriesGroupBy, *, among: int = 1) -> pd.DataFrame:
    """A row per column or group of ``values``, which has one value per case and NaN for none.

    It gives ``cases``, ``mean``, the 95 % interval ``low`` to ``high``, and ``p`` for a true mean of 0. These hold for
    ``among`` such means at once (Bonferroni). Too few values, or equal ones, have no interval; equal ones still have
    the sign test's ``p``.
    """
    index = (cases := values.count()).index
    count, mean, error, skew = (np.asarray(part, float) for part in (cases, values.mean(), values.sem(), values.skew()))
    enough = np.where(count >= MIN_CASES, count, np.nan)
    equal = error < _ROUNDING
    below, above = (
        np.where(equal, np.nan, error) * (1 + _FOR_FEW / enough + _FOR_SKEW * np.maximum(tail, 0) / np.sqrt(enough))
        for tail in (-skew, skew)
    )
    reach = special.stdtrit(enough - 1, 1 - ALPHA / among / 2)
    p = 2 * special.stdtr(enough - 1, -abs(mean) / np.where(mean > 0, below, above))
    p = np.where(equal, np.where(abs(mean) < _ROUNDING, 1, 0.5 ** (enough - 1)), p)
    columns = {"mean": mean, "low": mean - reach * below, "high": mean + reach * above, "p": np.minimum(among * p, 1)}
    return pd.DataFrame({"cases": count.astype(int), **columns}, index)


def duels(scores: pd.DataFrame, *, among: int = 1) -> pd.DataFrame:
    """The paired difference of each ``model`` from each ``rival``, given a row per case and a column per model.

    ``outcome`` is 1 where the model is ahead, −1 where it is behind, and 0 where that is not settled once the number
    of its rivals is allowed for (Holm).
    """
    parts = {
        model: mean_intervals(scores.iloc[:, place:].rsub(scores[model], axis=0), among=among).drop(model)
        for place, model in enumerate(scores)
    }
    half = pd.concat(parts, names=["model", "rival"])
    mirrored = half.assign(mean=-half["mean"], low=-half.high, high=-half.low).rename_axis(["rival", "model"])
    table = pd.concat([half, mirrored.swaplevel()]).sort_values("p", kind="stable")
    remaining = table.p.groupby("model").transform("count") - table.groupby("model").cumcount()
    settled = (table.p * remaining < ALPHA).groupby("model").cummin()
    settled |= settled.swaplevel().reindex(table.index).to_numpy()  # so that two models agree on their own order
    return table.assign(outcome=np.sign(table["mean"]).where(settled, 0).astype(int))
