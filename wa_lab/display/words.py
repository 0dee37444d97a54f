"""Numbers, names and marks as they appear in messages, tables and figures."""

from __future__ import annotations

from html import escape
from typing import Any

import pandas as pd

from wa_lab.metrics import METRICS, RAW

TITLES = {name: value.title for name, value in RAW.items()} | {name: metric.title for name, metric in METRICS.items()}
UNITS = {name: value.unit for name, value in RAW.items()}
MEANINGS = {
    "proxy": "not the benchmark's networks or procedure, so not comparable with its numbers",
    "provisional": "corrected MSE under a bound that was not fitted to it; recalibrate to clear the mark",
    "legacy": "from MSE that wrapped modulo 256; rescore the videos",
    "published": "a mean as published, with no per-video values behind it",
}


def with_unit(raw: str) -> str:
    return f"{TITLES[raw]} ({UNITS[raw]})"


def number(value: Any, form: str = ".1f") -> str:
    return "–" if pd.isna(value) else format(value, form)


def marks(status: str, provisional: bool = False) -> str:
    return f"{status}, provisional" if provisional else status


def standing(row: Any, metric: str) -> str:
    """The marks of one metric in a row of ``run.videos`` or of a leaderboard."""
    return marks(getattr(row, f"{metric}_status"), METRICS[metric].has_legacy and row.provisional)


def glossary(cells: pd.DataFrame) -> list[str]:
    """What the marks in a table's status columns mean."""
    used = " ".join(cells.filter(like="tatus").to_numpy(str).ravel())
    return [f"{mark}: {meaning}." for mark, meaning in MEANINGS.items() if mark in used]


def aligned(cells: pd.DataFrame) -> str:
    lines = [list(cells.columns), *cells.to_numpy(str).tolist()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def interval_in_words(interval: tuple[float, float] | None) -> str:
    return "95 % interval {:.4g} to {:.4g}".format(*interval) if interval and pd.notna(interval[0]) else "no interval"


def result_html(*parts: str | pd.DataFrame) -> str:
    """A result as a cell's last line: sentences and tables, with users' text left as text."""
    shown = (
        f"<p>{escape(part)}</p>"
        if isinstance(part, str)
        else part.to_html(index=False, border=0, na_rep="–", float_format="{:.4g}".format, max_rows=60)
        for part in parts
    )
    return f'<div class="wa mathjax_ignore">{"".join(shown)}</div>'  # or JupyterLab typesets $…$
