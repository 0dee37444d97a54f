"""What a sweep shows: which defects each metric catches, and which fool it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.inspection.sweep import CLEAN, Experiment
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.table import MIN_MOTION

#: An error below this counts as none.
_NEGLIGIBLE = {"aepe": 1e-3, "mse": 1e-2}
_NEGLIGIBLE_OTHERWISE = 1e-5
#: Where a backend has no flow, a clip is still if the MSE of its plain blend, in levels², is below this.
_STILL_BLEND = 1.0
#: An error has clearly changed when it is multiplied or divided by this.
_CLEAR_CHANGE = 1.25


@dataclass(frozen=True)
class Effect:
    """What one defect does to one error. A mixed effect raises it at one strength, and lowers it at another."""

    kind: Literal["caught", "fooled", "mixed", "unclear"]
    component: str
    defect: str
    #: The error's least and greatest multiple of the clean clip's.
    least: float
    most: float


@dataclass(frozen=True)
class SweepVerdict:
    """What a clip shows of the metrics. A still one shows nothing, and has no effects."""

    kind: Literal["still", "moving"]
    effects: Sequence[Effect] = ()


def judge(experiment: Experiment) -> SweepVerdict:
    """Return the effect of every defect on the first component of each metric. A still clip is not even swept."""
    if is_still(experiment.clean.video):
        return SweepVerdict("still")
    sweep = experiment.sweep()
    damaged = sweep.defect != CLEAN.defect
    ratios = ratios_of(sweep)[damaged]
    effects = []
    for metric in experiment.meters:
        component = METRICS[metric].components[0]
        if component in ratios:
            for defect, own in ratios[component].groupby(sweep.defect, sort=False):
                effects.append(_effect(component, str(defect), own))
    return SweepVerdict("moving", effects)


def _effect(component: str, defect: str, ratios: pd.Series) -> Effect:
    least = float(ratios.min())
    most = float(ratios.max())
    rises = most > _CLEAR_CHANGE
    falls = least < 1 / _CLEAR_CHANGE
    if rises and falls:
        return Effect("mixed", component, defect, least, most)
    if rises:
        return Effect("caught", component, defect, least, most)
    if falls:
        return Effect("fooled", component, defect, least, most)
    return Effect("unclear", component, defect, least, most)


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


def errors_of(sweep: pd.DataFrame) -> pd.DataFrame:
    """Return each measured component of a sweep as an error, such as 1 − SSIM, and 0 where that is negligible."""
    values = sweep.filter(list(METRIC_OF)).astype(float).dropna(axis=1, how="all")
    errors = values.apply(as_error)
    return errors.mask(errors < _floors(errors), 0)


def ratios_of(sweep: pd.DataFrame) -> pd.DataFrame:
    """Return each error as a multiple of the clean clip's. Negligible errors count as equal."""
    errors = errors_of(sweep)
    floored = errors.clip(lower=_floors(errors), axis=1)
    clean = floored[sweep.defect == CLEAN.defect].iloc[0]
    return floored / clean


def _floors(errors: pd.DataFrame) -> pd.Series:
    return pd.Series({name: negligible(name) for name in errors})


def is_still(clean: pd.Series) -> bool:
    """Return whether the clean clip hardly moves.

    Dropping, repeating, shuffling and freezing its frames then change nothing, and its errors have no room to fall.
    """
    if pd.notna(clean.magnitude):
        return bool(clean.magnitude < MIN_MOTION)
    return bool(clean.mse_blend < _STILL_BLEND)
