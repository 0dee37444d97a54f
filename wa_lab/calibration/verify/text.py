"""A verification in words: its warnings, the causes of mismatches, and what ``wa-lab verify`` prints."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd

from wa_lab.calibration.verify.recheck import LikelyCause, Recheck, Shortage, tolerance_of
from wa_lab.display.words import aligned, number
from wa_lab.names import counted, listing
from wa_lab.protocol import NO_WEIGHTS, PUBLISHED
from wa_lab.table import video_names

NOTHING_MEASURED = "Nothing was verified: the run holds no per-video values that can be measured again."
_FIND_MEMORY = "Free some memory, or choose another --device."

#: For each kind of cause. The fields are those of ``LikelyCause``, and ``or_size``.
_CAUSES = {
    "unmeasurable": "it cannot be measured: {ours}",
    "frame_count": "another frame count: {stored:.0f} stored, {ours} here",
    "size": "another size: {stored[0]:.0f}×{stored[1]:.0f} stored, {ours[0]}×{ours[1]} here",
    "hash": "another file: its hash has changed",
    "scoring_version": "another scoring version: it equals our {ours}",
    "stored_value": "the stored value itself: the video's other values match, and so do other videos",
    "file": "another file{or_size}: other videos match",
    "named_weights": "other weights: {stored} stored, {ours} here",
    "weights": "other weights{or_size}",
}


def foreign_protocol(protocol: str) -> str:
    return f"Values of the protocol {protocol} cannot be measured again here, so they are not verified."


def some_lost(lost: pd.DataFrame, total: int) -> str:
    return f"{_cannot_be_found(lost, total)}. The sample is drawn from the others."


def all_lost(lost: pd.DataFrame) -> str:
    return (
        f"Nothing was verified: {_cannot_be_found(lost, len(lost))}. Say where they are now with --root (root= in "
        "Python)."
    )


def _cannot_be_found(lost: pd.DataFrame, total: int) -> str:
    paths = lost.path.dropna()
    example = paths.iloc[0] if len(paths) else f"{video_names(lost.head(1))}, which has no path"
    return f"{len(lost):,} of {counted(total, 'video')} cannot be found, such as {example}"


def some_did_not_fit(shortages: list[Shortage], total: int) -> str:
    return f"{_did_not_fit(shortages, total)}. Only the others are verified. {_FIND_MEMORY}"


def none_fitted(shortages: list[Shortage]) -> str:
    return f"Nothing was verified: {_did_not_fit(shortages, len(shortages))}. {_FIND_MEMORY}"


def _did_not_fit(shortages: list[Shortage], total: int) -> str:
    path, detail = shortages[0]
    example = f"{path} ({detail})" if detail else path
    return f"{len(shortages):,} of {counted(total, 'video')} did not fit in memory, such as {example}"


def cause_in_words(cause: LikelyCause) -> str:
    """Return a cause as a phrase, such as "another frame count: 5 stored, 3 here"."""
    or_size = ", or another size, which the row does not record" if cause.may_be_size else ""
    phrase = _CAUSES[cause.kind].format(stored=cause.stored, ours=cause.ours, or_size=or_size)
    if cause.may_be_arithmetic:
        phrase += "; TF32 or another decoder also moves values this little"
    return phrase


def report(rechecks: list[Recheck]) -> str:
    """Return the values side by side, then how they were compared, and then the outcome."""
    lines = [_side_by_side(rechecks), "", _tolerances(rechecks), _measured_with(rechecks), *_outcome(rechecks)]
    return "\n".join(lines)


def _side_by_side(rechecks: list[Recheck]) -> str:
    rows = [
        {
            **recheck.key._asdict(),
            "value": recheck.value,
            "stored": number(recheck.stored, ".6g"),
            "ours": number(recheck.ours, ".6g"),
            "difference": number(recheck.difference, "+.2g"),
            "tolerance": number(recheck.tolerance, ".2g"),
            "result": "ok" if recheck.matches else "MISMATCH",
        }
        for recheck in rechecks
    ]
    cells = pd.DataFrame(rows)
    if not any(recheck.key.sample for recheck in rechecks):
        cells = cells.drop(columns="sample")
    return aligned(cells)


def _tolerances(rechecks: list[Recheck]) -> str:
    limits = []
    for value in dict.fromkeys(recheck.value for recheck in rechecks):
        tolerance = tolerance_of(value)
        limit = f"{tolerance.amount:.5f}".rstrip("0")
        if tolerance.share:
            limit = f"{100 * tolerance.share:g} % + {limit}"
        limits.append(f"{value} {limit}")
    return f"Tolerances: {', '.join(limits)}. They allow for float16 flow, and for values stored to four decimals."


def _measured_with(rechecks: list[Recheck]) -> str:
    devices = dict.fromkeys(recheck.device for recheck in rechecks)
    weights = dict.fromkeys(recheck.weights for recheck in rechecks)
    sentence = f"Measured on {listing(devices)}; weights: {listing(weights)}."
    if any(name not in (PUBLISHED, NO_WEIGHTS) for name in weights):
        sentence += " These are not the published weights."
    return sentence


def _outcome(rechecks: list[Recheck]) -> list[str]:
    """Return a line that counts the mismatches, and a line for each of their causes."""
    videos = counted(len({recheck.key for recheck in rechecks}), "video")
    wrong_videos = {recheck.key for recheck in rechecks if not recheck.matches}
    if not wrong_videos:
        return [f"All {counted(len(rechecks), 'value')} of {videos} match."]

    by_cause = defaultdict(list)
    for recheck in rechecks:
        if recheck.cause:
            by_cause[recheck.cause].append(recheck)
    lines = [f"Mismatch in {len(wrong_videos):,} of {videos}."]
    for cause, mismatches in by_cause.items():
        values = dict.fromkeys(mismatch.value for mismatch in mismatches)
        keys = dict.fromkeys(mismatch.key for mismatch in mismatches)
        lines.append(f"Likely cause for {listing(values, 8)} of {listing(keys, 3)}: {cause_in_words(cause)}.")
    return lines
