"""What all figures share: one colour per model, one look, their marks, and text that plotly leaves as typed."""

from __future__ import annotations

import colorsys
import html
import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
from plotly.subplots import make_subplots

from wa_lab.display.shortening import shortened
from wa_lab.display.words import is_synthetic, marks
from wa_lab.metrics import METRICS
from wa_lab.names import natural
from wa_lab.protocol import MEASURED

INK = "rgb(121, 129, 143)"  # on clear paper, style.css turns exactly this grey into the theme's text colour
GRID = "rgba(128, 136, 150, 0.22)"
GREY = "#8a93a1"
RED = "#d1495b"
BLUE = "#3b82c4"
_CLEAR = "rgba(0,0,0,0)"
_PALETTE = [BLUE, "#e6862e", "#2e9d6b", "#c95d9f", "#8a6fd1", "#b5a021", "#2fb3c4", RED, "#9c6b4e", "#7a8a99"]
_SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "star"]

#: More points than this make a page heavy and show nothing new.
MAX_POINTS = 4000
#: More models than this cannot be told apart by their colours.
MAX_LEGEND = 12
#: A name of this many letters leaves room for the plot on a phone.
MAX_NAME = 20
#: A line of marks with this many letters fits on a phone.
_MAX_LINE = 56

#: The part of plotly's ``config`` that sets up the toolbar. A figure cannot hold it.
#: It is not "responsive": plotly would shrink a figure to nothing while its tab of JupyterLab is hidden.
TOOLBAR = {"toImageButtonOptions": {"format": "svg"}, "displaylogo": False, "showSendToCloud": False}

# The look, which our figures hold and users' figures get from a template.
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "paper_bgcolor": _CLEAR,
    "plot_bgcolor": _CLEAR,
}
_AXIS = {"gridcolor": GRID, "zeroline": False, "automargin": True}
#: A legend never scrolls, since a saved picture would lack the names that are out of sight.
_LEGEND = {
    "orientation": "h",
    "traceorder": "normal",
    "x": 0,
    "xref": "container",
    "yref": "container",
    "yanchor": "top",
    "maxheight": 100_000,
}
_MARGIN = {"l": 60, "r": 20, "b": 48}
_TOP_MARGIN = 40
#: The pixels at the top of a figure that its toolbar takes.
_TOOLBAR_HEIGHT = 28
#: In pixels: a legend's line, the key beside each name, a letter, and a narrow figure in a notebook.
_LEGEND_LINE = 19
_LEGEND_KEY = 45
_LETTER = 7
_NOTEBOOK_WIDTH = 700
#: The pixels between two stacked panels, for the axis of one and the title of the next.
_PANEL_GAP = 80
#: The pixels between two panels that share their x axis.
_CLOSE_GAP = 24


# Colours


def model_colours(models: Iterable[str]) -> dict[str, str]:
    """A colour for each model, by its place in natural order.

    Give it ``run.loaded_models``, so that leaving a model out changes no colour.
    """
    ordered = sorted(set(models), key=natural)
    return {model: _colour(place) for place, model in enumerate(ordered)}


def _colour(place: int) -> str:
    if place < len(_PALETTE):
        return _PALETTE[place]
    hue = place * 0.618 % 1  # the golden ratio spreads the hues
    lightness = 0.42 + 0.1 * (place % 3)
    levels = colorsys.hls_to_rgb(hue, lightness, 0.55)
    return "#" + "".join(f"{round(255 * level):02x}" for level in levels)


