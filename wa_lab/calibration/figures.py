"""The figures of a calibration. Panels are stacked and models get a row each, so that a phone can show thirty."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.bounds import WRAPPED_MSE_BOUND
from wa_lab.calibration.api import Calibration
from wa_lab.calibration.effects import best_first
from wa_lab.calibration.text import published_mark, rank_range, rounded, rule_label
from wa_lab.display.style import (
    BLUE,
    GREY,
    INK,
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
_OLD_LINE = {"color": GREY, "dash": "dash", "width": 1.5}
_NEW_LINE = {"color": RED, "width": 2}
_THIN_LINE = {"color": GREY, "width": 1}
_MARKERS: dict[str, dict[str, Any]] = {
    "old": {"symbol": "circle-open", "size": 13, "line_width": 2},
    "new": {"size": 9},
    "published": {"symbol": "line-ns-open", "size": 14, "line_width": 2},
}
_MARKER_NAMES = {"old": "under the old bound", "new": "under the new bound", "published": "published"}
#: From the first rank to the last.
_RANK_SHADES = {"colorscale": ["rgba(46, 157, 107, 0.5)", "rgba(230, 134, 46, 0.5)"], "line": _THIN_LINE}
#: The mean of d² mod 256 over all differences d: where wrapped MSE ends up for unrelated frames.
_SATURATION = float(np.mean(np.arange(256) ** 2 % 256))
#: The score at which the axis of scores ends, and the ranks are written.
_END_OF_SCORES = 104

# Heights and widths, in pixels.
_ROW = 20
_ROOM_FOR_LEGEND = 20
_ROOM_FOR_RANKS = 76


def wrap_around(run: Run) -> go.Figure:
    """Each video's wrapped MSE against its corrected MSE.

    Args:
        run: A run with both forms of MSE, as ``wa.score`` stores them. If it has none, the figure says so.

    >>> wa.plot.wrap_around(run).layout.xaxis.type
    'log'
    """
    figure = go.Figure()
    videos = run.videos.dropna(subset=["mse", "mse_wrapped"])
    if videos.empty:
        figure.add_annotation(text="No video here has both forms of MSE.<br>Runs of wa-lab score do.", showarrow=False)
        return finish(figure, 120, xaxis_visible=False, yaxis_visible=False)

    for group in _by_model(some_of(videos), run):
        figure.add_scatter(
            x=group.videos.mse,
            y=group.videos.mse_wrapped,
            name=group.name,
            mode="markers",
            marker={"color": group.colour, "size": 7 if len(videos) < 500 else 4, "opacity": 0.8},
            text=[plain(key_of(row)) for row in group.videos.itertuples()],
            hovertemplate="%{text}<br>corrected %{x:.1f}, wrapped %{y:.1f}<extra></extra>",
        )
    equal = np.geomspace(np.clip(videos.mse.min(), 0.01, 1), 115, 60)
    figure.add_scatter(x=equal, y=equal, mode="lines", line=_THIN_LINE, name="no wrap-around", hoverinfo="skip")
    for level, label in ((WRAPPED_MSE_BOUND, "old bound"), (_SATURATION, "unrelated frames")):
        figure.add_hline(level, line=_OLD_LINE, annotation_text=f"{label}, {level:.1f}", annotation_position="top left")
    figure.update_xaxes(type="log", dtick=1, title_text=f"Corrected {with_unit('mse')}")
    figure.update_yaxes(range=[-3, 118], title_text=with_unit("mse_wrapped"))

    marks = marks_of(videos.assign(provisional=False), ["smoothness"])  # raw values rest on no bound
    return marked(finish(figure, 380, legend=True), marks, run.models)


def distribution(result: Calibration) -> go.Figure:
    """A histogram of the videos' values, with the old bound, the new one and its interval.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> wa.plot.distribution(wa.calibrate(run)).layout.yaxis.title.text
    'Videos'
    """
    return BoundFigure(result).figure()


def ranks(result: Calibration) -> go.Figure:
    """Each model's score as published and under the old and the new bound, and its change of rank, in each suite.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> sorted(wa.plot.ranks(wa.calibrate(run)).layout.yaxis.ticktext)
    ['model_a', 'model_b', 'model_c']
    """
    _require_ranks(result)
    suites = result.ranks.groupby("suite")
    heights = [_height_of(rows) for _, rows in suites]
    titles = ["" if suite == NO_SUITE else plain(suite) for suite, _ in suites]
    figure = stacked(heights, titles)
    for panel, (_, rows) in enumerate(suites, start=1):
        _add_ranks(figure, panel, result, rows)
    return _finished(figure, result, has_scores=True, legend=True)


def _require_ranks(result: Calibration) -> None:
    if result.ranks.empty:
        raise WaLabError(f"No video has all the raw values of a {result.metric} score, so there are no ranks to draw.")


def robustness(result: Calibration) -> go.Figure:
    """Each model's range of ranks against the bound, under the bounds that the rules give.

    The band marks the bounds over which the settled order holds. Any other bounds stay as ``result`` has them.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> list(wa.plot.robustness(wa.calibrate(run)).layout.yaxis.ticktext)
    ['old bound', 'quantile 0.95', 'matched', 'baseline', 'max']
    """
    found = result.robustness
    marks = {"old bound": result.old_bound} | {rule_label(rule): bound for rule, bound in found.rules.items()}
    suites = best_first(result.ranks, "new").groupby("suite")
    heights = [_height_of(marks), *(_height_of(rows) for _, rows in suites)]
    figure = stacked(heights, shared_x=True)
    axis = _BoundAxis(found.ranks.bound.tolist() or list(marks.values()), result.new_range.higher_is_better)

    colours = [RED if name == result.label else GREY for name in marks]
    figure.add_scatter(
        x=axis.x(list(marks.values())),
        y=list(range(len(marks))),
        text=[rounded(bound) for bound in marks.values()],
        mode="markers+text",
        textposition="middle right",
        marker={"color": colours, "size": 9},
        hoverinfo="text",
        cliponaxis=False,
    )
    figure.update_yaxes(**row_labels(marks), row=1)
    if found.kind != "unsettled":
        figure.add_vrect(*axis.x([found.low, found.high]), layer="below", **_BAND, row=1, col=1)

    for panel, (suite, rows) in enumerate(suites, start=2):
        _add_rank_ranges(figure, panel, found.ranks[found.ranks.suite == suite], rows.model, axis)
        if len(suites) > 1:
            figure.update_yaxes(title_text=plain(suite), row=panel)
    for x, colour in zip(axis.x(list(marks.values())), colours, strict=True):
        line = {"color": colour, "dash": "dot", "width": 1.5}
        figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, xref="x", yref="paper", line=line, opacity=0.6)
    figure.update_xaxes(**axis.layout())
    figure.update_xaxes(title_text=_bound_title(result), row=len(heights))
    figure.update_layout(barmode="overlay", bargap=0.1, uniformtext={"minsize": 11, "mode": "hide"})
    _, new_marks = result.marks
    return marked(finish(figure, figure.layout.height), [new_marks, result.estimate], result.corpus.run.models)


class _BoundAxis:
    """An axis on which each of the bounds tried has a cell. It is of their logarithms, unless higher is better."""

    def __init__(self, bounds: list[float], higher_is_better: bool) -> None:
        self._is_log = not higher_is_better
        tried = sorted(set(bounds))
        places = self.x(tried)
        middles = (places[:-1] + places[1:]) / 2
        self.left = pd.Series([places[0], *middles], tried)
        self.right = pd.Series([*middles, places[-1]], tried)

    def x(self, bounds: list[float]) -> np.ndarray:
        return np.log10(bounds) if self._is_log else np.array(bounds)

    def layout(self) -> dict[str, Any]:
        return _log_ticks(decades=self.right.max() - self.left.min()) if self._is_log else {}


def _add_rank_ranges(figure: go.Figure, panel: int, ranks: pd.DataFrame, models: pd.Series, axis: _BoundAxis) -> None:
    """Draw a row for each model, with a bar for each stretch of bounds over which its range of ranks stays the same."""
    ranges = ranks[["low", "high"]]
    begins = ranges.ne(ranges.groupby(ranks.model).shift()).any(axis=1)
    stretch = begins.groupby(ranks.model).cumsum().rename("stretch")
    bars = ranks.groupby(["model", stretch, "low", "high"]).bound.agg(least="min", most="max").reset_index()
    left = bars.least.map(axis.left)
    texts = [rank_range(bar.low, bar.high) for bar in bars.itertuples()]
    hovers = [
        f"{plain(bar.model)}: rank {text}, from {rounded(bar.least)} to {rounded(bar.most)}"
        for bar, text in zip(bars.itertuples(), texts, strict=True)
    ]
    figure.add_bar(
        base=left,
        x=bars.most.map(axis.right) - left,
        y=pd.Index(models).get_indexer(bars.model),
        orientation="h",
        text=texts,
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        textfont_color=INK,
        hovertext=hovers,
        hoverinfo="text",
        marker={"color": (bars.low + bars.high) / 2, "cmin": 1, "cmax": max(len(models), 2), **_RANK_SHADES},
        row=panel,
        col=1,
    )
    figure.update_yaxes(**row_labels(models), showgrid=False, row=panel)


def sensitivity(result: Calibration) -> go.Figure:
    """The bound against the quantile, and with each model left out.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> len(wa.plot.sensitivity(wa.calibrate(run)).layout.yaxis2.ticktext)
    3
    """
    has_band = result.sensitivity.low.notna().any()
    has_several_models = len(result.leave_one_out) > 0
    heights = [220]
    titles = ["By quantile (band: 95 %)" if has_band else "By quantile"]
    if has_several_models:
        heights.append(_height_of(result.leave_one_out))
        titles.append("With one model left out")

    figure = stacked(heights, titles)
    _add_curve(figure, result)
    if has_several_models:
        _add_leave_one_out(figure, 2, result)
    return _finished(figure, result)


def _add_curve(figure: go.Figure, result: Calibration) -> None:
    """Draw the bound against the quantile in the first panel, with a band where it has an interval."""
    curve = result.sensitivity
    forth = curve.dropna()
    back = forth.sort_values("q", ascending=False)
    outline = {"x": [*forth.q, *back.q], "y": [*forth.low, *back.high]}
    figure.add_scatter(**outline, mode="none", hoverinfo="skip", fill="toself", **_BAND)
    figure.add_scatter(x=curve.q, y=curve.bound, line_color=BLUE, hovertemplate="q %{x}: %{y:.4g}<extra></extra>")
    label = f"new bound, {result.bound:.4g}"
    figure.add_hline(result.bound, line=_NEW_LINE, annotation_text=label, annotation_position="top left")
    figure.update_layout(xaxis_title_text="Quantile", yaxis_title_text=_bound_title(result))


def _add_leave_one_out(figure: go.Figure, panel: int, result: Calibration) -> None:
    """Draw a row for each model with the bound that the others give, beside the bound of all and its interval."""
    without = result.leave_one_out
    figure.add_scatter(
        x=without.bound,
        y=without.index,
        mode="markers",
        marker={"color": _colours(result, without.model), "size": 11},
        text=[f"without {plain(row.model)}: {row.bound:.4g} ({row.change:+.0%})" for row in without.itertuples()],
        hoverinfo="text",
        row=panel,
        col=1,
    )
    figure.add_vline(result.bound, line=_NEW_LINE, row=panel, col=1)
    if result.interval:
        figure.add_vrect(*result.interval, layer="below", **_BAND, row=panel, col=1)
    figure.update_xaxes(title_text=_bound_title(result), row=panel)
    figure.update_yaxes(**row_labels(without.model), row=panel)


def _bound_title(result: Calibration) -> str:
    return f"Bound on {with_unit(result.component)}"


def clipped(result: Calibration) -> go.Figure:
    """The share of videos beyond the old and the new bound, by model and by category.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> list(wa.plot.clipped(wa.calibrate(run)).layout.yaxis.ticktext)
    ['all', 'model_a', 'model_b', 'model_c']
    """
    shares = result.clipped.rename(columns={"before": "old", "after": "new"})
    by_model = shares[shares.by.isin(["all", "model"])]
    by_category = shares[shares.by.isin(["style", "category"]) & (shares.name != UNLABELLED)]
    heights = [_height_of(by_model)]
    titles = ["By model"]
    if len(by_category):
        heights.append(_height_of(by_category))
        titles.append("By category")

    figure = stacked(heights, titles)
    colours = [GREY, *_colours(result, shares.name[shares.by == "model"])]  # the row "all" comes first
    _add_moves(figure, 1, by_model, by_model.name, colours)
    if len(by_category):
        _add_moves(figure, 2, by_category, by_category.name, GREY)
    figure.update_xaxes(tickformat=".0%", hoverformat=".1%", title_text="Share of videos clipped")
    return _finished(figure, result, legend=True)


class BoundFigure:
    """The histogram, above the ranks of a suite if one is named. ``update`` moves both to another bound."""

    def __init__(self, result: Calibration, suite: str | None = None) -> None:
        self._result = result
        self._suite = suite
        values = result.corpus.videos[result.component]
        # Errors span decades, and plotly cannot draw even bars on its own log axis, so we take the logarithms.
        self._is_log = not result.new_range.higher_is_better and values.max() > 0
        self._floor = max(values[values > 0].min(), values.quantile(0.99) / 1e4)

    def figure(self) -> go.Figure:
        """The whole figure, for the result that it was made with."""
        result = self._result
        rows = self._ranks_of(result)
        if len(rows):
            figure = stacked([240, _height_of(rows)])
            _add_ranks(figure, 2, result, rows)  # first, so that ``update`` knows their places
        else:
            figure = stacked([240])
        ranks_name_every_colour = len(rows) == result.corpus.videos.model.nunique()
        self._add_histogram(figure, in_legend=not ranks_name_every_colour)
        self._add_bounds(figure)
        figure = _finished(figure, result, has_scores=len(rows) > 0, legend=True)
        return figure.update_layout(self._layout_at(result))

    def update(self, other: Calibration) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
        """The arguments of plotly.js's ``update`` that show ``other``: new data, new layout, and the traces meant."""
        layout = self._layout_at(other)
        rows = self._ranks_of(other)
        if rows.empty:
            return {}, layout, []
        names = [plain(model) for model in rows.model]
        # An entry for each trace of ``_add_ranks``: the texts, the links, the rings and the dots.
        data = {
            "x": [[_END_OF_SCORES] * len(rows), _links(rows), rows.old.tolist(), rows.new.tolist()],
            "text": [_rank_texts(rows), None, names, names],
        }
        return data, layout, [0, 1, 2, 3]

    def _ranks_of(self, result: Calibration) -> pd.DataFrame:
        """The suite's rows of ``result.ranks``, as they are drawn; none without a suite."""
        if self._suite is None:
            return pd.DataFrame()
        return best_first(result.ranks[result.ranks.suite == self._suite], "old")

    def _x(self, values: Any) -> Any:
        """Where raw values lie on the histogram's axis."""
        return np.log10(np.maximum(values, self._floor)) if self._is_log else values

    def _add_histogram(self, figure: go.Figure, *, in_legend: bool) -> None:
        """Draw the bars, stacked by model, and their axes."""
        corpus = self._result.corpus
        bins = int(np.clip(round(2.5 * len(corpus.videos) ** 0.5), 12, 60))
        totals, edges = np.histogram(self._x(corpus.videos[corpus.component]), bins)
        width = edges[1] - edges[0]
        for group in _by_model(corpus.videos, corpus.run):
            counts, _ = np.histogram(self._x(group.videos[corpus.component]), edges)
            figure.add_bar(
                x=edges[:-1] + width / 2,
                y=counts,
                width=0.94 * width,
                name=group.name,
                marker={"color": group.colour, "line_width": 0},
                hoverinfo="y+name",
                showlegend=in_legend,
                legendrank=1,
            )
        figure.update_layout(barmode="stack")
        if self._is_log:
            figure.update_xaxes(**_log_ticks(decades=np.ptp(edges)), row=1)
        figure.update_xaxes(title_text=f"{with_unit(corpus.component)} per video", row=1)
        figure.update_yaxes(title_text="Videos", range=[0, 1.12 * totals.max()], row=1)  # room for the old label

    def _add_bounds(self, figure: go.Figure) -> None:
        """Draw the interval, both bounds and their labels, all at the old bound. ``_layout_at`` moves the new ones."""
        old_bound = self._result.old_bound
        x = float(self._x(old_bound))
        span = {"x0": x, "x1": x, "y0": 0, "y1": 1, "xref": "x", "yref": "y domain"}
        figure.add_shape(type="rect", layer="below", **_BAND, **span)
        figure.add_shape(type="line", line=_NEW_LINE, **span)
        figure.add_shape(type="line", line=_OLD_LINE, **span)
        label = {"x": x, "y": 1, "xref": "x", "yref": "y domain", "showarrow": False}
        figure.add_annotation(yanchor="bottom", **label)
        figure.add_annotation(text=f"old {old_bound:.4g}", xanchor="right", yanchor="top", **label)

    def _layout_at(self, result: Calibration) -> dict[str, Any]:
        """The changes to the layout that put the interval, the new bound and its label where ``result`` has them."""
        low, high = result.interval or (result.bound, result.bound)
        x = float(self._x(result.bound))
        return {
            "shapes[0].x0": float(self._x(low)),
            "shapes[0].x1": float(self._x(high)),
            "shapes[1].x0": x,
            "shapes[1].x1": x,
            "annotations[0].x": x,
            "annotations[0].text": f"<b>new {result.bound:.4g}</b>",
        }


