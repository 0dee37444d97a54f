"""Reading a run folder: ``run.json`` and one SQLite file for each writer. docs/run-format.md describes them."""

from __future__ import annotations

import gc
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.protocol import METRICS, RAW_VALUES, Protocol
from wa_lab.runs.store_rows import TABLES, ResultRow, SeriesRow, VideoRow, column_types
from wa_lab.schema import check_version, parse, read_json

VERSION = 1
HEADER = "run.json"
#: How long to wait for another process's transaction.
BUSY_SECONDS = 120
MAX_SHARDS = 100_000

VALUES = tuple(name for metric in METRICS for name in RAW_VALUES[metric])
#: For each metric, the frame of its first value and the frames from one value to the next.
_FRAME_SPACING = {"aepe": (0, 1), "smoothness": (1, 2)}

_COLUMNS = [
    *("model", "case", "suite", "metric", "path", "sha256", "width", "height", "fps", "frame_count", "warning"),
    *("repeated_share", "status", "error", "protocol", *VALUES),
]
_NUMBERS = ("width", "height", "fps", "frame_count", "repeated_share", *VALUES)

R = TypeVar("R", VideoRow, ResultRow, SeriesRow)


@dataclass(frozen=True)
class Contents:
    """What all the writers' files say together. Keys are (model, case) and (model, case, metric)."""

    protocols: dict[str, str]
    videos: dict[tuple[str, str], VideoRow]
    results: dict[tuple[str, str, str], ResultRow]
    files: dict[tuple[str, str, str], Path]  # where each result lies


class Header(BaseModel):
    format: Literal["wa_lab run"] = "wa_lab run"
    version: Annotated[int, Field(ge=1), AfterValidator(lambda version: check_version(version, VERSION))]
    protocols: dict[Literal["aepe", "smoothness"], Annotated[str, AfterValidator(lambda p: str(Protocol.parse(p)))]]


class Provenance(BaseModel):
    """One writer's start, with one kind of worker."""

    model_config = ConfigDict(extra="allow")
    started: str
    models: list[str]
    shard: int = Field(ge=0)
    shards: int = Field(ge=1, le=MAX_SHARDS)
    weights_folder: str | None


