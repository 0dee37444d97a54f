"""Per-video raw values from a CSV file or a DataFrame. Each row is read by itself, whatever the others say."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, listing, together
from wa_lab.protocol import MEASURED, NO_WEIGHTS, UNSTATED, WRAPPED, Protocol
from wa_lab.runs.csv import read_table, refuse, respelt, with_our_columns
from wa_lab.runs.merge import RESCORING_FAILED
from wa_lab.table import (
    DERIVED,
    MEASURED_BY,
    MEASUREMENTS,
    NUMBERS,
    STATUSES,
    conform,
    in_order,
    own_labels,
    typed_labels,
)
from wa_lab.worldatlas.spec import NAMES

#: Our name for each of the benchmark's metrics that is one raw value.
_ALIASES = {theirs.metric: ours for ours, theirs in NAMES.items() if ours in RAW}
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_NUMBER = r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?"
#: A number such as 1.288 or 1.288,5, whose point may separate thousands.
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}([.][0-9]{3})+(,[0-9]+)?"


def read_values(source: Path | pd.DataFrame) -> pd.DataFrame:
    """A user's table of raw values, as ``table.conform`` gives it.

    It has ``model``, ``case``, any of the columns of ``run.videos``, and the user's own. Its scores are ignored.
    """
    if isinstance(source, pd.DataFrame):
        name = "The DataFrame"
        index_has_columns = any(level and level not in source for level in source.index.names)
        table = with_our_columns(source.reset_index(drop=not index_has_columns), name)
    else:
        name = str(source)
        table = read_table(source)
    # In ``run.videos`` and its exports, every column that is not ours is a label, whatever its name.
    is_whole = all(f"{measurement}_status" in table for measurement in NAMES)
    if not is_whole:
        table = respelt(table, ["status", "metric", "raw", *_ALIASES], name)
        table = table.rename(columns={theirs: ours for theirs, ours in _ALIASES.items() if ours not in table})
    is_long = not is_whole and "metric" in table and "raw" in table
    table = table.drop(columns=DERIVED, errors="ignore")
    numeric = table.columns.intersection([*NUMBERS, "raw"] if is_long else NUMBERS)
    if isinstance(source, Path):
        read_decimal_commas(table, numeric, name)
    for column in numeric:
        table[column] = _as_numbers(table[column], name)
    if is_long:
        table = _from_rows_per_metric(table, name)
    if table.columns.intersection(RAW).empty:
        raise WaLabError(
            f"{name} has none of the raw value columns {', '.join(RAW)}. If it lists videos to measure, give it to "
            "wa-lab score."
        )
    if isinstance(source, Path):
        table = typed_labels(table)
    table = in_order(table, ignore_index=False)  # this is cheapest before the other columns are added
    videos = _with_statuses(table, name)
    return videos if is_whole else videos.drop(columns="status", errors="ignore")


# Numbers


def read_decimal_commas(table: pd.DataFrame, numeric: pd.Index, source: str) -> None:
    """If a comma in a ``numeric`` column cannot mark thousands, write 7.5 for 7,5 there and in labels, in place."""

    def with_points(name: str) -> pd.Series:
        """The cells of a column that have a comma, with a point in its place."""
        return table[name][table[name].str.contains(",", regex=False)].str.replace(",", ".")

    numbers = (cells[cells.str.fullmatch(_NUMBER)] for cells in map(with_points, numeric))
    if all(cells.str.fullmatch(_THOUSANDS).all() for cells in numbers):
        return
    labels = [name for name in own_labels(table) if with_points(name).str.fullmatch(_NUMBER).all()]
    for name in numeric.union(labels):
        cause = "may have a thousands mark, since other numbers have decimal commas. Remove it"
        refuse(source, table[name], table[name].str.fullmatch(_THOUSANDS), cause)
        table[name] = table[name].str.replace(",", ".")


def _as_numbers(column: pd.Series, source: str) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("str")
    is_number = text.str.fullmatch(_NUMBER)
    others = text[~is_number].dropna()
    cause = "is not a plain number (use one decimal mark, and no thousands marks)"
    refuse(source, others, ~others.str.lower().isin(_NO_VALUE), cause)
    return text.where(is_number).astype("float64[pyarrow]").astype(float)


def _from_rows_per_metric(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """A row for each video, from rows that have a ``metric`` and its ``raw`` value, as the benchmark's lists do.

    A value that comes again, or has another status, begins another row.
    """
    holds = table.pop("metric").astype("str").str.lower().replace(_ALIASES)
    raw = table.pop("raw")
    ignored = holds[~holds.isin(RAW) & raw.notna()].unique()
    if len(ignored):
        warn(f"{Path(source).name} has rows of {listing(ignored)}, which are ignored. wa-lab reads {', '.join(RAW)}.")
    for name in RAW.keys() & set(holds):
        table[name] = raw.where(holds == name, table.get(name))
    video = [table[column] for column in table if column in KEY or column.endswith("status")]
    attempt = table.groupby([*video, holds], dropna=False).cumcount()
    first_row = table.index.to_series().groupby([*video, attempt], dropna=False).transform("first")
    return table.groupby(first_row).last()


# Statuses and protocols


def _with_statuses(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The table as ``conform`` gives it, with values, protocols and statuses that agree."""
    videos = conform(table)
    _refuse_unit_range(videos, source)
    unstated = [name for name in MEASUREMENTS if _settle(videos, name, table, source)]
    is_legacy = videos.smoothness_status == "legacy"
    videos["mse_wrapped"] = videos.mse_wrapped.fillna(videos.mse.where(is_legacy))
    videos["mse"] = videos.mse.mask(is_legacy)
    for name in NUMBERS:
        lowest, highest = RAW[name].limits if name in RAW else (0, 1e12)
        outside = (videos[name] < lowest) | (videos[name] > highest)
        refuse(source, videos[name], outside, f"is outside its possible range, {lowest:g} to {highest:g}")
    if unstated:
        warn(
            f"{Path(source).name} does not say how its values of {together(unstated)} were measured, so they count as "
            "proxy. For the benchmark's own values, add a 'status' column that says official (or legacy, where the "
            "MSE is wrapped)."
        )
    marked = videos.smoothness_error.str.startswith(RESCORING_FAILED)  # release 1.1 exported no other mark
    if "rescoring_failed" in table:
        marked = table.rescoring_failed.astype("str").str.lower().isin(["true", "1"])
    return videos.assign(rescoring_failed=marked & is_legacy)


