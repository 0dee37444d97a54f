"""Deciding which rescored values go onto copies of some reports, and whether the copies can be written.

Throughout, ``old`` holds a report's rows and ``new`` what the sources have for them. Both are indexed by the report's
sample ids.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.calibration.write_back.rescored import RescoredReport
from wa_lab.metrics import METRICS
from wa_lab.table import MEASUREMENTS, scored
from wa_lab.worldatlas import editing, held_bounds
from wa_lab.worldatlas.editing import ReportChange, ReportCopy

#: How far a score can move when it is recomputed from raw values of four decimals.
_ROUNDING = 1e-3

Refusal = Literal["unknown_scale", "other_bounds", "proxy", "no_score", "two_videos"]
Caution = Literal["other_length", "unread", "failure_written"]


class Remark(NamedTuple):
    """Something about one measurement of a report that forbids the copy, or that should be known of it."""

    kind: Refusal | Caution
    report: Path
    name: str
    #: The rows of ``run.videos`` that it is about, indexed by sample id.
    videos: pd.DataFrame


class Due(NamedTuple):
    """Videos of a report whose values cannot stay beside the new ones, and that have no new value."""

    report: Path
    #: The status of those values: "legacy", or "proxy" for another size cap.
    kind: str
    #: The rows of ``run.videos`` to rescore, indexed by sample id.
    videos: pd.DataFrame
    #: How many of them have failed a rescoring.
    failed: int


@dataclass
class WriteBackDecision:
    """The copies, which may be written only if nothing is refused and nothing is due."""

    copies: list[ReportCopy] = field(default_factory=list)
    refusals: list[Remark] = field(default_factory=list)
    due: list[Due] = field(default_factory=list)
    cautions: list[Remark] = field(default_factory=list)


class _Scale(NamedTuple):
    """How one measurement is scored in the copy: under which bounds, and as which column of ``run.videos``."""

    bounds: Bounds
    column: str

    def scores(self, videos: pd.DataFrame) -> pd.Series:
        return scored(videos, self.bounds)[self.column]


def decide(
    reports: Sequence[RescoredReport], names: Sequence[str], bounds: Bounds | None, failures: bool
) -> WriteBackDecision:
    """Choose what changes in each report.

    Args:
        reports: The reports, each beside the sources.
        names: The measurements that may change.
        bounds: The bounds for smoothness. By default each report keeps its own.
        failures: Whether a failed rescoring may replace a value that cannot stay.
    """
    decision = WriteBackDecision()
    # Models are compared with each other, so smoothness is corrected in all reports or in none.
    has_new_bound = bounds is not None and bounds.protocol_of("smoothness") is not None
    corrects = has_new_bound or any(_has_news(report, "smoothness") for report in reports)
    for report in reports:
        changing = [name for name in names if (corrects if name == "smoothness" else _has_news(report, name))]
        decision.copies.append(_copy_of(report, changing, bounds, failures, decision))
    decision.refusals += _one_value_for_two_videos(reports, names)
    return decision


def _copy_of(
    report: RescoredReport, names: Iterable[str], bounds: Bounds | None, failures: bool, decision: WriteBackDecision
) -> ReportCopy:
    """What changes in one report and its shards. Remarks on it are added to ``decision``."""
    held = held_bounds.read(report.folder)
    scales = {}
    for name in names:
        if scale := _scale_of(report, name, held, bounds or held):
            scales[name] = scale
        else:
            decision.refusals.append(Remark("unknown_scale", report.folder, name, report.new))

    changes = {}
    for folder, old in report.stored.items():
        new = report.new.reindex(old.index)
        changes[folder] = [_change(folder, old, new, name, scale, failures, decision) for name, scale in scales.items()]
    return ReportCopy(report.folder, changes, _bounds_of_copy(held, scales))


# Choosing the measurements, and their scales


def _has_news(report: RescoredReport, name: str) -> bool:
    return len(_fresh_rows(report, name)) > 0


def _fresh_rows(report: RescoredReport, name: str) -> pd.DataFrame:
    """The sources' rows that bring a report a new value of a measurement."""
    old = report.stored[report.folder]
    new = report.new.reindex(old.index)
    return new[_fresh(old, new, name)]


