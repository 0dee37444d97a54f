"""Writing one shard's file of a run. Each change is one transaction, so a kill or a full disk loses no result."""

import errno
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wa_lab.errors import WaLabError
from wa_lab.files import replacing, write_text
from wa_lab.protocol import Protocol
from wa_lab.runs.store import FACTS, MEANS, VERSION, RunFolder, columns_of, reading, version_of

Row = dict[str, Any]

_SCHEMA = f"""
CREATE TABLE videos (
    model TEXT, [case] TEXT, sample TEXT, suite TEXT, labels TEXT, path TEXT, stamp TEXT, sha256 TEXT, written INTEGER,
    PRIMARY KEY (model, [case], sample));
CREATE TABLE results (
    model TEXT, [case] TEXT, sample TEXT, metric TEXT, sha256 TEXT, written INTEGER, protocol TEXT, provenance INTEGER,
    error TEXT, PRIMARY KEY (model, [case], sample, metric));
CREATE INDEX results_by_hash ON results (sha256);
CREATE TABLE series (
    model TEXT, [case] TEXT, sample TEXT, metric TEXT, names TEXT, first INTEGER, stride INTEGER, raw BLOB,
    PRIMARY KEY (model, [case], sample, metric));
CREATE TABLE provenance (id INTEGER PRIMARY KEY, record TEXT);
PRAGMA user_version = {VERSION};
"""


class Writer:
    """The only writer of one file. ``open_writer`` makes one."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.database = database
        self._inside = f"{folder}{os.sep}"
        #: Rows are dated after this time, in nanoseconds, whatever this machine's clock says.
        self.clock = 0
        self._provenance_ids: dict[str, int | None] = {}
        with database:
            database.execute("BEGIN IMMEDIATE")
            present = columns_of(database, "results")
            for name, kind in (FACTS | MEANS).items():
                if name not in present:
                    database.execute(f"ALTER TABLE results ADD COLUMN [{name}] {'TEXT' if kind == 'str' else 'REAL'}")
        self._columns = {table: columns_of(database, table) for table in ("videos", "results", "series")}

    def write(self, videos: Iterable[Row], provenance: Row, results: Iterable[Row] = ()) -> None:
        """Store rows of the table ``videos``, and rows that each hold a result with its series."""
        self.clock = max(self.clock + 1, time.time_ns())
        record = json.dumps(provenance)
        with self.database:
            if record not in self._provenance_ids:
                added = self.database.execute("INSERT INTO provenance (record) VALUES (?)", [record])
                self._provenance_ids[record] = added.lastrowid
            dated = {"written": self.clock, "provenance": self._provenance_ids[record]}
            for video in videos:
                path = video["path"] and video["path"].removeprefix(self._inside)  # so that the run can move
                self._insert("videos", video | dated | {"path": path})
            for result in results:
                self._insert("results", result | dated)
                self._insert("series", result)

    def _insert(self, table: str, row: Row) -> None:
        cells = list(map(row.get, self._columns[table]))
        self.database.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)


@contextmanager
def open_writer(folder: RunFolder, protocols: dict[str, str], shard: int = 0, shards: int = 1) -> Iterator[Writer]:
    """Create or join a run, as the only writer of one shard. ``protocols`` holds the protocol of each metric."""
    name = "results" if shards == 1 else f"results-{shard}-of-{shards}"
    file = folder.path / f"{name}.sqlite"
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        # The system's own locks end with their process. A soft one would outlive a kill, and bar resuming.
        with FileLock(folder.path / f".{name}.lock", blocking=False, fallback_to_soft=False):
            with FileLock(folder.path / ".run.lock", fallback_to_soft=False):
                _declare(folder, protocols)
            if file.exists():
                with reading(file) as database:
                    if version_of(database) < VERSION:  # it stays as it is
                        file = file.with_stem(f"{name}-v{VERSION}")
            if not file.exists():
                _create(file)
            with closing(sqlite3.connect(file, timeout=120)) as database:
                yield Writer(database, folder.path)
    except Timeout:
        raise WaLabError(
            f"Another process is writing {file}. Wait for it, or share the work with --shard I/N."
        ) from None
    except (OSError, sqlite3.Error) as error:
        advice = "Fix that and run the same command again; finished results are kept."
        if getattr(error, "errno", None) in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            advice = "A run needs a file system with locks. Score into a folder on a local disk, and copy that here."
        raise WaLabError(f"{file} cannot be written: {error}. {advice}") from error


def _declare(folder: RunFolder, protocols: dict[str, str]) -> None:
    """Add the protocols to the header. A metric has one in a run, and all metrics share their frames and pixels."""
    held = folder.protocols()
    for metric, text in protocols.items():
        for held_metric, held_text in held.items():
            old, new = Protocol.parse(held_text), Protocol.parse(text)
            same_pixels = (old.max_side, old.choice) == (new.max_side, new.choice)
            if not same_pixels or (metric == held_metric and old != new):
                raise WaLabError(
                    f"{folder.path} holds {held_metric} measured as {old}, but these options measure {metric} as {new} "
                    "(backend/weights/size cap/precision/version/frames and pixels). Use the run's options, or score "
                    "into another folder."
                )
    header = {"format": "wa_lab run", "version": VERSION, "protocols": held | protocols}
    write_text(folder.path / folder.HEADER, json.dumps(header, indent=2) + "\n")


def _create(file: Path) -> None:
    """Create a writer's file. It appears with all its tables, so an empty one is known to be damaged."""
    with replacing(file) as scratch, closing(sqlite3.connect(scratch)) as database:
        database.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
        # The journal of a file that was deleted after a kill would be rolled back into this one.
        Path(f"{file}-journal").unlink(missing_ok=True)
