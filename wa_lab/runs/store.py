"""Reading a run folder: ``run.json``, and a SQLite file for each writer, as docs/reference/run-folder.md says."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, check_version, read_json
from wa_lab.metrics import RAW
from wa_lab.names import KEY
from wa_lab.protocol import Protocol
from wa_lab.table import MEASURED_BY, MEASUREMENTS, VIDEO_NUMBERS, VIDEO_TEXT, composed_names, conform, typed_labels

VERSION = 2
MAX_SHARDS = 100_000

#: The columns that are read, with their types. A result holds ``FACTS`` of its video, and the means of raw values.
FACTS = {name: "str" for name in VIDEO_TEXT if name not in ("path", "sha256")} | dict.fromkeys(VIDEO_NUMBERS, "float")
MEANS = dict.fromkeys(RAW, "float")
_ROW = dict.fromkeys([*KEY, "sha256"], "str") | {"written": "int64"}
_VIDEO = _ROW | dict.fromkeys(["suite", "labels", "path", "stamp"], "str")
_RESULT = _ROW | dict.fromkeys(["metric", "protocol", "error"], "str")

#: What version 1 leaves unsaid of its series.
_OLD_SERIES = {
    "aepe": {"names": "aepe magnitude", "first": 0, "stride": 1},
    "smoothness": {"names": "mse mse_wrapped mse_blend ssim lpips", "first": 1, "stride": 2},
}
_SERIES_OF_HASHES = """
SELECT * FROM results NATURAL LEFT JOIN series WHERE error IS NULL AND sha256 IN (SELECT value FROM json_each(?))
"""
#: A series that leaves this many frames in a row without a value is damaged, and its table could fill the memory.
_LONGEST_GAP = 1000
_MISFIT = "its per-frame values do not fit their videos"

#: One video's raw values by name, each with an entry for every frame.
Series = dict[str, np.ndarray]


class Header(msgspec.Struct):
    """The contents of ``run.json``."""

    format: Literal["wa_lab run"]
    version: int
    protocols: dict[str, str]

    def __post_init__(self) -> None:
        check_version(self.version, VERSION)
        for protocol in self.protocols.values():
            Protocol.parse(protocol)


class _Start(msgspec.Struct):
    """What is read of a record in the table ``provenance``."""

    started: str
    models: list[str]
    shard: int
    shards: Annotated[int, msgspec.Meta(le=MAX_SHARDS)]
    weights_folder: str | None
    meters: dict[str, Any]
    found: dict[str, int] = {}


class RunFolder:
    """The run folder at ``path``. Every method reads it anew."""

    HEADER = "run.json"

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()

    def is_run(self) -> bool:
        return (self.path / self.HEADER).is_file()

    def protocols(self) -> dict[str, str]:
        """Return the protocol of each of the run's metrics. A folder that is no run yet has none."""
        return read_json(self.path / self.HEADER, Header, "a wa_lab run").protocols if self.is_run() else {}

    def videos(self) -> pd.DataFrame:
        """Return a row for each video, as ``table.conform`` gives it."""
        records = self.records().dropna(subset="path")
        results = self.results(records, FACTS | MEANS)
        columns: dict[str, Any] = {}
        for metric, protocol in self.protocols().items():
            own = results[results.metric == metric].reindex(records.index)
            status = pd.Series(Protocol.parse(protocol).status, records.index)
            status = status.mask(own.error.notna(), "failed").mask(own.metric.isna(), "not_run")
            columns |= video_columns(metric, own.assign(status=status, protocol=protocol))
        facts = results[list(FACTS)].groupby(level=0).last()
        videos = records[[*KEY, "suite", "path", "sha256"]].assign(**columns)
        return conform(videos.join([facts, typed_labels(label_columns(records.labels))])).reset_index(drop=True)

    def series(self, hashes: list[str]) -> Iterator[tuple[dict[str, Any], Series]]:
        """Yield each successful result of the videos that have these hashes, with its per-frame values."""
        for file in self._files():
            with reading(file) as database:
                rows = database.execute(_SERIES_OF_HASHES, [json.dumps(hashes)])
                names = [name for name, *_ in rows.description]
                for row in rows:
                    result = dict(zip(names, row, strict=True))
                    yield result, series_of(_OLD_SERIES.get(result["metric"], {}) | result)

    def provenance(self) -> list[dict[str, Any]]:
        """Return the weights, devices and versions for each time that the run was written to, oldest first."""
        records = []
        for file in self._files():
            with reading(file) as database:
                for (text,) in database.execute("SELECT record FROM provenance ORDER BY id"):
                    msgspec.json.decode(text, type=_Start)
                    records.append(json.loads(text))
        return sorted(records, key=itemgetter("started"))

    def records(self) -> pd.DataFrame:
        """Return the newest row of each video, with its path made absolute. A pruned video has no path."""
        rows = self._read("videos", _VIDEO).sort_values([*KEY, "written"])
        rows = rows.drop_duplicates(KEY, keep="last", ignore_index=True)
        is_relative = ~rows.path.str.match(r"/|[A-Za-z]:\\|\\\\")  # on any system that may have written the run
        rows.loc[is_relative, "path"] = f"{self.path}{os.sep}" + rows.path[is_relative]
        return rows

    def results(self, records: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
        """Return the results that count for ``records``, with some further ``columns``, under their records' index.

        Of those for a video's present content, a value beats a failure, and then the newest wins.
        """
        rows = self._read("results", _RESULT | columns)
        protocols = self.protocols()  # only now, as another writer may have added a metric
        for row in rows.drop_duplicates(["metric", "protocol"]).itertuples():
            if row.protocol != protocols.get(str(row.metric)):
                raise _damaged(
                    row.file, f"it holds {row.metric} measured as {row.protocol}, unlike the rest of the run"
                )
        content = [*KEY, "sha256"]
        rows = rows.drop(columns="protocol").merge(records[content].reset_index(names="video")).drop(columns=content)
        rows = rows.assign(has_value=rows.error.isna()).sort_values(["has_value", "written"], kind="stable")
        return rows.drop_duplicates(["video", "metric"], keep="last").set_index("video")

    def _files(self) -> list[Path]:
        return sorted(self.path.glob("results*.sqlite"))

    def _read(self, table: str, types: dict[str, str]) -> pd.DataFrame:
        """Return the rows of all files, each naming its ``file``. A column that a file lacks is empty."""
        parts = [pd.DataFrame(columns=list(types)).astype(types).assign(file=None)]
        for file in self._files():
            with reading(file) as database:
                names = ", ".join(f"[{name}]" for name in columns_of(database, table) if name in types)
                for rows in pd.read_sql(f"SELECT {names} FROM {table}", database, chunksize=5000):
                    part = rows.reindex(columns=list(types)).astype(types).fillna({"sample": ""})
                    if part[list(_ROW)].isna().any(axis=None):
                        raise ValueError("a row does not name its video")
                    parts.append(part.assign(file=file))
        rows = pd.concat(parts, ignore_index=True)
        rows[KEY] = rows[KEY].apply(composed_names)  # version 1 kept the file system's Unicode form
        return rows


@contextmanager
def reading(file: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a writer's file. Whatever is wrong with it becomes an error that names it."""
    try:
        # Not read-only: a killed writer leaves a journal, which the next reader must roll back.
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, timeout=120)) as database:
            check_version(version_of(database), VERSION)
            yield database
    except (sqlite3.Error, pd.errors.DatabaseError, msgspec.DecodeError, ValueError, TypeError) as error:
        if os.path.exists(f"{file}-journal"):
            raise WaLabError(
                f"{file} cannot be read here: {error}. A writer was stopped, and its last step can only be undone "
                "where the run may be written. Copy the whole folder there, with the -journal file."
            ) from error
        raise _damaged(file, error) from error


