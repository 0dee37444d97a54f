"""The figures of the ``leaderboard`` notebook."""

from __future__ import annotations

from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.analysis.compare import Comparison
from wa_lab.metrics import METRICS
from wa_lab.plot.style import GREY, MAX_LEGEND, error_bars, finish, plain, row_labels, some_of
from wa_lab.table import MIN_MOTION
from wa_lab.words import MEANINGS, TITLES, marks, number, with_unit

_SLOWEST = 0.01  # px a frame; a log axis has no place for 0


def _metrics(board: pd.DataFrame) -> list[str]:
    return [metric for metric in METRICS if board[metric].notna().any()] or list(METRICS)[:1]


def _standing(row: Any, metric: str) -> str:
    return marks(getattr(row, f"{metric}_status"), metric == "smoothness" and row.provisional)


def _axis_title(board: pd.DataFrame, metric: str) -> str:
    standings = sorted({_standing(row, metric) for row in board.dropna(subset=metric).itertuples()})
    return f"{TITLES[metric]} score, 0–100 ({'; '.join(standings) or 'none'})"


def _hover(row: Any, metric: str) -> str:
    status = getattr(row, f"{metric}_status")
    lines = [plain(row.model), f"{number(getattr(row, metric), '.2f')} ({_standing(row, metric)})"]
    lines.append(
        MEANINGS[status]
        if status == "published"
        else f"{getattr(row, f'{metric}_scored'):,} videos, motion {number(row.magnitude, '.2f')} px"
    )
    return "<br>".join(lines)


def _add_score(
    figure: go.Figure, rows: pd.DataFrame, metric: str, y: Any, colour: str, column: int, **options: Any
) -> None:
    """One model's scores with their intervals. A published mean is an open diamond."""
    symbols = ["diamond-open" if status == "published" else "circle" for status in rows[f"{metric}_status"]]
    figure.add_scatter(
        x=rows[metric],
        y=y,
        mode="markers",
        marker={"color": colour, "size": 9, "symbol": symbols},
        error_x=error_bars(rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], colour),
        hovertext=[_hover(row, metric) for row in rows.itertuples()],
        hoverinfo="text",
        row=1,
        col=column,
        **options,
    )


def scores(board: pd.DataFrame, colours: dict[str, str]) -> go.Figure:
    """One suite's scores with intervals, and the motion beside them."""
    metrics = _metrics(board)
    figure = make_subplots(
        1, len(metrics) + 1, shared_yaxes=True, horizontal_spacing=0.04, column_widths=[2] * len(metrics) + [1]
    )
    for column, metric in enumerate(metrics, start=1):
        for place, model in enumerate(board.model):
            _add_score(figure, board.iloc[[place]], metric, [place], colours[model], column)
        figure.update_xaxes(title_text=_axis_title(board, metric), range=[-2, 102], col=column)
    motion = "magnitude" if board.magnitude.notna().any() else "magnitude_score"
    bars = {
        "orientation": "h",
        "width": 0.45,
        "marker_color": board.model.map(colours),
        "hovertemplate": "%{x:.2f}<extra></extra>",
    }
    figure.add_bar(x=board[motion], y=list(range(len(board))), **bars, row=1, col=len(metrics) + 1)
    figure.update_xaxes(
        title_text=with_unit("magnitude") if motion == "magnitude" else "Motion score", col=len(metrics) + 1
    )
    figure.update_yaxes(**row_labels(board.model))
    return finish(figure, 90 + max(20, 36 - len(board)) * max(3, len(board)), margin_t=24)


def by_category(board: pd.DataFrame, colours: dict[str, str]) -> go.Figure:
    """A band for each value of ``board.category``, with a dot for each model."""
    metrics, categories, models = _metrics(board), list(board.category.unique()), sorted(board.model.unique())
    figure = make_subplots(1, len(metrics), shared_yaxes=True, horizontal_spacing=0.04)
    for column, metric in enumerate(metrics, start=1):
        for model, rows in board.groupby("model"):
            y = rows.category.map(categories.index) + 0.7 * ((models.index(model) + 0.5) / len(models) - 0.5)
            _add_score(
                figure,
                rows,
                metric,
                y,
                colours[model],
                column,
                name=plain(model),
                legendgroup=plain(model),
                showlegend=column == 1,
            )
        figure.update_xaxes(title_text=_axis_title(board, metric), range=[-2, 102], col=column)
    for place in range(0, len(categories), 2):
        figure.add_hrect(place - 0.5, place + 0.5, fillcolor=GREY, opacity=0.08, line_width=0, layer="below")
    figure.update_yaxes(**row_labels(categories), showgrid=False)
    return finish(figure, 100 + len(categories) * min(140, 16 + 9 * len(models)), legend=len(models) <= MAX_LEGEND)


