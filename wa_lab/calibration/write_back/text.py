"""The messages of writing back."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from wa_lab.calibration.write_back.decision import Due, Remark
from wa_lab.calibration.write_back.rescored import RescoredReport
from wa_lab.names import counted, listing, renaming

PROVISIONAL = (
    "The copy's smoothness scores are provisional, because their MSE bound was fitted to wrapped MSE. Fit a new one "
    "with wa-lab calibrate, and export again with --bounds."
)


def remark_in_words(remark: Remark) -> str:
    """A refusal or a caution."""
    report = remark.report
    name = remark.name
    first = remark.videos.iloc[0]
    videos = counted(len(remark.videos), "rescored video")
    ids = listing(remark.videos.index)
    match remark.kind:
        case "unknown_scale":
            return (
                f"The {name} scores of {report} are on no known scale, so new ones would not match them. Name only the "
                "other metrics in --metrics."
            )
        case "other_bounds":
            return (
                f"The bounds do not apply to the benchmark's {name} values, which {report} holds. Pass --bounds that "
                "were fitted to official values."
            )
        case "proxy":
            return (
                f"{first[f'{name}_source']} has proxy {name} values ({first[f'{name}_protocol']}), and a WorldAtlas "
                "report would call them official. Rescore with the published weights and the default options."
            )
        case "no_score":
            return f"{report} cannot be corrected, because the rescored {first.name} has {first[f'{name}_error']}."
        case "two_videos":
            return (
                f"{report} and another report of {first.model} name different videos for the same cases: {ids}. "
                "A rescored value is of one video only, so give --onto the report whose videos were rescored."
            )
        case "other_length":
            return f"{report} has another frame count for {videos}: {ids}. Check that these are the report's videos."
        case "unread":
            return f"{report} says that the benchmark could not read {videos}, so those rows stay as they are: {ids}."
        case "failure_written":
            return f"In the copy of {report}, a failed rescoring replaces the {name} value of {ids}."


def still_due(due: Sequence[Due]) -> str:
    """Why nothing was written, with the videos of one report, or with the count in each of several."""
    is_wrapped = any(own.kind == "legacy" for own in due)
    mix = "wrapped and corrected MSE" if is_wrapped else "values measured at different size caps"
    total = counted(sum(len(own.videos) for own in due), "video")
    if len(due) == 1:
        which = f"{listing(due[0].videos.index, 20)} (in {due[0].report})"
    else:
        which = listing((f"{len(own.videos):,} in {own.report}" for own in due), 20)
    message = f"The copy would mix {mix}, so nothing was written. Rescore {total} first: {which}."
    failed = sum(own.failed for own in due)
    if failed:
        message += f" Rescoring failed for {failed:,}; --write-failures records that in their rows."
    return message


def nothing_new(onto: Path, reports: Sequence[RescoredReport]) -> str:
    """That no row would change."""
    models = listing(dict.fromkeys(report.model for report in reports))
    return f"The sources hold no new values for the videos of {models} in {onto}."


def renamings(reports: Sequence[RescoredReport]) -> list[str]:
    """How to give the first report whose model the sources lack the results of another name."""
    for report in reports:
        if report.other_models:
            others = report.other_models[:3]
            return [f"To use the values of {other}, pass {renaming(other, report.model)}." for other in others]
    return []


def strangers(report: RescoredReport) -> str:
    """That some rescored videos have no row to go into."""
    videos = counted(len(report.strangers), "rescored video")
    return (
        f"The reports of {report.model} have no row for {videos}, so the copy leaves out {listing(report.strangers)}."
    )


def without_rows(folders: Sequence[Path]) -> str:
    """That some reports cannot be corrected."""
    return f"Reports with no per-video rows cannot be corrected, and were left out: {listing(folders)}."
