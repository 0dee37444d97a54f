"""Writing one shard's file. Every change is one transaction, so a kill or a full disk loses no finished result."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from wa_lab.metrics import METRICS
from wa_lab.store import tables
from wa_lab.store.prepare import writing
from wa_lab.store.records import Record, Result
from wa_lab.store.shards import Shard
from wa_lab.store.tables import TABLES, quoted

#: The time of a record that one shard writes for another. Whatever that one writes is later, and so takes precedence.
_BEFORE_ALL = 0


class Writer:
    """The only writer of one shard's ``file``. ``RunFolder.writer`` opens one."""

    def __init__(
        self, file: Path, database: sqlite3.Connection, protocols: dict[str, str], shard: Shard, models: list[str]
    ) -> None:
        self._file = file
        self._database = database
        self._protocols = protocols
        self._start = {
            "started": datetime.now(UTC).isoformat(),
            "models": models,
            "shard": shard.number,
            "shards": shard.of,
        }
        self._provenance_ids: dict[str, int | None] = {}
        self._result_columns = set(TABLES["results"])
        self._clock = 0

    def begin(self, provenance: dict[str, Any], after: int, own: Iterable[Record], others: Iterable[Record]) -> None:
        """Record this start, and the videos that it found.

        Args:
            provenance: What the first worker said of itself.
            after: The time of the run's newest record. All that this writer writes is later.
            own: This shard's videos that are new, moved, changed or pruned.
            others: Videos that other shards have yet to find.
        """
        self._clock = after
        with writing(self._file), self._database:
            self._provenance_id(provenance)
            for record in own:
                self._put_video(record, self._tick())
            for record in others:
                self._put_video(record, _BEFORE_ALL)

    def write(self, record: Record, results: list[Result]) -> None:
        """Store one video with its results."""
        written = self._tick()
        with writing(self._file), self._database:
            self._put_video(record, written)
            for result in results:
                self._put_result(record, result, written)
                self._put_series(record, result)

    def _tick(self) -> int:
        """Return the time in nanoseconds, and later than all that this writer has seen, whatever other clocks said."""
        self._clock = max(self._clock + 1, time.time_ns())
        return self._clock

    def _put_video(self, record: Record, written: int) -> None:
        row = {
            **record.key._asdict(),
            "suite": record.suite,
            "labels": record.labels,
            "path": record.path,
            "stamp": record.stamp,
            "sha256": record.sha256,
            "written": written,
        }
        self._put("videos", row)

    def _put_result(self, record: Record, result: Result, written: int) -> None:
        known_facts = {name: fact for name, fact in result.facts.items() if fact is not None}
        cells = known_facts | result.means()
        self._add_result_columns(cells)
        row = {
            **record.key._asdict(),
            "metric": result.metric,
            **cells,
            "sha256": record.sha256,
            "written": written,
            "protocol": self._protocols[result.metric],
            "provenance": self._provenance_id(result.provenance),
            "error": result.error,
        }
        self._put("results", row)

    def _put_series(self, record: Record, result: Result) -> None:
        metric = METRICS[result.metric]
        matrix = np.array(list(result.values.values()), "<f8")
        row = {
            **record.key._asdict(),
            "metric": result.metric,
            "names": " ".join(result.values),
            "first": metric.first,
            "stride": metric.stride,
            "raw": matrix.tobytes() or None,
        }
        self._put("series", row)

    def _add_result_columns(self, cells: dict[str, Any]) -> None:
        """Give ``results`` a column for each fact or raw value that is written for the first time."""
        if cells.keys() <= self._result_columns:
            return
        kinds = {name: "TEXT" if isinstance(cell, str) else "REAL" for name, cell in cells.items()}
        tables.add_columns(self._database, "results", kinds)
        self._result_columns.update(cells)

    def _provenance_id(self, provenance: dict[str, Any]) -> int | None:
        """Return the id of this start's record with a worker of that ``provenance``. A new one is stored first."""
        record = json.dumps(self._start | provenance)
        if record not in self._provenance_ids:
            cursor = self._database.execute("INSERT INTO provenance (record) VALUES (?)", [record])
            self._provenance_ids[record] = cursor.lastrowid
        return self._provenance_ids[record]

    def _put(self, table: str, row: dict[str, Any]) -> None:
        places = ", ".join("?" for _ in row)
        self._database.execute(f"INSERT OR REPLACE INTO {table} ({quoted(row)}) VALUES ({places})", list(row.values()))
