"""The evidence for a bound: why one is needed, how sure it is, whom it clips, and what it does to the ranks."""

import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.bounds import WRAPPED_MSE_BOUND
from wa_lab.calibration.fit import Calibration
from wa_lab.plot.style import BLUE, GREY, PALETTE, RED, TEMPLATE, finish, model_colours, plain, some_of
from wa_lab.runs.cases import UNLABELLED
from wa_lab.runs.run import Run
from wa_lab.words import marks_of, with_unit

_OLD = {"line": {"color": GREY, "dash": "dash"}, "name": "old bound", "showlegend": True}
_NEW = {"line_color": RED, "name": "new bound", "showlegend": True}
_BAND = {"fillcolor": RED, "opacity": 0.15, "line_width": 0, "showlegend": True}
_COLOURS = {"published": PALETTE[1], "wrapped": PALETTE[1], "old": GREY, "before": GREY, "new": RED, "after": RED}
_ROW_HEIGHT = 24
_BINS = 60


def wrap_around(run: Run) -> go.Figure:
    """Each video's wrapped MSE against its corrected MSE.

    Args:
        run: A run with both forms of MSE, as ``wa.score`` stores them. If it has none, the figure says so.

    >>> wa.plot.wrap_around(run).layout.xaxis.type
    'log'
    """
    videos = some_of(run.videos.dropna(subset=["mse", "mse_wrapped"]))
    if videos.empty:
        figure = go.Figure(layout={"xaxis_visible": False, "yaxis_visible": False})
        return finish(figure, 60, ["No video here has both forms of MSE. Runs of wa-lab score do."])
    figure = px.scatter(
        videos.assign(model=videos.model.map(plain), case=videos.case.map(plain)),
        x="mse",
        y="mse_wrapped",
        color="model",
        hover_name="case",
        log_x=True,
        labels={"mse": f"corrected {with_unit('mse')}", "mse_wrapped": "wrapped MSE"},
        color_discrete_map=model_colours(run.loaded_models),
        render_mode="svg",
        template=TEMPLATE,
    )
    equal = np.geomspace(1, 115)
    figure.update_xaxes(minorloglabels="complete")
    figure.add_scatter(x=equal, y=equal, line={"color": GREY, "width": 1}, name="no wrap-around", hoverinfo="skip")
    return finish(figure.add_hline(WRAPPED_MSE_BOUND, **_OLD), 380, marks_of(videos, ["smoothness"]))


def distribution(result: Calibration) -> go.Figure:
    """A histogram of the videos' values, with the old bound, the new one and its interval.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> wa.plot.distribution(wa.calibrate(run)).layout.yaxis.title.text
    'videos'
    """
    values = result.corpus.videos[result.component]
    best = result.old_range.best
    reach = max(np.subtract([result.old_bound, result.bound, *values.quantile([0.01, 0.99])], best), key=abs)
    ends = np.sort([best, best + 1.2 * reach]).tolist()
    counts, edges = np.histogram(values.clip(*ends), _BINS, ends)
    figure = go.Figure(go.Bar(x=edges[:-1], y=counts, width=np.diff(edges), offset=0, showlegend=False))
    figure.add_vline(result.bound, **_NEW).add_vline(result.old_bound, **_OLD)
    if result.interval:
        figure.add_vrect(*result.interval, name="95 % interval", **_BAND)
    figure.update_layout(xaxis={"title": with_unit(result.component), "range": ends}, yaxis_title="videos")
    return finish(figure, 300, [result.label, result.status, "the outermost bar holds all that is worse"])


def sensitivity(result: Calibration) -> go.Figure:
    """The bound against the quantile, with its interval, and below it the bound without each model.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> len(wa.plot.sensitivity(wa.calibrate(run)).data[-1].y)
    3
    """
    curve = result.sensitivity
    without = result.leave_one_out
    heights = [260, _ROW_HEIGHT * (len(without) + 1)]
    height = sum(heights) + 170
    figure = make_subplots(2, row_heights=heights, vertical_spacing=80 / height)
    error = {"array": curve.high - curve.bound, "arrayminus": curve.bound - curve.low, "width": 0, "thickness": 1}
    figure.add_scatter(x=curve.q, y=curve.bound, error_y=error, name="quantile rule, 95 % interval", row=1, col=1)
    rows = "without " + without.model.map(plain).astype(str)
    figure.add_scatter(x=without.bound, y=rows, mode="markers", marker_color=BLUE, showlegend=False, row=2, col=1)
    figure.add_hline(result.bound, row=1, **_NEW).add_vline(result.bound, row=2, line_color=RED)
    title = f"bound on {with_unit(result.component)}"
    figure.update_layout(
        xaxis_title="q", yaxis_title=title, xaxis2_title=title, yaxis2={"autorange": "reversed", "dtick": 1}
    )
    return finish(figure, height, [result.label, result.status])


