"""The sentences of the inspector, the explorer and timing."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from wa_lab.display.words import TITLES
from wa_lab.inspection.decompose import FEWEST_PLACES, TimePattern
from wa_lab.inspection.timing import ErrorCourse, Untested, metric_of
from wa_lab.names import counted, listing
from wa_lab.ranking.text.sentences import in_suite
from wa_lab.runs.intervals import MIN_CASES

_UNTESTED = {
    "no_frames": "there are no per-frame values of {title}. Score the videos with wa.score",
    "no_error": "no video has any error in {title}, as when they are still",
    "few_cases": "the test needs at least {cases} cases, not counting still ones. wa.plot.timing still draws the curve",
    "short": "the test needs videos of at least {frames} frames. wa.plot.timing still draws the curve",
}
#: So many of a rhythm's worst frames are named.
_BEATS_NAMED = 3


def error_title(value: str) -> str:
    """Return the title of a raw value as an error."""
    return "1 − SSIM" if value == "ssim" else TITLES[value]


def pattern(course: ErrorCourse, found: TimePattern) -> str:
    """Return a pattern of a model's errors in words."""
    size = f"{error_title(course.value)} is {found.ratio:.2f} times"
    frames = course.frames_of(found)[:_BEATS_NAMED]
    if found.kind == "rhythm":
        beats = f"at {_frames(frames)} its {size} that at the other frames"
        claim = f"has a rhythm of {course.period_of(found)} frames: {beats}"
    elif found.kind == "spike":
        claim = f"has a spike at {_frames(frames)}: its {size} the usual"
    else:
        direction = "upward" if found.ratio > 1 else "downward"
        claim = f"drifts {direction}: at a video's end its {size} that at the start"
    evidence = counted(found.cases, "case")
    if pd.notna(found.low):
        evidence = f"95 % interval {found.low:.2f} to {found.high:.2f}, {evidence}"
    sentences = [f"{course.model} {claim} ({evidence})."]
    if found.period and found.period % 2 and course.metric.stride == 2:
        sentences.append(f"{course.metric.title} sees only odd frames, so the period may be {found.period}.")
    if frames:
        sentences.append(_in_the_files(course, frames))
    return " ".join(filter(None, sentences))


def _frames(frames: Sequence[int]) -> str:
    """Return the name of one frame, or of the first few of a rhythm."""
    if len(frames) == 1:
        return f"frame {frames[0]}"
    return f"frames {listing(frames)}, …"


def _in_the_files(course: ErrorCourse, frames: Sequence[int]) -> str:
    """Return where ``frames`` are in the files, if a choice of frames gave them other numbers."""
    places = course.in_the_files(frames)
    if places == frames:
        return ""
    if places is None:
        return "Only the measured frames are counted, and the files differ in frame rate."
    return f"Only the measured frames are counted; in the files that is {_frames(places)}."


def untested(models: Sequence[Untested], value: str, name_suites: bool) -> list[str]:
    """Return a sentence for each reason why models were not tested."""
    metric = metric_of(value)
    frames = metric.min_frames + metric.stride * (FEWEST_PLACES - 1)
    sentences = []
    for kind, reason in _UNTESTED.items():
        names = [each.model + in_suite(each.suite, name_suites) for each in models if each.kind == kind]
        if names:
            why = reason.format(title=TITLES[value], cases=MIN_CASES, frames=frames)
            sentences.append(f"Timing was not tested for {listing(names)}: {why}.")
    return sentences
