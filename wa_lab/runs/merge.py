"""One row for each video, from sources that may hold the same video and metric. What conflicts is refused."""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, warn
from wa_lab.names import KEY, counted, listing, together
from wa_lab.protocol import MEASURED
from wa_lab.table import CASE_FACTS, MEASUREMENTS, facts_of, mapped, metric_scores, own_labels, video_names

#: The start of the error of a legacy value whose rescoring failed.
RESCORING_FAILED = "rescoring failed: "
#: Of two results for one video, the stronger wins.
_STRENGTH = {"not_run": 0, "missing": 1, "failed": 2, "legacy": 3, "proxy": 4, "official": 4}


def merge(table: pd.DataFrame, sources: pd.Series) -> tuple[pd.DataFrame, dict[str, int]]:
    """Reduce rows, given in the order of their ``sources``, to one for each video, and count the results that gave way.

    For each measurement a value beats a failure, corrected beats legacy, and then the later source wins.
    """
    replaced = dict.fromkeys(MEASUREMENTS, 0)
    repeated = table.duplicated(KEY, keep=False)
    if not repeated.any():
        return table, replaced
    rivals = table[repeated]
    _refuse_conflicts(rivals, sources[repeated])
    rivals = rivals.set_axis(rivals.groupby(KEY).ngroup())  # so that a video's rows line up in every step below
    strengths = pd.DataFrame({name: mapped(rivals[f"{name}_status"], _STRENGTH.get) for name in MEASUREMENTS})
    merged = _weakest_first(rivals, strengths.max(axis=1)).groupby(level=0).last()
    unused = []
    for name, values in MEASUREMENTS.items():
        ranked = _weakest_first(rivals[values + facts_of(name)], strengths[name])
        beaten = ranked.index.duplicated(keep="last")
        merged[ranked.columns] = ranked[~beaten]
        losers = ranked.loc[beaten, f"{name}_status"]
        replaced[name] = int((losers != "not_run").sum())
        # To replace a failure or a legacy value is the aim of scoring again, and no cause for a warning.
        equals = (losers == merged.loc[losers.index, f"{name}_status"]) & losers.isin(MEASURED)
        if equals.any():
            unused.append(counted(equals.sum(), f"{name} result"))
    _keep_traces_of_rescoring(merged, rivals)
    if unused:
        warn(
            f"Some videos have more than one value, so {together(unused)} went unused. The source that is named last "
            "wins. If these are different models, give them different names."
        )
    return pd.concat([table[~repeated], merged], ignore_index=True), replaced


def _weakest_first(rows: pd.DataFrame, strength: pd.Series) -> pd.DataFrame:
    return rows.take(np.argsort(strength, kind="stable"))


def _keep_traces_of_rescoring(merged: pd.DataFrame, rivals: pd.DataFrame) -> None:
    """Give a new smoothness the legacy score and, if it is official, the wrapped MSE. Mark failed rescorings."""
    status = merged.smoothness_status
    legacy = rivals[rivals.smoothness_status == "legacy"]
    old = legacy[["mse_wrapped"]].assign(score=metric_scores(legacy, "smoothness", Bounds.read()))
    old = old.groupby(level=0).last()
    merged["mse_wrapped"] = merged.mse_wrapped.fillna(old.mse_wrapped.where(status == "official"))
    merged["legacy_score"] = old.score.combine_first(merged.legacy_score).where(status != "legacy")

    errors = rivals.smoothness_error
    failures = RESCORING_FAILED + errors[rivals.smoothness_status == "failed"].fillna("no reason given")
    notes = pd.concat([errors[rivals.rescoring_failed], failures]).groupby(level=0).last()
    merged["rescoring_failed"] = (status == "legacy") & merged.index.isin(notes.index)
    merged["smoothness_error"] = merged.smoothness_error.mask(merged.rescoring_failed, notes)


def _refuse_conflicts(rivals: pd.DataFrame, sources: pd.Series) -> None:
    """Refuse rows of one video that cannot both be right. The order of one source's rows never decides anything."""

    def refuse(rows: pd.DataFrame, within: list[pd.Series], columns: list[str], remedy: str) -> None:
        """Refuse ``rows`` of one video that agree in all of ``within``, and differ in one of ``columns``."""
        if rows.empty:
            return
        groups = rows[columns].astype("str").groupby([*(rows[part] for part in KEY), *within], observed=True)
        differs = groups.transform("nunique") > 1
        disputed = rows[differs.any(axis=1)]
        if len(disputed):
            raise WaLabError(
                f"In {listing(sources[disputed.index].unique())}, the rows of "
                f"{video_names(disputed.drop_duplicates(KEY), 3)} differ in {listing(differs.columns[differs.any()])}. "
                f"{remedy}"
            )

    has_values = rivals[[f"{name}_status" for name in MEASUREMENTS]].isin(MEASURED).any(axis=1)
    remedy = "So these are different files under one name. Load them separately, or score one under another name."
    refuse(rivals[has_values], [], ["sha256"], remedy)
    in_one_source = rivals[rivals[KEY].assign(source=sources).duplicated(keep=False)]
    for name, values in MEASUREMENTS.items():
        status = f"{name}_status"
        remedy = "Official and proxy values do not compare, so load them separately."
        refuse(rivals[rivals[status].isin(["official", "proxy"])], [], [status], remedy)
        tried = in_one_source[in_one_source[status] != "not_run"]
        remedy = (
            "If they are several videos of a case, as with seeds, tell them apart in a column 'sample'. Put retries in "
            "a source of their own, and load it last."
        )
        refuse(tried, [sources], [*own_labels(tried), *CASE_FACTS], remedy)
        tried = tried.fillna(dict.fromkeys(values, np.inf))  # a missing value differs from any other
        refuse(tried, [sources, tried[status]], [*values, f"{name}_protocol", "path"], remedy)