def clipped(result: Calibration) -> go.Figure:
    """The share of videos beyond the old and the new bound, by model and by category.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> list(wa.plot.clipped(wa.calibrate(run)).data[0].y)
    ['all', 'model_a', 'model_b', 'model_c']
    """
    shares = result.clipped[result.clipped.name != UNLABELLED]
    rows = shares.name.astype(str)
    rows = rows.mask(rows.duplicated(keep=False), shares.by + " " + rows)
    figure = _dots(shares[["wrapped", "before", "after"]], rows.map(plain), "share of the videos that is clipped")
    return finish(figure.update_xaxes(tickformat=".0%"), _height(len(rows)), [result.label, result.status])


def ranks(result: Calibration) -> go.Figure:
    """Each model's score as published and under the old and the new bound, and its new rank.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> [trace.name for trace in wa.plot.ranks(wa.calibrate(run)).data]
    ['published', 'old', 'new']
    """
    table = result.ranks
    rows = _entrants(table) + table.new_rank.map("  #{:.0f}".format).where(table.new_rank.notna(), "")
    figure = _dots(table[["published", "old", "new"]], rows, "score")
    caption = [f"old: {result.marks(result.corpus.run.bounds)}", f"new: {result.marks(result.bounds)}"]
    return finish(figure, _height(len(rows)), caption)


def robustness(result: Calibration) -> go.Figure:
    """Each model's rank under many bounds, below the bounds that the rules give. A label marks each change of rank.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> wa.plot.robustness(wa.calibrate(run)).layout.xaxis.type
    'log'
    """
    table = result.robustness.assign(row=_entrants)
    changes = table.groupby("row")["rank"].diff() != 0
    figure = px.scatter(
        table.assign(text=table["rank"].where(changes)),
        x="bound",
        y="row",
        color="rank",
        text="text",
        hover_data={"low": True, "high": True, "text": False},
        log_x=not result.old_range.higher_is_better,
        labels={"bound": f"bound on {with_unit(result.component)}", "row": ""},
        color_continuous_scale=[BLUE, PALETTE[1]],
        render_mode="svg",
        template=TEMPLATE,
    )
    figure.update_traces(textposition="top center", textfont_size=10)
    rules = {"old bound": result.old_bound} | {f"rule {label}": own.bound for label, own in result.by_rule.items()}
    labels = list(map(plain, rules))
    figure.add_scatter(x=list(rules.values()), y=labels, mode="markers", marker_color=RED, showlegend=False)
    held = table.bound[table.holds]
    figure.add_vrect(held.min(), held.max(), name="no settled pair is reversed", **_BAND)
    rows = [*labels, *_entrants(result.ranks)]
    figure.update_layout(
        yaxis={"categoryarray": rows[::-1], "dtick": 1}, xaxis_minorloglabels="complete", coloraxis_showscale=False
    )
    return finish(figure, _height(1.3 * len(rows)), [result.marks(result.bounds)])


def _entrants(table: pd.DataFrame) -> pd.Series:
    """The name of each row's model, with its suite where there are several."""
    names = table.model + " in " + table.suite if table.suite.nunique() > 1 else table.model
    return names.map(plain)


def _dots(values: pd.DataFrame, rows: pd.Series, title: str) -> go.Figure:
    """A line for each of ``rows``, with a mark for each column of ``values``."""
    long = values.assign(row=rows).melt("row").dropna()
    figure = px.scatter(
        long,
        x="value",
        y="row",
        color="variable",
        symbol="variable",
        labels={"value": title, "row": "", "variable": ""},
        color_discrete_map=_COLOURS,
        symbol_map=dict(zip(values, ["diamond-open", "circle-open", "circle"], strict=True)),
        template=TEMPLATE,
    )
    figure.update_yaxes(type="category", categoryarray=rows[::-1], dtick=1)
    return figure.update_traces(marker_size=9)


def _height(rows: float) -> int:
    return round(110 + _ROW_HEIGHT * rows)
