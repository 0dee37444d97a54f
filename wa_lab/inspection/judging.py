"""What a sweep shows: which defects each metric catches, and which fool it."""

from __future__ import annotations


import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRIC_OF

#: An error below this counts as none.
_NEGLIGIBLE = {"aepe": 1e-3, "mse": 1e-2}
_NEGLIGIBLE_OTHERWISE = 1e-5


def as_error(values: pd.Series) -> pd.Series:
    """Return raw values, which are named after their kind, so that 0 is the best: SSIM becomes 1 − SSIM."""
    name = str(values.name)
    if name not in METRIC_OF:
        return values
    span = Bounds.read().range_of(name)
    return span.upper - values if span.higher_is_better else values


def negligible(name: str) -> float:
    """Return the error below which a raw value counts as none."""
    return _NEGLIGIBLE.get(name, _NEGLIGIBLE_OTHERWISE)
