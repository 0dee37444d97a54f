"""Each model's score and rank under the old and the new bound."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.effects import best_first
from wa_lab.calibration.figures.lanes import add_moves, height_of
from wa_lab.calibration.figures.look import colours_of, finished
from wa_lab.calibration.text import rank_range
from wa_lab.display.style import plain, stacked
from wa_lab.display.words import TITLES
from wa_lab.errors import WaLabError
from wa_lab.table import NO_SUITE

#: The score at which the axis of scores ends, and the ranks are written.
END_OF_SCORES = 104


def ranks(result: Calibration) -> go.Figure:
    """Each model's score as published and under the old and the new bound, and its change of rank, in each suite.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> sorted(wa.plot.ranks(wa.calibrate(run)).layout.yaxis.ticktext)
    ['model_a', 'model_b', 'model_c']
    """
    if result.ranks.empty:
        raise WaLabError(f"No video has all the raw values of a {result.metric} score, so there are no ranks to draw.")
    suites = result.ranks.groupby("suite")
    heights = [height_of(rows.model) for _, rows in suites]
    titles = ["" if suite == NO_SUITE else plain(suite) for suite, _ in suites]
    figure = stacked(heights, titles)
    for panel, (_, rows) in enumerate(suites, start=1):
        add_ranks(figure, panel, result, rows)
    return finished(figure, result, has_scores=True, legend=True)


def add_ranks(figure: go.Figure, panel: int, result: Calibration, rows: pd.DataFrame) -> None:
    """Draw one suite's rows of ``result.ranks``: the move of each score, and beside it the new rank."""
    rows = best_first(rows, "old")
    figure.add_scatter(
        x=[END_OF_SCORES] * len(rows),
        y=list(range(len(rows))),
        text=rank_texts(rows),
        mode="text",
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
        showlegend=False,
        row=panel,
        col=1,
    )
    add_moves(figure, panel, rows, rows.model, colours_of(result, rows.model))
    title = f"{TITLES[result.metric]}, and new rank"
    figure.update_xaxes(range=[-4, END_OF_SCORES], tickformat=".0f", hoverformat=".2f", title_text=title, row=panel)


def rank_texts(rows: pd.DataFrame) -> list[str]:
    """Each model's new score and rank, and any move: ``81.2  #2 ▲1``. Without a rank, it is the range."""
    texts = []
    for row in rows.itertuples():
        rank = rank_range(row.new_low, row.new_high) if pd.isna(row.new_rank) else f"{row.new_rank:.0f}"
        text = f" {row.new:.1f}  #{rank}"
        if abs(row.move) > 0:
            arrow = "▲" if row.move > 0 else "▼"
            text += f" {arrow}{abs(row.move):.0f}"
        texts.append(text)
    return texts
