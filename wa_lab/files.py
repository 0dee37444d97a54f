"""Users' paths, where the package's own files live, and writing that is all or nothing."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO, TypeVar

import msgspec
import platformdirs

from wa_lab.errors import WaLabError

PathLike = str | os.PathLike[str]
Schema = TypeVar("Schema")
MIB = 2**20
#: The limit of a JSON file, which is held in memory whole.
MAX_JSON_BYTES = 256 * MIB
#: The start of text that a spreadsheet would run as a formula, after any apostrophes that already guard it.
FORMULA_START = r"'*[=+\-@\t\r]"


def user_path(path: PathLike) -> Path:
    """A path as a user typed it, with ``~`` expanded."""
    return Path(os.path.expanduser(path))


def absolute(path: PathLike) -> Path:
    """A user's path, made absolute. Links are not resolved, since a link's own name is the one meant."""
    return Path(os.path.abspath(user_path(path)))


def real_path(path: PathLike) -> Path:
    """Where a user's path leads, through all links. It need not exist."""
    return Path(os.path.realpath(user_path(path)))


def shipped(name: str) -> Path:
    """A folder that the wheel carries inside the package and a checkout keeps beside it."""
    package = Path(__file__).parent
    in_wheel = package / "_shipped"
    if in_wheel.is_dir():
        return in_wheel / name
    return package.parent / name


def cache_folder() -> Path:
    """The folder that ``WA_LAB_CACHE`` names, or else the system's place for a user's caches."""
    return user_path(os.environ.get("WA_LAB_CACHE") or platformdirs.user_cache_dir("wa_lab"))


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming_errors(
    path: Path, action: str, *also: type[Exception], raised: type[WaLabError] = WaLabError
) -> Iterator[None]:
    """Turn the system's errors, and a library's ``also``, into "``path`` cannot be ``action``" and the cause."""
    caught: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except caught as error:
        cause = getattr(error, "strerror", None) or error
        raise raised(f"{path.absolute()} cannot be {action}: {cause}.") from error


@contextmanager
def open_text(path: Path, limit: int = MAX_JSON_BYTES) -> Iterator[TextIO]:
    """Open a user's UTF-8 file of at most ``limit`` bytes, with or without a byte-order mark."""
    path = user_path(path)
    with naming_errors(path, "read"):
        if path.stat().st_size > limit:
            raise WaLabError(f"{path} is larger than the limit of {limit // MIB:,} MiB. Split it into smaller files.")
        try:
            with path.open(encoding="utf-8-sig") as file:
                yield file
        except UnicodeDecodeError:
            raise WaLabError(
                f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, choose 'CSV UTF-8')."
            ) from None


def read_json(path: Path, schema: type[Schema], what: str) -> Schema:
    """The content of a JSON file as ``schema``, any type that msgspec knows. ``what`` is such as "a bounds file"."""
    with open_text(path) as file:
        text = file.read()
    try:
        return msgspec.convert(json.loads(text), schema)  # json takes the NaN that Python programs write
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise WaLabError(f"{path} is not {what}: {error}.") from None


def check_version(version: int, newest: int) -> None:
    """Refuse a format that is newer than this release. It raises ``ValueError``, as a schema's checks must."""
    if version > newest:
        raise ValueError(f"its version {version} is newer than this release reads ({newest}); upgrade wa_lab")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside ``path``, which takes its place only if the block succeeds."""
    path = user_path(path)
    if path.is_dir():
        raise WaLabError(f"{path} is a folder. Name a file to write.")
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        with naming_errors(path, "written"):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes ``path`` only if the block succeeds. ``path`` must be new or empty."""
    path = real_path(path)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with naming_errors(path, "written"):
            if path.exists() and (path.is_file() or any(path.iterdir())):
                raise WaLabError(f"{path} already holds something. Name a new or empty folder.")
            draft.mkdir(parents=True)
            yield draft
            draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Write a whole UTF-8 file or nothing. Line endings stay as ``text`` has them, and a link stays a link."""
    with replacing(real_path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def spreadsheet_text(cell: object) -> object:
    """A cell for a CSV file. Text that a spreadsheet would run gets a leading apostrophe, which keeps it text."""
    if isinstance(cell, str) and re.match(FORMULA_START, cell):
        return f"'{cell}"
    return cell
