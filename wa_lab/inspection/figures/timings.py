"""Each model's error against frame."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from wa_lab.display import style
from wa_lab.errors import LackingDataError
from wa_lab.inspection import text
from wa_lab.inspection.timing import ErrorCourse, courses_of, raw_value
from wa_lab.names import listing
from wa_lab.runs.run import Run

#: The height of a panel, in pixels.
_PANEL = 260
_DECIMALS = 3


def timing(run: Run, value: str = "aepe") -> go.Figure:
    """Each model's error against frame, with its 95 % band over cases. Diamonds mark the frames of ``wa.timing``.

    Each video's error is divided by its own level first, so the curves show when models err, and not how much.

    Args:
        run: A run that wa_lab measured; imported reports have no per-frame values.
        value: A raw value, such as "aepe", "mse" or "ssim".

    >>> figure = wa.plot.timing(run.select(models=["model_a", "model_b"]), "mse")
    >>> [trace.name for trace in figure.data if trace.showlegend]
    ['model_a', 'model_b']
    """
    value = raw_value(value)
    courses, untested = courses_of(run, value)
    if not courses:
        raise LackingDataError(" ".join(text.untested(untested, value, name_suites=False)))
    suites = sorted({course.suite for course in courses})
    titles = [style.plain(suite) for suite in suites] if len(suites) > 1 else None
    figure = style.stacked([_PANEL] * len(suites), titles)

    colours = style.model_colours(run.loaded_models)
    legend = style.short_names([course.model for course in courses], 36)
    are_few = len(legend) <= style.MAX_LEGEND
    named = set()
    for course in courses:
        line = _line(course).update(name=legend[course.model], showlegend=course.model not in named)
        named.add(course.model)
        traces = [_band(course), line] if are_few else [line]
        for trace in traces:
            colour = colours[course.model]
            trace.update(legendgroup=legend[course.model], line_color=colour, fillcolor=colour)
            figure.add_trace(trace, row=suites.index(course.suite) + 1, col=1)

    figure.update_xaxes(title_text="Frame")
    figure.update_yaxes(title_text=f"{text.error_title(value)} ÷ the video's level", type="log")
    figure.update_yaxes(tickvals=_ticks(courses), tickformat=".2~f", ticksuffix="×")
    style.finish(figure, figure.layout.height, legend=are_few)
    left_out = [each.model for each in untested if each.model not in named]
    return style.marked(figure, _marks(courses, left_out), named)


def _line(course: ErrorCourse) -> go.Scatter:
    """Return the trace of the mean, with a diamond on each frame of a finding."""
    mean = course.curve["mean"].round(_DECIMALS)
    found = {frame for pattern in course.patterns for frame in course.frames_of(pattern)}
    marker = {"symbol": "diamond", "size": [10 if frame in found else 0 for frame in mean.index]}
    return go.Scatter(
        x=mean.index.tolist(),
        y=mean.tolist(),
        mode="lines+markers" if len(mean) > 1 else "markers",
        line_width=1.5,
        marker=marker | {"opacity": 1, "line_width": 0} if len(mean) > 1 else None,
        hovertemplate="frame %{x}: %{y:.2f}×",
    )


def _band(course: ErrorCourse) -> go.Scatter:
    """Return the outline of the interval, which ends where too few cases are left."""
    curve = course.curve.dropna().round(_DECIMALS)
    outline = pd.concat([curve.low, curve.high.iloc[::-1]])
    look = {"mode": "lines", "fill": "toself", "opacity": 0.18, "line_width": 0}
    return go.Scatter(x=outline.index.tolist(), y=outline.tolist(), showlegend=False, hoverinfo="skip", **look)


def _ticks(courses: Sequence[ErrorCourse]) -> list[float]:
    """Return the ratios to label. Plotly's own crowd each other on a logarithmic axis that spans little."""
    ratios = pd.concat([course.curve for course in courses])
    span = ratios.max(axis=None) / ratios.min(axis=None)
    if span < 1.5:
        return [0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.3, 1.4]
    if span < 6:
        return [0.2, 0.3, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 5]
    return [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100]


def _marks(courses: Sequence[ErrorCourse], left_out: Sequence[str]) -> list[str]:
    """Return what a reader of the saved figure must know."""
    metric = courses[0].metric
    statuses = dict.fromkeys(course.status for course in courses)
    marks = [f"{metric.title}: {' and '.join(statuses)}"]
    if any(course.frames_of(pattern) for course in courses for pattern in course.patterns):
        marks.insert(0, "◆ a rhythm's worst frame, or a spike")
    marks += dict.fromkeys(f"measured with {course.protocol.choice}" for course in courses if course.protocol.choice)
    if left_out:
        marks.append(f"no curve for {listing(dict.fromkeys(left_out), 3)}")
    return marks
