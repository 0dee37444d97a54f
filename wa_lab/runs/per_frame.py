"""Looking up, in our run folders, the per-frame values behind the rows of a loaded run.

A run is a snapshot, while its folders may have been scored into since. A stored series is therefore taken to be the
one behind a row only if it still has that row's mean.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, Key
from wa_lab.store.folder import RunFolder, frame_table
from wa_lab.store.records import STORED_KEY, Series
from wa_lab.table import MEASUREMENTS


def trace(table: pd.DataFrame, sources: pd.Series, folder: str) -> pd.DataFrame:
    """Return ``KEY`` beside ``STORED_KEY`` for the rows whose values name ``folder`` as their source, and are in it.

    A row may have been renamed since, so it is known by its file's hash and its values. A value that the folder does
    not hold has been changed: it is given its row's entry of ``sources`` as its source, in place.
    """
    stored = RunFolder(folder).videos()
    keys = []
    for name, values in MEASUREMENTS.items():
        column = f"{name}_source"
        content = ["sha256", *values]
        citing = table.loc[(table[column] == folder) & (sources != folder), [*KEY, *content]]
        held = stored[[*content, *STORED_KEY]].drop_duplicates(content)
        found = citing.merge(held, how="left", on=content).set_axis(citing.index)
        changed = found.index[found[STORED_KEY[0]].isna()]
        table.loc[changed, column] = sources[changed]
        keys.append(found.drop(index=changed, columns=content))
    return pd.concat(keys).drop_duplicates()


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
    loaded_keys = defaultdict(list)  # copies of one file may share a stored key
    for stored, loaded in zip(_keys(keys, STORED_KEY), _keys(keys, KEY), strict=True):
        loaded_keys[stored].append(loaded)
    only_video = next(iter(loaded_keys)) if len(loaded_keys) == 1 else None  # one video is found without reading all

    found = []
    for series in RunFolder(folder).series(only_video):
        for key in loaded_keys.get(series.key, ()):
            mean = wanted.get((key, series.metric))
            if mean is not None and _has_mean(series, mean):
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
