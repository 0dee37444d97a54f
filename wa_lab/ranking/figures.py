"""The figures of the ``leaderboard`` notebook. Their panels are stacked, so that they read on a narrow screen."""

from __future__ import annotations

import re
import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.display import style
from wa_lab.display.style import GREY, error_bars, model_colours, plain, row_labels, short_names
from wa_lab.display.words import MEANINGS, TITLES, marks, number, standing, with_unit
from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import listing, natural, pick
from wa_lab.ranking.compare import Comparison
from wa_lab.ranking.leaderboard import by_category, none_move, tabulate
from wa_lab.runs.cases import UNLABELLED, labelled, moving
from wa_lab.runs.intervals import ALPHA
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION

_SLOWEST = 0.01  # px a frame; a log axis has no place for 0
_SPEEDS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
_MAX_BANDS = 40
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"

Panel = tuple[str, str, pd.DataFrame]  # a suite, a metric, and the rows that have a score


def leaderboard(source: Run | pd.DataFrame, metric: str | None = None) -> go.Figure:
    """Mean scores with their 95 % intervals. ``source`` is a run or its leaderboard; ``metric`` keeps one metric.

    >>> figure = wa.plot.leaderboard(wa.leaderboard(run, shared=True), "smoothness")
    """
    board = tabulate(source, source.videos) if isinstance(source, Run) else source
    if board.duplicated(["suite", "model"]).any():
        raise WaLabError("This leaderboard is split by a label; draw it with wa.plot.categories(run, by=...).")
    if not (panels := _panels(board, metric)):
        return _blank("No video has a score.")
    colours = model_colours(board.model)
    figure = _stack(panels, [len(rows) * max(17, 30 - len(rows)) + 8 for *_, rows in panels])
    for panel, (_, name, rows) in enumerate(panels, start=1):
        rows = rows.sort_values(name, ascending=False, kind="stable")
        for place, model in enumerate(rows.model):
            _add_scores(figure, panel, rows.iloc[[place]], name, colours[model], y=[place])
        axis = row_labels(rows.model)
        if (statuses := rows[f"{name}_status"]).nunique() > 1:
            axis["ticktext"] = [f"{text} ({status})" for text, status in zip(axis["ticktext"], statuses, strict=True)]
        figure.update_yaxes(**axis, row=panel).update_xaxes(**_scale(name), row=panel)
    return _finish(figure, panels)


def categories(run: Run, by: str | None = None, metric: str | None = None) -> go.Figure:
    """A band for each style and category, or for each value of the label ``by``, with a dot for each model.

    >>> figure = wa.plot.categories(run, metric="aepe")
    """
    board = by_category(run, by)
    largest = board.groupby("category")[[f"{name}_scored" for name in METRICS]].sum().sum(axis=1).nlargest(_MAX_BANDS)
    if not (panels := _panels(board[board.category.isin(largest.index)], metric)):
        return _blank("These videos have no labels to group them by.")
    colours = model_colours(run.models)
    figure = _stack(panels, [rows.category.nunique() * min(140, 14 + 7 * rows.model.nunique()) for *_, rows in panels])
    for panel, (_, name, rows) in enumerate(panels, start=1):
        bands, models = list(rows.category.unique()), sorted(rows.model.unique(), key=natural)
        for place, model in enumerate(models):
            own = rows[rows.model == model]
            y = own.category.map(bands.index) + 0.8 * ((place + 0.5) / len(models) - 0.5)
            _add_scores(figure, panel, own, name, colours[model], y=y)
        shade = {"fillcolor": GREY, "opacity": 0.08, "line_width": 0, "layer": "below", "row": panel, "col": 1}
        for place in range(0, len(bands), 2):
            figure.add_shape(type="rect", xref="x domain", x0=0, x1=1, y0=place - 0.5, y1=place + 0.5, **shade)
        figure.update_yaxes(**row_labels(bands), showgrid=False, row=panel).update_xaxes(**_scale(name), row=panel)
    remark = f"the {_MAX_BANDS} largest categories" * (board.category.nunique() > _MAX_BANDS)
    return _finish(figure, panels, remark, legend=True)


