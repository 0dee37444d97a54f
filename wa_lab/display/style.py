"""What all figures share: one colour per model, one look, their marks, and text that plotly leaves as typed."""

from __future__ import annotations

import colorsys
import html
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
from plotly.subplots import make_subplots

from wa_lab.display.words import is_synthetic, marks
from wa_lab.metrics import METRICS
from wa_lab.names import natural
from wa_lab.protocol import MEASURED

INK = "rgb(121, 129, 143)"  # style.css turns exactly this grey into the theme's text colour
GRID = "rgba(128, 136, 150, 0.22)"
GREY = "#8a93a1"
RED = "#d1495b"
BLUE = "#3b82c4"
_CLEAR = "rgba(0,0,0,0)"
_PALETTE = [BLUE, "#e6862e", "#2e9d6b", "#c95d9f", "#8a6fd1", "#b5a021", "#2fb3c4", RED, "#9c6b4e", "#7a8a99"]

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
_MARGIN = {"l": 60, "r": 20, "b": 48}
_TOP_MARGIN = 40
#: The pixels between two stacked panels, for the axis of one and the title of the next.
_PANEL_GAP = 80
#: The pixels between two panels that share their x axis.
_CLOSE_GAP = 24


# Colours


def model_colours(models: Iterable[str]) -> dict[str, str]:
    """A colour for each model, by its place in natural order."""
    ordered = sorted(set(models), key=natural)
    return {model: _colour(place) for place, model in enumerate(ordered)}


def _colour(place: int) -> str:
    if place < len(_PALETTE):
        return _PALETTE[place]
    hue = place * 0.618 % 1  # the golden ratio spreads the hues
    lightness = 0.42 + 0.1 * (place % 3)
    levels = colorsys.hls_to_rgb(hue, lightness, 0.55)
    return "#" + "".join(f"{round(255 * level):02x}" for level in levels)


# Text


def plain(text: object) -> str:
    """``text`` escaped so that plotly shows it as typed, and reads no tags, entities, ``$…$`` or ``%{…}`` in it."""
    escaped = html.escape(str(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "&#37;{")


def short_names(names: Iterable[object], most: int = MAX_NAME) -> dict[str, str]:
    """Each name as ``plain`` text for a tick or a legend. A long one loses its middle, but no two become alike."""
    short = {str(name): plain(_shortened(str(name), most)) for name in names}
    uses = Counter(short.values())
    alike = [name for name, text in short.items() if uses[text] > 1]
    if alike:
        short.update(short_names(alike, most + 6))
    return short


def _shortened(name: str, room: int) -> str:
    if _letters_that_fit(name, room) == len(name):
        return name
    first = _letters_that_fit(name, room // 2)
    last = _letters_that_fit(reversed(name), room // 2 - 1)
    return f"{name[:first]}…{name[-last:]}"


def _letters_that_fit(letters: Iterable[str], room: int) -> int:
    """How many of the first ``letters`` fit in ``room`` places. An East Asian letter takes two."""
    count = 0
    for letter in letters:
        is_wide = unicodedata.east_asian_width(letter) in ("W", "F")
        room -= 2 if is_wide else 1
        if room < 0:
            break
        count += 1
    return count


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
    return figure.update_layout(height=figure.layout.height + room, margin_b=margin + room)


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


def stacked(heights: Sequence[int], titles: Sequence[str] | None = None, *, shared_x: bool = False) -> go.Figure:
    """An empty figure with a panel of each of ``heights``, in pixels, from the top. Its own height is set to fit.

    With ``shared_x`` the panels stand close, over one x axis.
    """
    gap = _CLOSE_GAP if shared_x else _PANEL_GAP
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
    """Give ``figure`` our look, and then ``layout``, and return it."""
    for name in ("plotly_mimetype", "notebook", "browser"):
        renderer = pio.renderers[name]
        renderer.config = TOOLBAR | renderer.config  # the user's own choices stand
    figure.update_layout(
        _LOOK,
        template="none",
        height=height,
        margin=_MARGIN | {"t": _TOP_MARGIN},
        showlegend=legend,
        legend={"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top", "traceorder": "normal"},
        hovermode="closest",
        hoverlabel={"align": "left"},
        modebar={"bgcolor": _CLEAR, "color": GREY, "activecolor": BLUE, "remove": ["sendChartToCloud"]},
    )
    figure.update_layout(**layout)
    figure.update_annotations(font_size=12)
    axis = _AXIS | {"title_font_size": 12, "title_standoff": 8}
    figure.update_xaxes(**axis)
    figure.update_yaxes(**axis)
    return figure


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