def _log_ticks(decades: float) -> dict[str, list[Any]]:
    """Ticks that name raw values on an axis of their logarithms, which spans ``decades``."""
    steps = [1] if decades > 3.5 else [1, 3]
    ticks = [step * 10.0**power for power in range(-6, 6) for step in steps]
    return {"tickvals": np.log10(ticks).tolist(), "ticktext": [f"{tick:g}" for tick in ticks]}


# Rows that move from an old value to a new one


def _add_ranks(figure: go.Figure, panel: int, result: Calibration, rows: pd.DataFrame) -> None:
    """Draw one suite's rows of ``result.ranks``: the move of each score, and beside it the new rank."""
    rows = best_first(rows, "old")
    figure.add_scatter(
        x=[_END_OF_SCORES] * len(rows),
        y=list(range(len(rows))),
        text=_rank_texts(rows),
        mode="text",
        textposition="middle right",
        cliponaxis=False,
        hoverinfo="skip",
        showlegend=False,
        row=panel,
        col=1,
    )
    _add_moves(figure, panel, rows, rows.model, _colours(result, rows.model))
    title = f"{TITLES[result.metric]}, and new rank"
    figure.update_xaxes(range=[-4, _END_OF_SCORES], tickformat=".0f", hoverformat=".2f", title_text=title, row=panel)


