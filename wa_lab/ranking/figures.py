"""The figures of scores and their differences. Their panels are stacked, so that they read on a narrow screen."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.display import style
from wa_lab.display.shortening import shortened
from wa_lab.display.style import GREY, error_bars, model_colours, plain, row_labels, short_names
from wa_lab.display.words import MEANINGS, TITLES, marks, number, standing, with_unit
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import natural, pick
from wa_lab.ranking.checkpoints import checkpoint_board
from wa_lab.ranking.compare import Differences
from wa_lab.ranking.leaderboard import by_category, loaded_models, tabulate
from wa_lab.ranking.text.board import has_scaled_motion
from wa_lab.ranking.text.sentences import NO_SCORES, no_case_moves
from wa_lab.runs.cases import UNLABELLED, CaseTable, moving
from wa_lab.runs.intervals import ALPHA
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION

_SLOWEST = 0.01  # px a frame; a log axis has no place for 0
_SPEEDS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
_MAX_BANDS = 40
_MAX_NAME_IN_MARKS = 48
# A grid's measures, in pixels.
_GRID_ROW = 18
_GRID_COLUMN = 20
_ROOM_FOR_ROW_NAMES = 180
_ROOM_FOR_COLUMN_NAMES = 130
_SCORE_COLOURS = {"colorscale": [[0, "#f4f7fb"], [1, "#5b9bd5"]], "cmin": 0, "cmax": 100, "showscale": False}


class _Panel(NamedTuple):
    """One metric in one suite."""

    row: int  # its place in the figure, from 1
    suite: str
    metric: str
    table: pd.DataFrame  # the rows to draw


def leaderboard(source: Run | pd.DataFrame, metric: str | None = None) -> go.Figure:
    """Mean scores with their 95 % intervals. ``source`` is a run or its leaderboard; ``metric`` keeps one metric.

    >>> figure = wa.plot.leaderboard(wa.leaderboard(run, shared=True), "smoothness")
    """
    board = tabulate(source, source.videos) if isinstance(source, Run) else source
    if board.duplicated(["suite", "model"]).any():
        raise WaLabError("This leaderboard is split by a label; draw it with wa.plot.categories(run, by=...).")
    panels = _panels(board, metric)
    if not panels:
        return _blank(NO_SCORES)

    colours = model_colours(loaded_models(board))
    counts = [len(panel.table) for panel in panels]
    figure = _stack(panels, [models * max(17, 30 - models) + 8 for models in counts])
    for panel in panels:
        rows = _best_first(panel)
        for place, model in enumerate(rows.model):
            _add_scores(figure, panel, rows.iloc[[place]], colours[model], y=[place])
        axis = row_labels(rows.model)
        statuses = rows[f"{panel.metric}_status"]
        if statuses.nunique() > 1:
            axis["ticktext"] = [f"{text} ({status})" for text, status in zip(axis["ticktext"], statuses, strict=True)]
        figure.update_yaxes(**axis, row=panel.row)
        figure.update_xaxes(**_score_axis(panel.metric), row=panel.row)
    return _finish(figure, panels)


def categories(run: Run, by: str | None = None, metric: str | None = None, *, shared: bool = False) -> go.Figure:
    """A band for each style and category, or for each value of the label ``by``, with a dot for each model.

    Over twelve models are too many to tell by colour, and get a grid with a row for each. ``metric`` keeps one metric,
    and ``shared`` only the cases that all of a suite's models have.

    >>> figure = wa.plot.categories(run, metric="aepe")
    """
    board = by_category(run, by, shared=shared, ranked=False)
    sizes = board.groupby("category")[[f"{name}_scored" for name in METRICS]].sum().sum(axis=1)
    panels = _panels(board[board.category.isin(sizes.nlargest(_MAX_BANDS).index)], metric)
    if not panels:
        return _blank(
            "These videos have no labels to group them by. Load them with manifest=, or name a label with by=."
        )

    remark = f"the {_MAX_BANDS} largest categories" if len(sizes) > _MAX_BANDS else ""
    if board.model.nunique() > style.MAX_LEGEND:
        return _grids(panels, remark)

    colours = model_colours(run.loaded_models)
    heights = [panel.table.category.nunique() * (14 + 7 * panel.table.model.nunique()) for panel in panels]
    figure = _stack(panels, heights)
    for panel in panels:
        _draw_bands(figure, panel, colours)
    return _finish(figure, panels, remark, legend=True)


def motion(run: Run, metric: str | None = None, *, min_motion: float | None = None, shared: bool = False) -> go.Figure:
    """Score against motion: small dots are videos and large ones are models. ``metric`` keeps one metric.

    ``min_motion`` and ``shared`` choose the cases, as in ``wa.leaderboard``. Published means have a motion score.
    Over each panel stands the rank correlation of the models' scores and motion scores.

    >>> figure = wa.plot.motion(run, "smoothness")
    """
    chosen = moving(run, min_motion)
    if chosen is None:
        return _blank(no_case_moves(run, min_motion))
    board = tabulate(chosen, chosen.videos, shared=shared, ranked=False)
    panels = _panels(board.dropna(subset="magnitude_score"), metric)
    if not panels:
        return _blank("These sources hold no motion beside their scores. Motion is measured with AEPE.")

    colours = model_colours(run.loaded_models)
    figure = _stack(panels, [240] * len(panels), [_correlation(panel) for panel in panels])
    drawn = style.some_of(chosen.videos).index
    for panel in panels:
        cases = CaseTable.of(chosen.videos, panel.metric, shared=shared)
        videos = cases.videos[cases.counts & (cases.videos.suite == panel.suite) & cases.videos.index.isin(drawn)]
        _draw_videos(figure, panel, videos.dropna(subset="magnitude"), colours)
        _draw_models(figure, panel, colours)
    remark = "videos differ in size, and motion is in their own pixels" if has_scaled_motion(board) else ""
    return _finish(figure, panels, remark, legend=True)


def curve(run: Run, label: str = "step", metric: str | None = None, *, baseline: str | Sequence[str] = ()) -> go.Figure:
    """Checkpoints' scores against the numeric ``label``, or else against the number in names such as ``step_2k``.

    Models whose names differ only in that number form one line. ``metric`` keeps one metric. ``baseline`` names one or
    several models that have no step, such as a published one. Each is a dashed level line, in a band for its interval.

    >>> steps = wa.load("runs/first", names={"model_a": "step_500", "model_b": "step_1000", "model_c": "step_2k"})
    >>> wa.plot.curve(steps, "step").data[0].x.tolist()
    [500, 1000, 2000]
    """
    names = [baseline] if isinstance(baseline, str) else baseline
    known = dict.fromkeys([*run.models, *run.published.model])
    board = checkpoint_board(run, label, [pick(name, known, "model") for name in names])
    panels = _panels(board, metric)
    if not panels:
        return _blank(NO_SCORES)

    colours = model_colours(board.line)
    figure = _stack(panels, [220] * len(panels))
    for panel in panels:
        for line, rows in panel.table.groupby("line"):
            colour = colours[str(line)]
            if rows.step.hasnans:
                _draw_level(figure, panel, rows, colour, [board.step.min(), board.step.max()])
            else:
                look = {"mode": "lines+markers", "line_color": colour}
                _add_scores(figure, panel, rows, colour, name=str(line), x=rows.step, **look)
        figure.update_yaxes(title_text=f"{TITLES[panel.metric]} score", row=panel.row)
    figure.update_xaxes(title_text=plain(label))
    return _finish(figure, panels, legend=True)


def difference(comparison: Differences, metric: str | None = None) -> go.Figure:
    """A − B in all, by component and by category. A dot has the colour of the model ahead, or grey if unsettled.

    ``comparison`` is from ``wa.compare``, and ``metric`` keeps one metric's panels.

    >>> figure = wa.plot.difference(wa.compare(run, "model_a", "model_b"))
    """
    totals = comparison.summary
    if metric:
        totals = totals[totals.metric == pick(metric, totals.metric.unique(), "shared metric")]
    panels = [
        _Panel(row, total.suite, total.metric, _parts_of(comparison, total))
        for row, (_, total) in enumerate(totals.iterrows(), start=1)
    ]
    figure = _stack(panels, [22 * len(panel.table) + 12 for panel in panels])
    for panel in panels:
        _draw_differences(figure, panel, comparison)
    style.finish(figure, figure.layout.height, legend=True)

    models = {"A": comparison.model_a, "B": comparison.model_b}
    short = shortened(tuple(models.values()), _MAX_NAME_IN_MARKS)
    parts = [f"{letter}: {short[model]}" for letter, model in models.items()]
    parts += [f"{TITLES[total.metric]}: {marks(total.status, total.provisional)}" for total in totals.itertuples()]
    return style.marked(figure, list(dict.fromkeys(parts)), models.values())


def _best_first(panel: _Panel) -> pd.DataFrame:
    """A leaderboard's rows by rank, if it has ranks, and then by mean."""
    rows = panel.table.sort_values(panel.metric, ascending=False, kind="stable")
    rank = f"{panel.metric}_rank"
    return rows.sort_values(rank, kind="stable") if rank in rows else rows


