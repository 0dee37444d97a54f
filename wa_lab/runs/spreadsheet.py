"""Per-video raw values from a CSV file or a DataFrame."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, listing, together
from wa_lab.protocol import MEASURED, NO_WEIGHTS, UNSTATED, WRAPPED, Protocol
from wa_lab.runs.cells import Cells, has_decimal_commas, read_cells
from wa_lab.table import COLUMNS, DERIVED, MEASURED_BY, MEASUREMENTS, NUMBERS, STATUSES, conform, mapped
from wa_lab.worldatlas.spec import NAMES

#: Our name for each of the benchmark's metrics.
_OUR_NAMES = {theirs.metric: ours for ours, theirs in NAMES.items()}
#: Those that are one raw value, and so may name its column.
_ALIASES = {theirs: ours for theirs, ours in _OUR_NAMES.items() if ours in RAW}
_KNOWN_COLUMNS = {*COLUMNS, *_ALIASES, "status", "metric", "raw"}
_NUMERIC_COLUMNS = {*NUMBERS, *_ALIASES, "raw"}

_LIMITS_OF_FACTS = (0, 1e12)
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_PLAIN_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
_TWO_MARKS = r"[.,].*[.,]"
#: Release 1.1 wrote no column ``rescoring_failed``. In its files, the errors of those rows begin with this.
_RESCORING_FAILED_IN_1_1 = "rescoring failed: "


def is_table(path: Path) -> bool:
    """Whether ``path`` is a file that is named like a table."""
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")


def read_csv(source: Path | pd.DataFrame) -> pd.DataFrame:
    """A user's table of raw values, as ``table.conform`` gives it.

    It has ``model``, ``case``, any of the columns of ``run.videos``, and the user's own. Its scores are ignored.
    """
    cells = read_cells(source, lambda name: name in _KNOWN_COLUMNS)
    table = _with_numbers(cells)
    table = _with_our_names(table, cells.source)
    if "metric" in table and "raw" in table:
        table = _from_rows_per_metric(table, cells.source)
    if not _has_raw_values(table):
        raise WaLabError(
            f"{cells.source} has none of the raw value columns {', '.join(RAW)}. If it lists videos to measure, give "
            "it to wa-lab score."
        )

    ours = [name for name in table if name in COLUMNS]
    videos = conform(table[ours].join(cells.labels))
    unstated = []
    for name in MEASUREMENTS:
        if _settle_status(videos, name, _stated_status(table, name), cells):
            unstated.append(name)
    _check_limits(videos, cells)
    if unstated:
        warn(
            f"{cells.source} does not say how its values of {together(unstated)} were measured, so they count as "
            "proxy. For the benchmark's own values, add a 'status' column that says official (or legacy, where the "
            "MSE is wrapped)."
        )
    _warn_of_unit_range_mse(videos, cells.source)
    videos["rescoring_failed"] = _rescoring_failed(videos, cells)
    return videos.reset_index(drop=True)


def _has_raw_values(table: pd.DataFrame) -> bool:
    return any(name in table for name in RAW)


# Numbers


def _with_numbers(cells: Cells) -> pd.DataFrame:
    """The known columns that are not worked out anew, with numbers in place of text in the numeric ones."""
    table = cells.known.drop(columns=[*DERIVED, "rescoring_failed"], errors="ignore")
    columns = [table[name] for name in table if name in _NUMERIC_COLUMNS]
    for text in columns:
        cells.refuse(text, text.str.contains(_TWO_MARKS), "is not a plain number (remove its thousands marks)")
    decimal_commas = has_decimal_commas(columns)
    numbers = {text.name: _as_numbers(text, decimal_commas, cells) for text in columns}
    return table.assign(**numbers)


def _as_numbers(text: pd.Series, decimal_commas: bool, cells: Cells) -> pd.Series:
    plain = text.str.replace(",", ".") if decimal_commas else text
    empty = text.str.lower().isin(_NO_VALUE)
    unreadable = ~empty & ~plain.str.fullmatch(_PLAIN_NUMBER)
    cells.refuse(text, unreadable, "is not a plain number (use one decimal mark, and no thousands marks)")
    return plain.mask(empty).astype(float)


def _check_limits(videos: pd.DataFrame, cells: Cells) -> None:
    """Refuse a number that its column cannot hold. A legacy row's MSE must be in the wrapped one's column by now."""
    for name in NUMBERS:
        lowest, highest = RAW[name].limits if name in RAW else _LIMITS_OF_FACTS
        outside = (videos[name] < lowest) | (videos[name] > highest)
        cells.refuse(videos[name], outside, f"is outside its possible range, {lowest:g} to {highest:g}")


def _warn_of_unit_range_mse(videos: pd.DataFrame, source: str) -> None:
    """Warn of models whose MSE is mostly far too small for their SSIM, as when it is of pixels in 0…1.

    Frames that span 0…255 have an MSE of at least 6.5 × (1 − SSIM), where 6.5 is the lesser of SSIM's constants. A
    very dim video may have less, so this is no error.
    """
    mse = videos.mse.fillna(videos.mse_wrapped)
    has_both = mse.notna() & videos.ssim.notna()
    too_small = (mse < 1 - videos.ssim)[has_both]
    share = too_small.groupby(videos.model[has_both]).mean()
    models = share.index[share > 0.5]
    if len(models):
        warn(
            f"{source}: the MSE of {listing(models)} is far too small for its SSIM, which raises the smoothness "
            "score. If it was measured on pixels from 0 to 1, multiply it by 255² = 65,025."
        )


# The benchmark's ways to lay out a table


def _with_our_names(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The table with raw values that stand under the benchmark's names also under ours."""
    for theirs in table.columns.intersection(list(_ALIASES)):
        ours = _ALIASES[theirs]
        if ours in table:
            warn(f"{source} has both {ours} and {theirs}, so the column {theirs} is ignored.")
        else:
            table = table.assign(**{ours: table[theirs]})
    return table


