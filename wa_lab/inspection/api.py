"""``wa.inspect``, ``wa.timing`` and ``wa.explore``."""

from __future__ import annotations

from typing import Any

import pandas as pd

from wa_lab.errors import warn
from wa_lab.inspection import text
from wa_lab.inspection.decompose import TimePattern
from wa_lab.inspection.timing import ErrorCourse, courses_of, raw_value
from wa_lab.runs.run import Run

#: The columns of ``wa.timing``.
_TIMING_TYPES = {
    **dict.fromkeys(["suite", "model", "kind"], "str"),
    **dict.fromkeys(["period", "frame"], "Int64"),
    **dict.fromkeys(["ratio", "low", "high"], "float"),
    "cases": "int",
    "status": "str",
    "message": "str",
}


def timing(run: Run, value: str = "aepe") -> pd.DataFrame:
    """A row per finding: when each model's errors fall, where its cases agree.

    ``kind`` is "rhythm", with its ``period`` and its first worst ``frame``; "spike", with its ``frame``; or "drift".
    ``ratio`` is the error at those frames over the error elsewhere, and for drift at the end over the start. ``low``
    to ``high`` is its 95 % interval over ``cases``. Frames are numbered as in ``run.frames``. A model that cannot be
    tested, as with fewer than three cases, is named in a warning. docs/methods.md has the method.

    Args:
        run: A run that wa_lab measured; imported reports have no per-frame values.
        value: A raw value, such as "aepe", "mse" or "ssim". Those of smoothness exist only for odd frames.

    >>> findings = wa.timing(run)
    >>> findings[findings.kind == "rhythm"].period.tolist()
    []
    """
    value = raw_value(value)
    courses, untested = courses_of(run, value)
    for sentence in text.untested(untested, value, name_suites=run.videos.suite.nunique(dropna=False) > 1):
        warn(sentence)
    rows = [_timing_row(course, found) for course in courses for found in course.patterns]
    return pd.DataFrame(rows, columns=list(_TIMING_TYPES)).astype(_TIMING_TYPES)


def _timing_row(course: ErrorCourse, found: TimePattern) -> dict[str, Any]:
    frames = course.frames_of(found)
    return found._asdict() | {
        "suite": course.suite,
        "model": course.model,
        "period": course.period_of(found),
        "frame": frames[0] if frames else None,
        "status": course.status,
        "message": text.pattern(course, found),
    }