def _draw_bands(figure: go.Figure, panel: _Panel, colours: dict[str, str]) -> None:
    """A band for each category, every other one shaded, with the models spread across it."""
    bands = list(panel.table.category.unique())
    models = sorted(panel.table.model.unique(), key=natural)
    for place, model in enumerate(models):
        rows = panel.table[panel.table.model == model]
        offset = 0.8 * ((place + 0.5) / len(models) - 0.5)
        _add_scores(figure, panel, rows, colours[model], y=rows.category.map(bands.index) + offset)
    shade = {"type": "rect", "fillcolor": GREY, "opacity": 0.08, "line_width": 0, "layer": "below"}
    for band in range(0, len(bands), 2):
        figure.add_shape(xref="x domain", x0=0, x1=1, y0=band - 0.5, y1=band + 0.5, row=panel.row, col=1, **shade)
    figure.update_yaxes(**row_labels(bands), showgrid=False, row=panel.row)
    figure.update_xaxes(**_score_axis(panel.metric), row=panel.row)


def _grids(panels: list[_Panel], remark: str) -> go.Figure:
    """A figure with a row for each model and a column for each category, in which a score is a colour."""
    heights = [_GRID_ROW * panel.table.model.nunique() for panel in panels]
    titles = [f"{TITLES[panel.metric]} score" for panel in panels]
    figure = _stack(panels, heights, titles, gap=_ROOM_FOR_COLUMN_NAMES + 30)
    for panel in panels:
        _draw_grid(figure, panel)
    figure.update_layout(coloraxis=_SCORE_COLOURS, height=figure.layout.height + _ROOM_FOR_COLUMN_NAMES)
    columns = max(panel.table.category.nunique() for panel in panels)
    figure.update_layout(meta={"least_width": _ROOM_FOR_ROW_NAMES + _GRID_COLUMN * columns})
    return _finish(figure, panels, "a deeper blue is a higher score", remark, margin_b=_ROOM_FOR_COLUMN_NAMES)


