"""The table of formats that ``wa.load`` reads, and finding them under a path."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.names import KEY
from wa_lab.runs import spreadsheet
from wa_lab.store import tables as layout
from wa_lab.store.read import read_results
from wa_lab.table import MEASURED_BY, MEASUREMENTS, VIDEO_NUMBERS, VIDEO_TEXT, conform, typed_labels
from wa_lab.worldatlas import reports as worldatlas

_SEARCH_DEPTH = 3  # artifacts/benchmark/reports/<model>
#: In a run folder's table: each video's key as it is stored, before names are tidied or changed.
STORED_KEY = [f"_stored_{part}" for part in KEY]


class Format(NamedTuple):
    name: str
    holds: Callable[[Path], bool]
    #: A row per video, as ``table.conform`` gives it; or, for ``means``, ``worldatlas.PUBLISHED_COLUMNS``.
    read: Callable[[Path], pd.DataFrame]
    means: bool = False


def read_run(folder: Path) -> pd.DataFrame:
    """From the run folder's row per metric to a row per video."""
    results = read_results(folder)
    facts = results.columns.intersection(["suite", *VIDEO_TEXT, *VIDEO_NUMBERS])
    table = results.groupby(KEY)[facts].last()
    labels = results.drop_duplicates(KEY).set_index(KEY).labels
    table = table.join(typed_labels(pd.DataFrame(labels.tolist(), labels.index, dtype="str")))
    for name, values in MEASUREMENTS.items():
        rows = results[results.metric == MEASURED_BY[name]].set_index(KEY)
        table = table.join([rows.reindex(columns=values), rows[["status", "error", "protocol"]].add_prefix(f"{name}_")])
    table = table.reset_index()
    return conform(table.assign(**{stored: table[part] for stored, part in zip(STORED_KEY, KEY, strict=True)}))


#: The first that holds a path reads it.
FORMATS = (
    Format("a run folder", layout.is_run, read_run),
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
    if path.name in (worldatlas.ROWS_FILE, worldatlas.SUMMARY_FILE, layout.HEADER):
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
