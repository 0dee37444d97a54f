"""What the ``leaderboard`` notebook shows and saves, beside figures."""

from __future__ import annotations

import re

import pandas as pd

from wa_lab.display import html
from wa_lab.display.html import Html
from wa_lab.display.style import model_colours
from wa_lab.display.words import TITLES, metric_marks
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRICS
from wa_lab.ranking.leaderboard import by_category, loaded_models
from wa_lab.ranking.text.board import SCALED_MOTION, has_scaled_motion, leaderboard_cells
from wa_lab.runs.csv_output import write_csv_files
from wa_lab.runs.run import Run


def scores(board: pd.DataFrame) -> Html:
    """``board``, which ``wa.leaderboard`` returned, as a compact table with its marks explained.

    >>> from wa_lab import notebook
    >>> table = notebook.scores(wa.leaderboard(run))
    """
    if board.empty:
        return Html()
    cells = leaderboard_cells(board)
    if board.suite.nunique() == 1:
        cells = cells.drop(columns="Suite")
    wordy = [f"{TITLES[metric]} {part}" for metric in METRICS for part in ("score", "status")]
    for column in cells.columns.intersection(wordy):
        cells[column] = cells[column].map(_unbroken)
    table = html.table(cells, model_colours(loaded_models(board)), model_columns=["Model"], marks=metric_marks(board))
    return Html(table, html.small(SCALED_MOTION) if has_scaled_motion(board) else "")


def scores_by_category(run: Run, by: str | None = None, *, shared: bool = False) -> pd.DataFrame:
    """The table behind ``wa.plot.categories``: a leaderboard for each value of its column ``category``.

    Args:
        run: What ``wa.load`` returned.
        by: One of ``run.labels``. By default the styles and the categories follow one another.
        shared: As for ``wa.leaderboard``.

    >>> from wa_lab import notebook
    >>> notebook.scores_by_category(run).columns[:3].tolist()
    ['suite', 'category', 'model']
    """
    return by_category(run, by, shared=shared)


def findings(audited: pd.DataFrame) -> Html:
    """``audited``, which ``wa.audit`` returned, in order: what could overturn a verdict, the rest, the checks not made.

    >>> from wa_lab import notebook
    >>> notebook.findings(wa.audit(run).head(0))
    The audit found nothing that could overturn a verdict.
    """
    parts = [html.note(message) for message in audited.message[audited.matters].unique()]
    if not parts:
        parts.append(html.lead("The audit found nothing that could overturn a verdict."))
    others = audited[audited.made & ~audited.matters]
    if len(others):
        cells = others[["check", "message"]].set_axis(["Check", "Finding that overturns no verdict"], axis=1)
        parts.append(html.table(cells.drop_duplicates()))
    not_made = audited.check[~audited.made].unique()
    if len(not_made):
        parts.append(html.small(f"Checks not made on all videos, for lack of data: {', '.join(not_made)}."))
    return Html(*parts)


def save(out: PathLike, **tables: pd.DataFrame) -> Html:
    """Write each table into the folder ``out``, as a CSV file of its name in which no cell acts as a formula.

    >>> from wa_lab import notebook
    >>> notebook.save("results", scores=wa.leaderboard(run))
    Written: scores.csv.
    """
    paths = {user_path(out) / f"{name}.csv": table for name, table in tables.items()}
    write_csv_files(paths, "a notebook's table")
    return Html(html.files_written(paths))


def _unbroken(cell: str) -> str:
    """``cell`` with a line break possible only after a semicolon, or a narrow screen gives each word a line."""
    return re.sub("(?<!;) ", "\N{NO-BREAK SPACE}", cell)
