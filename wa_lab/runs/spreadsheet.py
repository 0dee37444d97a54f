"""Per-video raw values as CSV, in the forms that spreadsheets save and open."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.protocol import CORRECTED, MEASURED, VERSIONS, WRAPPED, Protocol
from wa_lab.runs.table import KEY, MEASUREMENTS, NUMBERS, RAW, STATUSES, TEXT, conform, listing
from wa_lab.runs.worldatlas import NAMES
from wa_lab.schema import open_text

_HEADER_WITHIN = 20  # lines; a title or export details may stand above the header
_BLANK = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_FORMULA = r"'*[=+\-@\t\r]"  # a spreadsheet would run this; a leading apostrophe keeps it text
_THOUSANDS = r"[1-9]\d{0,2},\d{3}"


def to_csv(table: pd.DataFrame) -> str:
    safe = table.copy()
    for column in safe.select_dtypes("str"):
        safe[column] = safe[column].mask(safe[column].str.match(_FORMULA), "'" + safe[column])
    return safe.to_csv(index=False, lineterminator="\n")


def read_csv(path: Path) -> pd.DataFrame:
    """Read ``model``, ``case`` and any of the columns of ``run.videos``. Scores are recomputed, not read."""
    cells = _read_cells(path)
    for column in KEY:
        _refuse(path, cells[column], cells[column] == "", "is empty (remove totals, units and notes)")
    numeric = [column for column in cells if column in (*NUMBERS, "raw")]
    table = cells.drop(columns=numeric).apply(lambda text: text.mask(text.str.match("'" + _FORMULA), text.str[1:]))
    table[numeric] = _numbers(path, cells[numeric])
    if "metric" in table and "raw" in table:  # a row per metric, as in the benchmark's example lists
        for name in ("aepe", "magnitude"):
            table[name] = table.raw.where(table.metric.str.lower().isin([name, NAMES[name][0]]))
    if not set(RAW) & set(table):
        raise WaLabError(f"{path} has none of the raw value columns {', '.join(RAW)}.")
    stated = table.get("status")
    table = conform(table.assign(**{f"{name}_status": table.get(f"{name}_status", stated) for name in MEASUREMENTS}))
    for name in MEASUREMENTS:
        _settle_status(path, table, name)
    unstated = [name for name in MEASUREMENTS if table[f"{name}_protocol"].str.startswith("unstated/").any()]
    if unstated:
        warn(
            f"{path} does not say how {listing(unstated)} were measured, so they count as proxy. For the benchmark's "
            "own values, add a 'status' column that says official (or legacy, where the MSE is wrapped)."
        )
    return table.reset_index(drop=True)


def _column_name(cell: str) -> str:
    return re.sub(r"\s+", "_", cell.strip().lower())


def _read_cells(path: Path) -> pd.DataFrame:
    """The known columns as stripped text, indexed by line number."""
    with open_text(path) as file:
        text = file.read()
    try:
        above, separator = _find_header(path, text)
        reader = csv.reader(
            io.StringIO(text.split("\n", above)[-1]), delimiter=separator, skipinitialspace=True, strict=True
        )
        header = [_column_name(cell) for cell in next(reader)]
        if "case" not in header:
            header[header.index("sample_id")] = "case"
        known = [i for i, name in enumerate(header) if name in (*TEXT, *NUMBERS, "status", "metric", "raw")]
        width = max(i for i, name in enumerate(header) if name) + 1
        rows = {}
        for row in reader:
            if "".join(row).strip():
                if len(row) < width or "".join(row[width:]).strip():
                    raise WaLabError(
                        f"{path}, line {above + reader.line_num}, has {len(row)} cells where the header has {width}."
                    )
                rows[above + reader.line_num] = [row[i].strip().replace("\xa0", " ") for i in known]
    except csv.Error as error:
        raise WaLabError(f"{path} is not valid CSV: {error}.") from None
    if not rows:
        raise WaLabError(f"{path} has a header but no rows.")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=[header[i] for i in known], dtype="str")
    if cells.columns.has_duplicates:
        raise WaLabError(f"{path} has more than one column named {listing(cells.columns[cells.columns.duplicated()])}.")
    return cells


def _find_header(path: Path, text: str) -> tuple[int, str]:
    for above, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]):
        for separator in ",;\t":
            names = {
                _column_name(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            }
            if "model" in names and names & {"case", "sample_id"}:
                return above, separator
    raise WaLabError(f"{path} has no header row with the columns 'model' and 'case'.")


def _numbers(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Commas are decimal marks only where the whole file agrees and one of them cannot separate thousands."""
    everything = pd.concat([pd.Series([], dtype="str"), *(cells[column] for column in cells)])
    commas = everything[everything.str.contains(",", regex=False)]
    decimal_comma = not everything.str.contains(".", regex=False).any() and not commas.str.fullmatch(_THOUSANDS).all()
    for _, text in cells.items():
        _refuse(path, text, text.str.contains(r"[.,].*[.,]"), "is not a plain number (remove its thousands marks)")
    numbers = {}
    for column, text in cells.items():
        plain = text.str.replace(",", ".") if decimal_comma else text
        blank = text.str.lower().isin(_BLANK)
        readable = plain.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
        _refuse(path, text, ~blank & ~readable, "is not a plain number (use one decimal mark, and no thousands marks)")
        values = numbers[column] = plain.mask(blank).astype(float)
        low, high = (-1.001, 1.001) if column == "ssim" else (0, 1e12)
        _refuse(path, text, (values < low) | (values > high), "is outside its possible range")
    return pd.DataFrame(numbers, index=cells.index)


