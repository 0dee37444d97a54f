"""The table of formats that ``wa.load`` reads, and finding them under a path."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.runs import spreadsheet
from wa_lab.store.folder import RunFolder
from wa_lab.worldatlas import reports as worldatlas

_SEARCH_DEPTH = 3  # artifacts/benchmark/reports/<model>


class Format(NamedTuple):
    name: str
    holds: Callable[[Path], bool]
    #: A row per video, as ``table.conform`` gives it; or, for ``means``, ``worldatlas.PUBLISHED_COLUMNS``.
    read: Callable[[Path], pd.DataFrame]
    means: bool = False


#: The first that holds a path reads it.
FORMATS = (
    Format("a run folder", lambda path: RunFolder(path).is_run(), lambda path: RunFolder(path).videos()),
    Format("a WorldAtlas report folder", worldatlas.has_rows, worldatlas.read_report),
    Format("a WorldAtlas summary", worldatlas.is_report, worldatlas.read_summary, means=True),
    Format("a CSV file", spreadsheet.is_table, spreadsheet.read_csv),
    Format(
        "a leaderboard in JSON",
        lambda path: path.is_file() and path.suffix.lower() == ".json",
        worldatlas.read_site_leaderboard,
        means=True,
    ),
)


def format_of(path: Path) -> Format | None:
    return next((format for format in FORMATS if format.holds(path)), None)


def find_sources(path: Path) -> dict[Path, Format]:
    """The source that ``path`` is, or those in the folders below it, with retries after what they retried."""
    if not path.exists():
        raise WaLabError(f"{path} does not exist" + ("." if path.is_absolute() else f" in {Path.cwd()}."))
    if path.name in (worldatlas.ROWS_FILE, worldatlas.SUMMARY_FILE, RunFolder.HEADER):
        path = path.parent
    found = _search(path.resolve(), _SEARCH_DEPTH)
    if not found and path.is_dir():
        raise WaLabError(f"{path} holds no run and no WorldAtlas report. To score videos, use wa-lab score.")
    if not found:
        raise WaLabError(f"{path} is not {', '.join(format.name for format in FORMATS[:-1])} or {FORMATS[-1].name}.")
    if len(found) == 1:
        return found
    return dict(sorted(found.items(), key=lambda item: worldatlas.read_run_manifest(item[0]).generated_at or "~"))


def _search(path: Path, depth: int) -> dict[Path, Format]:
    """Never one inside another: a report's shards repeat its rows."""
    if format := format_of(path):
        return {path: format}
    if not depth or not path.is_dir():
        return {}
    children = sorted(child for child in path.iterdir() if child.is_dir() and not child.name.startswith("."))
    return {found: format for child in children for found, format in _search(child, depth - 1).items()}
