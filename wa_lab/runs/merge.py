"""Merging sources that hold the same video and metric."""

from __future__ import annotations

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import RAW
from wa_lab.names import KEY, listing
from wa_lab.table import CASE_FACTS, MEASUREMENTS, VIDEO_NUMBERS, VIDEO_TEXT, facts_of, own_labels, video_names

RESCORING_FAILED = "rescoring failed: "
_STRENGTH = {"not_run": 0, "missing": 1, "failed": 2, "legacy": 3, "proxy": 4, "official": 4}


def merge(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """Reduce rows, given in source order, to one per video. Also counts the results that were replaced.

    A value beats a failure, corrected beats legacy, and then the later row wins.
    """
    repeated = table.duplicated(KEY, keep=False)
    rivals = table[repeated]
    if rivals.empty:
        return table, dict.fromkeys(MEASUREMENTS, 0)
    strength = pd.DataFrame({name: rivals[f"{name}_status"].map(_STRENGTH) for name in MEASUREMENTS})
    by_strength = rivals.loc[strength.max(axis=1).sort_values(kind="stable").index]
    merged = by_strength.groupby(KEY)[CASE_FACTS + VIDEO_TEXT + VIDEO_NUMBERS + own_labels(table)].last()
    merged["rescoring_failed"] = False
    replaced = {}
    for name, values in MEASUREMENTS.items():
        _refuse_official_against_proxy(rivals, name)
        ranked = rivals.loc[strength[name].sort_values(kind="stable").index]
        beaten = ranked.duplicated(KEY, keep="last")
        replaced[name] = int((beaten & (ranked[f"{name}_status"] != "not_run")).sum())
        merged = merged.join(ranked[~beaten].set_index(KEY)[values + facts_of(name)])
        _keep_traces(merged, rivals, name)
    if any(replaced.values()):
        counts = listing(f"{count:,} of {name}" for name, count in replaced.items() if count)
        warn(f"Some videos were listed more than once; a better or later result replaced {counts}.")
    if (differing := rivals.groupby(KEY).sha256.nunique().loc[lambda count: count > 1]).size:
        warn(f"The sources scored different files for {video_names(differing.reset_index())}.")
    return pd.concat([table[~repeated], merged.reset_index()], ignore_index=True), replaced


def _keep_traces(merged: pd.DataFrame, rivals: pd.DataFrame, name: str) -> None:
    """An official value keeps the wrapped MSE that it replaces, and a legacy one notes a failed rescoring."""
    status, error = f"{name}_status", f"{name}_error"

    def last(of_status: str, column: str) -> pd.Series:
        return rivals[rivals[status] == of_status].groupby(KEY)[column].last()

    for legacy in filter(None, (RAW[value].legacy for value in MEASUREMENTS[name])):
        failure = RESCORING_FAILED + last("failed", error).fillna("no reason given")
        merged[legacy] = merged[legacy].mask(
            merged[status] == "official", merged[legacy].fillna(last("legacy", legacy))
        )
        merged[error] = merged[error].mask(merged[status] == "legacy", merged[error].fillna(failure))
        failed = (rivals[status] == "failed") | rivals.rescoring_failed
        failed = failed.groupby([rivals[part] for part in KEY]).any()
        merged["rescoring_failed"] |= failed & (merged[status] == "legacy")


def _refuse_official_against_proxy(rivals: pd.DataFrame, name: str) -> None:
    status = rivals[f"{name}_status"]
    clash = rivals[status == "official"].merge(rivals[status == "proxy"], on=KEY)
    if len(clash):
        official, proxy = clash.iloc[0][[f"{name}_source_x", f"{name}_source_y"]]
        raise WaLabError(
            f"{official} has official and {proxy} has proxy {name} values for the same videos "
            f"({video_names(clash.drop_duplicates(KEY))}); load them separately."
        )