def motion(run: Run, metric: str | None = None, *, min_motion: float | None = None) -> go.Figure:
    """Score against motion: small dots are videos and large ones are models. ``metric`` keeps one metric.

    ``min_motion`` keeps the cases in which every model moves that much. Published means have a motion score.

    >>> figure = wa.plot.motion(run, "smoothness")
    """
    if (chosen := moving(run, min_motion)) is None:
        return _blank(none_move(min_motion))
    board, colours = tabulate(chosen, chosen.videos), model_colours(run.models)
    if not (panels := _panels(board.dropna(subset="magnitude_score"), metric)):
        return _blank("These sources hold no motion beside their scores.")
    figure, videos = _stack(panels, [240] * len(panels)), labelled(style.some_of(chosen.videos))
    for panel, (suite, name, rows) in enumerate(panels, start=1):
        dots = videos[videos.suite == suite].dropna(subset=["magnitude", f"{name}_score"])
        for model, own in dots.groupby("model"):
            figure.add_scatter(
                x=own.magnitude.clip(lower=_SLOWEST),
                y=100 * own[f"{name}_score"],
                mode="markers",
                marker={"color": colours[str(model)], "size": 5, "opacity": 0.45},
                hovertext=[f"{plain(model)}<br>{plain(row.case)}<br>{standing(row, name)}" for row in own.itertuples()],
                hoverinfo="text+x+y",
                legendgroup=plain(model),
                showlegend=False,
                row=panel,
                col=1,
            )
        measured = rows.magnitude.notna().any()
        for model, own in rows.groupby("model"):
            x = own.magnitude.clip(lower=_SLOWEST) if measured else own.magnitude_score
            _add_scores(figure, panel, own, name, colours[str(model)], x=x, marker_size=14)
        figure.update_yaxes(**_scale(name), row=panel).update_xaxes(title_text="Motion score, as published", row=panel)
        if measured:
            figure.add_vline(MIN_MOTION, line={"color": GREY, "dash": "dash", "width": 1}, row=panel, col=1)
            figure.update_xaxes(
                type="log",
                tickvals=_SPEEDS,
                tickformat="~g",
                title_text=f"{with_unit('magnitude')}; still left of the line",
                row=panel,
            )
    return _finish(figure, panels, legend=True)


def curve(run: Run, label: str = "step", metric: str | None = None) -> go.Figure:
    """Checkpoints' scores against the numeric ``label``, or else against the number in names such as ``step_500``.

    Models whose names differ only in that number form one line. ``metric`` keeps one metric.

    >>> steps = wa.load("runs/first", names={"model_a": "step_500", "model_b": "step_1000", "model_c": "step_1500"})
    >>> wa.plot.curve(steps, "step").data[0].x.tolist()
    [500, 1000, 1500]
    """
    videos = run.videos
    patterns = rf"{re.escape(label)}[-_ =]?({_NUMBER})", rf"({_NUMBER})[^0-9]*$"  # after the label, or else the last
    named = {name: at for pattern in patterns[::-1] for name in run.models if (at := re.search(pattern, name))}
    text = videos[label] if label in run.labels else videos.model.map({name: at[1] for name, at in named.items()})
    steps = pd.to_numeric(text, errors="coerce")
    if steps.isna().all():
        raise WaLabError(f"No video has a number for {label!r}, as a label or in its model's name (as in {label}_500).")
    if steps.hasnans:
        warn(f"The curve leaves out videos of {listing(videos.model[steps.isna()].unique())}: they have no {label}.")
    board = tabulate(run, videos.assign(step=steps)[steps.notna()], by="step", whole=False)
    board["line"] = _lines(board, named)
    if not (panels := _panels(board, metric)):
        return _blank("No video has a score.")
    figure, colours = _stack(panels, [220] * len(panels)), model_colours(board.line)
    for panel, (_, name, rows) in enumerate(panels, start=1):
        for line, own in rows.groupby("line"):
            drawn = {
                "mode": "lines+markers",
                "line_color": colours[str(line)],
                "name": line,
                "legendgroup": plain(line),
            }
            _add_scores(figure, panel, own, name, colours[str(line)], x=own.step, **drawn)
        figure.update_yaxes(title_text=f"{TITLES[name]} score", row=panel)
    return _finish(figure.update_xaxes(title_text=plain(label)), panels, legend=True)


def difference(comparison: Comparison, metric: str | None = None) -> go.Figure:
    """A − B in all, by component and by category. A dot has the colour of the model ahead, or grey if unsettled.

    ``comparison`` is from ``wa.compare``, and ``metric`` keeps one metric's panels.

    >>> figure = wa.plot.difference(wa.compare(run, "model_a", "model_b"))
    """
    models, totals, panels = [comparison.model_a, comparison.model_b], comparison.summary, []
    totals = totals[totals.metric == pick(metric, totals.metric.unique(), "shared metric")] if metric else totals
    for total in totals.itertuples():
        parts, groups = (
            table[(table.metric == total.metric) & (table.suite == total.suite)]
            for table in (comparison.components, comparison.categories)
        )
        groups = groups[(groups.cases < total.cases) & (groups.value != UNLABELLED)]
        tables = [
            totals.loc[[total.Index]].assign(name="all cases"),
            parts.assign(name="from " + parts.component.map(TITLES)) if len(parts) > 1 else None,
            groups.nlargest(_MAX_BANDS, "cases").sort_index().rename(columns={"value": "name"}),
        ]
        panels.append((total.suite, total.metric, pd.concat(tables, ignore_index=True)))
    figure, short = _stack(panels, [22 * len(rows) + 12 for *_, rows in panels]), short_names(models)
    sides = {1: (f"{short[models[0]]} ahead", style.BLUE), -1: (f"{short[models[1]]} ahead", style.RED)}
    for panel, (_, name, rows) in enumerate(panels, start=1):
        for side, own in rows.groupby(np.sign(rows.difference).where(rows.p < ALPHA, 0)):
            title, colour = sides.get(side, ("not settled", GREY))
            figure.add_scatter(
                x=own.difference,
                y=own.index,
                mode="markers",
                marker={"color": colour, "size": 9},
                error_x=error_bars(own.difference, own.low, own.high, colour),
                hovertext=[
                    f"{plain(row.name)}: {row.difference:+.1f} over {row.cases:,} cases" for row in own.itertuples()
                ],
                hoverinfo="text",
                name=title,
                legendgroup=str(side),
                showlegend=all(trace.name != title for trace in figure.data),
                row=panel,
                col=1,
            )
        figure.add_vline(0, line={"color": GREY, "width": 1}, row=panel, col=1)
        figure.update_xaxes(title_text=f"{TITLES[name]}, A − B in points", rangemode="tozero", row=panel)
        figure.update_yaxes(**row_labels(rows.name), row=panel)
    found = dict.fromkeys(f"{TITLES[row.metric]}: {marks(row.status, row.provisional)}" for row in totals.itertuples())
    parts = [f"A: {models[0][:52]}", f"B: {models[1][:52]}", *found]
    return style.marked(style.finish(figure, figure.layout.height, legend=True), parts, models)


