"""Reading a run folder of any version. Nothing in it is changed."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.names import KEY, Key
from wa_lab.protocol import Protocol
from wa_lab.schema import parse
from wa_lab.store import tables as layout
from wa_lab.store.records import Series
from wa_lab.store.tables import OF_VIDEO, TABLES, Provenance, quoted

_LABELS = TypeAdapter(dict[str, str])


@contextmanager
def joined(folder: Path, key: Key | None = None, *, results: bool = True) -> Iterator[sqlite3.Connection]:
    """A scratch database of what all the writers' files say together, about every video or one.

    The newest record of a video says what it now is. Among the results for that content, a value beats a failure,
    and then the newest wins. SQLite keeps it on disk, so memory does not grow with the run.
    """
    layout.read_header(folder)  # a newer version is told before its tables are touched
    with _scratch() as database:
        layout.create_table(database, "videos", TABLES["videos"])
        layout.create_table(database, "results", TABLES["results"] | {"file": "TEXT", "frame_count": "REAL"})
        for copy in (_copy_videos, _copy_results) if results else (_copy_videos,):
            for file in layout.results_files(folder):
                with _attached(database, file) as version:
                    copy(database, version, file, key)
        yield database


def _copy_videos(database: sqlite3.Connection, version: int, file: Path, key: Key | None) -> None:
    source = layout.as_today("videos", version, "file")
    _copy(database, "videos", list(TABLES["videos"]), source, "held.written > new.written", key)


def _copy_results(database: sqlite3.Connection, version: int, file: Path, key: Key | None) -> None:
    columns = TABLES["results"] | layout.columns_of(database, "results", "file") | {"file": "TEXT"}
    layout.add_columns(database, "results", columns)
    content = f"{quoted(KEY)}, sha256"
    current = (
        f"{layout.as_today('results', version, 'file')} JOIN (SELECT {content} FROM main.videos) USING ({content})"
    )
    beaten = "(held.error IS NULL, held.written) > (new.error IS NULL, new.written)"
    _copy(database, "results", list(columns), f"(SELECT *, ? AS file FROM {current})", beaten, key, file.name)


def _copy(
    database: sqlite3.Connection, table: str, columns: list[str], source: str, beaten: str, key: Key | None, *bound: str
) -> None:
    """Take each ``new`` row of ``source``, unless it is ``beaten`` by the one that is ``held`` under its key."""
    same = " AND ".join(f"held.[{name}] = new.[{name}]" for name in (*KEY, "metric") if name in columns)
    database.execute(
        f"INSERT OR REPLACE INTO main.{table} ({quoted(columns)}) "
        f"SELECT {', '.join(f'new.[{name}]' for name in columns)} FROM {source} AS new "
        f"WHERE {OF_VIDEO if key else 1} AND NOT EXISTS (SELECT 1 FROM main.{table} AS held WHERE {same} AND {beaten})",
        [*bound, *(key or ())],
    )


def _scratch() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect("", uri=True, timeout=layout.BUSY_SECONDS, isolation_level=None))


@contextmanager
def _attached(database: sqlite3.Connection, file: Path) -> Iterator[int]:
    """``file`` as the schema "file", and its version."""
    with _naming(file):
        # Not read-only: a killed writer leaves a journal, which the next reader must roll back.
        database.execute("ATTACH ? AS file", [f"{file.absolute().as_uri()}?mode=rw"])
        database.execute("BEGIN")  # a writer cannot migrate it meanwhile
        if (version := layout.version_of(database, "file")) < 1:
            raise ValueError("it is empty")
        yield version
        database.execute("COMMIT")
        database.execute("DETACH file")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        raise WaLabError(
            f"{path} cannot be read: {error}. If it is damaged, restore it, or delete it and score again."
        ) from error


def read_results(folder: PathLike) -> pd.DataFrame:
    """A row for each video and metric, with its facts and raw means. One that was not reached yet is ``not_run``.

    ``labels`` is a dictionary. Columns that no result has are absent.
    """
    folder = Path(folder).absolute()
    with joined(folder) as database, _naming(folder):
        protocols = layout.read_header(folder).protocols  # only now, as another writer may have added a metric
        for file, metric, protocol in database.execute("SELECT DISTINCT file, metric, protocol FROM results"):
            if protocol != protocols.get(metric):
                raise WaLabError(f"{folder / file} holds {metric} measured as {protocol}, unlike the rest of the run.")
        videos = _table(database, "videos", "path IS NOT NULL", but=("stamp", "written"))
        results = _table(database, "results", "1", but=("sha256", "written", "protocol", "provenance"))
        videos["labels"] = videos.labels.fillna("{}").map(
            {text: _LABELS.validate_json(text) for text in {"{}", *videos.labels.dropna()}}
        )
    videos["path"] = videos.path.where(videos.path.str.startswith("/"), f"{folder}/" + videos.path)
    videos["sha256"] = videos.sha256.mask(videos.sha256 == "")
    metrics = pd.DataFrame(list(protocols.items()), columns=["metric", "protocol"], dtype="str")
    metrics["status"] = [Protocol.parse(protocol).status for protocol in protocols.values()]
    table = videos.merge(metrics, how="cross").merge(results, how="left", on=[*KEY, "metric"])
    status = table.status.mask(table.error.notna(), "failed").mask(table.file.isna(), "not_run")
    return table.assign(status=status).drop(columns="file").sort_values([*KEY, "metric"], ignore_index=True)


def _table(database: sqlite3.Connection, table: str, where: str, but: tuple[str, ...]) -> pd.DataFrame:
    kinds = {name: kind for name, kind in layout.columns_of(database, table).items() if name not in but}
    rows = database.execute(f"SELECT {quoted(kinds)} FROM {table} WHERE {where}").fetchall()
    cells = np.array(rows, dtype=object).reshape(-1, len(kinds)).T
    types = ["str" if kind == "TEXT" else float for kind in kinds.values()]
    return pd.DataFrame({name: pd.Series(c, dtype=t) for name, c, t in zip(kinds, cells, types, strict=True)})


def read_series(folder: PathLike, key: Key | None = None) -> Iterator[Series]:
    """The per-frame values of every measured video, or of one."""
    folder = Path(folder)
    with joined(folder, key) as database:
        for file in layout.results_files(folder):
            with _attached(database, file) as version:
                rows = database.execute(
                    f"SELECT {quoted(KEY)}, metric, frame_count, first, stride, names, raw FROM main.results "
                    f"JOIN (SELECT {quoted(KEY)} FROM main.videos WHERE path IS NOT NULL) USING ({quoted(KEY)}) "
                    f"LEFT JOIN {layout.as_today('series', version, 'file')} USING ({quoted(KEY)}, metric) "
                    "WHERE file = ? AND error IS NULL",
                    [file.name],
                )
                yield from (_series(Key(*row[:3]), *row[3:]) for row in rows)


def _series(key: Key, metric: str, frame_count: Any, first: Any, stride: Any, names: Any, raw: Any) -> Series:
    if list(map(type, (frame_count, first, stride, names, raw))) == [float, int, int, str, bytes] and names.split():
        length, spare = divmod(len(raw), 8 * len(names.split()))
        # Longer is allowed: version 1 could hold a folder of frames that grew from one metric's pass to the next.
        if not spare and 0 <= first < stride < 1000 and length >= max(1, (frame_count - 1) // stride):
            values = dict(zip(names.split(), np.frombuffer(raw, "<f8").reshape(-1, length), strict=True))
            return Series(key, metric, max(int(frame_count), length * stride + 1), first, stride, values)
    raise ValueError(f"the per-frame values of {key} do not fit {frame_count} frames")


def read_provenance(folder: PathLike) -> list[dict[str, Any]]:
    """Weights, devices and versions for each time the run was written to, oldest first."""
    records = []
    with _scratch() as database:
        for file in layout.results_files(Path(folder)):
            with _attached(database, file):
                for (text,) in database.execute("SELECT record FROM file.provenance ORDER BY id"):
                    records.append(parse(Provenance, text, file, "a run's results").model_dump())
    return sorted(records, key=lambda record: record["started"])
