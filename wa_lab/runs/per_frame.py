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


def trace(videos: pd.DataFrame, folder: str, stored: pd.DataFrame) -> pd.DataFrame:
    """Each ``row`` of ``videos`` that has values from ``folder``, with its stored key and just those values.

    ``stored`` holds the folder's videos. A measurement counts if it names the folder as its source, and is unchanged.
    """
    distinct = stored[[*STORED_KEY, "sha256", *RAW]].drop_duplicates(["sha256", *RAW])
    links = videos.sha256.rename_axis("row").reset_index().merge(distinct)
    own = videos.loc[links.row].set_axis(links.index)
    is_same = own[_VALUES].fillna(np.inf) == links[_VALUES].fillna(np.inf)
    for name, values in MEASUREMENTS.items():
        counts = (own[f"{name}_source"] == folder) & is_same[values].all(axis=1)
        links.loc[~counts, values] = np.nan
    return links.dropna(subset=_VALUES, how="all", ignore_index=True)


def read_frames(videos: pd.DataFrame, folders: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each frame of those ``videos`` that came from ``folders``, each given with its videos as loaded."""
    if not folders:
        return videos.head(0).assign(frame=0)[[*KEY, "frame", *RAW]]
    frames = pd.concat(_frames_in(folder, stored, videos) for folder, stored in folders.items())
    frames = frames.sort_values("row", kind="stable", ignore_index=True)
    if frames.row[frames.frame == 0].duplicated().any():  # one video's metrics come from different folders
        frames = frames.groupby(["row", "frame"], as_index=False).first()
    return videos[KEY].loc[frames.row].reset_index(drop=True).join(frames[["frame", *RAW]])


def _frames_in(folder: str, stored: pd.DataFrame, videos: pd.DataFrame) -> pd.DataFrame:
    """The values that ``videos`` have from one folder, by ``row`` and ``frame``. It may have been scored into since."""
    links = trace(videos, folder, stored)
    keys = links[STORED_KEY].set_axis(KEY, axis="columns")
    frames = RunFolder(folder).frames(keys.to_numpy().tolist())
    # Joining on a number takes far less memory than joining on three names.
    frames["video"] = (frames.frame == 0).cumsum()
    numbered = keys.reset_index(names="link").merge(frames.loc[frames.frame == 0, [*KEY, "video"]])
    frames = frames.drop(columns=KEY)
    frames = numbered[["link", "video"]].merge(frames)
    wanted = links[_VALUES].notna().to_numpy()
    means = frames.groupby("link")[_VALUES].mean().reindex(links.index)
    changed = links.row[(wanted & ~np.isclose(means, links[_VALUES])).any(axis=1)]
    if len(changed):
        raise WaLabError(
            f"{folder} has changed since it was loaded: {video_names(videos.loc[changed], 1)} has other values now, or "
            "none. Load it again."
        )
    return frames[_VALUES].where(wanted[frames.link]).assign(row=links.row.to_numpy()[frames.link], frame=frames.frame)
