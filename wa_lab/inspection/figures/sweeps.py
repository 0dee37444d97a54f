"""The effect of controlled defects on one clip."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.display import style
from wa_lab.display.words import TITLES
from wa_lab.errors import WaLabError
from wa_lab.inspection import text
from wa_lab.inspection.judging import errors_of, is_still, ratios_of
from wa_lab.inspection.sweep import CLEAN, Experiment, Trial
from wa_lab.metrics import METRICS
from wa_lab.video.defects import DEFECTS

#: The colours of log₂ of an error's multiple.
_RATIO_COLOURS = {
    "colorscale": [[0, "#5b9bd5"], [0.5, "#f1f1f1"], [1, "#e4717f"]],
    "cmin": -4,
    "cmax": 4,
    "showscale": False,
}
#: The height of a panel, in pixels.
_TRIAL_PANEL = 90


# A clip under one defect


def trial_curves(experiment: Experiment) -> go.Figure:
    """Return a panel for each metric, with the clean clip's curve and a second one that ``trial_update`` replaces."""
    components = [METRICS[metric].components[0] for metric in experiment.meters]
    figure = style.stacked([_TRIAL_PANEL] * len(components), shared_x=True)
    points = _points(experiment, experiment.clean)
    for name, colour in (("clean", style.GREY), ("with the defect", style.RED)):
        for place in range(len(components)):
            trace = go.Scatter(x=points["x"][place], y=points["y"][place], name=name, mode="lines+markers")
            trace.update(line_color=colour, showlegend=place == 0)
            figure.add_trace(trace, row=place + 1, col=1)
    for panel, component in enumerate(components, start=1):
        figure.update_yaxes(title_text=TITLES[component], rangemode="tozero", row=panel)
    figure.update_xaxes(title_text="Frame", row=len(components))
    style.finish(figure, figure.layout.height, legend=True)
    marks = style.marks_of(pd.DataFrame([experiment.clean.video]))
    return style.marked(figure, marks, experiment.name.split("/"))


def trial_update(experiment: Experiment, trial: Trial) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
    """Return the arguments of ``Plotly.update`` that draw ``trial`` as the second curves of ``trial_curves``."""
    count = len(experiment.meters)
    return _points(experiment, trial), {}, list(range(count, 2 * count))


def _points(experiment: Experiment, trial: Trial) -> dict[str, list[list[float]]]:
    """Return under "x" the frames of each metric, and under "y" its values. A metric that failed has none."""
    points: dict[str, list[list[float]]] = {"x": [], "y": []}
    for name in experiment.meters:
        metric = METRICS[name]
        values = trial.values.get(metric.components[0], np.zeros(0))
        points["x"].append([metric.frame_of(place) for place in range(len(values))])
        points["y"].append(values.tolist())
    return points


# A clip under every defect


def sweep(table: pd.DataFrame) -> go.Figure:
    """Each error under each defect, as a multiple of the clean clip's. Red is caught, and blue is fooled.

    Args:
        table: What ``wa.explore(clip).sweep()`` returns, or some of its rows and columns, with the clean clip's row.

    Where the clean clip has no error to compare with, cells give the error itself.

    >>> table = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> len(wa.plot.sweep(table.drop(columns="ssim")).data)
    2
    """
    if "defect" not in table or (table.defect == CLEAN.defect).sum() != 1 or len(table) < 2:
        raise WaLabError(
            "This table is not the sweep of one clip, which has one row for the defect 'none' and some for others. "
            "Pass what wa.explore(clip).sweep() returns."
        )
    table = table.reset_index(drop=True)
    damaged = table.defect != CLEAN.defect
    clean = table[~damaged].iloc[0]
    tried = table[damaged]
    errors = errors_of(table)
    ratios = ratios_of(table)

    titles = [text.error_title(name) for name in errors]
    figure = make_subplots(1, len(titles), shared_yaxes=True, horizontal_spacing=0.015, subplot_titles=titles)
    for column, name in enumerate(errors, start=1):
        clean_has_error = errors.loc[clean.name, name] != 0
        cells = _heatmap(tried, errors.loc[damaged, name], ratios.loc[damaged, name], clean_has_error)
        figure.add_trace(cells, row=1, col=column)
    labels = [DEFECTS[defect].label for defect in tried.defect.unique()]
    figure.update_xaxes(title_text="Strength", tickvals=tried.strength.unique(), showgrid=False)
    figure.update_yaxes(**style.row_labels(labels), showgrid=False)
    style.finish(figure, 100 + 30 * len(labels), coloraxis=_RATIO_COLOURS)

    marks = ["red: caught; blue: fooled", f"{clean.backend} backend", *style.marks_of(table)]
    if "magnitude" in table and "mse_blend" in table and is_still(clean):
        marks.append("the clip is nearly still")
    style.marked(figure, marks, clean["clip"].split("/"))
    on_the_left = {"x": 0, "xanchor": "left", "align": "left"}  # where a phone still shows them
    return figure.update_annotations(on_the_left, selector={"name": "marks"})


def _heatmap(tried: pd.DataFrame, errors: pd.Series, ratios: pd.Series, clean_has_error: bool) -> go.Heatmap:
    """Return the cells of one error: a row for each defect, and a column for each strength."""
    name = str(errors.name)
    rows, _ = pd.factorize(tried.defect)
    labels = []
    hovers = []
    for row in tried.index:
        labels.append(text.change(errors[row], ratios[row] if clean_has_error else None))
        hovers.append(f"{style.plain(tried.amount[row])}<br>{TITLES[name]} {tried[name][row]:.4g}")
    return go.Heatmap(
        x=tried.strength.tolist(),
        y=rows.tolist(),
        z=np.log2(ratios).tolist(),
        text=labels,
        hovertext=hovers,
        texttemplate="%{text}",
        textfont={"color": "#1f2430"},
        hoverinfo="text",
        coloraxis="coloraxis",
        xgap=2,
        ygap=2,
    )
