"""Which values count. Everything that ranks or calibrates asks here.

- A mean holds values of one protocol: the model's most trusted in the suite, and then its commonest.
- A case's samples are averaged first, so that every case weighs the same.
- Failed and missing videos are counted, and never averaged.

A *measurement* has the columns ``…_score``, ``…_status`` and ``…_protocol``. It is a metric, "magnitude", or ``OWN``.
"""

import numpy as np
import pandas as pd

from wa_lab.errors import LackingDataError, WaLabError, require_number
from wa_lab.metrics import RAW
from wa_lab.names import listing, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, MEASUREMENTS, NO_SUITE, video_names

UNLABELLED = "unlabelled"
#: The measurement that stands for a value of the user's choice, and the mark of what is made of it.
OWN = "own"


def labelled(videos: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """``videos`` with no suite or label missing, and with a ``category``.

    That is the user's own column, or else the benchmark's class of motion or of scene.
    """
    if "category" not in videos:
        videos = videos.assign(category=videos.motion_category.fillna(videos.scene))
    with_gaps = [name for name in (*LABELS, "category", by) if name and name in videos and videos[name].hasnans]
    filled = {name: videos[name].convert_dtypes().astype("str").fillna(UNLABELLED) for name in with_gaps}
    return videos.assign(suite=videos.suite.fillna(NO_SUITE), **filled)


def prepared(run: Run, by: str | None, value: str | None) -> pd.DataFrame:
    """``run.videos``, labelled, with any ``value`` as the measurement ``OWN``. A raw value keeps its protocol."""
    videos = labelled(run.videos, by and pick(by, [*run.labels, "category"], "label"))
    if value is None:
        return videos
    numeric_labels = run.videos[run.labels].select_dtypes(["number", "bool"])
    values = run.videos[pick(value, [*numeric_labels, *RAW], "numeric label or raw value")].astype(float)
    if np.isinf(values).any():
        raise WaLabError(f"{value} is infinite for {video_names(videos[np.isinf(values)])}, so it has no mean.")

    source = next((name for name, raw in MEASUREMENTS.items() if value in raw), None)
    status = pd.Series(videos[f"{source}_status"] if source else MEASURED[0], videos.index)
    return videos.assign(
        own_score=values,
        own_status=status.mask(values.isna() & status.isin(MEASURED), "not_run"),
        own_protocol=videos.get(f"{source}_protocol", OWN),
        own_error=videos.get(f"{source}_error", ""),
    )


def pooled(videos: pd.DataFrame, measurement: str, within: list[str] | None = None) -> pd.Series:
    """Which rows may share a mean with their group: those of its most trusted, and then commonest, protocol.

    A group is equal in the columns ``within``, by default in suite and model.
    """
    status, protocol = f"{measurement}_status", f"{measurement}_protocol"
    has_score = videos[f"{measurement}_score"].notna()
    if videos[protocol][has_score].nunique() <= 1:
        return has_score
    within = ["suite", "model"] if within is None else within
    usable = videos.loc[has_score, [*within, status, protocol]]
    commonest_first = usable.value_counts().reset_index()
    best_first = commonest_first.sort_values(status, key=lambda text: text.map(MEASURED.index), kind="stable")
    best = best_first.drop_duplicates(within) if within else best_first.head(1)
    of_best = usable.reset_index(names="row").merge(best)
    return pd.Series(videos.index.isin(of_best.row), videos.index)


def moving(run: Run, min_motion: float | None) -> Run:
    """The cases in which every model of the suite moves at least ``min_motion`` pixels a frame."""
    if min_motion is None:
        return run
    require_number("min_motion", min_motion)
    videos = labelled(run.videos)
    motion = videos.groupby(["suite", "model", "case"]).magnitude.transform("mean")
    kept = in_every_model(videos, motion >= min_motion, videos.model)
    if kept.any():
        return run.select(where=kept)
    measured = set(videos.model[motion.notna()])
    if unmeasured := [model for model in run.models if model not in measured]:
        raise LackingDataError(f"No case is left: motion, which comes with AEPE, is unknown for {listing(unmeasured)}.")
    raise LackingDataError(f"No case is left: in each, some model moves under {min_motion:g} px. Lower min_motion.")


def in_every_model(videos: pd.DataFrame, chosen: pd.Series, rivals: pd.Series) -> pd.Series:
    """Which rows are of a case that is ``chosen`` for every model of the suite that ``rivals`` names."""
    having = videos.model.where(chosen).groupby([videos.suite, videos.case]).transform("nunique")
    return having == rivals.groupby(videos.suite).transform("nunique")
