"""The raw values of one video or two, frame by frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from wa_lab.bounds import Bounds
from wa_lab.display import style
from wa_lab.display.words import TITLES, UNITS
from wa_lab.errors import WaLabError
from wa_lab.inspection import text
from wa_lab.inspection.order import Beside, partner, worst_frames
from wa_lab.metrics import METRIC_OF, RAW
from wa_lab.runs.run import Run
from wa_lab.table import key_of

#: The raw values that are worth a curve or a tile. The others only serve comparisons.
SHOWN_VALUES = [name for name, value in RAW.items() if value.scored or value.apart]

#: The height of a panel, in pixels.
_TIMELINE_PANEL = 52
# Plotly's numbers for the symbols of markers.
_CIRCLE = 0
_DIAMOND = 2


class Track(NamedTuple):
    """One video of a timeline."""

    row: pd.Series  # of ``run.videos``
    values: pd.DataFrame  # its rows of ``run.frames``, indexed by frame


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
        raise WaLabError(f"{key} has no per-frame values: imported reports store none. Score the video with wa.score.")
    case_name = style.short_names([key.case], 32)[key.case]
    return curves(tracks, style.model_colours(run.loaded_models), run.bounds, f"Frame of {case_name}")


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
    """Give a timeline a band that marks the step on show. It is the first shape, which ``cursor_at`` moves.

    The pointer then finds the nearest frame from anywhere in a panel, so that a click needs no aim.
    """
    figure.update_layout(hovermode="x", hoverdistance=-1)
    place = {"x0": 0, "x1": 0, "y0": 0, "y1": 1, "yref": "paper"}
    cursor = {"type": "rect", "layer": "below", "fillcolor": style.GREY, "opacity": 0.2, "line_width": 0, **place}
    figure.layout.shapes = [cursor, *figure.layout.shapes]


def cursor_at(index: int) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
    """Return the arguments of ``Plotly.update`` that move the cursor to the step from frame ``index``."""
    return {}, {"shapes[0].x0": index, "shapes[0].x1": index + 1}, []
