"""Which of a run's videos can be measured again, and the sample of those that is."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from wa_lab.protocol import MEASURED
from wa_lab.table import MEASUREMENTS
from wa_lab.video.source import exists


def protocols_of(videos: pd.DataFrame) -> list[str]:
    """Return the protocols under which the videos hold values."""
    protocols = []
    for name in MEASUREMENTS:
        has_value = videos[f"{name}_status"].isin(MEASURED)
        protocols += list(videos.loc[has_value, f"{name}_protocol"].unique())
    return list(dict.fromkeys(protocols))


def measured_under(videos: pd.DataFrame, protocols: Collection[str]) -> pd.DataFrame:
    """Return the videos that hold a value under one of ``protocols``."""
    wanted = pd.Series(False, videos.index)
    for name in MEASUREMENTS:
        wanted |= videos[f"{name}_status"].isin(MEASURED) & videos[f"{name}_protocol"].isin(protocols)
    return videos[wanted]


def without_file(videos: pd.DataFrame) -> pd.DataFrame:
    """Return the videos that have no path, or are not at it."""
    found = np.array([isinstance(path, str) and exists(path) for path in videos.path], dtype=bool)
    return videos[~found]


def even_sample(videos: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Return ``size`` random videos, for which the models take turns. A larger sample contains a smaller one."""
    order = np.random.default_rng(seed).permutation(len(videos))
    shuffled = videos.iloc[order]
    turn = shuffled.groupby("model").cumcount()
    chosen = turn.sort_values(kind="stable").head(size)
    return videos.loc[chosen.index].sort_index()
