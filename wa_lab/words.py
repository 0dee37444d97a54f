"""The titles and marks that travel with numbers, and results as HTML."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from markupsafe import Markup

from wa_lab.metrics import METRICS, RAW
from wa_lab.protocol import MEASURED

TITLES = {name: value.title for name, value in RAW.items()} | {name: metric.title for name, metric in METRICS.items()}
#: What a reader must know of a number that carries one of these marks.
MEANINGS = {
    "proxy": "not the benchmark's networks or procedure",
    "provisional": "corrected MSE under a bound that was not fitted to it",
    "legacy": "from MSE that wrapped modulo 256",
    "published": "a mean as published, with no per-video values",
    "own": "a value of your own choice, with no bound, and not one of the benchmark's scores",
}


def with_unit(value: str) -> str:
    """The title of a raw value, with its unit in brackets. A user's own value keeps its name."""
    return f"{TITLES[value]} ({RAW[value].unit})" if value in RAW else value


def number(value: Any, form: str = ".1f") -> str:
    """``value`` in the format ``form``, or a dash if it is missing."""
    return "–" if pd.isna(value) else format(value, form)


def marks(status: str, provisional: bool = False) -> str:
    """A status and the provisional mark as text, such as "proxy, provisional"."""
    return f"{status}, provisional" if provisional else status


def standing(row: Any, metric: str) -> str:
    """The marks of one metric in a row of ``run.videos`` or of a leaderboard."""
    return marks(getattr(row, f"{metric}_status"), METRICS[metric].has_legacy and row.provisional)


def marks_of(table: pd.DataFrame, metrics: Iterable[str] = METRICS) -> list[str]:
    """The marks in rows of ``run.videos`` or of a leaderboard: ``["AEPE: proxy", "Smoothness: legacy"]``."""
    phrases = []
    for name in metrics:
        present = set(table[f"{name}_status"].unique())
        statuses = [status for status in (*MEASURED, "published") if status in present]
        provisional = METRICS[name].has_legacy and table.provisional.any()
        if statuses:
            phrases.append(f"{TITLES[name]}: {marks(' and '.join(statuses), provisional)}")
    return phrases


def glossary(table: pd.DataFrame) -> str:
    """One line that explains the marks in a table's columns ``status``, ``… status`` and ``provisional``."""
    cells = table.filter(regex="status$").astype(str).to_numpy().ravel()
    used = {word for cell in set(cells) for word in str(cell).split(", ")}
    if "provisional" in table and table.provisional.any():
        used.add("provisional")
    return " ".join(f"{word}: {meaning}." for word, meaning in MEANINGS.items() if word in used)


class Html(Markup):
    """Markup that a notebook displays, and a terminal shows as its text. ``format`` escapes what it is given."""

    def _repr_html_(self) -> str:
        return f'<div class="wa mathjax_ignore">{self}</div>'  # or JupyterLab would typeset $…$ in a prompt

    def __repr__(self) -> str:
        return self.striptags()


NOTE = Html('<p style="border-left: 3px solid #d99a1e; background: #d99a1e1a; padding: 6px 12px">{}</p>')


def as_html(*parts: str | pd.DataFrame, rows: int | None = 60) -> Html:
    """Sentences as paragraphs, tables with at most ``rows`` rows and their marks explained, and markup as it is."""
    blocks: list[Markup] = []
    for part in parts:
        if isinstance(part, pd.DataFrame):
            blocks.append(_table(part, rows))
        elif isinstance(part, Markup):
            blocks.append(part)
        elif part:
            blocks.append(Markup("<p>{}</p>").format(part))
    return Html("\n").join(blocks)


def _table(table: pd.DataFrame, rows: int | None) -> Markup:
    has_names = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)
    with pd.option_context("display.max_colwidth", None):
        markup = table.to_html(index=has_names, max_rows=rows, na_rep="–", float_format=_four_digits, border=0)
    return Markup('<div style="overflow-x: auto">{}</div><small>{}</small>').format(Markup(markup), glossary(table))


def _four_digits(value: float) -> str:
    return format(value, ".0f" if 9999 < abs(value) < 1e9 else ".4g")