def _draw_grid(figure: go.Figure, panel: _Panel) -> None:
    """One panel of ``_grids``, with the models by their mean over the categories."""
    rows = panel.table.drop_duplicates(["model", "category"])
    models = rows.groupby("model")[panel.metric].mean().sort_values(ascending=False).index
    columns = list(rows.category.unique())
    hover = [f"{plain(row.category)}<br>{_hover(row, panel.metric)}" for row in rows.itertuples()]
    figure.add_heatmap(
        x=rows.category.map(columns.index),
        y=models.get_indexer(rows.model),
        z=rows[panel.metric],
        hovertext=hover,
        hoverinfo="text",
        hoverongaps=False,
        texttemplate="%{z:.0f}",
        textfont_color="black",
        coloraxis="coloraxis",
        xgap=1,
        ygap=1,
        row=panel.row,
        col=1,
    )
    across = row_labels(columns) | {"range": [-0.5, len(columns) - 0.5]}
    figure.update_xaxes(**across, showgrid=False, row=panel.row)
    figure.update_yaxes(**row_labels(models), showgrid=False, row=panel.row)


def _draw_level(figure: go.Figure, panel: _Panel, rows: pd.DataFrame, colour: str, span: list[float]) -> None:
    """The one row of a baseline as a dashed line over the ``span`` of steps, in a band for its interval."""
    line = {"color": colour, "dash": "dash"}
    mode = "lines" if span[0] < span[1] else "markers"
    _add_scores(figure, panel, rows.iloc[[0, 0]], colour, x=span, mode=mode, line=line, error_y=None)
    low, high = rows[[f"{panel.metric}_low", f"{panel.metric}_high"]].iloc[0]
    if pd.notna(low):
        figure.add_hrect(low, high, fillcolor=colour, opacity=0.12, line_width=0, layer="below", row=panel.row, col=1)


