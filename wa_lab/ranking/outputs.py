"""A leaderboard in a notebook: its table, its files, and the page that notebooks of release 1.0 call."""

from __future__ import annotations

import pandas as pd

from wa_lab.display import html
from wa_lab.display.html import Html
from wa_lab.display.style import model_colours
from wa_lab.display.words import metric_marks
from wa_lab.files import PathLike, user_path
from wa_lab.ranking.text import leaderboard_cells
from wa_lab.runs.cells import write_csv


def scores(board: pd.DataFrame) -> Html:
    """``board``, which ``wa.leaderboard`` returned, as a compact table with its marks explained.

    >>> from wa_lab import notebook
    >>> table = notebook.scores(wa.leaderboard(run))
    """
    cells = leaderboard_cells(board).drop(columns=["Suite"] * (board.suite.nunique() < 2))
    for column in cells.filter(regex=" (score|status)$"):  # or a narrow screen gives each word a line
        cells[column] = cells[column].str.replace("(?<!;) ", "\N{NO-BREAK SPACE}", regex=True)
    table = html.table(cells, model_colours(board.model), model_columns=["Model"], marks=metric_marks(board))
    return Html(table if len(cells) else "")


def save(out: PathLike, **tables: pd.DataFrame) -> Html:
    """Write each table into the folder ``out``, as a CSV file of its name in which no cell acts as a formula.

    >>> from wa_lab import notebook
    >>> notebook.save("results", scores=wa.leaderboard(run))
    Written: scores.csv.
    """
    paths = {user_path(out) / f"{name}.csv": table for name, table in tables.items()}
    for path, table in paths.items():
        write_csv(table, path)
    return Html(html.files_written(paths))
