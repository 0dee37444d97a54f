"""Numbers, names and marks as they appear in messages, tables and figures."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.metrics import METRICS, RAW

TITLES = {name: value.title for name, value in RAW.items()} | {name: metric.title for name, metric in METRICS.items()}
UNITS = {name: value.unit for name, value in RAW.items()}
#: What a reader must know of a number that carries one of these marks.
MEANINGS = {
    "proxy": "not the benchmark's networks or procedure, so not comparable with its numbers",
    "provisional": "corrected MSE under a bound that was not fitted to it; recalibrate to clear the mark",
    "legacy": "from MSE that wrapped modulo 256; rescore the videos",
    "published": "a mean as published, with no per-video values behind it",
}
#: How the names of the demo's models begin.
SYNTHETIC_PREFIX = "synthetic-"


class Mark(NamedTuple):
    """What travels with a number: its status, and whether it is provisional."""

    status: str
    provisional: bool = False

    @property
    def words(self) -> list[str]:
        return [self.status, "provisional"] if self.provisional else [self.status]


def mark_of(row: Any, metric: str) -> Mark:
    """The mark of one metric in a row of ``run.videos`` or of a leaderboard."""
    provisional = METRICS[metric].has_legacy and bool(row.provisional)
    return Mark(getattr(row, f"{metric}_status"), provisional)


def marks(status: str, provisional: bool = False) -> str:
    """A mark as text, such as "proxy, provisional"."""
    return ", ".join(Mark(status, provisional).words)


def standing(row: Any, metric: str) -> str:
    """The mark of one metric in a row of ``run.videos`` or of a leaderboard, as text."""
    return marks(*mark_of(row, metric))


def metric_marks(table: pd.DataFrame) -> dict[str, list[Mark]]:
    """The marks of the rows of ``run.videos`` or of a leaderboard, under headers such as "AEPE status"."""
    rows = list(table.itertuples())
    return {f"{TITLES[metric]} status": [mark_of(row, metric) for row in rows] for metric in METRICS}


def meanings(used: Iterable[Mark]) -> dict[str, str]:
    """The entries of ``MEANINGS`` that apply to any of the marks ``used``."""
    words = {word for mark in used for word in mark.words}
    return {word: meaning for word, meaning in MEANINGS.items() if word in words}


def glossary(*columns: Iterable[Mark]) -> list[str]:
    """A sentence for each mark in ``columns`` that needs explaining."""
    used = {mark for column in columns for mark in column}
    return [f"{word}: {meaning}." for word, meaning in meanings(used).items()]


def is_synthetic(models: Iterable[str]) -> bool:
    """Whether any of ``models`` is one of the demo's."""
    return any(model.startswith(SYNTHETIC_PREFIX) for model in set(models))


def with_unit(raw: str) -> str:
    """The title of a raw value, with its unit in brackets."""
    return f"{TITLES[raw]} ({UNITS[raw]})"


def number(value: Any, form: str = ".1f") -> str:
    """``value`` in the format ``form``, or a dash if it is missing."""
    return "–" if pd.isna(value) else format(value, form)


def interval_in_words(interval: tuple[float, float] | None) -> str:
    if not interval or pd.isna(interval[0]):
        return "no interval"
    low, high = interval
    return f"95 % interval {low:.4g} to {high:.4g}"


def aligned(cells: pd.DataFrame) -> str:
    """A table of text for the terminal, with its headers, and its columns aligned to the left."""
    rows = [list(cells.columns), *cells.to_numpy(str).tolist()]
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)
