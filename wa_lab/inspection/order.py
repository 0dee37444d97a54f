"""Which videos and frames are worst, and which video stands beside another."""

from __future__ import annotations

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key
from wa_lab.runs.run import Run
from wa_lab.table import key_of

#: A second video of the same case: a model, or a model and its sample.
Beside = str | tuple[str, str] | None


def worst_first(run: Run, metric: str) -> pd.DataFrame:
    """Return ``run.videos``, worst first by the score of ``metric``.

    Equal scores go by the metric's first raw value, then by the other scores, and then stay in natural order.
    """
    component = METRICS[metric].components[0]
    ascending = {f"{metric}_score": True, component: run.bounds.range_of(component).higher_is_better}
    for other in METRICS:
        ascending[f"{other}_score"] = True
    return run.videos.sort_values(list(ascending), ascending=list(ascending.values()))


def worst_frames(curve: pd.Series, bounds: Bounds) -> list[int]:
    """Return the frames that have a value in ``curve``, worst first. The curve is named after its component."""
    higher_is_better = bounds.range_of(str(curve.name)).higher_is_better
    return curve.dropna().sort_values(ascending=higher_is_better, kind="stable").index.tolist()


def metrics_from(first: str) -> list[str]:
    """Return the names of all metrics, beginning with ``first``."""
    others = [name for name in METRICS if name != first]
    return [first, *others]


def keys_of(videos: pd.DataFrame) -> list[Key]:
    """Return the key of each row of ``run.videos``."""
    return [Key(*row) for row in videos[KEY].itertuples(index=False)]


def partner(run: Run, key: Key, beside: Beside) -> Key | None:
    """Return the video to show beside ``key``. Of a model named alone it is the same sample, or else the first."""
    if not beside:
        return None
    if isinstance(beside, tuple | list):
        model, sample = beside
        other = key_of(run.video(model, key.case, sample))
    else:
        other = key_of(run.video(beside, key.case))
        of_case = run.videos[(run.videos.model == other.model) & (run.videos.case == key.case)]
        if key.sample in of_case["sample"].tolist():
            other = other._replace(sample=key.sample)
    return None if other == key else other