def against_motion(board: pd.DataFrame, videos: pd.DataFrame, colours: dict[str, str]) -> go.Figure:
    """Small dots are videos and large ones are models. With published means only, x is the motion score."""
    metrics, measured = _metrics(board), board.magnitude.notna().any()
    figure = make_subplots(1, len(metrics), horizontal_spacing=0.08)
    for column, metric in enumerate(metrics, start=1):
        for model, rows in some_of(videos).groupby("model"):
            figure.add_scatter(
                x=rows.magnitude.clip(lower=_SLOWEST),
                y=100 * rows[f"{metric}_score"],
                mode="markers",
                marker={"color": colours[model], "size": 5, "opacity": 0.45},
                hovertext=[
                    f"{plain(model)}<br>{plain(row.case)}<br>{_standing(row, metric)}" for row in rows.itertuples()
                ],
                hoverinfo="text+x+y",
                legendgroup=plain(model),
                showlegend=False,
                row=1,
                col=column,
            )
        for row in board.itertuples():
            figure.add_scatter(
                x=[max(row.magnitude, _SLOWEST) if measured else row.magnitude_score],
                y=[getattr(row, metric)],
                name=plain(row.model),
                mode="markers",
                marker={"color": colours[row.model], "size": 15, "line": {"color": "white", "width": 1.5}},
                hovertext=_hover(row, metric),
                hoverinfo="text",
                legendgroup=plain(row.model),
                showlegend=column == 1,
                row=1,
                col=column,
            )
        figure.update_yaxes(title_text=_axis_title(board, metric), range=[-4, 104], col=column)
    if measured:
        figure.add_vline(MIN_MOTION, line={"color": GREY, "dash": "dash", "width": 1})
        figure.update_xaxes(type="log", dtick=1, title_text=f"{with_unit('magnitude')}; still to the left of the line")
    else:
        figure.update_xaxes(title_text="Motion score, as published")
    return finish(figure, 400, legend=len(board) <= MAX_LEGEND)


def differences(comparison: Comparison, colours: dict[str, str]) -> go.Figure:
    """A − B in all, by component and by category; each dot has the colour of the model ahead."""
    a, b = comparison.model_a, comparison.model_b
    figure = make_subplots(1, len(comparison.summary), horizontal_spacing=0.17)
    most = 0
    for column, total in enumerate(comparison.summary.itertuples(), start=1):
        parts, groups = (
            table[table.metric == total.metric] for table in (comparison.components, comparison.categories)
        )
        rows = pd.concat(
            [
                comparison.summary.loc[[total.Index]].assign(name="all cases"),
                parts.assign(name="from " + parts.component.map(TITLES)) if len(parts) > 1 else None,
                groups[groups.cases < total.cases].query("value != 'unlabelled'").rename(columns={"value": "name"}),
            ],
            ignore_index=True,
        )
        for model, side in ((a, rows[rows.difference >= 0]), (b, rows[rows.difference < 0])):
            figure.add_scatter(
                x=side.difference,
                y=side.index,
                mode="markers",
                marker={"color": colours[model], "size": 9},
                error_x=error_bars(side.difference, side.low, side.high, colours[model]),
                customdata=side.cases,
                hovertemplate="%{x:+.1f} over %{customdata} cases<extra></extra>",
                row=1,
                col=column,
            )
        figure.add_vline(0, line={"color": GREY, "width": 1}, row=1, col=column)
        figure.update_xaxes(
            title_text=f"{TITLES[total.metric]}, A − B in points ({marks(total.status, total.provisional)})", col=column
        )
        figure.update_yaxes(**row_labels(rows.name), col=column)
        most = max(most, len(rows))
    return finish(figure, 90 + 24 * max(3, most), margin_t=24)