def _correlation(panel: _Panel) -> str:
    """How closely the models' scores follow their motion, if three of each differ."""
    scores = panel.table[panel.metric]
    moves = panel.table.magnitude_score
    if min(scores.nunique(), moves.nunique()) < 3:
        return ""
    correlation = f"{scores.corr(moves, method='spearman'):+.2f}".replace("-", "−")
    return f"rank correlation {correlation} over {len(scores)} models"


def _draw_videos(figure: go.Figure, panel: _Panel, videos: pd.DataFrame, colours: dict[str, str]) -> None:
    """A small dot for each video, at its motion and score."""
    for model, rows in videos.groupby("model"):
        hover = [f"{plain(model)}<br>{plain(row.case)}<br>{standing(row, panel.metric)}" for row in rows.itertuples()]
        figure.add_scatter(
            x=rows.magnitude.clip(lower=_SLOWEST),
            y=100 * rows[f"{panel.metric}_score"],
            mode="markers",
            marker={"color": colours[str(model)], "size": 5, "opacity": 0.45},
            hovertext=hover,
            hoverinfo="text+x+y",
            legendgroup=plain(model),
            showlegend=False,
            row=panel.row,
            col=1,
        )


def _draw_models(figure: go.Figure, panel: _Panel, colours: dict[str, str]) -> None:
    """A large dot for each model, at its motion in pixels; or, where all means are published, at its motion score."""
    in_pixels = panel.table.magnitude.notna().any()
    shapes = style.model_shapes(colours)
    for model, rows in panel.table.groupby("model"):
        x = rows.magnitude.clip(lower=_SLOWEST) if in_pixels else rows.magnitude_score
        _add_scores(figure, panel, rows, colours[str(model)], shape=shapes[str(model)], x=x, marker_size=14)
    figure.update_yaxes(**_score_axis(panel.metric), row=panel.row)
    if not in_pixels:
        figure.update_xaxes(title_text="Motion score, as published", row=panel.row)
        return
    figure.add_vline(MIN_MOTION, line={"color": GREY, "dash": "dash", "width": 1}, row=panel.row, col=1)
    title = f"{with_unit('magnitude')}; still left of the line"
    figure.update_xaxes(type="log", tickvals=_SPEEDS, tickformat="~g", title_text=title, row=panel.row)


def _parts_of(comparison: Differences, total: pd.Series) -> pd.DataFrame:
    """One row of the summary, its components if it has several, and its largest categories, each with a ``name``."""

    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table.suite == total.suite) & (table.metric == total.metric)]

    tables = [own(comparison.summary).assign(name="all cases")]
    components = own(comparison.components)
    if len(components) > 1:
        tables.append(components.assign(name="from " + components.component.map(TITLES)))
    groups = own(comparison.categories)
    groups = groups[(groups.cases < total.cases) & (groups.value != UNLABELLED)]
    tables.append(groups.nlargest(_MAX_BANDS, "cases").sort_index().rename(columns={"value": "name"}))
    return pd.concat(tables, ignore_index=True)


def _draw_differences(figure: go.Figure, panel: _Panel, comparison: Differences) -> None:
    short = short_names([comparison.model_a, comparison.model_b])
    sides = {
        1: (f"{short[comparison.model_a]} ahead", style.BLUE),
        -1: (f"{short[comparison.model_b]} ahead", style.RED),
        0: ("not settled", GREY),
    }
    ahead = np.sign(panel.table.difference).where(panel.table.p < ALPHA, 0)
    for side, rows in panel.table.groupby(ahead):
        title, colour = sides[side]
        hover = [f"{plain(row.name)}: {row.difference:+.1f} over {row.cases:,} cases" for row in rows.itertuples()]
        figure.add_scatter(
            x=rows.difference,
            y=rows.index,
            mode="markers",
            marker={"color": colour, "size": 9},
            error_x=error_bars(rows.difference, rows.low, rows.high, colour),
            hovertext=hover,
            hoverinfo="text",
            name=title,
            legendgroup=str(side),
            showlegend=all(trace.name != title for trace in figure.data),
            row=panel.row,
            col=1,
        )
    figure.add_vline(0, line={"color": GREY, "width": 1}, row=panel.row, col=1)
    figure.update_xaxes(title_text=f"{TITLES[panel.metric]}, A − B in points", rangemode="tozero", row=panel.row)
    figure.update_yaxes(**row_labels(panel.table.name), row=panel.row)


