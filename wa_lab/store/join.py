"""Joining the files of a run's writers into one scratch database. The files themselves are not changed."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.names import KEY, Key
from wa_lab.store import tables
from wa_lab.store.tables import OF_VIDEO, TABLES, quoted

#: When the row that is ``held`` stays, and a ``new`` one of the same key is passed over.
_HELD_WINS = {
    "videos": "held.written > new.written",
    "results": "(held.error IS NULL, held.written) > (new.error IS NULL, new.written)",
}


@contextmanager
def joined(folder: Path, key: Key | None = None, *, results: bool = True) -> Iterator[sqlite3.Connection]:
    """Yield a database of what all the writers' files say together, about every video or the one of ``key``.

    The newest record of a video says what it now is. Among the results for that content, a value beats a failure,
    and then the newest wins. Each result names its ``file``. SQLite keeps the database on disk, so memory does not
    grow with the run. With ``results=False`` only the videos are joined.
    """
    tables.read_header(folder)  # a newer version is told before its tables are touched
    with scratch_database() as database:
        tables.create_table(database, "videos", TABLES["videos"])
        tables.create_table(database, "results", TABLES["results"] | {"file": "TEXT", "frame_count": "REAL"})
        for file in tables.results_files(folder):
            _copy_videos(database, file, key)
        if results:
            for file in tables.results_files(folder):
                _copy_results(database, file, key)
        yield database


def scratch_database() -> closing[sqlite3.Connection]:
    """Return a temporary database, which is deleted when it is closed."""
    return closing(sqlite3.connect("", uri=True, timeout=tables.BUSY_SECONDS, isolation_level=None))


@contextmanager
def attached(database: sqlite3.Connection, file: Path) -> Iterator[int]:
    """Attach ``file`` as the schema "file", and yield its format version."""
    with reading(file):
        # Not read-only: a killed writer leaves a journal, which the next reader must roll back.
        database.execute("ATTACH ? AS file", [f"{file.absolute().as_uri()}?mode=rw"])
        database.execute("BEGIN")  # a writer cannot migrate it meanwhile
        version = tables.version_of(database, "file")
        if version < 1:
            raise ValueError("it is empty")
        yield version
        database.execute("COMMIT")
        database.execute("DETACH file")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn SQLite's errors, and ours about malformed contents, into one that names ``path`` and the way out."""
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        raise WaLabError(
            f"{path} cannot be read: {error}. If it is damaged, restore it, or delete it and score again."
        ) from error


def _copy_videos(database: sqlite3.Connection, file: Path, key: Key | None) -> None:
    with attached(database, file) as version:
        videos = tables.as_today("videos", version, "file")
        _copy(database, "videos", list(TABLES["videos"]), videos, key)


def _copy_results(database: sqlite3.Connection, file: Path, key: Key | None) -> None:
    """Copy those of a file's results that are of their video's present content."""
    with attached(database, file) as version:
        columns = TABLES["results"] | tables.columns_of(database, "results", "file") | {"file": "TEXT"}
        tables.add_columns(database, "results", columns)
        results = tables.as_today("results", version, "file")
        content = quoted([*KEY, "sha256"])
        current = f"(SELECT *, ? AS file FROM {results} JOIN (SELECT {content} FROM main.videos) USING ({content}))"
        _copy(database, "results", list(columns), current, key, [file.name])


def _copy(
    database: sqlite3.Connection,
    table: str,
    columns: list[str],
    source: str,
    key: Key | None,
    source_parameters: Sequence[str] = (),
) -> None:
    """Put each row of the SQL ``source`` into ``table``, unless the row that is held under its key wins."""
    same_key = " AND ".join(f"held.[{name}] = new.[{name}]" for name in tables.primary_key(columns))
    wanted = f"NOT EXISTS (SELECT 1 FROM main.{table} AS held WHERE {same_key} AND {_HELD_WINS[table]})"
    parameters = list(source_parameters)
    if key is not None:
        wanted = f"{OF_VIDEO} AND {wanted}"
        parameters += key
    # Qualified, so that a column that a damaged file lacks is an error.
    new_values = ", ".join(f"new.[{name}]" for name in columns)
    database.execute(
        f"INSERT OR REPLACE INTO main.{table} ({quoted(columns)}) "
        f"SELECT {new_values} FROM {source} AS new WHERE {wanted}",
        parameters,
    )