def model_shapes(models: Iterable[str]) -> dict[str, str]:
    """A marker's symbol for each model. It changes after every ten, since more colours than that look alike."""
    ordered = sorted(set(models), key=natural)
    return {model: _SHAPES[place // len(_PALETTE) % len(_SHAPES)] for place, model in enumerate(ordered)}


# Text


def plain(text: object) -> str:
    """``text`` escaped so that plotly shows it as typed, and reads no tags, entities, ``$…$`` or ``%{…}`` in it."""
    escaped = html.escape(str(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "&#37;{")


def short_names(names: Iterable[object], most: int = MAX_NAME) -> dict[str, str]:
    """Each name as ``plain`` text for a tick or a legend. A long one is cut, but no two become alike."""
    distinct = tuple(dict.fromkeys(str(name) for name in names))
    return {name: plain(text) for name, text in shortened(distinct, most).items()}


# Marks


def marks_of(table: pd.DataFrame, metrics: Iterable[str] = METRICS) -> list[str]:
    """The marks in rows of ``run.videos`` or of a leaderboard: ``["AEPE: proxy", "Smoothness: legacy"]``."""
    parts = []
    for name in metrics:
        present = set(table[f"{name}_status"].unique())
        statuses = [status for status in (*MEASURED, "published") if status in present]
        if statuses:
            provisional = METRICS[name].has_legacy and bool(table.provisional.any())
            parts.append(f"{METRICS[name].title}: {marks(' and '.join(statuses), provisional)}")
    return parts


def marked(figure: go.Figure, parts: list[str], models: Iterable[str] = ()) -> go.Figure:
    """Write ``parts`` under a finished figure, so that they are saved with it, and return the figure.

    Empty parts are left out. If any of ``models`` is the demo's, the figure says so.
    """
    if is_synthetic(models):
        parts = [*parts, "synthetic videos"]
    lines = _wrapped([part for part in parts if part])
    margin = figure.layout.margin.b
    figure.add_annotation(
        name="marks",
        text="<br>".join(plain(line) for line in lines),
        align="right",
        showarrow=False,
        font_size=11,
        xref="paper",
        yref="paper",
        x=1,
        y=0,
        xanchor="right",
        yanchor="top",
        yshift=-margin,
    )
    room = 15 * len(lines) + 4
    return _grown(figure, "b", room)


def _wrapped(parts: list[str]) -> list[str]:
    """``parts`` joined into lines. No part is broken."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(part) <= _MAX_LINE:
            lines[-1] += f" · {part}"
        else:
            lines.append(part)
    return lines


# Layout


def stacked(
    heights: Sequence[int], titles: Sequence[str] | None = None, *, shared_x: bool = False, gap: int = _PANEL_GAP
) -> go.Figure:
    """An empty figure with a panel of each of ``heights``, in pixels, from the top. Its own height is set to fit.

    The panels are ``gap`` pixels apart. With ``shared_x`` they stand close, over one x axis.
    """
    if shared_x:
        gap = _CLOSE_GAP
    total = sum(heights) + gap * (len(heights) - 1)
    figure = make_subplots(
        rows=len(heights),
        row_heights=list(heights),
        vertical_spacing=gap / total if len(heights) > 1 else 0,
        subplot_titles=titles,
        shared_xaxes=shared_x,
    )
    return figure.update_layout(height=_TOP_MARGIN + total + _MARGIN["b"])


def finish(figure: go.Figure, height: int, *, legend: bool = False, **layout: Any) -> go.Figure:
    """Give ``figure`` our look, and then ``layout``, and return it. A ``legend`` adds to the ``height``."""
    for name in ("plotly_mimetype", "notebook", "browser"):
        renderer = pio.renderers[name]
        renderer.config = TOOLBAR | renderer.config  # the user's own choices stand
    figure.update_layout(
        _LOOK,
        template="none",
        height=height,
        margin=_MARGIN | {"t": _TOP_MARGIN},
        showlegend=legend,
        legend=_LEGEND,
        hovermode="closest",
        hoverlabel={"align": "left"},
        modebar={"bgcolor": _CLEAR, "color": GREY, "activecolor": BLUE, "remove": ["sendChartToCloud"]},
    )
    figure.update_layout(**layout)
    figure.update_annotations(font_size=12)
    axis = _AXIS | {"title_font_size": 12, "title_standoff": 8}
    figure.update_xaxes(**axis)
    figure.update_yaxes(**axis)
    if not legend:
        return _grown(figure, "t", 0)
    room = _legend_height(figure)
    figure.update_layout(meta={"legend_height": room})  # web/figures.js corrects it to what the reader's screen needs
    return _grown(figure, "t", room + _TOOLBAR_HEIGHT // 2)


def _legend_height(figure: go.Figure) -> int:
    """The pixels that the legend needs in a notebook."""
    names = [html.unescape(trace.name) for trace in figure.data if trace.name and trace.showlegend is not False]
    widest = _LEGEND_KEY + _LETTER * max(map(len, names), default=0)
    columns = max(1, _NOTEBOOK_WIDTH // widest)
    return _LEGEND_LINE * math.ceil(len(names) / columns)


def _grown(figure: go.Figure, side: str, pixels: int) -> go.Figure:
    """``figure`` with ``pixels`` more of margin at the top ("t") or bottom ("b"), and its legend under the toolbar."""
    height = figure.layout.height + pixels
    margin = {side: figure.layout.margin[side] + pixels}
    return figure.update_layout(height=height, margin=margin, legend_y=max(0, 1 - _TOOLBAR_HEIGHT / height))


def style_all_figures() -> None:
    """Give our look and toolbar to the figures that a user draws, unless the user has chosen a template."""
    pio.templates["wa_lab"] = {"layout": _LOOK | {"xaxis": _AXIS, "yaxis": _AXIS, "margin": _MARGIN}}
    if pio.templates.default == "plotly":
        pio.templates.default = "wa_lab"
    pio.renderers["plotly_mimetype"].config = dict(TOOLBAR)


def row_labels(labels: Iterable[object]) -> dict[str, Any]:
    """A y axis that names rows 0, 1, … from the top. A category axis would read a name like 2024 as a number."""
    names = [str(label) for label in labels]
    short = short_names(names)
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [short[name] for name in names],
        "range": [len(names) - 0.5, -0.5],
    }


def error_bars(value: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    """A trace's ``error_x`` or ``error_y`` for intervals from ``low`` to ``high``."""
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 2, "width": 0}


def some_of(videos: pd.DataFrame) -> pd.DataFrame:
    """All ``videos``, or a repeatable sample where they are too many to draw."""
    if len(videos) <= MAX_POINTS:
        return videos
    return videos.sample(MAX_POINTS, random_state=0)


def as_json(figure: go.Figure) -> dict[str, Any]:
    """``figure`` as plotly.js takes it."""
    return json.loads(figure.to_json())
