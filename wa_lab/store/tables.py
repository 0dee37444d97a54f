"""What a run folder holds: its header, its tables, and how a file of version 1 reads as one of today."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from wa_lab.files import PathLike
from wa_lab.protocol import Protocol
from wa_lab.schema import check_version, read_json
from wa_lab.store.shards import MAX_SHARDS

VERSION = 2
HEADER = "run.json"
#: How long to wait for another process's transaction.
BUSY_SECONDS = 120

#: SQL that picks out one video, given its key.
OF_VIDEO = "model = ? AND [case] = ? AND sample = ?"

_KEY = {"model": "TEXT NOT NULL", "case": "TEXT NOT NULL", "sample": "TEXT NOT NULL"}
_CONTENT = {"sha256": "TEXT NOT NULL", "written": "INTEGER NOT NULL"}
_OF_METRIC = _KEY | {"metric": "TEXT NOT NULL"}

#: The columns that each table begins with. ``results`` gains one for each fact or raw value that is written to it.
TABLES = {
    "videos": _KEY | {"suite": "TEXT", "labels": "TEXT", "path": "TEXT", "stamp": "TEXT"} | _CONTENT,
    "results": _OF_METRIC | _CONTENT | {"protocol": "TEXT NOT NULL", "provenance": "INTEGER", "error": "TEXT"},
    "series": _OF_METRIC | {"names": "TEXT", "first": "INTEGER", "stride": "INTEGER", "raw": "BLOB"},
}

#: The columns that version 1 lacks, as SQL for their values.
_ADDED_IN_2 = {
    "videos": {"sample": "''", "labels": "NULL"},
    "results": {"sample": "''"},
    "series": {
        "sample": "''",
        "names": "CASE metric WHEN 'aepe' THEN 'aepe magnitude' ELSE 'mse mse_wrapped mse_blend ssim lpips' END",
        "first": "metric != 'aepe'",
        "stride": "1 + (metric != 'aepe')",
    },
}


class Header(BaseModel):
    format: Literal["wa_lab run"] = "wa_lab run"
    version: Annotated[int, Field(ge=1), AfterValidator(lambda version: check_version(version, VERSION))]
    protocols: dict[str, Annotated[str, AfterValidator(lambda text: str(Protocol.parse(text)))]]


class Provenance(BaseModel):
    """One writer's start, with one kind of worker."""

    model_config = ConfigDict(extra="allow")
    started: str
    models: list[str]
    shard: int = Field(ge=0)
    shards: int = Field(ge=1, le=MAX_SHARDS)
    weights_folder: str | None


def is_run(path: PathLike) -> bool:
    return Path(path, HEADER).is_file()


def read_header(folder: Path) -> Header:
    return read_json(folder / HEADER, Header, "a wa_lab run")


def results_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("results*.sqlite"))


def version_of(database: sqlite3.Connection, schema: str = "main") -> int:
    return check_version(database.execute(f"PRAGMA {schema}.user_version").fetchone()[0], VERSION)


def columns_of(database: sqlite3.Connection, table: str, schema: str = "main") -> dict[str, str]:
    """A table's columns and their declared types."""
    columns = {name: kind for _, name, kind, *_ in database.execute(f"PRAGMA {schema}.table_info({table})")}
    if not columns:
        raise ValueError(f"no such table: {table}")
    if not all(name.isidentifier() and kind in ("TEXT", "INTEGER", "REAL", "BLOB") for name, kind in columns.items()):
        raise ValueError(f"the table {table} has a malformed column")
    return columns


def as_today(table: str, version: int, schema: str = "main") -> str:
    """SQL for the rows of a table as today's version has them."""
    added = "".join(f", {value} AS [{name}]" for name, value in _ADDED_IN_2[table].items() if version == 1)
    return f"(SELECT *{added} FROM {schema}.{table})"


def create_table(database: sqlite3.Connection, name: str, columns: dict[str, str]) -> None:
    listed = ", ".join(_definition(*column) for column in columns.items())
    database.execute(f"CREATE TABLE {name} ({listed}, PRIMARY KEY ({quoted(c for c in _OF_METRIC if c in columns)}))")


def add_columns(database: sqlite3.Connection, table: str, columns: dict[str, str]) -> None:
    """Give a table those of ``columns`` that it lacks."""
    present = columns_of(database, table)
    for name, kind in columns.items():
        if name not in present:
            database.execute(f"ALTER TABLE main.{table} ADD COLUMN {_definition(name, kind)}")


def quoted(columns: Iterable[str]) -> str:
    return ", ".join(f"[{name}]" for name in columns)


def _definition(name: str, kind: str) -> str:
    """With its type checked: SQLite itself does not notice most damage within a row."""
    check = f"typeof([{name}]) IN ('null', '{kind.split()[0].lower()}')"
    return f"[{name}] {kind} CONSTRAINT [the type of {name}] CHECK ({check})"
