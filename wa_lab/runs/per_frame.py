"""Looking up, in our run folders, the per-frame values behind the rows of a loaded run.

A run is a snapshot, while its folders may have been scored into since. A stored series is therefore taken to be the
one behind a row only if it still has that row's mean.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, Key
from wa_lab.store.folder import RunFolder, frame_table
from wa_lab.store.records import STORED_KEY, Series


def read_frame_values(videos: pd.DataFrame, folders: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per frame of those ``videos`` that came from one of ``folders``, in their order.

    Each folder is given with a table of its videos' keys: ``KEY`` as they are loaded, ``STORED_KEY`` as it stores them.
    """
    series = []
    for folder, keys in folders.items():
        series += _series_behind(videos, folder, keys)
    place_of = {key: place for place, key in enumerate(_keys(videos, KEY))}
    series.sort(key=lambda one: place_of[one.key])
    return frame_table(series, list(RAW))


def _series_behind(videos: pd.DataFrame, folder: str, keys: pd.DataFrame) -> list[Series]:
    """The series behind the values that came from ``folder``, under the keys that their videos have now."""
    wanted = _means_from(folder, videos)
    if not wanted:
        return []
    keys = keys.merge(videos[KEY])
    stored_keys = _keys(keys, STORED_KEY)
    loaded_key = dict(zip(stored_keys, _keys(keys, KEY), strict=True))
    only_video = stored_keys[0] if len(loaded_key) == 1 else None  # one video is found without reading all

    found = []
    for series in RunFolder(folder).series(only_video):
        key = loaded_key.get(series.key)
        if key is None or (key, series.metric) not in wanted:
            continue
        if _has_mean(series, wanted[key, series.metric]):
            del wanted[key, series.metric]
            found.append(series._replace(key=key))
    if wanted:
        key, _ = next(iter(wanted))
        raise WaLabError(
            f"{folder} has changed since it was loaded: {key} has other values now, or none. Load it again."
        )
    return found


def _means_from(folder: str, videos: pd.DataFrame) -> dict[tuple[Key, str], float]:
    """By video and metric, the mean of the first component, for the values that came from ``folder``."""
    means = {}
    for name, metric in METRICS.items():
        component = metric.components[0]
        came_from_folder = (videos[f"{name}_source"] == folder) & videos[component].notna()
        own = videos.loc[came_from_folder, [*KEY, component]]
        for key, mean in zip(_keys(own, KEY), own[component].tolist(), strict=True):
            means[key, name] = mean
    return means


def _has_mean(series: Series, mean: float) -> bool:
    values = series.values.get(METRICS[series.metric].components[0])
    return values is not None and math.isclose(values.mean(), mean, rel_tol=1e-9)


def _keys(table: pd.DataFrame, columns: list[str]) -> list[Key]:
    return [Key._make(row) for row in table[columns].to_numpy().tolist()]
