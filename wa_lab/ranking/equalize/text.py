"""Equal terms in words."""

from __future__ import annotations

import math
from collections.abc import Iterator

from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.ranking.equalize.leads import Remainder
from wa_lab.ranking.equalize.selection import Omission
from wa_lab.runs.intervals import MIN_CASES

MEANING = (
    "Equal terms show whether a lead could have been had by slowing, blurring or fading the other model's videos. "
    "Slowed frames are smoother than real ones, so a lead that is reversed says no more than one that vanishes. "
    "Slow motion may be what the prompt asked for, and the benchmark's own scores do not change."
)

_OMITTED = {
    "missing": ("whose file is missing", "If the files have moved, load the run with root= or --root."),
    "changed": ("whose file has changed since it was scored", "Score the changed files again to include them."),
    "unreadable": ("whose case cannot be read", "The first cause:"),
}
_PASSED_OVER = {
    "version": "its values are legacy or equalized, or do not say how they were measured. Score the videos first",
    "options": "it was measured with other options than the first metric. Load its run alone to equalize it",
}


def remainder_sentence(found: Remainder) -> str:
    """Return a sentence such as "Of a's lead of 52.8 points, 17.7 remain on equal terms (7.7 to 27.7)."."""
    after = _number(found.after)
    interval = "" if math.isnan(found.low) else f" ({_number(found.low)} to {_number(found.high)})"
    lead = f"{found.model}'s lead of {_number(found.before)} points"
    if found.kind == "no_lead":
        return f"{found.model} and {found.rival} were level, and differ by {after} points on equal terms{interval}."
    if found.kind == "unsettled":
        return f"Of {lead}, these cases do not settle how much remains on equal terms: it becomes {after}{interval}."
    if found.kind == "reverses":
        return f"Of {lead}, nothing remains on equal terms: it becomes {after}{interval}."
    if found.kind == "grows":
        return f"All of {lead} remains on equal terms: it becomes {after}{interval}."
    return f"Of {lead}, {after} remain on equal terms{interval}."


def omissions(omitted: list[Omission]) -> Iterator[str]:
    """Yield a message for each kind of video that was left out."""
    for kind, (reason, advice) in _OMITTED.items():
        own = [omission for omission in omitted if omission.kind == kind]
        if own:
            names = listing(omission.key for omission in own)
            message = f"Equal terms leave out {counted(len(own), 'video')} {reason}: {names}. {advice}"
            yield f"{message} {own[0].cause}" if own[0].cause else message


def passed_over(metric: str, reason: str) -> str:
    """Return why a metric is not measured on equal terms."""
    return f"{METRICS[metric].title} cannot be brought to equal terms: {_PASSED_OVER[reason]}."


def too_few_cases(models: tuple[str, str], count: int, omitted: list[Omission]) -> str:
    """Return the refusal for models that share only ``count`` usable cases."""
    first, second = models
    refusal = f"Equal terms need {MIN_CASES} cases with videos of both {first} and {second}, and found {count}."
    if not omitted:
        return f"{refusal} Score both models on more of the same cases."
    return " ".join([refusal, *omissions(omitted)])


def _number(points: float) -> str:
    is_tiny = 0 < abs(points) < 0.05
    return f"{points + 0.0:.{3 if is_tiny else 1}f}".replace("-", "−")  # adding 0.0 makes −0.0 plain