def _settle_status(path: Path, table: pd.DataFrame, name: str) -> None:
    """Make a measurement's status and protocol agree with each other and with the values present."""
    status, protocol = table[f"{name}_status"].str.lower(), table[f"{name}_protocol"]
    _refuse(path, status, ~status.isin(STATUSES), f"is not one of {', '.join(STATUSES)}")
    table.loc[status.isin(["failed", "missing"]), MEASUREMENTS[name]] = np.nan
    present = table[MEASUREMENTS[name]].notna().any(axis=1)
    wrapped = pd.Series(False, table.index)
    if name == "smoothness":
        wrapped = (status == "legacy") | (table.mse.isna() & table.mse_wrapped.notna())
        table["mse_wrapped"] = table.mse_wrapped.fillna(table.mse.where(wrapped))
        table["mse"] = table.mse.mask(wrapped)
    metric = "smoothness" if name == "smoothness" else "aepe"
    implied = pd.Series(str(Protocol("unstated", "unstated", 0, "unstated", VERSIONS[metric])), table.index)
    implied = implied.mask(status.isin(["official", "legacy"]), str(Protocol.benchmark(metric)))
    protocol = protocol.fillna(implied.mask(wrapped, implied.str.replace(CORRECTED, WRAPPED))).where(present)
    statuses = {}
    for text in protocol.dropna().unique():
        try:
            statuses[text] = Protocol.parse(text).status
        except ValueError:
            _fail(path, protocol, protocol == text, "is not a protocol")
    without_value = status.mask(status.isin(MEASURED), "not_run")
    table[f"{name}_status"] = protocol.map(statuses).astype("str").fillna(without_value)
    table[f"{name}_protocol"] = protocol
    contradicted = present & (status == "proxy") & (table[f"{name}_status"] == "official")
    _refuse(path, status, contradicted, f"contradicts {name}_protocol")


def _refuse(path: Path, column: pd.Series, bad: pd.Series, cause: str) -> None:
    if bad.any():
        _fail(path, column, bad, cause)


def _fail(path: Path, column: pd.Series, bad: pd.Series, cause: str) -> NoReturn:
    line = bad.idxmax()
    value = f" {column[line]!r}" if column[line] else ""
    raise WaLabError(f"{path}, line {line}: {column.name}{value} {cause}.")
