"""What ``wa-lab export --onto`` does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.calibration.write_back import text
from wa_lab.calibration.write_back.decision import Due, WriteBackDecision, decide
from wa_lab.calibration.write_back.rescored import RescoredReport, find_rescored
from wa_lab.errors import WaLabError, require, warn
from wa_lab.files import PathLike, real_path
from wa_lab.runs.sources import find_sources
from wa_lab.worldatlas import editing, published
from wa_lab.worldatlas.reports import has_rows
from wa_lab.worldatlas.spec import NAMES, ROWS_FILE


class StillDueError(WaLabError):
    """The copy would mix two kinds of value."""

    def __init__(self, due: Sequence[Due], advice: Iterable[str]) -> None:
        super().__init__(" ".join([text.still_due(due), *advice]))
        #: The rows of ``run.videos`` to rescore.
        self.videos = pd.concat(own.videos for own in due).drop_duplicates(["model", "case"])


def write_back(
    sources: Iterable[PathLike],
    onto: PathLike,
    out: PathLike,
    *,
    metrics: Sequence[str] | None = None,
    failures: bool = False,
    bounds: PathLike | Bounds | None = None,
    **options: Any,
) -> dict[Path, dict[str, int]]:
    """Copy a report, or all reports in a folder, to ``out`` with the values of ``sources``; or else write nothing.

    ``failures`` lets a failed rescoring replace a value that could not stay. ``options`` are those of ``wa.load``.
    Returns, by each copy's path within ``out``, how many rows of each measurement changed.
    """
    onto = real_path(onto)
    for name in metrics or ():
        require("metric", name, NAMES)
    given = Bounds.of(bounds) if bounds else None
    found = find_sources(onto) if onto.is_dir() else {}
    folders = sorted(filter(has_rows, found))
    if not folders:
        raise WaLabError(f"{onto} is not a WorldAtlas report folder with {ROWS_FILE}, or a folder of those.")
    editing.check_out(real_path(out), [onto, *folders])

    reports = find_rescored(folders, sources, **options)
    decision = decide(reports, list(dict.fromkeys(metrics or NAMES)), given, failures)
    _warn_of_strangers(reports)
    _refuse(decision, reports, onto)
    editing.write_copies(decision.copies, onto, real_path(out))

    _warn_of_copies(decision, folders)
    if only_means := [folder for folder in found if folder not in folders and published.has_summary(folder)]:
        warn(text.without_rows(only_means))
    return {copy.report.relative_to(onto): copy.counts() for copy in decision.copies}


def _warn_of_strangers(reports: Sequence[RescoredReport]) -> None:
    one_of_each_model = {report.model: report for report in reports if report.strangers}
    for report in one_of_each_model.values():
        warn(text.strangers(report))


def _refuse(decision: WriteBackDecision, reports: Sequence[RescoredReport], onto: Path) -> None:
    """Raise the first reason to write nothing, if there is one."""
    if decision.refusals:
        raise WaLabError(text.remark_in_words(decision.refusals[0]))
    if decision.due:
        # A shard repeats its report's rows, unless it has run again since the merge.
        folders = {report.folder for report in reports}
        in_reports = [due for due in decision.due if due.report in folders]
        raise StillDueError(in_reports or decision.due, text.renamings(reports))
    if not any(copy.counts() for copy in decision.copies):
        raise WaLabError(" ".join([text.nothing_new(onto, reports), *text.renamings(reports)]))


def _warn_of_copies(decision: WriteBackDecision, reports: Sequence[Path]) -> None:
    for caution in decision.cautions:
        if caution.report in reports:  # a shard's would say the same again
            warn(text.remark_in_words(caution))
    if any("smoothness" in copy.counts() and copy.bounds.provisional for copy in decision.copies):
        warn(text.PROVISIONAL)
