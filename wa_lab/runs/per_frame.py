"""Looking up, in our run folders, the per-frame values behind the rows of a loaded run.

A row may have been renamed or edited since it was stored, so it is known by its file's hash and its values.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.metrics import RAW
from wa_lab.names import KEY
from wa_lab.runs.store import STORED_KEY, RunFolder
from wa_lab.table import MEASUREMENTS, video_names

_VALUES = list(RAW)


def read_frames(videos: pd.DataFrame, folders: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each frame of those ``videos`` that came from ``folders``, each given with its videos as loaded."""
    if not folders:
        return videos.head(0).assign(frame=0)[[*KEY, "frame", *RAW]]
    frames = pd.concat(_frames_in(folder, stored, videos) for folder, stored in folders.items())
    if frames.index[frames.frame == 0].has_duplicates:  # one video's metrics come from different folders
        frames = frames.groupby(["row", "frame"]).first().reset_index("frame")
    frames = frames.sort_index(kind="stable")
    return videos[KEY].loc[frames.index].assign(**frames).reset_index(drop=True)


def _frames_in(folder: str, stored: pd.DataFrame, videos: pd.DataFrame) -> pd.DataFrame:
    """The values that each ``row`` of ``videos`` has from one folder, which may have been scored into since."""
    distinct = stored[[*STORED_KEY, "sha256", *RAW]].drop_duplicates(["sha256", *RAW])
    links = videos.sha256.rename_axis("row").reset_index().merge(distinct)
    own = videos.loc[links.row].set_axis(links.index)
    for values in MEASUREMENTS.values():
        is_same = np.isclose(own[values], links[values], rtol=0, atol=0, equal_nan=True).all(axis=1)
        links.loc[~is_same, values] = np.nan
    links = links.dropna(subset=_VALUES, how="all")
    wanted = links[_VALUES].notna()

    frames = RunFolder(folder).frame_values(links[STORED_KEY].set_axis(KEY, axis="columns"))
    means = frames.groupby(level=0)[_VALUES].mean().reindex(links.index)
    changed = (wanted & ~np.isclose(means, links[_VALUES])).any(axis=1)
    if changed.any():
        raise WaLabError(
            f"{folder} has changed since it was loaded: {video_names(own.loc[links.index[changed]], 1)} has other "
            "values now, or none. Load it again."
        )
    frames[_VALUES] = frames[_VALUES].where(wanted.loc[frames.index])
    return frames.set_axis(links.row[frames.index])
