"""Reading the results, the per-frame values and the provenance of a run folder of any version."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key
from wa_lab.schema import parse
from wa_lab.store import tables
from wa_lab.store.join import attached, joined, reading, scratch_database
from wa_lab.store.records import Series
from wa_lab.store.tables import Provenance, quoted

#: The start of an absolute path, on any system that may have written the run.
_ABSOLUTE = r"/|[A-Za-z]:\\|\\\\"
#: No metric leaves this many frames in a row without a value, whatever its window. A series that would is damaged,
#: and could claim so many frames that their table fills the memory.
_LONGEST_GAP = 1000


def read_results(folder: Path) -> pd.DataFrame:
    """Return a row for each video and each of the run's metrics. ``tried`` says whether it has a result yet."""
    folder = folder.absolute()
    with joined(folder) as database, reading(folder):
        protocols = tables.read_header(folder).protocols  # only now, as another writer may have added a metric
        _check_protocols(database, folder, protocols)
        videos = _read_videos(database, folder)
        results = _read_table(database, "results", without=("sha256", "written", "protocol", "provenance"))
    metrics = pd.DataFrame(list(protocols.items()), columns=["metric", "protocol"], dtype="str")
    table = videos.merge(metrics, how="cross").merge(results, how="left", on=[*KEY, "metric"])
    table["tried"] = table.pop("file").notna()
    return table.sort_values([*KEY, "metric"], ignore_index=True)


def _check_protocols(database: sqlite3.Connection, folder: Path, protocols: dict[str, str]) -> None:
    """Refuse a file that was copied in from a run of other protocols."""
    for file, metric, protocol in database.execute("SELECT DISTINCT file, metric, protocol FROM results"):
        if protocol != protocols.get(metric):
            raise WaLabError(
                f"{folder / file} holds {metric} measured as {protocol}, unlike the rest of the run. Move it back to "
                "the run that it came from."
            )


def _read_videos(database: sqlite3.Connection, folder: Path) -> pd.DataFrame:
    """Return the videos that are not pruned, with absolute paths and with their labels as dictionaries."""
    videos = _read_table(database, "videos", without=("stamp", "written"), where="path IS NOT NULL")
    texts = videos.labels.fillna("{}")
    labels = {text: tables.STORED_LABELS.validate_json(text) for text in {"{}", *texts.unique()}}
    is_absolute = videos.path.str.match(_ABSOLUTE)
    return videos.assign(
        labels=texts.map(labels),
        path=videos.path.where(is_absolute, f"{folder}{os.sep}" + videos.path),
        sha256=videos.sha256.mask(videos.sha256 == ""),
    )


def _read_table(database: sqlite3.Connection, table: str, without: Collection[str], where: str = "1") -> pd.DataFrame:
    """Return a table's rows. Columns are text or float by their declared type, even if they hold only nulls."""
    kinds = {name: kind for name, kind in tables.columns_of(database, table).items() if name not in without}
    rows = database.execute(f"SELECT {quoted(kinds)} FROM {table} WHERE {where}").fetchall()
    cells = np.array(rows, dtype=object).reshape(len(rows), len(kinds))
    columns = {}
    for (name, kind), column in zip(kinds.items(), cells.T, strict=True):
        columns[name] = pd.Series(column, dtype="str" if kind == "TEXT" else float)
    return pd.DataFrame(columns)


def read_series(folder: Path, key: Key | None = None) -> Iterator[Series]:
    """Yield each metric's per-frame values of every measured video, or of one."""
    key_columns = quoted(KEY)
    with joined(folder, key) as database:
        for file in tables.results_files(folder):
            with attached(database, file) as version:
                rows = database.execute(
                    f"SELECT {key_columns}, metric, frame_count, first, stride, names, raw FROM main.results "
                    f"JOIN (SELECT {key_columns} FROM main.videos WHERE path IS NOT NULL) USING ({key_columns}) "
                    f"LEFT JOIN {tables.as_today('series', version, 'file')} USING ({key_columns}, metric) "
                    "WHERE file = ? AND error IS NULL",
                    [file.name],
                )
                yield from map(_series, rows)


def _series(row: tuple[Any, ...]) -> Series:
    """Return the series of a stored row, any cell of which may be damaged."""
    model, case, sample, metric, frame_count, first, stride, names, raw = row
    key = Key(model, case, sample)
    values = _unpacked(names, raw)
    length = len(next(iter(values.values()), ()))
    if not length or not _fits(metric, length, first, stride, frame_count):
        raise ValueError(f"the per-frame values of {key} do not fit {frame_count} frames")
    # Version 1 could hold a folder of frames that grew from one metric's pass to the next.
    frame_count = max(frame_count, _frames_spanned(metric, length, first, stride))
    return Series(key, metric, int(frame_count), first, stride, values)


def _unpacked(names: object, raw: object) -> dict[str, np.ndarray]:
    """Return the rows of a stored matrix by their names, or nothing if ``raw`` is no such matrix."""
    if not isinstance(names, str) or not isinstance(raw, bytes):
        return {}
    row_names = names.split()
    column_bytes = 8 * len(row_names)
    if not row_names or len(raw) % column_bytes:
        return {}
    matrix = np.frombuffer(raw, "<f8").reshape(len(row_names), len(raw) // column_bytes)
    return dict(zip(row_names, matrix, strict=True))


def _fits(metric: str, length: int, first: object, stride: object, frame_count: object) -> bool:
    """Return whether ``length`` values at frames ``first``, ``first + stride``, … are all that a video should have."""
    if not isinstance(first, int) or not isinstance(stride, int) or not isinstance(frame_count, float):
        return False
    frames_left = frame_count - _frames_spanned(metric, length, first, stride)
    if _window(metric) is None:
        return 0 <= first < _LONGEST_GAP and 1 <= stride < _LONGEST_GAP and frames_left < _LONGEST_GAP
    known = METRICS[metric]
    return (first, stride) == (known.first, known.stride) and frames_left < stride


def _frames_spanned(metric: str, length: int, first: int, stride: int) -> int:
    """Return the fewest frames that can give ``length`` values."""
    frames_for_one = _window(metric) or first + 1
    return frames_for_one + (length - 1) * stride


def _window(metric: str) -> int | None:
    """Return how many frames give one value, or None if the metric does not say, or is not one of this release."""
    return METRICS[metric].window if metric in METRICS else None


def read_provenance(folder: Path) -> list[dict[str, Any]]:
    """Return the records of every writer's starts, oldest first."""
    records = []
    with scratch_database() as database:
        for file in tables.results_files(folder):
            with attached(database, file):
                for (text,) in database.execute("SELECT record FROM file.provenance ORDER BY id"):
                    records.append(parse(Provenance, text, file, "a run's results").model_dump())
    return sorted(records, key=lambda record: record["started"])
