"""The rows of a run's SQLite tables. Each class names one table's columns, in order, with their types."""

from typing import NamedTuple, get_args


class VideoRow(NamedTuple):
    model: str
    case: str
    suite: str | None
    path: str  # absolute, or relative to the run folder
    stamp: str
    sha256: str  # empty until the video has been read
    written: int  # nanoseconds since 1970


class ResultRow(NamedTuple):
    model: str
    case: str
    metric: str
    sha256: str
    written: int
    protocol: str
    provenance: int | None = None  # an id in the table "provenance"
    error: str | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    frame_count: int | None = None
    warning: str | None = None
    repeated_share: float | None = None
    aepe: float | None = None
    magnitude: float | None = None
    mse: float | None = None
    mse_wrapped: float | None = None
    mse_blend: float | None = None
    ssim: float | None = None
    lpips: float | None = None


class SeriesRow(NamedTuple):
    model: str
    case: str
    metric: str
    raw: bytes | None  # little-endian float64: all of the metric's first raw value, then all of its second, ...


Row = VideoRow | ResultRow | SeriesRow
TABLES: dict[type[Row], str] = {VideoRow: "videos", ResultRow: "results", SeriesRow: "series"}
_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL", bytes: "BLOB"}


def column_types(row: type[Row]) -> dict[str, tuple[type, ...]]:
    """The Python types that each column may hold."""
    return {name: get_args(kind) or (kind,) for name, kind in row.__annotations__.items()}


def create_statement(row: type[Row]) -> str:
    columns = ", ".join(f"[{name}] {_SQL_TYPES[kinds[0]]}" for name, kinds in column_types(row).items())
    key = ", ".join(f"[{name}]" for name in ("model", "case", "metric") if name in row._fields)
    return f"CREATE TABLE {TABLES[row]} ({columns}, PRIMARY KEY ({key}))"
