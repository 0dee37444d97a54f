"""CSV files: reading a user's table as spreadsheets save it, and writing ours so that no spreadsheet runs a cell."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from wa_lab.errors import WaLabError, quoted
from wa_lab.files import FORMULA_START, MIB, PathLike, open_text, spreadsheet_text, user_path
from wa_lab.names import listing
from wa_lab.ownership import Purpose
from wa_lab.table import COLUMNS

#: There are limits because a table is held in memory whole, at a few times its size.
MAX_BYTES = 512 * MIB
MAX_ROWS = 1_000_000
#: How many lines are searched for the header. A title or export details may stand above it.
_HEADER_WITHIN = 20
#: Without this at its start, Excel misreads all but ASCII in a file.
_BYTE_ORDER_MARK = "\ufeff"


def is_table(path: Path) -> bool:
    """Whether ``path`` is a file that is named like a table."""
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")


def read_table(path: Path) -> pd.DataFrame:
    """A user's table as stripped text, with the columns that ``with_our_columns`` gives. Empty cells are missing.

    The index holds the numbers of the rows, as a spreadsheet shows them.
    """
    rows_above, separator, header = _find_header(path)
    try:
        parsed = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(use_threads=False, skip_rows=rows_above, autogenerate_column_names=True),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: "error" if row.text.strip(f"{separator} ") else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types={f"f{place}": pa.large_string() for place in range(len(header))}),
        )
    except pa.ArrowInvalid as error:
        raise WaLabError(f"{path} cannot be read: {error}. Check its separators, and save it as CSV UTF-8.") from None
    cells = parsed.to_pandas().astype("str")
    cells.index += rows_above + 1
    # The parser closes a quote at the end of the file, and so would take all later rows for one cell.
    if "\n" in str(cells.iloc[-1, -1]) and not path.read_bytes().rstrip().endswith(b'"'):
        raise WaLabError(f"{path}, row {cells.index[-1]}, opens a quote that is never closed.")
    cells = cells.apply(_as_typed).dropna(how="all")
    if len(cells) - 1 > MAX_ROWS:
        raise WaLabError(f"{path} is longer than the limit of {MAX_ROWS:,} rows. Split it into smaller files.")
    table = cells.iloc[1:].set_axis(cells.iloc[0].fillna("").tolist(), axis="columns")
    return with_our_columns(table, path)


def _find_header(path: Path) -> tuple[int, str, list[str]]:
    """How many lines stand above the one that names the required columns, its separator, and its cells."""
    with open_text(path, MAX_BYTES) as file:
        for rows_above, line in enumerate(islice(file, _HEADER_WITHIN)):
            for separator in ",;\t":
                cells = line.replace('"', "").split(separator)
                if _is_header(cells):
                    return rows_above, separator, cells
    raise WaLabError(f"{path} has no header row with the columns 'model' and 'case'. Add one, or rename its columns.")


def _is_header(cells: Iterable[object]) -> bool:
    names = set(map(_plain, cells))
    return "model" in names and not names.isdisjoint(["case", "sample_id"])


def _plain(header: object) -> str:
    """A header as we name columns: "Sample ID" gives ``sample_id``."""
    return re.sub(r"\s+", "_", str(header).strip().lower())


def _as_typed(cells: pd.Series) -> pd.Series:
    """Cells without padding, the quotes that padding hid, and the apostrophe that keeps a formula from running."""
    if cells.str.startswith((" ", "'")).any():  # the pattern is slow, and seldom needed
        cells = cells.str.replace(f'^ +"(.*)" *$|^\'({FORMULA_START})', r"\1\2", regex=True)
    text = cells.str.strip()
    return text.mask(text == "")


def with_our_columns(table: pd.DataFrame, source: object) -> pd.DataFrame:
    """A user's table with our columns under our spelling, which must have a ``model`` and a ``case`` in every row."""
    if not _is_header(table.columns):
        raise WaLabError(f"{source} needs the columns 'model' and 'case', and has {listing(table.columns, 8)}.")
    if table.empty:
        raise WaLabError(f"{source} has a header but no rows.")
    table = respelt(table.drop(columns="", errors="ignore"), COLUMNS, source)
    if "case" not in table:
        table = table.rename(columns={"sample_id": "case"})
    for name in ("model", "case"):
        table[name] = table[name].astype("str").str.replace("\N{NO-BREAK SPACE}", " ").str.strip()
        refuse(source, table[name], table[name].isin(["", None]), "is empty (remove totals, units and notes)")
    return table


def respelt(table: pd.DataFrame, names: Collection[str], source: object) -> pd.DataFrame:
    """The table with each of ``names`` that it spells in another way, such as "Sample ID", under that name."""
    absent = set(names).difference(table.columns)
    table = table.rename(columns=lambda header: _plain(header) if _plain(header) in absent else str(header))
    repeated = table.columns[table.columns.duplicated()]
    if len(repeated):
        raise WaLabError(f"{source} has more than one column named {listing(repeated)}. Rename all but one.")
    return table


def refuse(source: object, column: pd.Series, bad: pd.Series, cause: str) -> None:
    """If any cell of ``column`` is ``bad``, raise an error that names the first by its row and value."""
    if bad.any():
        row = bad.index[bad].min()
        cell = column.name if pd.isna(column[row]) else f"{column.name} {quoted(column[row])}"
        raise WaLabError(f"{source}, row {row}: {cell} {cause}.")


def to_csv(table: pd.DataFrame) -> str:
    """A table as CSV text."""
    text_columns = table.select_dtypes(["str", "object", "category"]).columns
    guarded = table.assign(**{name: table[name].map(spreadsheet_text) for name in text_columns})
    return guarded.rename(columns=spreadsheet_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: PathLike, purpose: str, inputs: Collection[Path] = ()) -> None:
    """Write a table. It replaces only what was written for the same ``purpose``, and none of ``inputs``."""
    write_csv_files({user_path(path): table}, purpose, inputs)


def write_csv_files(tables: Mapping[Path, pd.DataFrame], purpose: str, inputs: Collection[Path] = ()) -> None:
    """Write each table to its file, as ``write_csv`` does. If any file is refused, none is written."""
    texts = {path: _BYTE_ORDER_MARK + to_csv(table) for path, table in tables.items()}
    Purpose(purpose).write(texts, inputs)