def _fresh(old: pd.DataFrame, new: pd.DataFrame, name: str) -> pd.Series:
    """Which rows report this measurement, and have another value in the sources."""
    status = f"{name}_status"
    values = METRICS[name].components if name in METRICS else MEASUREMENTS[name]
    reported = old[f"{name}_held"] & (old[status] != "not_run")
    measured = new[status].isin(["official", "proxy"])
    same_values = (old[values] == new[values]).all(axis=1)
    same_protocol = old[f"{name}_protocol"] == new[f"{name}_protocol"]
    return reported & measured & ~(same_values & same_protocol)


def _scale_of(report: RescoredReport, name: str, held: Bounds, given: Bounds) -> _Scale | None:
    """The scale for a measurement. Smoothness takes the bounds given; the others keep the one that the report has."""
    if name == "smoothness":
        return _Scale(given, "smoothness_score")
    old = report.stored[report.folder]
    for bounds in (held, given):
        for column in editing.possible_scales(report.folder, name):
            scale = _Scale(bounds, column)
            if not _differ(scale.scores(old), old[f"{name}_stored"]):
                return scale
    return None


def _differ(scores: pd.Series, stored: pd.Series) -> bool:
    """Whether any score is further from the stored one than rounding explains."""
    return ((scores - stored).abs() > _ROUNDING).any()


def _bounds_of_copy(held: Bounds, scales: dict[str, _Scale]) -> Bounds:
    """The bounds that give the copy's scores: the report's own, but for the measurements that change."""
    bounds = held
    for name, scale in scales.items():
        bounds = held_bounds.with_scale(bounds, name, scale.bounds)
    return bounds


# Choosing the rows


def _change(
    folder: Path,
    old: pd.DataFrame,
    new: pd.DataFrame,
    name: str,
    scale: _Scale,
    failures: bool,
    decision: WriteBackDecision,
) -> ReportChange:
    """What changes in one measurement of a report's rows, or of one shard's."""

    def remarks(rows_by_kind: dict[Refusal | Caution, pd.DataFrame]) -> list[Remark]:
        return [Remark(kind, folder, name, rows) for kind, rows in rows_by_kind.items() if len(rows)]

    old_status = old[f"{name}_status"]
    new_status = new[f"{name}_status"]
    fresh = _fresh(old, new, name)
    rescored = scored(new[fresh], scale.bounds)
    scores = rescored[scale.column]
    kept = old[(old_status == "official") & ~fresh]
    kept_scores = scale.scores(kept)
    decision.refusals += remarks(
        {
            "proxy": new[fresh & (new_status == "proxy")],
            "no_score": rescored[scores.isna()],
            "other_bounds": kept[kept_scores.isna()],
        }
    )

    # Every value that is not official must give way: to one that is or, if that is allowed, to a failure.
    outdated = old_status.isin(["legacy", "proxy"]) & ~fresh
    failed = outdated & (new_status == "failed")
    due = outdated & ~failed if failures else outdated
    if due.any():
        kind = "legacy" if (old_status[due] == "legacy").any() else "proxy"
        decision.due.append(Due(folder, kind, new[due], failed=int((due & failed).sum())))

    has_other_length = (old.frame_count - new.frame_count).abs() > 0
    was_unread = old_status.isin(["failed", "missing"]) & ~old[f"{name}_held"]
    decision.cautions += remarks(
        {
            "other_length": new[fresh & has_other_length],
            "unread": new[was_unread & (new_status == "official")],
            "failure_written": new[failed],
        }
    )

    # A report has one bound, so all of the official values that stay are scored again, or none.
    rescaled = kept_scores if _differ(kept_scores, kept[f"{name}_stored"]) else kept_scores.head(0)
    videos = pd.concat([rescored, new[failed]])
    return ReportChange(name, videos, scores, rescaled)


def _one_value_for_two_videos(reports: Sequence[RescoredReport], names: Sequence[str]) -> list[Remark]:
    """Refuse a rescored value for a case of which two reports of its model name different videos."""
    refusals = []
    for name in names:
        earlier_paths: dict[tuple[str, str], str] = {}
        for report in reports:
            fresh = _fresh_rows(report, name)
            paths = report.stored[report.folder].path[fresh.index].dropna()
            keys = zip(fresh.model[paths.index], fresh.case[paths.index], strict=True)
            clashes = [earlier_paths.setdefault(key, path) != path for key, path in zip(keys, paths, strict=True)]
            if any(clashes):
                refusals.append(Remark("two_videos", report.folder, name, fresh.loc[paths.index[clashes]]))
    return refusals