def _from_rows_per_metric(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """A column for each raw value, from rows that have a ``metric`` and its ``raw`` value, as the benchmark's lists."""
    holds = table.metric.str.lower().replace(_OUR_NAMES)
    ignored = table.metric[~holds.isin(list(RAW)) & table.raw.notna()].unique()
    if len(ignored):
        warn(
            f"{source} has rows of {listing(ignored)}, which are ignored. The raw values that wa-lab reads are "
            f"{', '.join(RAW)}."
        )
    present = set(holds)
    columns = {name: table.raw.where(holds == name, table.get(name)) for name in RAW if name in present}
    table = table.assign(**columns)
    return _gathered(table, holds) if _has_raw_values(table) else table


def _gathered(table: pd.DataFrame, holds: pd.Series) -> pd.DataFrame:
    """The rows of one video's measurement gathered into the last of them, since they have one status.

    ``holds`` names the value in each row. A value that comes again, or has another status, begins another row.
    """
    video = [table[part] for part in KEY if part in table]
    attempt = table.groupby([*video, holds]).cumcount()
    statuses = [table[column].str.lower() for column in table if column.endswith("status")]
    kept = holds.isin([*RAW, *MEASUREMENTS])
    for values in MEASUREMENTS.values():
        attempts = table[holds.isin(values)].groupby([*video, attempt, *statuses])
        table.update(attempts[table.columns.intersection(values)].transform("last"))
        place_from_the_end = attempts.cumcount(ascending=False)
        kept[place_from_the_end.index[place_from_the_end > 0]] = False
    return table[kept]


# Statuses and protocols


def _stated_status(table: pd.DataFrame, name: str) -> pd.Series:
    """The status that each row claims for a measurement: in its own column, in ``status``, or in its metric's."""
    column = f"{name}_status"
    nothing = pd.Series("", table.index, dtype="str")
    of_row = table.get("status", nothing).str.lower()
    status = table.get(column, nothing).str.lower()
    status = status.mask(status == "", of_row)
    if MEASURED_BY[name] != name:
        status = status.mask(status == "", _status_of_values(table, MEASURED_BY[name]))
    status = status.mask((of_row == "proxy") & (status == "official"), "proxy")
    return status.replace("", "not_run").rename(column)


def _status_of_values(table: pd.DataFrame, metric: str) -> pd.Series:
    """How each row says that a metric is measured. Where it failed, that is what all the other rows say, or nothing."""
    status = _stated_status(table, metric)
    measured = status.isin(MEASURED)
    claims = status[measured].unique()
    return status.where(measured, claims[0] if len(claims) == 1 else "")


def _settle_status(videos: pd.DataFrame, name: str, stated: pd.Series, cells: Cells) -> bool:
    """Make a measurement's values, protocol and status agree, in place. Returns whether any value had no status."""
    values = MEASUREMENTS[name]
    cells.refuse(stated, ~stated.isin(STATUSES), f"is not one of {', '.join(STATUSES)}")
    videos.loc[stated.isin(["failed", "missing"]), values] = np.nan
    has_values = videos[values].notna().any(axis=1)
    wrapped = _move_wrapped_values(videos, name, stated)

    protocol = _stated_protocol(videos[f"{name}_protocol"].where(has_values), stated, cells)
    contradicted = wrapped & (stated == "legacy") & _status_of(protocol).isin(["official", "proxy"])
    cells.refuse(protocol, contradicted, "is not the protocol of a wrapped MSE, though the status is legacy")
    is_unstated = has_values & protocol.isna() & ~stated.isin(MEASURED)
    protocol = protocol.fillna(_implied_protocol(videos, name, stated, wrapped)).where(has_values)
    without_values = stated.mask(stated.isin(MEASURED), "not_run")
    videos[f"{name}_protocol"] = protocol
    videos[f"{name}_status"] = _status_of(protocol).fillna(without_values)
    return bool(is_unstated.any())


def _move_wrapped_values(videos: pd.DataFrame, name: str, stated: pd.Series) -> pd.Series:
    """Move the MSE of legacy rows to the column of the wrapped MSE, in place. Returns which rows are wrapped."""
    wrapped = pd.Series(False, videos.index)
    for value in MEASUREMENTS[name]:
        legacy = RAW[value].legacy
        if legacy is None:
            continue
        has_only_wrapped = videos[value].isna() & videos[legacy].notna()
        wrapped = (stated == "legacy") | has_only_wrapped
        videos[legacy] = videos[legacy].fillna(videos[value].where(wrapped))
        videos[value] = videos[value].mask(wrapped)
    return wrapped


def _stated_protocol(protocol: pd.Series, stated: pd.Series, cells: Cells) -> pd.Series:
    """The protocols that the table names, where they still hold."""
    for text in protocol.dropna().unique():
        try:
            Protocol.parse(text)
        except ValueError:
            cells.refuse(protocol, protocol == text, "is not a protocol")
    # Whoever says proxy has changed the values, so they are no longer of the official protocol that they came with.
    return protocol.mask((stated == "proxy") & (_status_of(protocol) == "official"))


def _implied_protocol(videos: pd.DataFrame, name: str, stated: pd.Series, wrapped: pd.Series) -> pd.Series:
    """The protocol of each row if it names none: the benchmark's for the benchmark's values, and else unstated."""
    needing_weights = [value for value in MEASUREMENTS[name] if RAW[value].needs_weights]
    measured_without_weights = bool(needing_weights) and videos[needing_weights].isna().all(axis=None)
    weights = NO_WEIGHTS if measured_without_weights else UNSTATED
    is_benchmarks = stated.isin(["official", "legacy"])

    def under(version: str) -> pd.Series:
        unstated = Protocol(UNSTATED, weights, 0, UNSTATED, version)
        return pd.Series(str(unstated), videos.index).mask(is_benchmarks, str(Protocol.benchmark(version)))

    current = METRICS[MEASURED_BY[name]].version
    return under(current).mask(wrapped, under(WRAPPED))


def _status_of(protocol: pd.Series) -> pd.Series:
    """The status that follows from each protocol."""
    statuses = {text: Protocol.parse(text).status for text in protocol.dropna().unique()}
    return mapped(protocol, statuses).astype("str")


def _rescoring_failed(videos: pd.DataFrame, cells: Cells) -> pd.Series:
    """The legacy rows that the table marks as having failed a rescoring."""
    if "rescoring_failed" in cells.known:
        marked = cells.known.rescoring_failed[videos.index].str.lower().isin(["true", "1"])
    else:
        marked = videos.smoothness_error.str.startswith(_RESCORING_FAILED_IN_1_1)
    return marked & (videos.smoothness_status == "legacy")
