"""The cells of a user's table as text, from a file as spreadsheets save it or from a DataFrame; and writing one."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, check_output, user_path, write_text
from wa_lab.names import KEY, listing
from wa_lab.schema import open_text
from wa_lab.table import own_labels, tidy_names, typed_labels

#: A table is held in memory whole, at a few times its size.
MAX_BYTES, MAX_ROWS = 512 * 2**20, 1_000_000
_HEADER_WITHIN = 20  # lines; a title or export details may stand above the header
_CELLS_AT_ONCE = 1_000_000
_FORMULA = r"'*[=+\-@\t\r]"  # a spreadsheet would run this; a leading apostrophe keeps it text


@dataclass(frozen=True)
class Cells:
    source: str  # for messages
    unit: str  # what the index counts: "line" or "row"
    known: pd.DataFrame  # the columns asked for, as stripped text
    labels: pd.DataFrame  # the user's own

    def refuse(self, column: pd.Series, bad: pd.Series, cause: str) -> None:
        if bad.any():
            place = bad.idxmax()
            value = f" {column[place]!r}" if column[place] else ""
            raise WaLabError(f"{self.source}, {self.unit} {place}: {column.name}{value} {cause}.")


def read_cells(table: Path | pd.DataFrame, is_known: Callable[[str], bool]) -> Cells:
    """Headers are matched whatever their case and spacing. ``model`` and ``case`` (or ``sample_id``) are required."""
    if isinstance(table, pd.DataFrame):
        source, unit = "The DataFrame", "row"
        cells = table.reset_index(drop=not any(name and name not in table for name in table.index.names))
        if not _is_header(list(map(str, cells.columns))):
            raise WaLabError(f"{source} needs the columns 'model' and 'case', and has {listing(cells.columns, 8)}.")
    else:
        source, unit, cells = str(table), "line", _read_file(table)
    if cells.empty:
        raise WaLabError(f"{source} has a header but no rows.")
    names = [_column_name(str(cell)) for cell in cells.columns]
    if "case" not in names:
        names[names.index("sample_id")] = "case"
    cells.columns = [name if is_known(name) else str(cell).strip() for name, cell in zip(names, cells, strict=True)]
    if twice := [name for name in cells.columns[cells.columns.duplicated()] if is_known(name)]:
        raise WaLabError(f"{source} has more than one column named {listing(twice)}.")
    if twice := [name for name in cells.columns[cells.columns.duplicated()] if name]:
        warn(f"{source} has more than one column named {listing(twice)}; the first is kept.")
    cells = cells.loc[:, ~cells.columns.duplicated() & (cells.columns != "")]

    known = cells[[name for name in cells if is_known(name)]].astype("str").fillna("")
    labels = cells[own_labels(cells.drop(columns=known.columns))]
    tidy = _stripped if isinstance(table, pd.DataFrame) else _as_typed
    for name in known:
        known[name] = tidy_names(known[name], tidy) if name in KEY else tidy(known[name])
    if not isinstance(table, pd.DataFrame):
        labels = typed_labels(labels.apply(tidy))
    result = Cells(source, unit, known, labels)
    for name in ("model", "case"):
        result.refuse(known[name], known[name] == "", "is empty (remove totals, units and notes)")
    return result


def _stripped(text: pd.Series) -> pd.Series:
    return text.str.replace("\xa0", " ").str.strip()


def _as_typed(text: pd.Series) -> pd.Series:
    text = _stripped(text)
    return text.mask(text.str.match("'" + _FORMULA), text.str[1:])


def _column_name(cell: str) -> str:
    return re.sub(r"\s+", "_", cell.strip().lower())


def _is_header(cells: list[str]) -> bool:
    names = set(map(_column_name, cells))
    return "model" in names and bool(names & {"case", "sample_id"})


def _read_file(path: Path) -> pd.DataFrame:
    """Every column as text, indexed by line number."""
    try:
        with open_text(path, MAX_BYTES) as file:
            above, line, separator = _find_header(path, file)
            reader = csv.reader(chain([line], file), delimiter=separator, skipinitialspace=True, strict=True)
            header = next(reader)
            header = header[: max(i for i, name in enumerate(header) if name.strip()) + 1]
            rows = _rows(path, ((above + reader.line_num, row) for row in reader), len(header))
            parts = [pd.DataFrame(columns=header, dtype="str")]
            while part := dict(islice(rows, _CELLS_AT_ONCE // len(header) + 1)):
                parts.append(pd.DataFrame(list(part.values()), list(part), header, dtype="str"))
    except csv.Error as error:
        raise WaLabError(f"{path} is not valid CSV: {error}.") from None
    return pd.concat(parts)


def _find_header(path: Path, file: TextIO) -> tuple[int, str, str]:
    for above, line in enumerate(islice(file, _HEADER_WITHIN)):
        for separator in ",;\t":
            if _is_header(next(csv.reader([line], delimiter=separator, skipinitialspace=True))):
                return above, line, separator
    raise WaLabError(f"{path} has no header row with the columns 'model' and 'case'.")


def _rows(path: Path, rows: Iterator[tuple[int, list[str]]], width: int) -> Iterator[tuple[int, list[str]]]:
    for count, (line, row) in enumerate(((line, row) for line, row in rows if "".join(row).strip()), start=1):
        if count > MAX_ROWS:
            raise WaLabError(f"{path} is longer than the limit of {MAX_ROWS:,} rows; split it.")
        if len(row) < width or "".join(row[width:]).strip():
            raise WaLabError(f"{path}, line {line}, has {len(row)} cells where the header has {width}.")
        yield line, row[:width]


def to_csv(table: pd.DataFrame) -> str:
    """With no cell, and no header, that a spreadsheet would run."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

    text = {name: table[name].map(safe) for name in table.select_dtypes(["str", "object", "category"])}
    return table.assign(**text).rename(columns=safe).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: PathLike, inputs: Iterable[Path] = ()) -> None:
    """It replaces only a table that begins with the same column, and none of ``inputs``."""
    path, content = user_path(path), "\ufeff" + to_csv(table)  # without the mark, Excel misreads all but ASCII

    def is_alike(old: Path) -> bool:
        with old.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(1000).startswith(re.split("[,\n]", content[1:1000])[0] + ",")

    check_output(path, "such a table", is_alike, inputs)
    write_text(path, content)
