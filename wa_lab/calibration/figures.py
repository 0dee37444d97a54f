"""The figures of a calibration. Panels are stacked and models get a row each, so that a phone can show thirty."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.bounds import WRAPPED_MSE_BOUND
from wa_lab.calibration.api import Calibration
from wa_lab.display.style import (
    BLUE,
    GREY,
    MAX_LEGEND,
    RED,
    finish,
    marked,
    marks_of,
    model_colours,
    plain,
    row_labels,
    short_names,
    some_of,
    stacked,
)
from wa_lab.display.words import TITLES, with_unit
from wa_lab.errors import WaLabError
from wa_lab.runs.cases import UNLABELLED
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE, key_of

_BAND = {"fillcolor": "rgba(59, 130, 196, 0.18)", "line_width": 0}
_OLD, _NEW = {"color": GREY, "dash": "dash", "width": 1.5}, {"color": RED, "width": 2}
#: The mean of d² mod 256 over all differences d: where wrapped MSE ends up for unrelated frames.
_SATURATION = float(np.mean(np.arange(256) ** 2 % 256))
#: A model's row, in pixels.
_ROW = 20
#: Where the axis of scores ends, and the ranks are written.
_END = 104


def wrap_around(run: Run) -> go.Figure:
    """Each video's wrapped MSE against its corrected MSE.

    Args:
        run: With both forms of MSE, as ``wa.score`` stores them. If it has none, the figure says so.

    >>> wa.plot.wrap_around(run).layout.xaxis.type
    'log'
    """
    videos, figure = run.videos.dropna(subset=["mse", "mse_wrapped"]), go.Figure()
    if videos.empty:
        figure.add_annotation(text="No video here has both forms of MSE.<br>Runs of wa-lab score do.", showarrow=False)
        return finish(figure, 120, xaxis_visible=False, yaxis_visible=False)
    for name, colour, rows in _by_model(some_of(videos), run):
        figure.add_scatter(
            x=rows.mse,
            y=rows.mse_wrapped,
            name=name,
            mode="markers",
            marker={"color": colour, "size": 7 if len(videos) < 500 else 4, "opacity": 0.8},
            text=[plain(key_of(row)) for row in rows.itertuples()],
            hovertemplate="%{text}<br>corrected %{x:.1f}, wrapped %{y:.1f}<extra></extra>",
        )
    equal = np.geomspace(min(1, max(videos.mse.min(), 0.01)), 115, 60)
    line = {"color": GREY, "width": 1}
    figure.add_scatter(x=equal, y=equal, mode="lines", line=line, name="no wrap-around", hoverinfo="skip")
    for level, label in ((WRAPPED_MSE_BOUND, "old bound"), (_SATURATION, "unrelated frames")):
        figure.add_hline(level, line=_OLD, annotation_text=f"{label}, {level:.1f}", annotation_position="top left")
    figure.update_xaxes(type="log", dtick=1, title_text=f"Corrected {with_unit('mse')}")
    figure.update_yaxes(range=[-3, 118], title_text=with_unit("mse_wrapped"))
    return marked(
        finish(figure, 380, legend=True), marks_of(videos.assign(provisional=False), ["smoothness"]), run.models
    )


def distribution(result: Calibration) -> go.Figure:
    """A histogram of the videos' values, with the old bound, the new one and its interval.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> wa.plot.distribution(wa.calibrate(run)).layout.yaxis.title.text
    'Videos'
    """
    return BoundFigure(result, []).figure()


def ranks(result: Calibration) -> go.Figure:
    """Each model's score under the old and the new bound, and its change of rank, in each suite.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> sorted(wa.plot.ranks(wa.calibrate(run)).layout.yaxis.ticktext)
    ['model_a', 'model_b', 'model_c']
    """
    suites = dict(list(result.ranks.groupby("suite")))
    if not suites:
        raise WaLabError(f"No video has all the raw values of a {result.metric} score, so there are no ranks to draw.")
    figure = _stacked([(_suite_title(suite), _ROW * len(rows) + 10) for suite, rows in suites.items()])
    for panel, rows in enumerate(suites.values(), start=1):
        _add_ranks(figure, panel, result, rows)
    return _finished(figure, result, scores=True, legend=True)


def sensitivity(result: Calibration) -> go.Figure:
    """The bound against the quantile, and with each model left out.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> len(wa.plot.sensitivity(wa.calibrate(run)).layout.yaxis2.ticktext)
    3
    """
    curve, without = result.sensitivity, result.leave_one_out
    sure, title = curve.dropna(), f"Bound on {with_unit(result.component)}"
    panels = [("By quantile" + " (band: 95 %)" * bool(len(sure)), 220)]
    figure = _stacked(panels + [("With one model left out", _ROW * len(without) + 10)] * bool(len(without)))
    band = {"x": [*sure.q, *sure.q[::-1]], "y": [*sure.low, *sure.high[::-1]], "mode": "none", "hoverinfo": "skip"}
    figure.add_scatter(**band, fill="toself", **_BAND)
    figure.add_scatter(x=curve.q, y=curve.bound, line_color=BLUE, hovertemplate="q %{x}: %{y:.4g}<extra></extra>")
    label = {"annotation_text": f"new bound, {result.bound:.4g}", "annotation_position": "top left"}
    figure.add_hline(result.bound, line=_NEW, **label)
    figure.update_layout(xaxis_title_text="Quantile", yaxis_title_text=title)
    if len(without):
        figure.add_scatter(
            x=without.bound,
            y=without.index,
            mode="markers",
            marker={"color": _colours(result, without.model), "size": 11},
            text=[f"without {plain(row.model)}: {row.bound:.4g} ({row.change:+.0%})" for row in without.itertuples()],
            hoverinfo="text",
            row=2,
            col=1,
        )
        figure.add_vline(result.bound, line=_NEW, row=2, col=1)
        if result.interval:
            figure.add_vrect(*result.interval, layer="below", **_BAND, row=2, col=1)
        figure.update_xaxes(title_text=title, row=2).update_yaxes(**row_labels(without.model), row=2)
    return _finished(figure, result)


def clipped(result: Calibration) -> go.Figure:
    """The share of videos beyond the old and the new bound, by model and by category.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> list(wa.plot.clipped(wa.calibrate(run)).layout.yaxis.ticktext)
    ['all', 'model_a', 'model_b', 'model_c']
    """
    table = result.clipped.rename(columns={"before": "old", "after": "new"})
    by_model = table.by.isin(["all", "model"])
    groups = {"By model": table[by_model], "By category": table[~by_model & (table.name != UNLABELLED)]}
    groups = {title: rows for title, rows in groups.items() if len(rows)}
    figure = _stacked([(title, _ROW * len(rows) + 10) for title, rows in groups.items()])
    for panel, rows in enumerate(groups.values(), start=1):
        _add_moves(figure, panel, rows, rows.name, [GREY, *_colours(result, rows.name[1:])] if panel == 1 else GREY)
    figure.update_xaxes(tickformat=".0%", hoverformat=".1%", title_text="Share of videos clipped")
    return _finished(figure, result, legend=True)


class BoundFigure:
    """The histogram, above the ranks of one suite or none. ``update`` moves both to another bound."""

    def __init__(self, result: Calibration, suites: list[str]) -> None:
        self._result, self._ranks = result, result.ranks[result.ranks.suite.isin(suites)]
        values = result.corpus.videos[result.component]
        # Errors span decades, and plotly cannot draw even bars on its own log axis.
        self._log = not result.bounds.range_of(result.component).higher_is_better and values.max() > 0
        self._floor = max(values[values > 0].min(), values.quantile(0.99) / 1e4)

    def _x(self, values: Any) -> Any:
        return np.log10(np.maximum(values, self._floor)) if self._log else values

    def figure(self) -> go.Figure:
        result, ranks = self._result, self._ranks
        figure = _stacked([("", 240)] + [("", _ROW * len(ranks) + 10)] * bool(len(ranks)))
        if len(ranks):
            _add_ranks(figure, 2, result, ranks)  # first, so that ``update`` knows their places
        self._add_histogram(figure)
        return _finished(figure, result, scores=bool(len(ranks)), legend=True).update_layout(self._bound_at(result))

    def _add_histogram(self, figure: go.Figure) -> None:
        result, videos = self._result, self._result.corpus.videos
        bins = min(60, max(12, round(2.5 * len(videos) ** 0.5)))
        totals, edges = np.histogram(self._x(videos[result.component]), bins)
        bars = {"x": (edges[1:] + edges[:-1]) / 2, "width": 0.94 * (edges[1] - edges[0]), "hoverinfo": "y+name"}
        bars["showlegend"] = len(self._ranks) < videos.model.nunique()  # or the ranks name every colour
        for name, colour, rows in _by_model(videos, result.corpus.run):
            counts = np.histogram(self._x(rows[result.component]), edges)[0]
            figure.add_bar(y=counts, name=name, marker={"color": colour, "line_width": 0}, legendrank=1, **bars)
        old = float(self._x(result.old_bound))
        span = {"x0": old, "x1": old, "y0": 0, "y1": 1, "xref": "x", "yref": "y domain"}
        figure.add_shape(type="rect", layer="below", **_BAND, **span)
        figure.add_shape(type="line", line=_NEW, **span).add_shape(type="line", line=_OLD, **span)
        label = {"x": old, "y": 1, "xref": "x", "yref": "y domain", "showarrow": False}
        figure.add_annotation(yanchor="bottom", **label)
        figure.add_annotation(text=f"old {result.old_bound:.4g}", xanchor="right", yanchor="top", **label)
        if self._log:
            steps = (1,) if edges[-1] - edges[0] > 3.5 else (1, 3)
            ticks = [step * 10.0**power for power in range(-6, 6) for step in steps]
            figure.update_xaxes(tickvals=np.log10(ticks).tolist(), ticktext=[f"{tick:g}" for tick in ticks], row=1)
        figure.update_xaxes(title_text=f"{with_unit(result.component)} per video", row=1)
        figure.update_yaxes(title_text="Videos", range=[0, 1.12 * totals.max()], row=1)  # room for the old label
        figure.update_layout(barmode="stack")

    def _bound_at(self, result: Calibration) -> dict[str, Any]:
        x, low, high = self._x(np.array([result.bound, *(result.interval or [result.bound] * 2)])).tolist()
        band = {"shapes[0].x0": low, "shapes[0].x1": high, "shapes[1].x0": x, "shapes[1].x1": x}
        return band | {"annotations[0].x": x, "annotations[0].text": f"<b>new {result.bound:.4g}</b>"}

    def update(self, other: Calibration) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
        """The arguments of plotly.js's ``update``."""
        rows = _in_old_order(other.ranks.merge(self._ranks[["suite", "model"]]))
        traces = {
            "x": [[_END] * len(rows), _links(rows), rows.old.tolist(), rows.new.tolist()],
            "text": [_rank_texts(rows), None, *[list(map(plain, rows.model))] * 2],
        }
        return (traces, self._bound_at(other), [0, 1, 2, 3]) if len(rows) else ({}, self._bound_at(other), [])