def version_of(database: sqlite3.Connection) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version < 1:
        raise ValueError("it is empty")
    return version


def columns_of(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for name, *_ in database.execute(f"SELECT * FROM {table} LIMIT 0").description]


def _damaged(file: object, cause: object) -> WaLabError:
    return WaLabError(f"{file} cannot be read: {cause}. Restore it, or move it away and score again.")


def label_columns(labels: pd.Series) -> pd.DataFrame:
    """Return a column of text for each label in a column of JSON."""
    texts = labels.fillna("{}").tolist()
    try:
        parsed = {text: msgspec.json.decode(text, type=dict[str, str]) for text in set(texts)}
    except msgspec.DecodeError as error:
        raise _damaged("A run's file of results", error) from error
    return pd.DataFrame([parsed[text] for text in texts], labels.index, dtype="str")


def video_columns(metric: str, result: Any) -> dict[str, Any]:
    """Return what a metric's result, or a table of them, puts into ``run.videos``."""
    columns: dict[str, Any] = {}
    for measurement, names in MEASUREMENTS.items():
        if MEASURED_BY[measurement] == metric:
            columns |= {name: result.get(name) for name in names}
            columns |= {f"{measurement}_{part}": result[part] for part in ("status", "error", "protocol")}
    return columns


def series_of(result: dict[str, Any]) -> Series:
    """Return the per-frame values in a row of the table ``series``, which also has its video's ``frame_count``."""
    first, stride, raw, names = itemgetter("first", "stride", "raw", "names")(result)
    if not raw or not names or not 0 <= first < _LONGEST_GAP or not 0 < stride < _LONGEST_GAP:
        raise ValueError(_MISFIT)
    names = str(names).split()
    matrix = np.frombuffer(raw, "<f8").reshape(len(names), -1)
    end = first + stride * (matrix.shape[1] - 1) + 1
    # Version 1 could hold a folder of frames that grew from one metric's pass to the next.
    length = max(result["frame_count"], end)
    if length > end + _LONGEST_GAP:
        raise ValueError(_MISFIT)
    values = np.full((len(names), int(length)), np.nan)
    values[:, first:end:stride] = matrix
    return dict(zip(names, values, strict=True))


