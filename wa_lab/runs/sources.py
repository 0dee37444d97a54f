"""The formats that ``wa.load`` reads, and finding sources in them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import user_path
from wa_lab.runs.csv import is_table
from wa_lab.runs.store import RunFolder
from wa_lab.runs.values import read_values
from wa_lab.worldatlas import published, reports
from wa_lab.worldatlas.spec import ROWS_FILE, SUMMARY_FILE

#: Returns a row for each video, as ``table.conform`` gives it; or means, in ``published.PUBLISHED_COLUMNS``.
Reader = Callable[[Path], pd.DataFrame]

#: For each format, the test of whether a path is of it, and its reader. The first that holds a path reads it.
FORMATS: dict[Callable[[Path], bool], Reader] = {
    lambda path: RunFolder(path).is_run(): lambda path: RunFolder(path).videos(),
    reports.has_rows: reports.read_report,
    published.has_summary: published.read_summary,
    is_table: read_values,
    published.is_site_leaderboard: published.read_site_leaderboard,
}
#: How many levels of folders are searched. The benchmark's are artifacts/benchmark/reports/<model>.
_SEARCH_DEPTH = 3


def read_sources(arguments: Iterable[object]) -> dict[Path | str, pd.DataFrame]:
    """The table of each source among the arguments of ``wa.load``, by its path or as "DataFrame 1" and so on."""
    sources: list[object] = []
    for argument in arguments:
        is_list = isinstance(argument, Iterable) and not isinstance(argument, str | pd.DataFrame)
        sources += argument if is_list else [argument]  # type: ignore[arg-type]
    if not sources:
        raise WaLabError("Name at least one run, report folder or CSV file to load.")
    tables: dict[Path | str, pd.DataFrame] = {}
    for number, source in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame):
            tables[f"DataFrame {number}"] = read_values(source)
        elif isinstance(source, str | os.PathLike):
            tables |= {path: read(path) for path, read in find_sources(user_path(source)).items()}
        else:
            raise WaLabError(f"A source to load must be a path or a DataFrame, not {type(source).__name__}.")
    return tables


def find_sources(path: Path) -> dict[Path, Reader]:
    """The source that ``path`` is, or those in the folders below it, with retries after what they retried."""
    if not path.exists():
        raise WaLabError(f"{path.absolute()} does not exist.")
    if path.name in (ROWS_FILE, SUMMARY_FILE, RunFolder.HEADER):
        path = path.parent
    found = _search(path.resolve(), _SEARCH_DEPTH)
    if not found:
        raise WaLabError(
            f"{path} holds no run, WorldAtlas report, leaderboard or CSV table. Save a spreadsheet as CSV, and give "
            "videos to wa-lab score."
        )
    # Undated sources come last, since a letter follows every digit.
    by_date = sorted(found, key=lambda source: reports.read_run_manifest(source).generated_at or "undated")
    return {source: found[source] for source in by_date}


def _search(path: Path, depth: int) -> dict[Path, Reader]:
    """The sources at or below ``path``. None is searched for inside another, since shards repeat a report's rows."""
    for holds, read in FORMATS.items():
        if holds(path):
            return {path: read}
    found: dict[Path, Reader] = {}
    if depth:
        for folder in sorted(path.glob("[!.]*/")):
            found |= _search(folder, depth - 1)
    return found