def _add_moves(figure: go.Figure, panel: int, rows: pd.DataFrame, names: pd.Series, colour: str | list[str]) -> None:
    """Draw a row for each name: a line from a ring at ``old`` to a dot at ``new``, and a tick at any ``published``."""
    places = np.arange(len(rows))
    already_in_legend = any(trace.showlegend for trace in figure.data)
    figure.add_scatter(
        x=_links(rows),
        y=places.repeat(3),
        mode="lines",
        line=_THIN_LINE,
        hoverinfo="skip",
        showlegend=False,
        row=panel,
        col=1,
    )
    for age, marker in _MARKERS.items():
        if age not in rows or rows[age].isna().all():
            continue
        figure.add_scatter(
            x=rows[age],
            y=places,
            name=_MARKER_NAMES[age],
            mode="markers",
            marker={"color": colour, **marker},
            text=[plain(name) for name in names],
            hovertemplate=f"%{{text}}, {_MARKER_NAMES[age]}: %{{x}}<extra></extra>",
            showlegend=not already_in_legend,
            row=panel,
            col=1,
        )
    figure.update_yaxes(**row_labels(names), row=panel)


def _links(rows: pd.DataFrame) -> list[float | None]:
    """The x of one line that joins ``old`` to ``new`` in every row. None breaks it between rows."""
    points: list[float | None] = []
    for old, new in zip(rows.old, rows.new, strict=True):
        points += [old, new, None]
    return points


