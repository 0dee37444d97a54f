"""Ratios of two models' raw errors. No bound enters them, so they still tell where scores are clipped."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.runs.cases import CaseTable
from wa_lab.runs.intervals import ratio_interval
from wa_lab.table import scored_value


@dataclass(frozen=True)
class Ratio:
    """The mean error of ``model`` over that of ``rival``, on the cases that they share, with its 95 % interval."""

    value: str
    model: str
    rival: str
    model_error: float
    rival_error: float
    ratio: float
    low: float
    high: float
    cases: int


def case_errors(table: CaseTable, value: str, suite: str) -> pd.DataFrame:
    """How far a raw value is from perfect, as 1 − SSIM is, in a row per case of ``suite`` and a column per model."""
    scale = Bounds.read().range_of(value)  # the benchmark's own, whose best end is a perfect value
    raw = scored_value(table.videos, value)
    errors = scale.best - raw if scale.higher_is_better else raw - scale.best
    return table.case_means(errors.clip(lower=0)).xs(suite).droplevel("protocol").unstack("model")


def ratio_of(errors: pd.DataFrame, value: str, model: str, rival: str) -> Ratio:
    """The ratio of two columns of the ``case_errors`` of ``value``."""
    shared = errors[[model, rival]].dropna()
    own, theirs = shared.to_numpy(float).T
    ratio, low, high = ratio_interval(own, theirs)
    return Ratio(value, model, rival, float(own.mean()), float(theirs.mean()), ratio, low, high, len(shared))
