"""Per-video raw values from a CSV file or a DataFrame."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, listing
from wa_lab.protocol import MEASURED, NO_WEIGHTS, UNSTATED, WRAPPED, Protocol
from wa_lab.runs.cells import Cells, read_cells
from wa_lab.runs.merge import RESCORING_FAILED
from wa_lab.table import COLUMNS, DERIVED, MEASURED_BY, MEASUREMENTS, NUMBERS, STATUSES, conform
from wa_lab.worldatlas.reports import NAMES

_BLANK = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_THOUSANDS = r"[1-9]\d{0,2},\d{3}"
#: The benchmark's names, and ours.
_OURS = {theirs: ours for ours, (theirs, _) in NAMES.items()}
_RAW_ALIASES = {theirs: ours for theirs, ours in _OURS.items() if ours in RAW}


def is_table(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")


def read_csv(source: Path | pd.DataFrame) -> pd.DataFrame:
    """Read ``model``, ``case``, any of the columns of ``run.videos``, and a user's own. Scores are recomputed."""
    cells = read_cells(source, lambda name: name in COLUMNS or name in (*_RAW_ALIASES, "status", "metric", "raw"))
    table = cells.known.drop(columns=DERIVED, errors="ignore")
    numeric = [column for column in table if column in (*NUMBERS, *_RAW_ALIASES, "raw")]
    table[numeric] = _numbers(cells, table[numeric])
    for theirs in table.columns.intersection(list(_RAW_ALIASES)):
        if _OURS[theirs] in table:
            warn(f"{cells.source}: the column {theirs} is ignored, since there is {_OURS[theirs]}.")
        else:
            table[_OURS[theirs]] = table[theirs]
    if "metric" in table and "raw" in table:
        table = _from_rows_per_metric(cells, table)
    if not set(RAW) & set(table):
        raise WaLabError(f"{cells.source} has none of the raw value columns {', '.join(RAW)}.")
    for name in table.columns.intersection(NUMBERS):
        low, high = (-1.001, 1.001) if name == "ssim" else (0, 1e12)
        cells.refuse(table[name], (table[name] < low) | (table[name] > high), "is outside its possible range")

    stated = table.get("status", pd.Series("", table.index)).str.lower()
    table["rescoring_failed"] = False
    table = conform(table[table.columns.intersection(list(COLUMNS))].join(cells.labels))
    for name in MEASUREMENTS:
        own = cells.known.get(f"{name}_status", stated)[table.index].str.lower()
        status = own.mask((stated == "proxy") & (own == "official"), "proxy").replace("", "not_run")
        _settle_status(cells, table, name, status.rename(f"{name}_status"))
    marked = cells.known.get("rescoring_failed", stated)[table.index].str.lower().isin(["true", "1"])
    marked |= table.smoothness_error.str.startswith(RESCORING_FAILED)  # all that earlier releases' files say
    table["rescoring_failed"] = marked & (table.smoothness_status == "legacy")
    return table.reset_index(drop=True)


def _from_rows_per_metric(cells: Cells, table: pd.DataFrame) -> pd.DataFrame:
    """From a row per ``metric`` with its ``raw`` value, as in the benchmark's example lists."""
    named = table.metric.str.lower().replace(_OURS)
    if ignored := table.metric[~named.isin(list(RAW)) & table.raw.notna()].unique().tolist():
        warn(f"{cells.source}: the rows of {listing(ignored)} are ignored; the raw values are {', '.join(RAW)}.")
    for name in RAW.keys() & set(named):
        table[name] = table.raw.where(named == name, table.get(name))
    if not set(RAW) & set(table):
        return table
    # The values under one status must share a row. A retry of them makes another.
    keys = [table[part] for part in KEY if part in table]
    attempt = table.groupby([*keys, named]).cumcount()
    kept = named.isin([*RAW, *MEASUREMENTS])
    for values in MEASUREMENTS.values():
        parts = table[named.isin(values)].groupby([*keys, attempt])
        table.update(parts[table.columns.intersection(values)].transform("last"))
        kept &= ~table.index.isin(parts.head(-1).index)
    return table[kept]


def _numbers(cells: Cells, columns: pd.DataFrame) -> pd.DataFrame:
    """Commas are decimal marks only where the whole file agrees and one of them cannot separate thousands."""
    everything = pd.concat([pd.Series([], dtype="str"), *(columns[name] for name in columns)])
    commas = everything[everything.str.contains(",", regex=False)]
    decimal_comma = not everything.str.contains(".", regex=False).any() and not commas.str.fullmatch(_THOUSANDS).all()
    for _, text in columns.items():
        cells.refuse(text, text.str.contains(r"[.,].*[.,]"), "is not a plain number (remove its thousands marks)")
    numbers = {}
    for name, text in columns.items():
        plain = text.str.replace(",", ".") if decimal_comma else text
        blank = text.str.lower().isin(_BLANK)
        readable = plain.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
        cells.refuse(text, ~blank & ~readable, "is not a plain number (use one decimal mark, and no thousands marks)")
        numbers[name] = plain.mask(blank).astype(float)
    return pd.DataFrame(numbers, index=columns.index)


def _settle_status(cells: Cells, table: pd.DataFrame, name: str, status: pd.Series) -> None:
    """Make a measurement's status and protocol agree with each other and with the values present."""
    metric, values = METRICS[MEASURED_BY[name]], MEASUREMENTS[name]
    cells.refuse(status, ~status.isin(STATUSES), f"is not one of {', '.join(STATUSES)}")
    table.loc[status.isin(["failed", "missing"]), values] = np.nan
    present = table[values].notna().any(axis=1)
    wrapped = pd.Series(False, table.index)
    for value, legacy in ((value, RAW[value].legacy) for value in values if RAW[value].legacy):
        wrapped = (status == "legacy") | (table[value].isna() & table[legacy].notna())
        table[legacy] = table[legacy].fillna(table[value].where(wrapped))
        table[value] = table[value].mask(wrapped)

    protocol = table[f"{name}_protocol"]
    statuses = {}
    for text in protocol[present].dropna().unique():
        try:
            statuses[text] = Protocol.parse(text).status
        except ValueError:
            cells.refuse(protocol, protocol == text, "is not a protocol")
    # Whoever says proxy has changed the values, so they are no longer of the official protocol that they came with.
    protocol = protocol.mask((status == "proxy") & (protocol.map(statuses) == "official"))
    if (present & protocol.isna() & ~status.isin(MEASURED)).any():
        warn(
            f"{cells.source} does not say how its values were measured, so they count as proxy. For the benchmark's "
            "own values, add a 'status' column that says official (or legacy, where the MSE is wrapped)."
        )
    weighted = [value for value in values if RAW[value].needs_weights]
    weights = NO_WEIGHTS if weighted and table[weighted].isna().all(axis=None) else UNSTATED
    implied = pd.Series(str(Protocol(UNSTATED, weights, 0, UNSTATED, metric.version)), table.index)
    implied = implied.mask(status.isin(["official", "legacy"]), str(Protocol.benchmark(metric.version)))
    protocol = protocol.fillna(implied.mask(wrapped, implied.str.replace(metric.version, WRAPPED))).where(present)
    statuses = {text: Protocol.parse(text).status for text in protocol.dropna().unique()}
    table[f"{name}_status"] = protocol.map(statuses).astype("str").fillna(status.mask(status.isin(MEASURED), "not_run"))
    table[f"{name}_protocol"] = protocol