@contextmanager
def _without_collection() -> Iterator[None]:
    """The cycle collector would walk a large run's rows again and again, for a third of the time, and find nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def is_run(path: PathLike) -> bool:
    return Path(path, HEADER).is_file()


def read_protocols(folder: Path) -> dict[str, str]:
    """The protocol of each metric that the run holds."""
    protocols: dict[Any, str] = read_json(folder / HEADER, Header, "a wa_lab run").protocols
    return {metric: protocols[metric] for metric in METRICS if metric in protocols}


@_without_collection()
def read_results(folder: PathLike) -> pd.DataFrame:
    """A row for each model, case and metric, with raw means. A video that was not reached yet is ``not_run``."""
    folder = Path(folder).absolute()
    contents = read_contents(folder)
    statuses = {metric: Protocol.parse(protocol).status for metric, protocol in contents.protocols.items()}
    rows, suites, paths, states = [], [], [], []
    for key in sorted(contents.videos):
        video = contents.videos[key]
        for metric, protocol in contents.protocols.items():
            result = contents.results.get((*key, metric))
            rows.append(result or ResultRow(*key, metric, video.sha256, 0, protocol))
            suites.append(video.suite)
            paths.append(video.path if video.path.startswith("/") else str(folder / video.path))
            states.append("not_run" if result is None else statuses[metric] if result.error is None else "failed")
    columns: dict[str, Any] = {"suite": suites, "path": paths, "status": states}
    columns |= zip(ResultRow._fields, zip(*rows, strict=True), strict=False)
    table = pd.DataFrame(
        {name: pd.Series(columns.get(name, ()), dtype=float if name in _NUMBERS else "str") for name in _COLUMNS}
    )
    return table.assign(sha256=table.sha256.where(table.sha256 != ""))


@_without_collection()
def read_frames(folder: PathLike, model: str | None = None, case: str | None = None) -> pd.DataFrame:
    """A row for each frame of the measured videos, or of one model or case; NaN where a frame has no such value."""
    series = dict(_series(read_contents(Path(folder), model, case), model, case))
    counts: dict[tuple[str, str], int] = {}
    for key in sorted(series):
        counts[key[:2]] = max(series[key][0], counts.get(key[:2], 0))
    lengths = np.array(list(counts.values()), dtype=np.int64)
    starts = np.cumsum(lengths) - lengths
    start_of = dict(zip(counts, starts.tolist(), strict=True))

    values = np.full((len(VALUES), lengths.sum()), np.nan)
    for key, (_, table) in series.items():
        first, spacing = _FRAME_SPACING[key[2]]
        row, start = VALUES.index(RAW_VALUES[key[2]][0]), start_of[key[:2]] + first
        values[row : row + len(table), start : start + spacing * table.shape[1] : spacing] = table

    video = np.repeat(np.arange(len(counts)), lengths)
    models, cases = (pd.array([key[part] for key in counts], dtype="str").take(video) for part in (0, 1))
    columns = {"model": models, "case": cases, "frame": np.arange(len(video)) - starts[video]}
    return pd.DataFrame(columns | dict(zip(VALUES, values, strict=True)), copy=False)


def read_provenance(folder: PathLike) -> list[dict[str, Any]]:
    """Weights, devices and versions for each time the run was written to, oldest first."""
    records = []
    for file in _files(Path(folder)):
        with _reading(file) as database:
            for (text,) in database.execute("SELECT record FROM provenance ORDER BY id"):
                records.append(parse(Provenance, text, file, "a run's results").model_dump())
    return sorted(records, key=lambda record: record["started"])


def missing_shards(folders: Iterable[PathLike]) -> list[str]:
    """Shards, like "2/4", that have not begun. Each model is judged by the split it was last scored under."""
    records = sorted((r for folder in folders for r in read_provenance(folder)), key=lambda r: r["started"])
    splits: dict[str, int] = {}
    begun: dict[tuple[str, int], set[int]] = {}
    for record in records:
        for model in record["models"]:
            splits[model] = record["shards"]
            begun.setdefault((model, record["shards"]), set()).add(record["shard"])
    missing = {(n, shard) for model, n in splits.items() for shard in set(range(n)) - begun[model, n]}
    return [f"{shard}/{n}" for n, shard in sorted(missing)]


@_without_collection()
def read_contents(folder: Path, model: str | None = None, case: str | None = None) -> Contents:
    """Join the writers' files.

    The newest record of a video says what it now is. Among the results for that content, a value beats a failure,
    and then the newest wins.
    """
    read_protocols(folder)  # a newer version is told before its tables are touched
    videos: dict[tuple[str, str], VideoRow] = {}
    candidates = []
    for file in _files(folder):
        with _reading(file) as database:
            for video in _select(database, VideoRow, model, case):
                if video.written >= videos.get(video[:2], video).written:
                    videos[video[:2]] = video
            candidates += [(row, file) for row in _select(database, ResultRow, model, case)]

    # The protocols are read again, as another writer may have added a metric meanwhile.
    contents = Contents(read_protocols(folder), videos, {}, {})
    for row, file in sorted(candidates, key=lambda candidate: (candidate[0].error is None, candidate[0].written)):
        if row.protocol != contents.protocols.get(row.metric):
            raise WaLabError(f"{file} holds {row.metric} measured as {row.protocol}, unlike the rest of the run.")
        if (known := videos.get(row[:2])) and known.sha256 == row.sha256:
            key = row[:3]
            contents.results[key], contents.files[key] = row, file
    return contents


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("results*.sqlite"))


@contextmanager
def _reading(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        # Not read-only: a killed writer leaves a journal, which the next reader must roll back.
        address = f"{file.absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS)) as database:
            database.execute("BEGIN")  # one snapshot for all tables
            check_version(database.execute("PRAGMA user_version").fetchone()[0], VERSION)
            yield database
    except (sqlite3.Error, ValueError) as error:
        raise WaLabError(
            f"{file} cannot be read: {error}. If it is damaged, restore it, or delete it and score again."
        ) from error


def _select(database: sqlite3.Connection, row: type[R], model: str | None, case: str | None) -> list[R]:
    """A table's rows, with their types checked: SQLite does not notice most damage within a row."""
    given: dict[str, str] = {name: value for name, value in (("model", model), ("case", case)) if value is not None}
    where = " AND ".join(["1", *(f"[{name}] = :{name}" for name in given)])
    names = ", ".join(f"[{name}]" for name in row._fields)
    rows = database.execute(f"SELECT {names} FROM {TABLES[row]} WHERE {where}", given).fetchall()
    for (name, kinds), column in zip(column_types(row).items(), zip(*rows, strict=True), strict=False):
        if not set(map(type, column)).issubset(kinds):
            raise ValueError(f"the column {TABLES[row]}.{name} holds a value of the wrong type")
    return list(map(row._make, rows))


def _series(
    contents: Contents, model: str | None, case: str | None
) -> Iterator[tuple[tuple[str, str, str], tuple[int, np.ndarray]]]:
    """For each result with a value, its frame count and its raw values, a row for each name."""
    keys_by_file = defaultdict(list)
    for key, result in contents.results.items():
        if result.error is None:
            keys_by_file[contents.files[key]].append(key)
    for file, keys in keys_by_file.items():
        with _reading(file) as database:
            blobs = {row[:3]: row.raw for row in _select(database, SeriesRow, model, case)}
            for key in keys:
                frame_count, blob = contents.results[key].frame_count or 0, blobs.get(key)
                names, length = len(RAW_VALUES[key[2]]), (frame_count - 1) // _FRAME_SPACING[key[2]][1]
                if not blob or len(blob) != 8 * names * length:
                    raise ValueError(f"the per-frame values of {'/'.join(key)} do not fit {frame_count} frames")
                yield key, (frame_count, np.frombuffer(blob, "<f8").reshape(names, length))
