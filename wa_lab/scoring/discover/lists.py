"""Videos that a user lists in a table, with the columns ``model``, ``case`` and ``path``."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import absolute, user_path
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, Key, composed, together
from wa_lab.runs.cells import Cells, read_cells
from wa_lab.scoring.discover.find import Video
from wa_lab.table import CASE_FACTS, COLUMNS, MEASUREMENTS
from wa_lab.video.source import exists

_NOT_LABELS = (*KEY, "path", "suite")
_READ = (*KEY, "path", *CASE_FACTS)
_OPTIONS = Settings.option_names()


def listed_videos(table: Path | pd.DataFrame, model: str | None) -> list[Video]:
    """A video for each row, under the name ``model`` if that is given. A file's relative paths start at its folder."""
    cells = read_cells(table, lambda name: name in COLUMNS or _is_option(name))
    known = cells.known
    if "path" not in known:
        raise WaLabError(f"{cells.source} has no column 'path', so it lists no videos to score.")
    _check_columns(cells)
    cells.refuse(known.path, known.path == "", "is empty")
    if model and known.model.nunique() > 1:
        raise WaLabError(
            f"{cells.source} lists several models, so they cannot all be named {model!r}. Leave out --model (model= in "
            "Python)."
        )

    start = Path() if isinstance(table, pd.DataFrame) else table.parent
    labels = cells.labels.astype("str").fillna("")
    rows = known.filter(_READ).join(labels)
    videos = [_video(row, start, model) for row in rows.to_dict("records")]
    _check_repeats(cells, videos)
    if not any(exists(video.path) for video in videos):
        raise WaLabError(
            f"None of the videos that {cells.source} lists exists; the first is {videos[0].path}. Correct its column "
            "'path'."
        )
    return videos


def _is_option(name: str) -> bool:
    return name.replace("-", "_") in _OPTIONS


def _check_columns(cells: Cells) -> None:
    """Refuse a column that seems to say how to measure a video, or what is measured, since it would do neither.

    In a table of results, such as ``run.videos``, our columns plainly tell of an earlier scoring, and are passed over.
    """
    unread = [name for name in cells.known if name not in _READ]
    holds_results = any(f"{name}_status" in unread for name in MEASUREMENTS)
    for name in unread:
        if holds_results and name in COLUMNS:
            continue
        if _is_option(name):
            raise WaLabError(
                f"{cells.source} has a column {name!r}, but that option cannot be set for each video. Remove the "
                "column and give the option for the whole run, or rename the column to keep it as a label."
            )
        raise WaLabError(
            f"{cells.source} has a column {name!r}, which scoring fills. Remove it, or rename it to keep it as a label."
        )


def _check_repeats(cells: Cells, videos: list[Video]) -> None:
    """Refuse two rows that name one video and disagree."""
    first_rows: dict[Key, tuple[int, Video]] = {}
    for place, video in zip(cells.known.index, videos, strict=True):
        first_place, first = first_rows.setdefault(video.key, (place, video))
        if first is not video and first != video:
            raise WaLabError(
                f"{cells.source}, {cells.unit}s {first_place} and {place}: both name {video.key}, but they differ in "
                f"{together(_differences(first, video))}. Remove one, or tell them apart in a column 'sample'."
            )


def _differences(one: Video, other: Video) -> list[str]:
    """The columns in which the rows of two videos differ."""
    first, second = ({"path": video.path, "suite": video.suite, **video.labels} for video in (one, other))
    return [name for name in first | second if first.get(name) != second.get(name)]


def _video(row: dict[Any, str], start: Path, model: str | None) -> Video:
    key = Key(model or composed(row["model"]), composed(row["case"]), composed(row.get("sample", "")))
    path = absolute(start / user_path(row["path"]))
    labels = {name: value for name, value in row.items() if value and name not in _NOT_LABELS}
    return Video(key, row.get("suite") or None, path, labels)
