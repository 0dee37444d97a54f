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


def stored_keys(videos: pd.DataFrame, name: str, folder: str, stored: pd.DataFrame) -> pd.DataFrame:
    """Each ``row`` of ``videos`` whose measurement ``name`` is from ``folder``, beside the key that it has there.

    ``stored`` holds the folder's videos.
    """
    content = ["sha256", *MEASUREMENTS[name]]
    citing = videos.loc[videos[f"{name}_source"] == folder, content].reset_index(names="row")
    found = citing.merge(stored.drop_duplicates(content)[[*content, *STORED_KEY]])
    return found.set_index("row")[STORED_KEY].set_axis(KEY, axis="columns").reset_index()


def read_frames(videos: pd.DataFrame, folders: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each frame of those ``videos`` that came from ``folders``, each given with its videos as loaded."""
    parts = [_frames_in(folder, stored, videos) for folder, stored in folders.items()]
    nothing = pd.DataFrame(columns=["row", "frame", *RAW], dtype=float).astype({"row": int, "frame": int})
    frames = pd.concat([nothing, *parts]).groupby(["row", "frame"]).first()
    names = videos.loc[frames.index.get_level_values("row"), KEY].reset_index(drop=True)
    return names.join(frames.droplevel("row").reset_index())


def _frames_in(folder: str, stored: pd.DataFrame, videos: pd.DataFrame) -> pd.DataFrame:
    """The values that ``videos`` have from one folder, by ``row`` and ``frame``. It may have been scored into since."""
    keys = {name: stored_keys(videos, name, folder, stored) for name in MEASUREMENTS}
    wanted = pd.concat(keys.values()).drop_duplicates()
    frames = wanted.merge(RunFolder(folder).frames(wanted[KEY].itertuples(index=False))).drop(columns=KEY)
    means = frames.groupby("row").mean()
    for name, values in MEASUREMENTS.items():
        own = videos.loc[keys[name].row].dropna(subset=values[0])
        frames.loc[~frames.row.isin(own.index), values] = np.nan
        changed = own[~np.isclose(means[values[0]].reindex(own.index), own[values[0]])]
        if len(changed):
            raise WaLabError(
                f"{folder} has changed since it was loaded: {video_names(changed, 1)} has other values now, or none. "
                "Load it again."
            )
    return frames
