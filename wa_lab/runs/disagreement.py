"""Refusing a source that says two things of one video. The order of a source's rows never decides anything."""

from __future__ import annotations

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.names import KEY, counted, listing
from wa_lab.table import CASE_FACTS, MEASUREMENTS, key_of, own_labels


def refuse_disagreement(table: pd.DataFrame, sources: pd.Series) -> None:
    """Refuse rows of one source that hold the same measurement of one video, and differ.

    They differ if a label does, or if they have one status and other values. Rows that hold different measurements
    complete each other. ``sources`` names each row's source.
    """
    repeated = table[KEY].assign(source=sources).duplicated(keep=False)
    if not repeated.any():
        return
    rows = table[repeated]
    labels = [*own_labels(rows), *CASE_FACTS]
    for name, values in MEASUREMENTS.items():
        tried = rows[rows[f"{name}_status"] != "not_run"]
        video = [sources[tried.index], *(tried[part] for part in KEY)]
        results = [*values, f"{name}_protocol", "path", "sha256"]
        other_label = _varies(tried[labels], video)
        other_result = _varies(tried[results], [*video, tried[f"{name}_status"]], count_empty=True)
        differs = other_label.join(other_result)
        if differs.any(axis=None):
            raise _refusal(tried, sources, differs, list(other_label))


def _varies(columns: pd.DataFrame, groups: list[pd.Series], count_empty: bool = False) -> pd.DataFrame:
    """For each cell, whether its column has several values among the rows of its group."""
    grouped = columns.astype("str").groupby(groups)
    return grouped.transform("nunique", dropna=not count_empty) > 1


def _refusal(rows: pd.DataFrame, sources: pd.Series, differs: pd.DataFrame, labels: list[str]) -> WaLabError:
    disputed = rows[differs.any(axis=1)]
    first = disputed.index[0]
    source = sources[first]
    videos = disputed[sources[disputed.index] == source].drop_duplicates(KEY)
    columns = list(differs.columns[differs.loc[first]])
    telling = [column for column in columns if column in labels]
    if telling:
        remedy = f"If the column {telling[0]!r} tells several videos of one case apart, rename it to 'sample'."
    else:
        remedy = "If they are several videos of a case, tell them apart in a column 'sample'."
    return WaLabError(
        f"{source} has rows that disagree for {counted(len(videos), 'video')}: those of {key_of(rows.loc[first])} "
        f"differ in {listing(columns)}. {remedy} Otherwise keep one row for each video. Put retries in a source of "
        "their own, and load it last."
    )
