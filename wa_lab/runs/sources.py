"""The formats that ``wa.load`` reads, and finding and reading sources in them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import user_path
from wa_lab.runs import spreadsheet
from wa_lab.store.folder import RunFolder
from wa_lab.table import MEASUREMENTS
from wa_lab.worldatlas import published, reports

#: How many levels of folders are searched. The benchmark's are artifacts/benchmark/reports/<model>.
_SEARCH_DEPTH = 3
_SOURCE_COLUMNS = [f"{name}_source" for name in MEASUREMENTS]


class SourceFormat(NamedTuple):
    """One kind of source."""

    name: str
    #: Says whether a path is of this kind.
    holds: Callable[[Path], bool]
    #: Returns a row per video, as ``table.conform`` gives it; or, for ``means``, ``published.PUBLISHED_COLUMNS``.
    read: Callable[[Path], pd.DataFrame]
    means: bool = False


RUN_FOLDER = SourceFormat("a run folder", lambda path: RunFolder(path).is_run(), lambda path: RunFolder(path).videos())
#: The first that holds a path reads it.
FORMATS = (
    RUN_FOLDER,
    SourceFormat("a WorldAtlas report folder", reports.has_rows, reports.read_report),
    SourceFormat("a WorldAtlas summary", published.has_summary, published.read_summary, means=True),
    SourceFormat("a CSV file", spreadsheet.is_table, spreadsheet.read_csv),
    SourceFormat("a leaderboard in JSON", published.is_site_leaderboard, published.read_site_leaderboard, means=True),
)


@dataclass
class SourceContents:
    """What some sources hold, in their order."""

    #: The files and folders that were read.
    paths: list[Path] = field(default_factory=list)
    #: Those that are our run folders, as the ``_source`` columns name them.
    run_folders: list[str] = field(default_factory=list)
    #: The run folders that DataFrames name in their ``_source`` columns, as ``run.videos`` does.
    cited_folders: set[str] = field(default_factory=set)
    #: Each source's rows per video.
    videos: list[pd.DataFrame] = field(default_factory=list)
    #: The name of each table in ``videos``.
    names: list[str] = field(default_factory=list)
    #: Each source's means, if it has no such rows.
    means: list[pd.DataFrame] = field(default_factory=list)

    def add_videos(self, videos: pd.DataFrame, source: str) -> None:
        """Add a table under the name ``source``."""
        self.videos.append(videos)
        self.names.append(source)

    def source_of_rows(self) -> pd.Series:
        """The name of the source of each row, when the tables in ``videos`` are joined."""
        lengths = [len(videos) for videos in self.videos]
        return pd.Series(self.names, dtype="str").repeat(lengths).reset_index(drop=True)

    def add_dataframe(self, table: pd.DataFrame, source: str) -> None:
        """Read a DataFrame. A value that names a run folder as its source goes on doing so."""
        videos = spreadsheet.read_csv(table)
        for column in _SOURCE_COLUMNS:
            folders = [name for name in videos[column].dropna().unique() if RunFolder(name).is_run()]
            videos[column] = videos[column].where(videos[column].isin(folders), source)
            self.cited_folders.update(folders)
        self.add_videos(videos, source)

    def add_path(self, path: Path, format: SourceFormat) -> None:
        """Read a file or a folder, unless it has been read already."""
        if path in self.paths:
            return
        self.paths.append(path)
        if format is RUN_FOLDER:
            self.run_folders.append(str(path))
        if format.means:
            self.means.append(format.read(path))
        else:
            videos = format.read(path)
            videos[_SOURCE_COLUMNS] = str(path)
            self.add_videos(videos, str(path))


def read_sources(arguments: Iterable[object]) -> SourceContents:
    """Read the arguments of ``wa.load``, each of which is a path, a DataFrame or a list of those."""
    sources = _flattened(arguments)
    if not sources:
        raise WaLabError("Name at least one run, report folder or CSV file to load.")
    contents = SourceContents()
    for number, source in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame):
            contents.add_dataframe(source, f"DataFrame {number}")
        elif isinstance(source, str | os.PathLike):
            for path, format in find_sources(user_path(source)).items():
                contents.add_path(path, format)
        else:
            raise WaLabError(f"A source to load must be a path or a DataFrame, not {type(source).__name__}.")
    return contents


def _flattened(arguments: Iterable[object]) -> list[object]:
    sources: list[object] = []
    for argument in arguments:
        if isinstance(argument, Iterable) and not isinstance(argument, str | os.PathLike | pd.DataFrame):
            sources.extend(argument)
        else:
            sources.append(argument)
    return sources


def format_of(path: Path) -> SourceFormat | None:
    """The format that reads ``path``, if any does."""
    for format in FORMATS:
        if format.holds(path):
            return format
    return None


def find_sources(path: Path) -> dict[Path, SourceFormat]:
    """The source that ``path`` is, or those in the folders below it, with retries after what they retried."""
    if not path.exists():
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise WaLabError(f"{path} does not exist{where}.")
    if path.name in (*reports.MAIN_FILES, RunFolder.HEADER):
        path = path.parent
    found = _search(path.resolve(), _SEARCH_DEPTH)
    if not found and path.is_dir():
        raise WaLabError(f"{path} holds no run and no WorldAtlas report. To score videos, use wa-lab score.")
    if not found:
        *others, last = [format.name for format in FORMATS]
        raise WaLabError(
            f"{path} cannot be loaded: it is not {', '.join(others)} or {last}. Save a spreadsheet as CSV, and give "
            "videos to wa-lab score."
        )
    if len(found) == 1:
        return found
    return {source: found[source] for source in sorted(found, key=_by_date)}


def _search(path: Path, depth: int) -> dict[Path, SourceFormat]:
    """The sources at or below ``path``. None is searched for inside another, since shards repeat a report's rows."""
    if format := format_of(path):
        return {path: format}
    found: dict[Path, SourceFormat] = {}
    if depth and path.is_dir():
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.name.startswith("."):
                found |= _search(child, depth - 1)
    return found


def _by_date(source: Path) -> tuple[bool, str]:
    """A sort key that puts reports in the order in which they were generated, and undated sources after them."""
    date = reports.read_run_manifest(source).generated_at or ""
    return date == "", date
