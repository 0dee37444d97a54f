"""From what a user names (paths, lists in tables, or a clip in memory) to the videos to score."""

from __future__ import annotations

import hashlib
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import absolute, replacing, user_path
from wa_lab.names import KEY, Key
from wa_lab.runs.cells import read_cells
from wa_lab.runs.spreadsheet import is_table
from wa_lab.scoring.discover.find import Video, distinct, find_videos
from wa_lab.store.folder import RunFolder
from wa_lab.table import CASE_FACTS, COLUMNS
from wa_lab.video.arrays import as_frames, is_clip
from wa_lab.video.source import Pixels, exists


@dataclass(frozen=True)
class Gathered:
    videos: list[Video]
    left_out: Sequence[str] = ()
    #: The one video's frames, if it was given in memory.
    frames: Pixels | None = None

    def table(self) -> pd.DataFrame:
        """A list that ``wa.score`` takes."""
        rows = [(*video.key, video.suite, str(video.path)) for video in self.videos]
        labels = pd.DataFrame([dict(video.labels) for video in self.videos], dtype="str")
        return pd.DataFrame(rows, columns=[*KEY, "suite", "path"], dtype="str").join(labels)

    def keep_frames(self) -> None:
        """As PNG files, which lose nothing, so that the clip can be inspected later."""
        for index, frame in enumerate(() if self.frames is None else self.frames):
            if not (file := self.videos[0].path / f"{index:06d}.png").exists():
                with replacing(file) as scratch:
                    iio.imwrite(scratch, frame, compress_level=1)


def gather(
    given: Any,
    run_folder: Path,
    *,
    model: str | None = None,
    case: str | None = None,
    pattern: str | None = None,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
) -> Gathered:
    model, case = _name(model, "model"), _name(case, "case")
    single = not isinstance(given, Iterable) or isinstance(given, str | pd.DataFrame) or is_clip(given)
    items = [given] if single else list(given)
    if not items:
        raise WaLabError("No videos were given.")
    if is_clip(items):
        frames = as_frames(given if single else items, layout, value_range)
        name = "clip_" + hashlib.sha256(str(frames.shape).encode() + frames.tobytes()).hexdigest()[:12]
        return Gathered([Video(Key(model or "frames", case or name), None, run_folder / "frames" / name)], (), frames)

    listed, paths = [], []
    for item in items:
        if not isinstance(item, str | os.PathLike | pd.DataFrame):
            raise WaLabError(f"Videos are paths, tables that list them, or one clip; not {type(item).__name__}.")
        if isinstance(item, pd.DataFrame) or is_table(item := user_path(item)):
            listed += _listed(item, model)
        else:
            paths.append(item)
    videos, left_out = (
        find_videos(paths, model, pattern, known_cases=RunFolder(run_folder).cases()) if paths else ([], [])
    )
    videos = distinct(videos + listed) if listed else videos
    if ours := {name for video in videos for name in dict(video.labels)} & COLUMNS - set(CASE_FACTS):
        raise WaLabError(
            f"A label cannot be called {min(ours)!r}, which is a column of run.videos: choose another name."
        )
    if case and len(videos) > 1:
        raise WaLabError(f"case= names one video, and there are {len(videos):,}.")
    return Gathered([replace(videos[0], key=videos[0].key._replace(case=case))] if case else videos, left_out)


def _name(name: object, what: str) -> str | None:
    if name is not None and not str(name).strip():
        raise WaLabError(f"A {what}'s name cannot be empty.")
    return None if name is None else unicodedata.normalize("NFC", str(name))


def _listed(table: Path | pd.DataFrame, model: str | None) -> list[Video]:
    """The videos of a table with ``model``, ``case`` and ``path``. A file's relative paths start at its folder."""
    cells = read_cells(table, lambda name: name in (*KEY, "path", *CASE_FACTS))
    rows, start = cells.known, Path() if isinstance(table, pd.DataFrame) else table.parent
    if "path" not in rows:
        raise WaLabError(f"{cells.source} has no column 'path', so it lists no videos to score.")
    cells.refuse(rows.path, rows.path == "", "is empty")
    if model and rows.model.nunique() > 1:
        raise WaLabError(f"{cells.source} lists several models, so they cannot all be named {model!r}.")
    videos = []
    for row in rows.join(cells.labels.astype("str").fillna("")).to_dict("records"):
        names = [unicodedata.normalize("NFC", row.pop(part, "")) for part in KEY]
        path, suite = absolute(start / user_path(row.pop("path"))), row.pop("suite", "")
        labels = {name: value for name, value in row.items() if value}
        videos.append(Video(Key(model or names[0], *names[1:]), suite or None, path, labels))
    if not any(exists(video.path) for video in videos):
        raise WaLabError(f"None of the videos that {cells.source} lists exists; the first is {videos[0].path}.")
    return videos
