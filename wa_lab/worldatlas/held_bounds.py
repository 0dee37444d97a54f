"""The bounds that a report's scores are under, where wa_lab wrote them under other bounds than the benchmark's.

Such a report holds a bounds file, so that it reads back with the scores that it shows.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.worldatlas.spec import ReportRow

#: The one file in a report that is not the benchmark's.
BOUNDS_FILE = "wa_lab_bounds.json"
#: The key in ``DataFrame.attrs`` under which a report's table carries its ``_Mark``.
_MARK = "held_bounds"
#: The fields of ``Bounds`` that make up each measurement's scale.
_SCALES = {
    "aepe": ["aepe", "aepe_error_ref"],
    "magnitude": ["magnitude"],
    "smoothness": METRICS["smoothness"].components,
}


# Writing


def with_scale(bounds: Bounds, name: str, other: Bounds) -> Bounds:
    """``bounds`` with the scale that ``other`` has for one measurement, and with its name if that is a change."""
    scale = {field: getattr(other, field) for field in _SCALES[name]}
    protocols = {metric: protocol for metric, protocol in bounds.protocols.items() if metric != name}
    if protocol := other.protocol_of(name):
        protocols[name] = protocol
    changed = bounds.model_copy(update={**scale, "protocols": protocols})
    return bounds if changed == bounds else changed.model_copy(update={"name": other.name})


def as_text(bounds: Bounds) -> str | None:
    """The content of a report's ``BOUNDS_FILE``. It needs none under the benchmark's bounds."""
    return None if bounds == Bounds.read() else bounds.as_text()


# Reading


def read(report: Path) -> Bounds:
    """The bounds in a report's file, or else the benchmark's."""
    file = report / BOUNDS_FILE
    return Bounds.read(file if file.is_file() else None)


class _Mark(NamedTuple):
    """Says that a report's scores are not under the benchmark's bounds."""

    report: Path
    #: Whether the bounds lie in the report. Releases up to 1.1 did not put them there.
    has_file: bool
    #: Without that file, what the rows call the bounds, if they do.
    name: str | None = None


def mark(table: pd.DataFrame, report: Path, rows: Iterable[ReportRow]) -> None:
    """Note on a report's table that its scores are under other bounds, if they are."""
    if (report / BOUNDS_FILE).is_file():
        table.attrs[_MARK] = _Mark(report, has_file=True)
        return
    for row in rows:
        result = row.metrics.motion_smoothness
        details = result.details if result else None
        if details and details.provisional is False:
            name = details.rescored_with.bounds if details.rescored_with else None
            table.attrs[_MARK] = _Mark(report, has_file=False, name=name)
            return


def agreed(tables: Sequence[pd.DataFrame]) -> Bounds:
    """The bounds for some sources where the user names none: those that all hold, or else the benchmark's."""
    marks = [table.attrs[_MARK] for table in tables if _MARK in table.attrs]
    if not marks:
        return Bounds.read()
    held = [read(own.report) for own in marks if own.has_file]
    if len(held) == len(tables) and all(bounds == held[0] for bounds in held):
        return held[0]
    with_file_first = max(marks, key=lambda own: own.has_file)
    warn(_which_to_pass(with_file_first))
    return Bounds.read()


def _which_to_pass(mark: _Mark) -> str:
    if mark.has_file:
        file = str(mark.report / BOUNDS_FILE)
        return (
            f"{mark.report} holds scores under bounds that not all sources share, so the benchmark's are used. "
            f"For the scores that it holds, pass --bounds {shlex.quote(file)} or bounds={file!r}."
        )
    named = f" ({mark.name!r})" if mark.name else ""
    return (
        f"{mark.report} holds scores under recalibrated bounds{named}, and lacks their file, so the benchmark's are "
        "used. For the scores that it holds, pass the bounds file that it was exported with, as --bounds or bounds=."
    )
