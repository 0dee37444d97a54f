"""Looking up what a run holds, one video at a time, so that planning needs no memory for the whole run."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from wa_lab.names import KEY, Key
from wa_lab.store.join import reading
from wa_lab.store.records import Record
from wa_lab.store.tables import OF_VIDEO, STORED_LABELS, quoted

_RECORD_COLUMNS = quoted([*KEY, "suite", "labels", "path", "stamp", "sha256"])


class Holdings:
    """What a run held when it was opened. ``database`` holds all its writers' files, joined."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder = folder
        self._database = database

    def record(self, key: Key) -> Record | None:
        """Return the record of one video, even of a pruned one, or None if the run does not know it."""
        row = self._database.execute(f"SELECT {_RECORD_COLUMNS} FROM videos WHERE {OF_VIDEO}", key).fetchone()
        return None if row is None else _record(row)

    def records(self) -> Iterator[Record]:
        """Yield the record of every video that is not pruned."""
        with closing(self._database.execute(f"SELECT {_RECORD_COLUMNS} FROM videos WHERE path IS NOT NULL")) as rows:
            yield from map(_record, rows)

    def keys(self) -> Iterator[Key]:
        """Yield the key of every video that is not pruned."""
        with closing(self._database.execute(f"SELECT {quoted(KEY)} FROM videos WHERE path IS NOT NULL")) as rows:
            yield from map(Key._make, rows)

    def cases(self) -> set[str]:
        """Return the cases of the videos that are not pruned."""
        rows = self._database.execute("SELECT DISTINCT [case] FROM videos WHERE path IS NOT NULL")
        return {case for (case,) in rows}

    def labels(self, record: Record) -> dict[str, str]:
        """Return the labels of a stored record."""
        with reading(self._folder):
            return STORED_LABELS.validate_json(record.labels or "{}")

    def outcomes(self, record: Record) -> dict[str, bool]:
        """Return, for each metric that was tried on this video with this content, whether it gave a value."""
        query = f"SELECT metric, error FROM results WHERE {OF_VIDEO} AND sha256 = ?"
        rows = self._database.execute(query, [*record.key, record.sha256])
        return {metric: error is None for metric, error in rows}

    def last_written(self) -> int:
        """Return the time of the newest record, in nanoseconds, or 0 if there is none."""
        (newest,) = self._database.execute("SELECT max(written) FROM videos").fetchone()
        return newest or 0


def _record(row: tuple[Any, ...]) -> Record:
    model, case, sample, suite, labels, path, stamp, sha256 = row
    return Record(Key(model, case, sample), suite, labels, path, stamp, sha256)