def _rank_texts(rows: pd.DataFrame) -> list[str]:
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


def _height_of(rows: Sized) -> int:
    """The height of a panel that gives each of ``rows`` a line."""
    return _ROW * len(rows) + 10


# Colours and marks


class _Coloured(NamedTuple):
    """Videos that share a colour, and their name in the legend."""

    name: str
    colour: str
    videos: pd.DataFrame


def _by_model(videos: pd.DataFrame, run: Run) -> list[_Coloured]:
    """The videos of each model, or all together where so many colours could not be told apart."""
    count = videos.model.nunique()
    if count > MAX_LEGEND:
        return [_Coloured(f"videos of {count} models", BLUE, videos)]
    names = short_names(run.models)
    colours = model_colours(run.loaded_models)
    groups = videos.sort_index().groupby("model", sort=False)
    return [_Coloured(names[model], colours[model], rows) for model, rows in groups]


def _colours(result: Calibration, models: pd.Series) -> list[str]:
    return models.map(model_colours(result.corpus.run.loaded_models)).tolist()


def _finished(figure: go.Figure, result: Calibration, *, has_scores: bool = False, legend: bool = False) -> go.Figure:
    """A stacked figure with our look and the result's marks. Beside scores, there is room for the ranks."""
    figure = finish(figure, figure.layout.height, legend=legend)
    if legend:
        figure.layout.height += _ROOM_FOR_LEGEND
        figure.layout.margin.t += _ROOM_FOR_LEGEND
    models = result.corpus.run.models
    if not has_scores:
        return marked(figure, [result.status, result.estimate], models)

    old, new = result.marks
    figure.layout.margin.r += _ROOM_FOR_RANKS
    published = f"published: {published_mark(result)}" if result.ranks.published.notna().any() else ""
    figure = marked(figure, [published, f"old scores: {old}", f"new scores: {new}", result.estimate], models)
    return figure.update_annotations(selector={"name": "marks"}, xshift=_ROOM_FOR_RANKS)
