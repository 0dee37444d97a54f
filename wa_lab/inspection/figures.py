"""What happens within single videos: per-frame curves, and the effect of controlled defects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.bounds import Bounds
from wa_lab.display import style
from wa_lab.display.words import TITLES, UNITS
from wa_lab.errors import WaLabError
from wa_lab.inspection import text
from wa_lab.inspection.judging import errors_of, is_still, ratios_of
from wa_lab.inspection.order import Beside, partner, worst_frames
from wa_lab.inspection.sweep import CLEAN, Experiment, Trial
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.video.defects import DEFECTS

#: The raw values that are worth a curve or a tile. The others only serve comparisons.
SHOWN_VALUES = [name for name, value in RAW.items() if value.scored or value.apart]

#: The colours of log₂ of an error's multiple.
_RATIO_COLOURS = {
    "colorscale": [[0, "#5b9bd5"], [0.5, "#f1f1f1"], [1, "#e4717f"]],
    "cmin": -4,
    "cmax": 4,
    "showscale": False,
}
# The heights of panels, in pixels.
_TIMELINE_PANEL = 52
_TRIAL_PANEL = 90
# Plotly's numbers for the symbols of markers.
_CIRCLE = 0
_DIAMOND = 2


class Track(NamedTuple):
    """One video of a timeline."""

    row: pd.Series  # of ``run.videos``
    values: pd.DataFrame  # its rows of ``run.frames``, indexed by frame


# A video's timeline


def timeline(run: Run, model: str, case: str, sample: str | None = None, *, beside: Beside = None) -> go.Figure:
    """One video's raw values frame by frame, with the bounds, and the worst frames marked.

    Args:
        run: A run that wa_lab measured; imported reports have no per-frame values.
        model: The video's model.
        case: Its case.
        sample: Its sample, by default the first.
        beside: A second model to draw on the same case, or a model and its sample.

    >>> figure = wa.plot.timeline(run, "model_a", "boat", beside="model_b")
    >>> [trace.name for trace in figure.data if trace.showlegend]
    ['model_a', 'model_b']
    """
    key = key_of(run.video(model, case, sample))
    other = partner(run, key, beside)
    keys = [key, other] if other else [key]
    tracks = [Track(run.video(*each), run.frames_of(*each).set_index("frame")) for each in keys]
    if tracks[0].values.empty:
        raise WaLabError(f"{key} has no per-frame values: only videos that wa_lab measured have them.")
    case_name = style.short_names([key.case], 32)[key.case]
    return curves(tracks, style.model_colours(run.models), run.bounds, f"Frame of {case_name}")


def curves(tracks: Sequence[Track], colours: dict[str, str], bounds: Bounds, axis: str = "Frame") -> go.Figure:
    """Return the timeline of one video or two, with a panel for each raw value that any of them has."""
    names = [name for name in SHOWN_VALUES if any(track.values[name].notna().any() for track in tracks)]
    figure = style.stacked([_TIMELINE_PANEL] * len(names), shared_x=True)
    keys = [key_of(track.row) for track in tracks]
    legend = style.short_names([text.maker(key) for key in keys], 36)
    for place, key in enumerate(keys):
        shares_a_colour = place > 0 and key.model == keys[0].model
        line = {"color": colours[key.model], "width": 1.5, "dash": "dot" if shares_a_colour else None}
        look = {"name": legend[text.maker(key)], "legendgroup": str(place), "line": line}
        values = tracks[place].values
        measured = [name for name in names if values[name].notna().any()]
        for name in measured:
            trace = _curve(values[name].dropna(), bounds, showlegend=name == measured[0], **look)
            figure.add_trace(trace, row=names.index(name) + 1, col=1)
    for panel, name in enumerate(names, start=1):
        _value_axis(figure, panel, name, bounds)
    figure.update_xaxes(title_text=f"{axis} (◆ worst)", row=len(names))
    style.finish(figure, figure.layout.height, legend=True, margin={"l": 60, "r": 48, "t": 52, "b": 42})
    marks = style.marks_of(pd.DataFrame([track.row for track in tracks]))
    return style.marked(figure, marks, [key.model for key in keys])


def _curve(curve: pd.Series, bounds: Bounds, **look: Any) -> go.Scatter:
    """Return the trace of one raw value. If it is scored, its worst frame is a large diamond."""
    name = str(curve.name)
    frames = curve.index.tolist()
    worst = worst_frames(curve, bounds)[0] if name in METRIC_OF else None
    marker = {
        "size": [12 if frame == worst else 5 for frame in frames],
        "symbol": [_DIAMOND if frame == worst else _CIRCLE for frame in frames],
        "opacity": 1,
        "line_width": 0,
    }
    hover = f"frame %{{x}}: {TITLES[name]} %{{y:.4g}} ({UNITS[name]})<extra></extra>"
    return go.Scatter(x=frames, y=curve.tolist(), mode="lines+markers", marker=marker, hovertemplate=hover, **look)


def _value_axis(figure: go.Figure, panel: int, name: str, bounds: Bounds) -> None:
    """Title the y axis of a panel, and draw its bound. An error's axis begins at 0."""
    range_mode = "tozero"
    if name in METRIC_OF:
        span = bounds.range_of(name)
        _draw_bound(figure, panel, span.worst)
        if span.higher_is_better:
            range_mode = "normal"
    title = TITLES[name]
    has_a_unit = "=" not in UNITS[name]  # and not a remark such as "1 = identical"
    if has_a_unit:
        title += "<br>" + UNITS[name].split()[-1]
    figure.update_yaxes(title_text=title, nticks=3, rangemode=range_mode, fixedrange=True, row=panel)


def _draw_bound(figure: go.Figure, panel: int, bound: float) -> None:
    place = {"xref": "paper", "yref": f"y{panel}"}
    line = {"color": style.GREY, "dash": "dash", "width": 1}
    figure.add_shape(type="line", x0=0, x1=1, y0=bound, y1=bound, line=line, **place)
    figure.add_annotation(x=1, y=bound, text=f"bound<br>{bound:.4g}", xanchor="left", showarrow=False, **place)


def add_cursor(figure: go.Figure) -> None:
    """Give a timeline a band that marks the step on show. It is the first shape, which ``cursor_at`` moves."""
    place = {"x0": 0, "x1": 0, "y0": 0, "y1": 1, "yref": "paper"}
    cursor = {"type": "rect", "layer": "below", "fillcolor": style.GREY, "opacity": 0.2, "line_width": 0, **place}
    figure.layout.shapes = [cursor, *figure.layout.shapes]


def cursor_at(index: int) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
    """Return the arguments of ``Plotly.update`` that move the cursor to the step from frame ``index``."""
    return {}, {"shapes[0].x0": index, "shapes[0].x1": index + 1}, []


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
            "This figure takes the sweep of one clip: a row for the defect 'none', and some of the others."
        )
    table = table.reset_index(drop=True)
    damaged = table.defect != CLEAN.defect
    clean = table[~damaged].iloc[0]
    tried = table[damaged]
    errors = errors_of(table)
    ratios = ratios_of(table)

    titles = ["1 − SSIM" if name == "ssim" else TITLES[name] for name in errors]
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
