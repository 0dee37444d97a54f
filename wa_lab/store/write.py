"""Writing a run folder. Every change is one transaction, so a kill or a full disk loses no finished result."""

from __future__ import annotations

import errno
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError
from wa_lab.files import replacing, write_text
from wa_lab.metrics import METRICS
from wa_lab.store import tables as layout
from wa_lab.store.records import Record, Result
from wa_lab.store.shards import Shard
from wa_lab.store.tables import TABLES, VERSION, quoted


@contextmanager
def open_writer(folder: Path, protocols: dict[str, str], shard: Shard, models: list[str]) -> Iterator[Writer]:
    """Create or join a run, as the only writer of one shard's file."""
    file = folder / ("results.sqlite" if shard.of == 1 else f"results-{shard.number}-of-{shard.of}.sqlite")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _locked(file, wait=False):
        with writing(folder):
            _declare(folder, protocols)
            if not file.exists():
                _create(file)
            database = sqlite3.connect(file, timeout=layout.BUSY_SECONDS)
        with closing(database):
            with writing(file):
                _migrate(database)
            start = {"started": datetime.now(UTC).isoformat(), "models": models}
            yield Writer(file, database, protocols, start | {"shard": shard.number, "shards": shard.of})


class Writer:
    def __init__(
        self, file: Path, database: sqlite3.Connection, protocols: dict[str, str], start: dict[str, Any]
    ) -> None:
        self._file, self._database, self._protocols, self._start = file, database, protocols, start
        self._provenance_ids: dict[str, int | None] = {}
        self._columns = set(TABLES["results"])
        self._clock = 0

    def begin(self, provenance: dict[str, Any], after: int, own: Iterable[Record], others: Iterable[Record]) -> None:
        """Record this start, ``after`` the run's newest record, and the videos that are new, moved, changed or pruned.

        ``others`` are videos that other shards have yet to find. Whatever those write about them takes precedence.
        """
        self._clock = after
        with writing(self._file), self._database:
            self._provenance_id(provenance)
            for record in own:
                self._put_video(record, self._tick())
            for record in others:
                self._put_video(record, 0)

    def write(self, record: Record, results: list[Result]) -> None:
        written = self._tick()
        with writing(self._file), self._database:
            self._put_video(record, written)
            for result in results:
                row = record.key._asdict() | {"metric": result.metric}
                facts = {name: fact for name, fact in result.facts.items() if fact is not None}
                facts |= {name: float(values.mean()) for name, values in result.values.items()}
                self._admit(facts)
                facts |= {"sha256": record.sha256, "written": written, "protocol": self._protocols[result.metric]}
                facts |= {"provenance": self._provenance_id(result.provenance), "error": result.error}
                self._put("results", row | facts)
                metric, raw = METRICS[result.metric], np.array(list(result.values.values()), "<f8").tobytes()
                spacing = {"first": metric.first, "stride": metric.stride}
                self._put("series", row | spacing | {"names": " ".join(result.values), "raw": raw or None})

    def _tick(self) -> int:
        self._clock = max(self._clock + 1, time.time_ns())  # later than all it has seen, whatever other clocks said
        return self._clock

    def _admit(self, facts: dict[str, Any]) -> None:
        if not facts.keys() <= self._columns:
            kinds = {name: "TEXT" if isinstance(fact, str) else "REAL" for name, fact in facts.items()}
            layout.add_columns(self._database, "results", kinds)
            self._columns |= facts.keys()

    def _provenance_id(self, provenance: dict[str, Any]) -> int | None:
        record = json.dumps({**self._start, **provenance})
        if record not in self._provenance_ids:
            cursor = self._database.execute("INSERT INTO provenance (record) VALUES (?)", [record])
            self._provenance_ids[record] = cursor.lastrowid
        return self._provenance_ids[record]

    def _put_video(self, record: Record, written: int) -> None:
        self._put("videos", dict(zip(TABLES["videos"], (*record.key, *record[1:], written), strict=True)))

    def _put(self, table: str, row: dict[str, Any]) -> None:
        places = ", ".join("?" * len(row))
        self._database.execute(f"INSERT OR REPLACE INTO {table} ({quoted(row)}) VALUES ({places})", list(row.values()))


@contextmanager
def _locked(file: Path, *, wait: bool) -> Iterator[None]:
    """The system's own lock, which ends with its process. FileLock may fall back to one that outlives a kill."""
    import fcntl  # here, so that everything but writing a run works where there is none

    with writing(file.parent):
        lock = file.with_name(f".{file.stem}.lock").open("a")
    with lock:
        with writing(file.parent):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise WaLabError(
                    f"Another process is writing {file}. Wait for it, or share the work with --shard I/N."
                ) from None
        yield


def _declare(folder: Path, protocols: dict[str, str]) -> None:
    with _locked(folder / layout.HEADER, wait=True):
        old = layout.read_header(folder) if layout.is_run(folder) else None
        held = old.protocols if old else {}
        for metric, protocol in protocols.items():
            if held.get(metric, protocol) != protocol:
                raise WaLabError(
                    f"{folder} holds {metric} measured as {held[metric]}, and this would be {protocol} "
                    "(backend/weights/size cap/precision/version). Use the same options, or another folder."
                )
        if (header := layout.Header(version=VERSION, protocols=held | protocols)) != old:
            write_text(folder / layout.HEADER, header.model_dump_json(indent=2) + "\n")


def _create(file: Path) -> None:
    """The file appears whole, so an empty one is known to be damaged."""
    with replacing(file) as scratch, closing(sqlite3.connect(scratch)) as database:
        database.execute("PRAGMA journal_mode = OFF")
        for table, columns in TABLES.items():
            layout.create_table(database, table, columns)
        database.execute("CREATE TABLE provenance (id INTEGER PRIMARY KEY, record TEXT)")
        database.execute(f"PRAGMA user_version = {VERSION}")
        # The journal of a file that was deleted after a kill would be rolled back into this one.
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)


def _migrate(database: sqlite3.Connection) -> None:
    """In one transaction: after a kill the file is wholly of the old version or wholly of the new."""
    if (version := layout.version_of(database)) == VERSION:
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        for table in TABLES:
            columns = TABLES[table] | {
                name: kind for name, kind in layout.columns_of(database, table).items() if name not in TABLES[table]
            }
            layout.create_table(database, "migrated", columns)
            database.execute(f"INSERT INTO migrated SELECT {quoted(columns)} FROM {layout.as_today(table, version)}")
            database.execute(f"DROP TABLE {table}")
            database.execute(f"ALTER TABLE migrated RENAME TO {table}")
        database.execute(f"PRAGMA user_version = {VERSION}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "errno", None) in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise WaLabError(
                f"{path} is on a file system without locks, which a run needs: give --out a folder on a local disk "
                "and copy it here afterwards, or have the file system mounted with locks (on Lustre, -o flock)."
            ) from error
        raise WaLabError(
            f"{path} cannot be written: {getattr(error, 'strerror', None) or error}. "
            "Finished results are kept: mend the cause, and run the same command again to go on."
        ) from error
