"""The cells of a user's table as text, from a file as spreadsheets save it or from a DataFrame."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd

from wa_lab.errors import WaLabError, quoted, warn
from wa_lab.files import FORMULA_START
from wa_lab.names import KEY, listing
from wa_lab.schema import open_text
from wa_lab.table import own_labels, typed_labels

#: There are limits because a table is held in memory whole, at a few times its size.
MAX_BYTES = 512 * 2**20
MAX_ROWS = 1_000_000
#: How many lines are searched for the header. A title or export details may stand above it.
_HEADER_WITHIN = 20
#: How many cells are held as Python's strings at a time. In a DataFrame they take less room.
_CELLS_AT_ONCE = 1_000_000
_SEPARATORS = (",", ";", "\t")
#: A number with either decimal mark, or none.
_NUMBER = r"-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?"
#: A number such as 1,288, whose comma may separate thousands or decimals.
_AMBIGUOUS_COMMA = r"[1-9]\d{0,2},\d{3}"

#: Says whether a column, named in lower case with underscores, is one that the caller reads.
IsKnown = Callable[[str], bool]


@dataclass(frozen=True)
class Cells:
    """A user's table, split into the columns that were asked for and the user's own."""

    #: The table's name in messages.
    source: str
    #: What the index counts: "line" or "row".
    unit: str
    #: The columns that were asked for, as stripped text.
    known: pd.DataFrame
    #: The user's own columns.
    labels: pd.DataFrame

    def refuse(self, column: pd.Series, bad: pd.Series, cause: str) -> None:
        """If any cell of ``column`` is ``bad``, raise an error that names the first by its place and value."""
        if not bad.any():
            return
        place = bad.idxmax()
        value = column[place]
        cell = f"{column.name} {quoted(value)}" if value != "" else column.name
        raise WaLabError(f"{self.source}, {self.unit} {place}: {cell} {cause}.")


def read_cells(table: Path | pd.DataFrame, is_known: IsKnown) -> Cells:
    """The cells of a file or a DataFrame, which must have the columns ``model`` and ``case`` (or ``sample_id``).

    Known columns are recognised whatever the case and spacing of their headers.
    """
    cells = _from_dataframe(table, is_known) if isinstance(table, pd.DataFrame) else _from_file(table, is_known)
    for name in ("model", "case"):
        column = cells.known[name]
        cells.refuse(column, column == "", "is empty (remove totals, units and notes)")
    return cells


def _from_dataframe(table: pd.DataFrame, is_known: IsKnown) -> Cells:
    """The labels keep the types that they have. A named index counts as columns."""
    source = "The DataFrame"
    index_adds_columns = any(name and name not in table for name in table.index.names)
    table = table.reset_index(drop=not index_adds_columns)
    if not _is_header(table.columns):
        raise WaLabError(f"{source} needs the columns 'model' and 'case', and has {listing(table.columns, 8)}.")
    known, labels = _split(table, source, is_known)
    return Cells(source, "row", _tidied(known, _stripped), labels)


def _from_file(path: Path, is_known: IsKnown) -> Cells:
    source = str(path)
    known, labels = _split(_read_file(path), source, is_known)
    known = _tidied(known, _as_typed)
    labels = _with_decimal_points(labels.apply(_as_typed), known)
    return Cells(source, "line", known, typed_labels(labels))


# Decimal marks


def has_decimal_commas(columns: list[pd.Series]) -> bool:
    """Whether commas are decimal marks: no number has a point, and some comma cannot separate thousands."""
    if any(text.str.contains(".", regex=False).any() for text in columns):
        return False
    for text in columns:
        with_comma = text[text.str.contains(",", regex=False)]
        if not with_comma.str.fullmatch(_AMBIGUOUS_COMMA).all():
            return True
    return False


def _with_decimal_points(labels: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """The labels with 7.5 for 7,5 in their columns of numbers, if the file's numbers have decimal commas."""
    with_commas = [name for name in labels if labels[name].str.contains(",", regex=False).any()]
    numeric = [name for name in with_commas if labels[name].str.fullmatch(f"({_NUMBER})?").all()]
    if not numeric:
        return labels
    columns = [known[name] for name in known if name not in KEY] + [labels[name] for name in numeric]
    if not has_decimal_commas([text[text.str.fullmatch(_NUMBER)] for text in columns]):
        return labels
    return labels.assign(**{name: labels[name].str.replace(",", ".") for name in numeric})


# Columns


