"""Deciding which rescored values go onto a copy of a WorldAtlas report. ``worldatlas.editing`` writes the copy.

Throughout, ``old`` holds the report's rows and ``new`` what the sources have for them. Both are indexed by the
report's sample ids.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, require, warn
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.runs.load import load
from wa_lab.runs.sources import find_sources
from wa_lab.table import MEASUREMENTS, scored
from wa_lab.worldatlas import editing
from wa_lab.worldatlas.editing import ReportChange
from wa_lab.worldatlas.spec import NAMES
from wa_lab.worldatlas.writing import refuse_samples

#: The label that carries each row's sample id through ``wa.load``, which may renumber its case.
_ID = "id in the report"
#: How far a score can move when it is recomputed from raw values of four decimals.
_ROUNDING = 1e-3


class StillDueError(WaLabError):
    """The copy would mix two kinds of value."""

    def __init__(self, videos: pd.DataFrame, kind: str, failed: int) -> None:
        #: The rows of ``run.videos`` to rescore.
        self.videos = videos
        #: The status of the values that cannot stay: "legacy", or "proxy" for another size cap.
        self.kind = kind
        #: How many of the videos have failed a rescoring.
        self.failed = failed
        mix = "wrapped and corrected MSE" if kind == "legacy" else "values measured at different size caps"
        message = (
            f"The report would mix {mix}, so nothing was written. "
            f"{counted(len(videos), 'video')} still due: {listing(videos.index, 20)}."
        )
        if failed:
            message += f" Rescoring failed for {failed:,}; --write-failures records that in their rows."
        super().__init__(message)


class _Scale(NamedTuple):
    """How one measurement is scored in the copy: under which bounds, and as which column of ``run.videos``."""

    bounds: Bounds
    column: str

    def scores(self, videos: pd.DataFrame) -> pd.Series:
        return scored(videos, self.bounds)[self.column]


class _Rescored(NamedTuple):
    """What the sources hold."""

    #: A row for each of the report's rows, indexed like them.
    videos: pd.DataFrame
    bounds: Bounds
    #: The sources' models, if they have no result of the report's model. One may be that model under another name.
    other_models: list[str]


def write_back(
    sources: Iterable[PathLike],
    report: PathLike,
    out: PathLike,
    *,
    metrics: Sequence[str] | None = None,
    failures: bool = False,
    **options: Any,
) -> dict[str, int]:
    """Copy ``report`` to ``out`` with the values of ``sources``, and count the rows changed for each measurement.

    ``failures`` lets a failed rescoring replace a value that could not stay. ``options`` are those of ``wa.load``.
    """
    report = user_path(report).resolve()
    out = user_path(out).resolve()
    editing.check_copy(report, out)
    for name in metrics or ():
        require("metric", name, NAMES)
    stored = editing.read_stored(report)
    rescored = _load_rescored(stored.values(), sources, report, **options)
    bounds = rescored.bounds

    old = stored[report]
    new = rescored.videos.reindex(old.index)
    names = [name for name in metrics or NAMES if _has_news(old, new, name, bounds)]
    scales = {name: _scale_of(old, name, bounds, report) for name in names}
    changes = {folder: _changes(rows, rescored.videos, scales, failures) for folder, rows in stored.items()}
    counts = {change.name: len(change) for change in changes[report]}
    if not any(counts.values()):
        raise _nothing_new(report, old.model.iloc[0], rescored.other_models)

    editing.write_copy(report, out, changes, bounds)
    if "smoothness" in names and bounds.provisional:
        warn("The smoothness scores are provisional: their MSE bound was fitted to wrapped MSE. Pass --bounds.")
    return counts


def _nothing_new(report: Path, model: str, other_models: list[str]) -> WaLabError:
    sentences = [f"The sources hold no new values for the videos of {model} in {report}."]
    for other in other_models[:3]:
        renaming = shlex.quote(f"{other}={model}")
        sentences.append(f"To use {other}'s, pass --name {renaming}.")
    return WaLabError(" ".join(sentences))


# Finding the sources' rows


def _load_rescored(
    stored: Iterable[pd.DataFrame],
    sources: Iterable[PathLike],
    report: Path,
    names: Mapping[str, str] | None = None,
    **options: Any,
) -> _Rescored:
    """Load the sources, and find their row for each row that the report or one of its shards has ``stored``.

    The report takes part with its ids alone, so that rows meet as in ``wa.load`` and its values hide none of theirs.
    """
    old = pd.concat(stored)
    old = old[~old.index.duplicated()]
    model = old.model.iloc[0]
    ids = old[["case", "image", "path"]].assign(model=model, aepe=np.nan)  # a table needs some raw value's column
    ids[_ID] = old.index
    found = [path for source in sources for path in find_sources(user_path(source))]
    paths = [path for path in found if not path.is_relative_to(report)]
    run = load(ids.reset_index(drop=True), paths, names=names, **options)

    loaded_name = names.get(model, model) if names else model
    own = run.videos[run.videos.model == loaded_name]
    # Another legacy report among the sources hides a failed rescoring behind its value.
    own = own.assign(smoothness_status=own.smoothness_status.mask(own.rescoring_failed, "failed"))
    statuses = own[[f"{name}_status" for name in NAMES]]
    tried = own[(statuses != "not_run").any(axis=1)]
    refuse_samples(tried)

    listed = own.dropna(subset=_ID)
    strangers = tried.case[~tried.case.isin(listed.case)]
    if len(strangers):
        warn(f"{report} has no row for {counted(len(strangers), 'rescored video')}, left out: {listing(strangers)}.")
    # A video with a sample name has not merged with the report's id, so the two meet by their case.
    by_case = pd.concat([tried, listed]).drop_duplicates("case").set_index("case", drop=False)
    videos = by_case.loc[listed.case].set_axis(listed[_ID]).reindex(old.index)
    other_models = [name for name in run.models if name != loaded_name] if tried.empty else []
    return _Rescored(videos, run.bounds, other_models)


# Choosing the measurements, and their scales


def _has_news(old: pd.DataFrame, new: pd.DataFrame, name: str, bounds: Bounds) -> bool:
    """Whether the sources hold a new value of a measurement, or the bounds were calibrated for it."""
    has_new_bound = name == "smoothness" and bounds.protocol_of(name) is not None
    return has_new_bound or _fresh(old, new, name).any()


def _fresh(old: pd.DataFrame, new: pd.DataFrame, name: str) -> pd.Series:
    """Which rows report this measurement, and have another value in the sources."""
    status = f"{name}_status"
    values = METRICS[name].components if name in METRICS else MEASUREMENTS[name]
    reported = old[f"{name}_held"] & (old[status] != "not_run")
    measured = new[status].isin(["official", "proxy"])
    same_values = (old[values] == new[values]).all(axis=1)
    same_protocol = old[f"{name}_protocol"] == new[f"{name}_protocol"]
    return reported & measured & ~(same_values & same_protocol)


def _scale_of(old: pd.DataFrame, name: str, bounds: Bounds, report: Path) -> _Scale:
    """The scale for a measurement. Smoothness takes the bounds given; the others keep the one that the report has."""
    if name == "smoothness":
        return _Scale(bounds, "smoothness_score")
    columns = editing.possible_scales(report, name)
    for candidate in (Bounds.read(), bounds):
        for column in columns:
            scale = _Scale(candidate, column)
            if not _differ(scale.scores(old), old[f"{name}_stored"]):
                return scale
    raise WaLabError(f"The {name} scores of {report} are on no known scale; leave {name} as it is with --metrics.")


def _differ(scores: pd.Series, stored: pd.Series) -> bool:
    """Whether any score is further from the stored one than rounding explains."""
    return ((scores - stored).abs() > _ROUNDING).any()


# Choosing the rows


def _changes(old: pd.DataFrame, new: pd.DataFrame, scales: dict[str, _Scale], failures: bool) -> list[ReportChange]:
    """What changes in each measurement of a report's rows, or of one shard's."""
    new = new.reindex(old.index)
    changes = []
    for name, scale in scales.items():
        fresh = _fresh(old, new, name)
        scores = scale.scores(new[fresh])
        _refuse_unfit_values(new[fresh], scores, name)
        _warn_of_misfits(old, new, name, fresh)
        failed = _failures_to_write(old, new, name, fresh, failures)
        kept = old[(old[f"{name}_status"] == "official") & ~fresh]
        changes.append(ReportChange(name, new[fresh | failed], scores, _rescaled(kept, name, scale)))
    return changes


def _refuse_unfit_values(videos: pd.DataFrame, scores: pd.Series, name: str) -> None:
    """Refuse new values that are not official, or that have no score."""
    proxies = videos[videos[f"{name}_status"] == "proxy"]
    if len(proxies):
        first = proxies.iloc[0]
        raise WaLabError(
            f"{first[f'{name}_source']} has proxy {name} values ({first[f'{name}_protocol']}), and a WorldAtlas "
            "report would call them official. Rescore with the published weights and the default options."
        )
    errors = videos.loc[scores.isna(), f"{name}_error"]
    if len(errors):
        raise WaLabError(f"{errors.index[0]} has {errors.iloc[0]}.")


def _warn_of_misfits(old: pd.DataFrame, new: pd.DataFrame, name: str, fresh: pd.Series) -> None:
    """Warn of rescored videos that may not be the report's, and of those that it has no result to change for."""
    other_length = old.index[fresh & ((old.frame_count - new.frame_count).abs() > 0)]
    if len(other_length):
        warn(f"These rescored videos have another frame count than in the report: {listing(other_length)}.")
    unread = old[f"{name}_status"].isin(["failed", "missing"]) & ~old[f"{name}_held"]
    left = old.index[unread & (new[f"{name}_status"] == "official")]
    if len(left):
        warn(f"The report could not read {counted(len(left), 'rescored video')}, whose rows stay so: {listing(left)}.")


def _failures_to_write(old: pd.DataFrame, new: pd.DataFrame, name: str, fresh: pd.Series, allowed: bool) -> pd.Series:
    """Which values give way to a failed rescoring.

    Every value that is not official must give way: to one that is or, if that is ``allowed``, to a failure.
    """
    status = f"{name}_status"
    outdated = old[status].isin(["legacy", "proxy"]) & ~fresh
    failed = outdated & (new[status] == "failed")
    due = outdated & ~failed if allowed else outdated
    if due.any():
        kind = "legacy" if (old.loc[due, status] == "legacy").any() else "proxy"
        raise StillDueError(new[due], kind, failed=int((due & failed).sum()))
    if failed.any():
        warn(f"A failed rescoring replaces the {name} value of {listing(old.index[failed])}.")
    return failed


def _rescaled(kept: pd.DataFrame, name: str, scale: _Scale) -> pd.Series:
    """New scores for the official values that stay. A report has one bound, so that is all of them or none."""
    scores = scale.scores(kept)
    if scores.isna().any():
        raise WaLabError(f"The bounds '{scale.bounds.name}' are not for the benchmark's {name} values.")
    return scores if _differ(scores, kept[f"{name}_stored"]) else scores.head(0)
