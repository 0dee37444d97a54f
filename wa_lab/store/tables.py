"""What a run folder holds: its header, its tables, and how a file of version 1 reads as one of today."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from wa_lab.protocol import Protocol
from wa_lab.schema import check_version, read_json
from wa_lab.store.shards import MAX_SHARDS, Shard

VERSION = 2
HEADER = "run.json"
#: How long to wait for another process's transaction.
BUSY_SECONDS = 120

#: SQL that picks out one video, given its key.
OF_VIDEO = "model = ? AND [case] = ? AND sample = ?"

#: Reads the JSON in the column ``labels``.
STORED_LABELS = TypeAdapter(dict[str, str])

_TYPES = ("TEXT", "INTEGER", "REAL", "BLOB")
_KEY = {"model": "TEXT NOT NULL", "case": "TEXT NOT NULL", "sample": "TEXT NOT NULL"}
_CONTENT = {"sha256": "TEXT NOT NULL", "written": "INTEGER NOT NULL"}
_OF_METRIC = _KEY | {"metric": "TEXT NOT NULL"}

#: The columns that each table begins with. ``results`` gains one for each fact or raw value that is written to it.
TABLES = {
    "videos": _KEY | {"suite": "TEXT", "labels": "TEXT", "path": "TEXT", "stamp": "TEXT"} | _CONTENT,
    "results": _OF_METRIC | _CONTENT | {"protocol": "TEXT NOT NULL", "provenance": "INTEGER", "error": "TEXT"},
    "series": _OF_METRIC | {"names": "TEXT", "first": "INTEGER", "stride": "INTEGER", "raw": "BLOB"},
}

#: The columns that version 1 lacks, as SQL for their values. It knew only the metrics aepe and smoothness.
_ADDED_IN_2 = {
    "videos": {"sample": "''", "labels": "NULL"},
    "results": {"sample": "''"},
    "series": {
        "sample": "''",
        "names": "CASE metric WHEN 'aepe' THEN 'aepe magnitude' ELSE 'mse mse_wrapped mse_blend ssim lpips' END",
        "first": "CASE metric WHEN 'aepe' THEN 0 ELSE 1 END",
        "stride": "CASE metric WHEN 'aepe' THEN 1 ELSE 2 END",
    },
}


def _known_version(version: int) -> int:
    return check_version(version, VERSION)


def _well_formed_protocol(text: str) -> str:
    return str(Protocol.parse(text))


class Header(BaseModel):
    """The contents of ``run.json``."""

    format: Literal["wa_lab run"] = "wa_lab run"
    version: Annotated[int, Field(ge=1), AfterValidator(_known_version)]
    protocols: dict[str, Annotated[str, AfterValidator(_well_formed_protocol)]]


class Provenance(BaseModel):
    """A record of the table ``provenance``: one writer's start, with one kind of worker."""

    model_config = ConfigDict(extra="allow")
    started: str
    models: list[str]
    shard: int = Field(ge=0)
    shards: int = Field(ge=1, le=MAX_SHARDS)
    weights_folder: str | None
    meters: dict[str, Any] = {}  # by metric


def is_run(folder: Path) -> bool:
    return (folder / HEADER).is_file()


def read_header(folder: Path) -> Header:
    return read_json(folder / HEADER, Header, "a wa_lab run")


def results_file(folder: Path, shard: Shard) -> Path:
    """Return the file that the writer of ``shard`` writes."""
    if shard.of == 1:
        return folder / "results.sqlite"
    return folder / f"results-{shard.number}-of-{shard.of}.sqlite"


def results_files(folder: Path) -> list[Path]:
    """Return the files of all the run's writers."""
    return sorted(folder.glob("results*.sqlite"))


def version_of(database: sqlite3.Connection, schema: str = "main") -> int:
    """Return a file's format version, which is 0 if the file is empty. A newer one than ours is refused."""
    (version,) = database.execute(f"PRAGMA {schema}.user_version").fetchone()
    return _known_version(version)


def columns_of(database: sqlite3.Connection, table: str, schema: str = "main") -> dict[str, str]:
    """Return a table's columns and their declared types, checked so that they are safe to put into a statement."""
    columns = {name: kind for _, name, kind, *_ in database.execute(f"PRAGMA {schema}.table_info({table})")}
    if not columns:
        raise ValueError(f"no such table: {table}")
    if not all(name.isidentifier() and kind in _TYPES for name, kind in columns.items()):
        raise ValueError(f"the table {table} has a malformed column")
    return columns


def as_today(table: str, version: int, schema: str = "main") -> str:
    """Return SQL for the rows of a table of any version, as today's version has them."""
    columns = ["*"]
    if version == 1:
        columns += [f"{value} AS [{name}]" for name, value in _ADDED_IN_2[table].items()]
    return f"(SELECT {', '.join(columns)} FROM {schema}.{table})"


def primary_key(columns: Iterable[str]) -> list[str]:
    """Return those of a table's columns that tell its rows apart: the video's key, and the metric if there is one."""
    present = set(columns)
    return [name for name in _OF_METRIC if name in present]


def create_table(database: sqlite3.Connection, table: str, columns: dict[str, str]) -> None:
    definitions = ", ".join(_definition(name, kind) for name, kind in columns.items())
    database.execute(f"CREATE TABLE {table} ({definitions}, PRIMARY KEY ({quoted(primary_key(columns))}))")


def add_columns(database: sqlite3.Connection, table: str, columns: dict[str, str]) -> None:
    """Give a table those of ``columns`` that it lacks."""
    present = columns_of(database, table)
    for name, kind in columns.items():
        if name not in present:
            database.execute(f"ALTER TABLE main.{table} ADD COLUMN {_definition(name, kind)}")


def quoted(columns: Iterable[str]) -> str:
    """Return a list of columns as SQL. ``case`` is a keyword there, so every name is put in brackets."""
    return ", ".join(f"[{name}]" for name in columns)


def _definition(name: str, kind: str) -> str:
    """Return SQL for a column that checks its type: SQLite itself does not notice most damage within a row."""
    storage_class = kind.removesuffix(" NOT NULL").lower()
    return f"[{name}] {kind} CONSTRAINT [the type of {name}] CHECK (typeof([{name}]) IN ('null', '{storage_class}'))"