def _panels(board: pd.DataFrame, metric: str | None) -> list[_Panel]:
    """A panel for each suite and metric, or for that one metric, in which some row has a score."""
    metrics = [pick(metric, METRICS, "metric")] if metric else list(METRICS)
    panels: list[_Panel] = []
    for suite, rows in board.groupby("suite", sort=False):
        for name in metrics:
            scored = rows.dropna(subset=name)
            if len(scored):
                panels.append(_Panel(len(panels) + 1, str(suite), name, scored))
    return panels


def _stack(panels: list[_Panel], heights: list[int], remarks: Sequence[str] = (), **options: Any) -> go.Figure:
    """Empty panels of these heights in pixels. Over each stand its suite, if there are several, and its remark."""
    several_suites = len({panel.suite for panel in panels}) > 1
    titles = []
    for panel, remark in zip_longest(panels, remarks):
        parts = [panel.suite if several_suites else "", remark]
        titles.append(plain(": ".join(part for part in parts if part)))
    return style.stacked(heights, titles, **options)


def _score_axis(metric: str) -> dict[str, Any]:
    return {"title_text": f"{TITLES[metric]} score", "range": [-4, 104]}


def _add_scores(
    figure: go.Figure,
    panel: _Panel,
    rows: pd.DataFrame,
    colour: str,
    name: str | None = None,
    shape: str = "circle",
    **options: Any,
) -> None:
    """One trace of scores with their intervals, on the axis that ``options`` omit. A published mean is hollow."""
    metric = panel.metric
    axis = "x" if "y" in options else "y"
    name = name or rows.model.iloc[0]
    symbols = [f"{shape}-open" if status == "published" else shape for status in rows[f"{metric}_status"]]
    trace = {
        axis: rows[metric],
        f"error_{axis}": error_bars(rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], colour),
        "mode": "markers",
        "marker": {"color": colour, "size": 8, "symbol": symbols},
        "hovertext": [_hover(row, metric) for row in rows.itertuples()],
        "name": name,
        "legendgroup": plain(name),
    }
    figure.add_scatter(**trace | options, hoverinfo="text", row=panel.row, col=1)


def _hover(row: Any, metric: str) -> str:
    if getattr(row, f"{metric}_status") == "published":
        basis = MEANINGS["published"]
    else:
        basis = f"{getattr(row, f'{metric}_scored'):,} videos, motion {number(row.magnitude, '.2f')} px"
    return f"{plain(row.model)}<br>{getattr(row, metric):.2f} ({standing(row, metric)})<br>{basis}"


def _finish(figure: go.Figure, panels: list[_Panel], *remarks: str, **options: Any) -> go.Figure:
    """The figure as ``style.finish`` leaves it under ``options``, with the marks of the rows that were drawn."""
    _name_traces(figure)
    style.finish(figure, figure.layout.height, **options)

    parts = []
    for metric in dict.fromkeys(panel.metric for panel in panels):
        drawn = pd.concat([panel.table for panel in panels if panel.metric == metric])
        parts += style.marks_of(drawn, [metric])
    models = [model for panel in panels for model in panel.table.model]
    return style.marked(figure, [*parts, *remarks], models)


def _name_traces(figure: go.Figure) -> None:
    """Put each name into the legend once, shortened and in natural order."""
    named = [trace for trace in figure.data if trace.name]
    short = short_names(sorted({trace.name for trace in named}, key=natural))
    unlisted = {name: place for place, name in enumerate(short)}
    for trace in named:
        place = unlisted.pop(trace.name, None)
        trace.update(name=short[trace.name], showlegend=place is not None, legendrank=place)


def _blank(reason: str) -> go.Figure:
    """A figure that holds only the ``reason`` why there is nothing to draw."""
    figure = go.Figure()
    figure.add_annotation(text="<br>".join(map(plain, textwrap.wrap(reason, 48))), showarrow=False)
    return style.finish(figure, 70, margin={"l": 0, "r": 0, "t": 0, "b": 0}, xaxis_visible=False, yaxis_visible=False)
