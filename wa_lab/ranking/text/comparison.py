"""A comparison as a table of text, with its sentences: for the terminal, a page or a paper."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from wa_lab.display import html
from wa_lab.display.words import TITLES, Mark, aligned, glossary, marks
from wa_lab.ranking.text.board import PAPER_SCALE, synthetic_note
from wa_lab.ranking.text.sentences import error_title, ratio_text
from wa_lab.ranking.text.typeset import Cell, brackets, latex_table, markdown_table
from wa_lab.table import NO_SUITE

if TYPE_CHECKING:
    from wa_lab.ranking.api import Comparison

_HEADER = ["Value", "A", "B", "A − B", "A / B", "95 % interval", "Cases"]


class _Line(NamedTuple):
    """A score or a raw error of both models."""

    suite: str
    #: A text for each column of ``_HEADER``.
    texts: list[str]
    mark: Mark
    #: The column of the model that leads, if one does.
    leader: int | None = None


def comparison_text(comparison: Comparison) -> str:
    """A comparison for the terminal: its sentences, its table and the notes."""
    header, *rows = _with_marks(comparison)
    table = aligned(pd.DataFrame(rows, columns=header))
    return "\n".join([*comparison.sentences, "", table, "", *_notes(comparison), *_glossary(comparison)])


def comparison_html(comparison: Comparison) -> str:
    """A comparison for a notebook: its sentences, its table and the notes."""
    header, *rows = _with_marks(comparison)
    table = html.table(pd.DataFrame(rows, columns=header), marks={"Status": [line.mark for line in _lines(comparison)]})
    sentences = [html.lead(sentence) for sentence in comparison.sentences]
    return html.Html(*sentences, html.small(" ".join(_notes(comparison))), table)._repr_html_()


def comparison_markdown(comparison: Comparison) -> str:
    """A comparison as a Markdown table, with the notes and its sentences under it."""
    notes = [*_notes(comparison), *_glossary(comparison), *comparison.sentences]
    return markdown_table(_with_marks(comparison), notes)


def comparison_latex(comparison: Comparison) -> str:
    """A comparison as a LaTeX table for a paper, with a leader in bold, and the notes and its sentences under it."""
    sections: dict[str, list[list[Cell]]] = {}
    for line in _lines(comparison):
        cells = [Cell(text, bold=column == line.leader) for column, text in enumerate(line.texts)]
        cells[0] = Cell(line.texts[0], tuple(glossary([line.mark])))
        sections.setdefault("" if line.suite == NO_SUITE else line.suite, []).append(cells)
    return latex_table(_HEADER, sections, [*_notes(comparison), *comparison.sentences])


def _with_marks(comparison: Comparison) -> list[list[str]]:
    """The header and the rows, with a column of marks, and one of suites if there are any."""
    rows = [["Suite", *_HEADER, "Status"]]
    rows += [[line.suite, *line.texts, marks(*line.mark)] for line in _lines(comparison)]
    if (comparison.summary.suite == NO_SUITE).all():
        return [row[1:] for row in rows]
    return rows


def _lines(comparison: Comparison) -> Iterator[_Line]:
    """Each score, followed by the raw errors that it is made of."""
    columns = {comparison.model_a: _HEADER.index("A"), comparison.model_b: _HEADER.index("B")}
    leads = [found for found in comparison._verdicts if found.leads]
    leaders = {(found.suite, found.metric): columns[found.verdict.models[0]] for found in leads}
    raw = comparison.raw.groupby(["suite", "metric"])
    for total in comparison.summary.itertuples():
        subject = total.suite, total.metric
        mark = Mark(total.status, total.provisional)
        yield _Line(total.suite, _score_texts(total), mark, leaders.get(subject))
        if pd.notna(getattr(total, "before", None)):  # a comparison on equal terms has it
            texts = ["Before equal terms", "", "", _points(total.before), "", "", f"{total.cases:,}"]
            yield _Line(total.suite, texts, mark)
        for error in raw.get_group(subject).itertuples():
            yield _Line(error.suite, _error_texts(error), Mark(error.status))


def _score_texts(row: Any) -> list[str]:
    figures = [_points(row.a), _points(row.b), _points(row.difference), "", brackets(row.low, row.high, _points)]
    return [f"{TITLES[row.metric]} score", *figures, f"{row.cases:,}"]


def _points(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def _error_texts(row: Any) -> list[str]:
    figures = [f"{row.a:.4g}", f"{row.b:.4g}", "", ratio_text(row.ratio), brackets(row.low, row.high, ratio_text)]
    return [error_title(row.value), *figures, f"{row.cases:,}"]


def _notes(comparison: Comparison) -> list[str]:
    return [
        f"A is {comparison.model_a}, and B is {comparison.model_b}.",
        PAPER_SCALE,
        "Under each score are its mean raw errors, where lower is better.",
        *synthetic_note([comparison.model_a, comparison.model_b]),
    ]


def _glossary(comparison: Comparison) -> list[str]:
    return glossary(line.mark for line in _lines(comparison))
