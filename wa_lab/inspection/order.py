"""Which videos and frames are worst, and which video stands beside another."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key, pick
from wa_lab.runs.run import Run
from wa_lab.table import key_of

#: A second video of the same case: a model, or a model and its sample.
Beside = str | tuple[str, str] | None


def name_of(given: str, titles: Mapping[str, str], what: str) -> str:
    """Return the name that is ``given`` as itself, or as its title on a button or an axis. An error says ``what``."""
    names = {title: name for name, title in titles.items()}
    return pick(names.get(str(given), given), titles, what)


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


def to_stand_first(videos: pd.DataFrame, run: Run, beside: str | tuple[str, str]) -> pd.DataFrame:
    """Return those of ``videos`` that another video of ``beside`` can stand beside, or all if there are none."""
    model, sample = (beside, None) if isinstance(beside, str) else beside
    theirs = run.select(models=model).videos
    is_theirs = videos.model.isin(theirs.model)
    if sample is not None:
        is_theirs &= videos["sample"] == str(sample)
    paired = videos[~is_theirs & videos.case.isin(theirs.case)]
    return videos if paired.empty else paired


def partner(run: Run, key: Key, beside: Beside) -> Key | None:
    """Return the video to show beside ``key``.

    Of another model it is the same sample, or else the first. Of its own model it is the first other sample.
    """
    if not beside:
        return None
    if isinstance(beside, tuple | list):
        model, sample = beside
        other = key_of(run.video(model, key.case, sample))
    else:
        other = key_of(run.video(beside, key.case))
        of_case = run.videos[(run.videos.model == other.model) & (run.videos.case == key.case)]
        others = [each for each in keys_of(of_case) if each != key]
        of_the_same_sample = [each for each in others if each.sample == key.sample]
        if others:
            other = (of_the_same_sample or others)[0]
    if other == key:
        warn(f"{key} is shown alone, since beside names that same video. Name another model or sample.")
        return None
    return other