def _refuse_unit_range(videos: pd.DataFrame, source: str) -> None:
    """Refuse a model whose MSE is mostly far too small for its SSIM, unless it states how that was measured.

    Frames that span 0…255 have an MSE of at least 6.5 × (1 − SSIM), where 6.5 is the lesser of SSIM's constants.
    """
    ratio = videos.mse.fillna(videos.mse_wrapped) / (1 - videos.ssim)
    typical = ratio.where(videos.smoothness_protocol.isna() & (ratio > 0)).groupby(videos.model).median()
    models = typical.index[typical < 1]
    if len(models):
        raise WaLabError(
            f"{source}: the MSE of {listing(models)} is far too small for its SSIM. If it is of pixels from 0 to 1, "
            "multiply it by 255² = 65,025. If it is right, state its protocol in a column 'smoothness_protocol'."
        )


def _settle(videos: pd.DataFrame, name: str, table: pd.DataFrame, source: str) -> bool:
    """Give a measurement the status and protocol that ``table`` claims, in place. Returns whether any is unstated."""
    values = MEASUREMENTS[name]
    standing = [f"{name}_status", f"{name}_protocol"]
    claims = table.reindex(columns=[*standing, "status", f"{MEASURED_BY[name]}_status"])
    claims.columns = ["own", "protocol", "of_row", "of_metric"]
    claims["has_values"] = videos[values].notna().any(axis=1)
    claims["is_weightless"] = videos[[value for value in values if RAW[value].needs_weights]].isna().any(axis=1)
    claims["is_wrapped"] = "mse" in values and videos.mse.isna() & videos.mse_wrapped.notna()

    kinds = claims.groupby(list(claims), sort=False, dropna=False).ngroup()
    standings = []
    for claim in claims[~kinds.duplicated()].astype(object).fillna("").itertuples():
        try:
            standings.append(_standing(name, claim))
        except ValueError as error:
            raise WaLabError(f"{source}, row {claim.Index}: {error}.") from None
    videos[standing] = pd.DataFrame(standings)[[0, 1]].astype("str").take(kinds).set_axis(videos.index)
    videos[values] = videos[values].where(videos[f"{name}_status"].isin(MEASURED), axis="index")
    return any(is_unstated for *_, is_unstated in standings)


def _standing(name: str, claim: Any) -> tuple[str, str | None, bool]:
    """The status and the protocol of one row's measurement, and whether the row left both unsaid."""
    own, of_row, of_metric = (str(text).strip().lower() for text in (claim.own, claim.of_row, claim.of_metric))
    status = own or of_row or (of_metric if of_metric in MEASURED else "not_run")
    if status not in STATUSES:
        raise ValueError(f"status {status!r} is not one of {', '.join(STATUSES)}")
    stated = Protocol.parse(str(claim.protocol)) if claim.protocol else None
    if status in ("failed", "missing") or not claim.has_values:
        return "not_run" if status in MEASURED else status, claim.protocol or None, False

    version = METRICS[MEASURED_BY[name]].version
    if claim.is_wrapped or (name, status) == ("smoothness", "legacy"):
        version = WRAPPED
        if stated and status == "legacy" != stated.status:
            raise ValueError(f"the status is legacy, but {stated} is of no wrapped MSE")
    # Whoever says proxy has changed the values, so they are no longer of the official protocol that they came with.
    if (of_row, status) == ("proxy", "official"):
        status = "proxy"
    if stated and (status, stated.status) != ("proxy", "official"):
        protocol = stated
    elif status in ("official", "legacy"):
        protocol = Protocol.benchmark(version)
    else:
        protocol = Protocol(UNSTATED, NO_WEIGHTS if claim.is_weightless else UNSTATED, 0, UNSTATED, version)
    return protocol.status, str(protocol), not stated and status == "not_run"