def _stacked(panels: list[tuple[str, int]]) -> go.Figure:
    """Panels, each a title and a height in pixels."""
    return stacked([height for _, height in panels], [title for title, _ in panels])


def _finished(figure: go.Figure, result: Calibration, *, scores: bool = False, legend: bool = False) -> go.Figure:
    old, new = result.marks
    marks = [f"old scores: {old}", f"new scores: {new}"] if scores else [result.status]
    figure = finish(
        figure, figure.layout.height + 32, legend=legend, margin_t=60 if legend else 40, margin_r=96 if scores else 20
    )
    figure = marked(figure, [*marks, result.estimate], result.corpus.run.models)
    return figure.update_annotations(selector={"name": "marks"}, xshift=figure.layout.margin.r - 20)


def _by_model(videos: pd.DataFrame, run: Run) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A name, a colour and the rows for each model, or for all together where colours could not be told apart."""
    if (count := videos.model.nunique()) > MAX_LEGEND:
        yield f"videos of {count} models", BLUE, videos
    else:
        names, colours = short_names(run.models), model_colours(run.models)
        yield from (
            (names[model], colours[model], rows) for model, rows in videos.sort_index().groupby("model", sort=False)
        )


def _colours(result: Calibration, models: pd.Series) -> list[str]:
    return models.map(model_colours(result.corpus.run.models)).tolist()


def _suite_title(suite: str) -> str:
    return "" if suite == NO_SUITE else plain(suite)


def _in_old_order(ranks: pd.DataFrame) -> pd.DataFrame:
    return ranks.sort_values(["old_rank", "model"])


def _rank_texts(ranks: pd.DataFrame) -> list[str]:
    moves = (f" {'▲' if move > 0 else '▼'}{abs(move)}" if move else "" for move in ranks.move)
    return [f" {score:.1f}  #{rank}{move}" for score, rank, move in zip(ranks.new, ranks.new_rank, moves, strict=True)]


def _add_ranks(figure: go.Figure, panel: int, result: Calibration, ranks: pd.DataFrame) -> None:
    rows = _in_old_order(ranks)
    words = {"mode": "text", "textposition": "middle right", "cliponaxis": False, "hoverinfo": "skip"}
    places = {"x": [_END] * len(rows), "y": list(range(len(rows))), "row": panel, "col": 1}
    figure.add_scatter(text=_rank_texts(rows), showlegend=False, **words, **places)
    _add_moves(figure, panel, rows, rows.model, _colours(result, rows.model))
    title = f"{TITLES[result.metric]}, and new rank"
    figure.update_xaxes(range=[-4, _END], tickformat=".0f", hoverformat=".2f", title_text=title, row=panel)


def _links(rows: pd.DataFrame) -> list[float | None]:
    return [x for old, new in zip(rows.old, rows.new, strict=True) for x in (old, new, None)]


def _add_moves(figure: go.Figure, panel: int, rows: pd.DataFrame, names: pd.Series, colour: Any) -> None:
    """A row for each name, with a ring at ``old`` and a dot at ``new``."""
    places, where = np.arange(len(rows)), {"row": panel, "col": 1}
    line = {"mode": "lines", "line": {"color": GREY, "width": 1}, "hoverinfo": "skip", "showlegend": False}
    figure.add_scatter(x=_links(rows), y=places.repeat(3), **line, **where)
    ring = {"symbol": "circle-open", "size": 13, "line_width": 2}
    for age, marker in (("old", ring), ("new", {"size": 9})):
        figure.add_scatter(
            x=rows[age],
            y=places,
            name=f"under the {age} bound",
            mode="markers",
            marker={"color": colour, **marker},
            text=list(map(plain, names)),
            hovertemplate=f"%{{text}}, {age} bound: %{{x}}<extra></extra>",
            showlegend=not any(trace.name == f"under the {age} bound" for trace in figure.data),
            **where,
        )
    figure.update_yaxes(**row_labels(names), row=panel)
