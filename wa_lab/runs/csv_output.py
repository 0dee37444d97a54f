"""Tables as CSV, in which no cell is one that a spreadsheet would run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from wa_lab.files import PathLike, spreadsheet_text, user_path
from wa_lab.ownership import Purpose

#: Without this at its start, Excel misreads all but ASCII in a file.
_BYTE_ORDER_MARK = "\ufeff"


def to_csv(table: pd.DataFrame) -> str:
    """A table as CSV text."""
    text_columns = table.select_dtypes(["str", "object", "category"]).columns
    guarded = table.assign(**{name: table[name].map(spreadsheet_text) for name in text_columns})
    return guarded.rename(columns=spreadsheet_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: PathLike, purpose: str, inputs: Iterable[Path] = ()) -> None:
    """Write a table. It replaces only what was written for the same ``purpose``, and none of ``inputs``."""
    write_csv_files({user_path(path): table}, purpose, inputs)


def write_csv_files(tables: Mapping[Path, pd.DataFrame], purpose: str, inputs: Iterable[Path] = ()) -> None:
    """Write each table to its file, as ``write_csv`` does. If any file is refused, none is written."""
    texts = {path: _BYTE_ORDER_MARK + to_csv(table) for path, table in tables.items()}
    Purpose(purpose).write(texts, inputs)