def frame_table(videos: pd.DataFrame, series: list[Series]) -> pd.DataFrame:
    """Return the table ``run.frames`` of some ``videos``, from the per-frame values of each."""
    lengths = np.array([max(map(len, own.values()), default=0) for own in series], int)
    starts = lengths.cumsum() - lengths
    values = {name: np.full(lengths.sum(), np.nan) for name in RAW}
    for start, own in zip(starts.tolist(), series, strict=True):
        for name, column in own.items():
            values[name][start : start + len(column)] = column
    keys = {part: videos[part].array.repeat(lengths) for part in KEY}
    frame = np.arange(lengths.sum()) - starts.repeat(lengths)
    return pd.DataFrame({**keys, "frame": frame, **values}, copy=False)


def shard_of(key: Iterable[str], shards: int) -> int:
    """Return a video's shard. It goes by name, so that shards agree even if videos are added between their starts."""
    name = "/".join(key).removesuffix("/")
    return int.from_bytes(sha256(name.encode()).digest()[:8]) % shards


def shards_due(folders: Iterable[PathLike], waiting: Iterable[Sequence[str]] = ()) -> list[str]:
    """Return the shards, like "2/4", that have yet to begin in any of ``folders``, or hold a video that is ``waiting``.

    A start counts only if it found as many videos of the model as the latest did.
    """
    starts = [start for folder in folders for start in RunFolder(folder).provenance()]
    begun = defaultdict(set)
    latest = {}
    for start in sorted(starts, key=itemgetter("started")):
        for model, metric in product(start["models"], start["meters"]):
            work = (model, metric, start.get("found", {}).get(model))
            begun[work, start["shards"]].add(start["shard"])
            latest[model, metric] = work, start["shards"]

    covered = {work for (work, shards), numbers in begun.items() if len(numbers) == shards}
    due = set()
    for work, shards in latest.values():
        if work not in covered:
            due |= {(shards, number) for number in range(shards) if number not in begun[work, shards]}
    split_of = {model: shards for (model, _), (_, shards) in latest.items() if shards > 1}
    due |= {(split_of[key[0]], shard_of(key, split_of[key[0]])) for key in waiting if key[0] in split_of}
    return [f"{number}/{shards}" for shards, number in sorted(due)]