def _split(table: pd.DataFrame, source: str, is_known: IsKnown) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The known columns under our names, and the user's own. A column with no header is dropped."""
    if table.empty:
        raise WaLabError(f"{source} has a header but no rows.")
    names = pd.Index(_column_names(table.columns, is_known))
    repeated = [name for name in names[names.duplicated()] if name]
    known_twice = [name for name in repeated if is_known(name)]
    if known_twice:
        raise WaLabError(f"{source} has more than one column named {listing(known_twice)}. Remove all but one.")
    if repeated:
        warn(
            f"{source} has more than one column named {listing(repeated)}, and only the first is kept. Rename the "
            "others to keep them."
        )
    table = table.set_axis(names, axis="columns").loc[:, ~names.duplicated() & (names != "")]
    known = [name for name in table if is_known(name)]
    others = table.drop(columns=known)
    return table[known], others[own_labels(others)]


def _column_names(headers: Iterable[object], is_known: IsKnown) -> list[str]:
    """Our name for each known column. The others keep the user's spelling."""
    typed = [str(header).strip() for header in headers]
    plain = [_plain_name(header) for header in typed]
    if "case" not in plain:
        plain[plain.index("sample_id")] = "case"
    return [ours if is_known(ours) else theirs for ours, theirs in zip(plain, typed, strict=True)]


def _plain_name(header: object) -> str:
    """A header as we name columns: "Sample ID" gives ``sample_id``."""
    return re.sub(r"\s+", "_", str(header).strip().lower())


def _is_header(cells: Iterable[object]) -> bool:
    names = {_plain_name(cell) for cell in cells}
    return "model" in names and ("case" in names or "sample_id" in names)


def _tidied(columns: pd.DataFrame, tidy: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """The columns as text, each passed through ``tidy``."""
    text = columns.astype("str").fillna("")
    for name in text:
        text[name] = tidy(text[name])
    return text


def _stripped(text: pd.Series) -> pd.Series:
    return text.str.replace("\N{NO-BREAK SPACE}", " ").str.strip()


def _as_typed(text: pd.Series) -> pd.Series:
    """A file's cells, stripped, and without the apostrophe that keeps a spreadsheet from running one."""
    text = _stripped(text)
    guarded = text.str.match("'" + FORMULA_START)
    return text.mask(guarded, text.str.removeprefix("'"))


# Files


class _Header(NamedTuple):
    line: str
    lines_above: int
    separator: str


def _read_file(path: Path) -> pd.DataFrame:
    """Every column of a file as text, indexed by line number."""
    try:
        with open_text(path, MAX_BYTES) as file:
            records = _records(file, _find_header(path, file))
            _, names = next(records)
            while not names[-1].strip():  # spreadsheets end lines with separators
                names.pop()
            return _as_table(_checked_rows(path, records, len(names)), names)
    except csv.Error as error:
        raise WaLabError(f"{path} is not valid CSV: {error}.") from None


def _find_header(path: Path, file: TextIO) -> _Header:
    """Read on to the first line that names the required columns under some separator."""
    for lines_above, line in enumerate(islice(file, _HEADER_WITHIN)):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if _is_header(cells):
                return _Header(line, lines_above, separator)
    raise WaLabError(f"{path} has no header row with the columns 'model' and 'case'. Add one, or rename its columns.")


def _records(file: TextIO, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of the header, and of each later row that is not blank."""
    lines = chain([header.line], file)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    for cells in reader:
        if not _are_blank(cells):
            yield header.lines_above + reader.line_num, cells


def _checked_rows(path: Path, records: Iterable[tuple[int, list[str]]], width: int) -> Iterator[tuple[int, list[str]]]:
    """The records, cut to the header's width. Only blank cells may stand beyond it."""
    for count, (line, cells) in enumerate(records, start=1):
        if count > MAX_ROWS:
            raise WaLabError(f"{path} is longer than the limit of {MAX_ROWS:,} rows. Split it into smaller files.")
        if len(cells) < width or not _are_blank(cells[width:]):
            raise WaLabError(
                f"{path}, line {line}, has {len(cells)} cells where the header has {width}. Check its separators and "
                "quotes."
            )
        yield line, cells[:width]


def _are_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _as_table(rows: Iterator[tuple[int, list[str]]], names: list[str]) -> pd.DataFrame:
    """Numbered rows as a table of text, which is built a part at a time."""
    rows_at_once = _CELLS_AT_ONCE // len(names) + 1
    parts = [pd.DataFrame(columns=names, dtype="str")]
    while by_line := dict(islice(rows, rows_at_once)):
        parts.append(pd.DataFrame(list(by_line.values()), index=list(by_line), columns=names, dtype="str"))
    return pd.concat(parts)
