"""Reading JSON and JSON Lines against a schema, with errors that name the file and the cause."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from wa_lab.errors import WaLabError
from wa_lab.files import user_path

#: A whole benchmark for one model takes about 10 MB.
MAX_FILE_BYTES = 4 * 2**30
#: Of what is held in memory whole: a JSON file, and one line of JSON Lines.
MAX_JSON_BYTES, MAX_LINE = 256 * 2**20, 4 * 2**20

Schema = TypeVar("Schema", bound=BaseModel)


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[TextIO]:
    """Open a user's UTF-8 file, with or without a byte-order mark."""
    path, limit = user_path(path), limit or MAX_FILE_BYTES
    try:
        if path.stat().st_size > limit:
            raise WaLabError(f"{path} is larger than the limit of {limit >> 20:,} MiB; split it.")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise WaLabError(f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet: 'CSV UTF-8').") from None
    except OSError as error:
        raise WaLabError(f"{path.absolute()} cannot be read: {error.strerror}.") from None


def parse(schema: type[Schema], text: str, where: object, what: str) -> Schema:
    try:
        return schema.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise WaLabError(f"{where} is not {what}: {f'{field}: ' if field else ''}{cause}.") from None


def read_json(path: Path, schema: type[Schema], what: str) -> Schema:
    with open_text(path, MAX_JSON_BYTES) as file:
        return parse(schema, file.read(), path, what)


def read_json_lines(path: Path, schema: type[Schema], what: str) -> Iterator[Schema]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), start=1):
            if len(line) > MAX_LINE:
                raise WaLabError(
                    f"{path}, line {number}, is longer than the limit of {MAX_LINE >> 20} MiB; "
                    "JSON Lines holds one record a line."
                )
            if not line.isspace():
                yield parse(schema, line, f"{path}, line {number},", what)


def check_version(version: int, newest: int) -> int:
    if version > newest:
        raise ValueError(f"{version} is newer than this release reads ({newest}); upgrade wa_lab")
    return version
