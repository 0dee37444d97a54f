"""Reading JSON and JSON Lines against a schema, with errors that name the file and the cause."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from wa_lab.errors import WaLabError
from wa_lab.files import naming_errors, user_path

_MIB = 2**20
#: The limit of a file that is read line by line. A whole benchmark for one model takes about 10 MB.
MAX_FILE_BYTES = 4096 * _MIB
#: The limit of a JSON file, which is held in memory whole.
MAX_JSON_BYTES = 256 * _MIB
#: The limit of one line of JSON Lines, in characters.
MAX_LINE = 4 * _MIB

Schema = TypeVar("Schema", bound=BaseModel)


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[TextIO]:
    """Open a user's UTF-8 file of at most ``limit`` bytes, with or without a byte-order mark."""
    path = user_path(path)
    limit = limit or MAX_FILE_BYTES
    with naming_errors(path, "read"):
        if path.stat().st_size > limit:
            raise WaLabError(f"{path} is larger than the limit of {limit // _MIB:,} MiB. Split it into smaller files.")
        try:
            with path.open(encoding="utf-8-sig") as file:
                yield file
        except UnicodeDecodeError:
            raise WaLabError(
                f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, choose 'CSV UTF-8')."
            ) from None


def parse(schema: type[Schema], text: str, where: object, what: str) -> Schema:
    """The record that a JSON text holds. Otherwise the error says "``where`` is not ``what``", and the first fault."""
    try:
        return schema.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        field = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            cause = f"it lacks the field {field!r}"
        elif field:
            cause = f"{field}: {cause}"
        raise WaLabError(f"{where} is not {what}: {cause}.") from None


def read_json(path: Path, schema: type[Schema], what: str) -> Schema:
    """The record in a JSON file. ``what`` names the kind of file in errors, as in "a bounds file"."""
    with open_text(path, MAX_JSON_BYTES) as file:
        return parse(schema, file.read(), path, what)


def read_json_lines(path: Path, schema: type[Schema], what: str) -> Iterator[Schema]:
    """The record on each line of a JSON Lines file. Blank lines are skipped."""
    with open_text(path) as file:
        number = 0
        while line := file.readline(MAX_LINE + 1):
            number += 1
            where = f"{path}, line {number},"
            if len(line) > MAX_LINE:
                raise WaLabError(
                    f"{where} is longer than the limit of {MAX_LINE // _MIB} MiB. Write one record on each line."
                )
            if not line.isspace():
                yield parse(schema, line, where, what)


def check_version(version: int, newest: int) -> int:
    """Return a file's format version if this release reads it. It raises ``ValueError``, as validators must."""
    if version > newest:
        raise ValueError(f"{version} is newer than this release reads ({newest}); upgrade wa_lab")
    return version
