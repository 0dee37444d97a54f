"""Making a run folder ready for one writer: its locks, its header, and the writer's file in today's version."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wa_lab.errors import WaLabError
from wa_lab.files import replacing, write_text
from wa_lab.protocol import Protocol
from wa_lab.store import tables
from wa_lab.store.tables import TABLES, VERSION, quoted

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def opened_for_writing(file: Path, protocols: dict[str, str]) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a writer's ``file``, which no other process may write until the block ends.

    The run and the file are created if need be, and ``protocols`` are added to the run's header.
    """
    folder = file.parent
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _locked(file, wait=False):
        with writing(folder):
            _declare(folder, protocols)
            if not file.exists():
                _create(file)
            database = sqlite3.connect(file, timeout=tables.BUSY_SECONDS)
        with closing(database):
            with writing(file):
                _migrate(database)
            yield database


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's and SQLite's errors into one that names ``path`` and says how to go on."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        if isinstance(error, OSError) and error.errno in _NO_LOCKS:
            raise WaLabError(
                f"{path} is on a file system without locks, which a run needs: give --out a folder on a local disk "
                "and copy it here afterwards, or have the file system mounted with locks (on Lustre, -o flock)."
            ) from error
        cause = getattr(error, "strerror", None) or error
        raise WaLabError(
            f"{path} cannot be written: {cause}. Fix that and run the same command again; any finished results are "
            "kept."
        ) from error


@contextmanager
def _locked(file: Path, *, wait: bool) -> Iterator[None]:
    """Hold the system's own lock, which ends with its process. A soft one would outlive a kill, and bar resuming."""
    lock = FileLock(file.with_name(f".{file.stem}.lock"), blocking=wait, fallback_to_soft=False)
    with writing(file.parent):
        try:
            held = lock.acquire()
        except Timeout:
            raise WaLabError(
                f"Another process is writing {file}. Wait for it, or share the work with --shard I/N."
            ) from None
    with held:
        yield


def _declare(folder: Path, protocols: dict[str, str]) -> None:
    """Add each metric's protocol to the header. A metric that the run holds under another protocol is refused."""
    with _locked(folder / tables.HEADER, wait=True):
        old_header = tables.read_header(folder) if tables.is_run(folder) else None
        held = old_header.protocols if old_header else {}
        for metric, protocol in protocols.items():
            if metric not in held:
                _check_same_pixels(folder, metric, protocol, held)
            elif held[metric] != protocol:
                raise WaLabError(
                    f"{folder} holds {metric} measured as {held[metric]}, but these options give {protocol} "
                    "(backend/weights/size cap/precision/version). Use the run's options, or score into another "
                    "folder."
                )
        header = tables.Header(version=VERSION, protocols=held | protocols)
        if header != old_header:
            write_text(folder / tables.HEADER, header.model_dump_json(indent=2) + "\n")


def _check_same_pixels(folder: Path, metric: str, protocol: str, held: dict[str, str]) -> None:
    """Refuse a new metric on other frames or pixels than those ``held``: a video has one length and size in a run."""
    for held_metric, held_protocol in held.items():
        old, new = Protocol.parse(held_protocol), Protocol.parse(protocol)
        if (old.max_side, old.choice) != (new.max_side, new.choice):
            raise WaLabError(
                f"{folder} holds {held_metric} measured as {held_protocol}, and {metric} would be of other frames or "
                f"pixels: {protocol}. Use the run's --frames, --fps, --crop and --max-side, or score into another "
                "folder."
            )


def _create(file: Path) -> None:
    """Create a writer's file. It appears with all its tables, so an empty one is known to be damaged."""
    with replacing(file) as scratch, closing(sqlite3.connect(scratch)) as database:
        database.execute("PRAGMA journal_mode = OFF")
        for table, columns in TABLES.items():
            tables.create_table(database, table, columns)
        database.execute("CREATE TABLE provenance (id INTEGER PRIMARY KEY, record TEXT)")
        database.execute(f"PRAGMA user_version = {VERSION}")
        # The journal of a file that was deleted after a kill would be rolled back into this one.
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)


def _migrate(database: sqlite3.Connection) -> None:
    """Bring a file to today's version in one transaction, so that a kill leaves it wholly old or wholly new."""
    version = tables.version_of(database)
    if version == VERSION:
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        for table, standard in TABLES.items():
            gained = {name: kind for name, kind in tables.columns_of(database, table).items() if name not in standard}
            columns = standard | gained
            tables.create_table(database, "migrated", columns)
            database.execute(f"INSERT INTO migrated SELECT {quoted(columns)} FROM {tables.as_today(table, version)}")
            database.execute(f"DROP TABLE {table}")
            database.execute(f"ALTER TABLE migrated RENAME TO {table}")
        database.execute(f"PRAGMA user_version = {VERSION}")
