"""The evidence for a bound: why one is needed, how sure it is, and whom it clips."""

from __future__ import annotations

import numpy as np
import plotly.graph_objects as go

from wa_lab.bounds import WRAPPED_MSE_BOUND
from wa_lab.calibration.api import Calibration
from wa_lab.calibration.figures.lanes import add_moves, height_of, row_axis
from wa_lab.calibration.figures.look import (
    BAND,
    NEW_LINE,
    OLD_LINE,
    THIN_LINE,
    bound_title,
    coloured_by_model,
    colours_of,
    finished,
    range_around,
)
from wa_lab.calibration.text import rounded
from wa_lab.display.style import BLUE, GREY, finish, marked, marks_of, plain, some_of, stacked
from wa_lab.display.words import with_unit
from wa_lab.runs.cases import UNLABELLED
from wa_lab.runs.run import Run
from wa_lab.table import key_of

#: The mean of d² mod 256 over all differences d: where wrapped MSE ends up for unrelated frames.
_SATURATION = float(np.mean(np.arange(256) ** 2 % 256))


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

    for group in coloured_by_model(some_of(videos), run):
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
    figure.add_scatter(x=equal, y=equal, mode="lines", line=THIN_LINE, name="no wrap-around", hoverinfo="skip")
    for level, label in ((WRAPPED_MSE_BOUND, "old bound"), (_SATURATION, "unrelated frames")):
        figure.add_hline(level, line=OLD_LINE, annotation_text=f"{label}, {level:.1f}", annotation_position="top left")
    figure.update_xaxes(type="log", dtick=1, title_text=f"Corrected {with_unit('mse')}")
    figure.update_yaxes(range=[-3, 118], title_text=with_unit("mse_wrapped"))

    marks = marks_of(videos.assign(provisional=False), ["smoothness"])  # raw values rest on no bound
    return marked(finish(figure, 380, legend=True), marks, run.models)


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
        heights.append(height_of(result.leave_one_out.model))
        titles.append("With one model left out")

    figure = stacked(heights, titles)
    _add_curve(figure, result)
    if has_several_models:
        _add_leave_one_out(figure, 2, result)
    return finished(figure, result)


def _add_curve(figure: go.Figure, result: Calibration) -> None:
    """Draw the bound against the quantile in the first panel, with a band where it has an interval."""
    curve = result.sensitivity
    forth = curve.dropna()
    back = forth.sort_values("q", ascending=False)
    outline = {"x": [*forth.q, *back.q], "y": [*forth.low, *back.high]}
    figure.add_scatter(**outline, mode="none", hoverinfo="skip", fill="toself", **BAND)
    figure.add_scatter(x=curve.q, y=curve.bound, line_color=BLUE, hovertemplate="q %{x}: %{y:.4g}<extra></extra>")
    label = f"new bound, {rounded(result.bound)}"
    figure.add_hline(result.bound, line=NEW_LINE, annotation_text=label, annotation_position="top left")
    figure.update_layout(xaxis_title_text="Quantile", yaxis_title_text=bound_title(result))


def _add_leave_one_out(figure: go.Figure, panel: int, result: Calibration) -> None:
    """Draw a row for each model with the bound that the others give, beside the bound of all and its interval."""
    without = result.leave_one_out
    figure.add_scatter(
        x=without.bound,
        y=without.index,
        mode="markers",
        marker={"color": colours_of(result, without.model), "size": 11},
        text=[f"without {plain(row.model)}: {rounded(row.bound)} ({row.change:+.0%})" for row in without.itertuples()],
        hoverinfo="text",
        row=panel,
        col=1,
    )
    figure.add_vline(result.bound, line=NEW_LINE, row=panel, col=1)
    if result.interval:
        figure.add_vrect(*result.interval, layer="below", **BAND, row=panel, col=1)
    shown = [*without.bound, result.bound, *(result.interval or ())]
    figure.update_xaxes(range=range_around(shown), title_text=bound_title(result), row=panel)
    figure.update_yaxes(**row_axis(without.model), row=panel)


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
    heights = [height_of(by_model.name)]
    titles = ["By model"]
    if len(by_category):
        heights.append(height_of(by_category.name))
        titles.append("By category")

    figure = stacked(heights, titles)
    colours = [GREY, *colours_of(result, shares.name[shares.by == "model"])]  # the row "all" comes first
    add_moves(figure, 1, by_model, by_model.name, colours)
    if len(by_category):
        add_moves(figure, 2, by_category, by_category.name, GREY)
    reach = range_around([0, *shares.old, *shares.new])
    figure.update_xaxes(range=reach, tickformat=".0%", hoverformat=".1%", title_text="Share of videos clipped")
    return finished(figure, result, legend=True)
