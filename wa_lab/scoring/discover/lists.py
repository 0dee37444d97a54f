"""Videos that a user lists in a table, with the columns ``model``, ``case`` and ``path``."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import absolute, user_path
from wa_lab.names import KEY, Key, composed
from wa_lab.runs.cells import read_cells
from wa_lab.scoring.discover.find import Video
from wa_lab.table import CASE_FACTS
from wa_lab.video.source import exists

_NOT_LABELS = (*KEY, "path", "suite")


def listed_videos(table: Path | pd.DataFrame, model: str | None) -> list[Video]:
    """A video for each row, under the name ``model`` if that is given. A file's relative paths start at its folder."""
    cells = read_cells(table, lambda name: name in (*KEY, "path", *CASE_FACTS))
    known = cells.known
    if "path" not in known:
        raise WaLabError(f"{cells.source} has no column 'path', so it lists no videos to score.")
    cells.refuse(known.path, known.path == "", "is empty")
    if model and known.model.nunique() > 1:
        raise WaLabError(f"{cells.source} lists several models, so they cannot all be named {model!r}.")

    start = Path() if isinstance(table, pd.DataFrame) else table.parent
    labels = cells.labels.astype("str").fillna("")
    videos = [_video(row, start, model) for row in known.join(labels).to_dict("records")]
    if not any(exists(video.path) for video in videos):
        raise WaLabError(f"None of the videos that {cells.source} lists exists; the first is {videos[0].path}.")
    return videos


def _video(row: dict[Any, str], start: Path, model: str | None) -> Video:
    key = Key(model or composed(row["model"]), composed(row["case"]), composed(row.get("sample", "")))
    path = absolute(start / user_path(row["path"]))
    labels = {name: value for name, value in row.items() if value and name not in _NOT_LABELS}
    return Video(key, row.get("suite") or None, path, labels)
