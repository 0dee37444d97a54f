"""Merging sources that hold the same video and metric."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import RAW
from wa_lab.names import KEY, counted, together
from wa_lab.table import (
    CASE_FACTS,
    MEASUREMENTS,
    VIDEO_NUMBERS,
    VIDEO_TEXT,
    facts_of,
    mapped,
    metric_scores,
    own_labels,
    video_names,
)

#: The start of the error of a legacy value whose rescoring failed. It is for users; code reads ``rescoring_failed``.
_RESCORING_FAILED = "rescoring failed: "
#: Of two results for one video, the stronger wins.
_STRENGTH = {"not_run": 0, "missing": 1, "failed": 2, "legacy": 3, "proxy": 4, "official": 4}


class Merged(NamedTuple):
    """What is left of several sources."""

    #: A row per video.
    table: pd.DataFrame
    #: How many results of each measurement gave way to another.
    replaced: dict[str, int]


def merge(table: pd.DataFrame) -> Merged:
    """Reduce rows, given in source order, to one per video.

    For each measurement a value beats a failure, corrected beats legacy, and then the later source wins.
    """
    repeated = table.duplicated(KEY, keep=False)
    rivals = table[repeated]
    if rivals.empty:
        return Merged(table, dict.fromkeys(MEASUREMENTS, 0))

    strength = pd.DataFrame({name: mapped(rivals[f"{name}_status"], _STRENGTH) for name in MEASUREMENTS})
    facts = [*CASE_FACTS, *VIDEO_TEXT, *VIDEO_NUMBERS, *own_labels(table)]
    merged = _weakest_first(rivals[KEY + facts], strength.max(axis=1)).groupby(KEY)[facts].last()
    merged["rescoring_failed"] = False
    replaced = {}
    surprises = {}
    for name, values in MEASUREMENTS.items():
        _refuse_official_against_proxy(rivals, name)
        ranked = _weakest_first(rivals[KEY + values + facts_of(name)], strength[name])
        beaten = ranked.duplicated(KEY, keep="last")
        winners = ranked[~beaten].set_index(KEY)
        merged = merged.join(winners[values + facts_of(name)])
        _keep_traces_of_rescoring(merged, rivals, name)
        losers = ranked.loc[beaten & (ranked[f"{name}_status"] != "not_run"), [*KEY, f"{name}_status"]]
        replaced[name] = len(losers)
        surprises[name] = len(losers) - _count_corrected(losers, winners, name)
    _warn_of_repeats(surprises)
    _warn_of_different_files(rivals)
    return Merged(pd.concat([table[~repeated], merged.reset_index()], ignore_index=True), replaced)


def _weakest_first(rows: pd.DataFrame, strength: pd.Series) -> pd.DataFrame:
    """The rows by rising strength. Equally strong ones keep their order."""
    return rows.loc[strength.sort_values(kind="stable").index]


def _refuse_official_against_proxy(rivals: pd.DataFrame, name: str) -> None:
    status = rivals[f"{name}_status"]
    sources = rivals[KEY].assign(source=rivals[f"{name}_source"])
    clashes = sources[status == "official"].merge(sources[status == "proxy"], on=KEY, suffixes=("_official", "_proxy"))
    if len(clashes):
        first = clashes.iloc[0]
        raise WaLabError(
            f"{first.source_official} has official and {first.source_proxy} has proxy {name} values for the same "
            f"videos ({video_names(clashes.drop_duplicates(KEY))}). These do not compare, so load them separately."
        )


def _keep_traces_of_rescoring(merged: pd.DataFrame, rivals: pd.DataFrame, name: str) -> None:
    """Give an official value the wrapped MSE and the score that it replaces, and mark failed rescorings."""
    legacy_values = [RAW[value].legacy for value in MEASUREMENTS[name] if RAW[value].legacy]
    if not legacy_values:
        return
    status = f"{name}_status"
    error = f"{name}_error"

    legacy = rivals[rivals[status] == "legacy"]
    old_values = legacy.groupby(KEY)[legacy_values].last()
    is_official = merged[status] == "official"
    for value in legacy_values:
        merged[value] = merged[value].mask(is_official, merged[value].fillna(old_values[value]))

    published = metric_scores(legacy, name, Bounds.read()).reindex(rivals.index).fillna(rivals.legacy_score)
    merged["legacy_score"] = published.groupby([rivals[part] for part in KEY]).last().where(is_official)

    failures = rivals[rivals[status] == "failed"].groupby(KEY)[error].last()
    new_notes = _RESCORING_FAILED + failures.fillna("no reason given")
    earlier_notes = rivals[rivals.rescoring_failed].groupby(KEY)[error].last()
    was_tried = merged.index.isin(new_notes.index) | merged.index.isin(earlier_notes.index)
    failed = (merged[status] == "legacy") & was_tried
    merged["rescoring_failed"] |= failed
    merged[error] = merged[error].mask(failed, merged[error].fillna(new_notes).fillna(earlier_notes))


def _count_corrected(losers: pd.DataFrame, winners: pd.DataFrame, name: str) -> int:
    """How many of the results that gave way were legacy values that an official one replaced."""
    status = f"{name}_status"
    legacy = losers[losers[status] == "legacy"]
    successors = legacy[KEY].join(winners[status], on=KEY)
    return int((successors[status] == "official").sum())


def _warn_of_repeats(replaced: dict[str, int]) -> None:
    """Say how many results gave way. Correcting legacy values is the aim of a rescoring, and is not counted here."""
    counts = [counted(count, f"{name} result") for name, count in replaced.items() if count]
    if counts:
        warn(
            f"Some videos have more than one result, so {together(counts)} went unused. A value is preferred to a "
            "failure, and otherwise the source that is named last. If these are different models, give them different "
            "names."
        )


def _warn_of_different_files(rivals: pd.DataFrame) -> None:
    files = rivals.groupby(KEY).sha256.nunique()
    differing = files[files > 1].reset_index()
    if len(differing):
        warn(
            f"The sources scored different files for {video_names(differing)}. Check that each name stands for one "
            "video."
        )