def _lines(board: pd.DataFrame, numbers: dict[str, re.Match[str]]) -> pd.Series:
    """Models at one step each are joined: by their names without that number, or else all, if no two share a step."""
    alone = board.groupby("model").step.nunique().eq(1)
    spans = {name: at.span(1) for name, at in numbers.items() if alone.get(name)}
    families = {name: f"{name[:start]}*{name[end:]}" for name, (start, end) in spans.items()}
    lines = board.model.replace(families)
    if alone.all() and len(alone) > 1 and not families:
        lines[:] = "all models"
    clashing = board.assign(line=lines).duplicated(["suite", "line", "step"]).groupby(lines).transform("any")
    return lines.mask(clashing | board.model.groupby(lines).transform("nunique").eq(1), board.model)


def _panels(board: pd.DataFrame, metric: str | None) -> list[Panel]:
    metrics = [pick(metric, METRICS, "metric")] if metric else METRICS
    suites = board.groupby("suite", sort=False)
    return [
        (str(suite), name, own) for suite, rows in suites for name in metrics if len(own := rows.dropna(subset=name))
    ]


def _stack(panels: list[Panel], heights: list[int]) -> go.Figure:
    """Empty panels of these heights in pixels, under their suites' names if there are several."""
    suites = [plain(suite) for suite, *_ in panels]
    return style.stacked(heights, suites if len(set(suites)) > 1 else None)


def _scale(metric: str) -> dict[str, Any]:
    return {"title_text": f"{TITLES[metric]} score", "range": [-4, 104]}


def _add_scores(figure: go.Figure, panel: int, rows: pd.DataFrame, metric: str, colour: str, **options: Any) -> None:
    """One model's scores with their intervals, on the axis that ``options`` omit. A published mean is a diamond."""
    axis, model = "x" if "y" in options else "y", rows.model.iloc[0]
    symbols = ["diamond-open" if status == "published" else "circle" for status in rows[f"{metric}_status"]]
    trace = {
        axis: rows[metric],
        f"error_{axis}": error_bars(rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], colour),
        "mode": "markers",
        "marker": {"color": colour, "size": 8, "symbol": symbols},
        "hovertext": [_hover(row, metric) for row in rows.itertuples()],
        "name": model,
        "legendgroup": plain(model),
    }
    figure.add_scatter(**trace | options, hoverinfo="text", row=panel, col=1)


def _hover(row: Any, metric: str) -> str:
    basis = f"{getattr(row, f'{metric}_scored'):,} videos, motion {number(row.magnitude, '.2f')} px"
    basis = MEANINGS["published"] if getattr(row, f"{metric}_status") == "published" else basis
    return f"{plain(row.model)}<br>{getattr(row, metric):.2f} ({standing(row, metric)})<br>{basis}"


def _finish(figure: go.Figure, panels: list[Panel], remark: str = "", *, legend: bool = False) -> go.Figure:
    """Each name enters the legend once, in natural order, and the marks are those of the rows drawn."""
    named = [trace for trace in figure.data if trace.name]
    short = short_names(sorted({trace.name for trace in named}, key=natural))
    places = {name: place for place, name in enumerate(short)}
    for trace in named:
        place = places.pop(trace.name, None)
        trace.update(name=short[trace.name], showlegend=place is not None, legendrank=place)
    drawn = {name: pd.concat(rows for _, own, rows in panels if own == name) for _, name, _ in panels}
    parts = [part for name, rows in drawn.items() for part in style.marks_of(rows, [name])]
    style.finish(figure, figure.layout.height + min(6 * len(short), 100) * legend, legend=legend, legend_maxheight=140)
    return style.marked(figure, [*parts, remark], [model for rows in drawn.values() for model in rows.model])


def _blank(reason: str) -> go.Figure:
    figure = go.Figure().add_annotation(text="<br>".join(textwrap.wrap(reason, 48)), showarrow=False)
    return style.finish(figure, 70, margin={"l": 0, "r": 0, "t": 0, "b": 0}, xaxis_visible=False, yaxis_visible=False)
