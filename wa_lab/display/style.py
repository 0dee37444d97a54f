"""What all figures share: one colour per model, one look, their marks, and text that plotly leaves as typed."""

from __future__ import annotations

import colorsys
import html
import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio

from wa_lab.display.words import marks
from wa_lab.metrics import METRICS
from wa_lab.names import natural
from wa_lab.protocol import MEASURED

INK = "rgb(121, 129, 143)"  # style.css turns exactly this grey into the theme's text colour
GRID = "rgba(128, 136, 150, 0.22)"
GREY, RED, BLUE = "#8a93a1", "#d1495b", "#3b82c4"
#: More points than this make a page heavy and show nothing new.
MAX_POINTS = 4000
MAX_LEGEND = 12
#: Letters of a name that leave room for the plot on a phone.
MAX_NAME = 20
#: Plotly's ``config``, which is no part of a figure.
TOOLBAR = {"toImageButtonOptions": {"format": "svg"}, "displaylogo": False, "showSendToCloud": False}
_PALETTE = [BLUE, "#e6862e", "#2e9d6b", "#c95d9f", "#8a6fd1", "#b5a021", "#2fb3c4", RED, "#9c6b4e", "#7a8a99"]


def model_colours(models: Iterable[str]) -> dict[str, str]:
    def colour(i: int) -> str:
        if i < len(_PALETTE):
            return _PALETTE[i]
        levels = colorsys.hls_to_rgb(i * 0.618 % 1, 0.42 + 0.1 * (i % 3), 0.55)  # the golden ratio spreads the hues
        return "#" + "".join(f"{round(255 * level):02x}" for level in levels)

    return {model: colour(i) for i, model in enumerate(sorted(set(models), key=natural))}


def plain(text: object) -> str:
    """Plotly reads tags, entities, ``$…$`` and ``%{…}`` in its text."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def short_names(names: Iterable[object], most: int = MAX_NAME) -> dict[str, str]:
    """Each name as ``plain`` text for a tick or a legend: a long one loses its middle, but no two become alike."""

    def fitting(letters: str, room: int) -> int:
        widths = (1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)
        return sum(width <= room for width in accumulate(widths))

    def cut(name: str) -> str:
        if fitting(name, most) == len(name):
            return name
        return f"{name[: fitting(name, most // 2)]}…{name[-fitting(name[::-1], most // 2 - 1) :]}"

    short = {str(name): plain(cut(str(name))) for name in names}
    uses = Counter(short.values())
    alike = [name for name in short if uses[short[name]] > 1]
    return short | (short_names(alike, most + 6) if alike else {})


def marks_of(table: pd.DataFrame, metrics: Iterable[str] = METRICS) -> str:
    """The marks in rows of ``run.videos`` or of a leaderboard: "AEPE: proxy · Smoothness: proxy, provisional"."""
    found = []
    for metric in (METRICS[name] for name in metrics):
        present = set(table[f"{metric.name}_status"].unique())
        if statuses := " and ".join(status for status in (*MEASURED, "published") if status in present):
            found.append(f"{metric.title}: {marks(statuses, metric.has_legacy and table.provisional.any())}")
    return " · ".join(found)


def is_synthetic(models: Iterable[str]) -> bool:
    return any(model.startswith("synthetic-") for model in set(models))


def marked(figure: go.Figure, text: str, models: Iterable[str] = ()) -> go.Figure:
    """Write marks under a finished figure, so that they are saved with it. The demo's models add "synthetic"."""
    lines = [""]
    for part in filter(None, [*text.split(" · "), "synthetic videos" * is_synthetic(models)]):
        if lines[-1] and len(lines[-1] + part) > 56:  # what fits on a phone
            lines.append("")
        lines[-1] += f" · {part}" if lines[-1] else part
    room, below = 15 * len(lines) + 4, figure.layout.margin.b
    place = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "xanchor": "right", "yanchor": "top", "yshift": -below}
    figure.add_annotation(
        name="marks", text="<br>".join(map(plain, lines)), align="right", showarrow=False, font_size=11, **place
    )
    return figure.update_layout(height=figure.layout.height + room, margin_b=below + room)


def some_of(videos: pd.DataFrame) -> pd.DataFrame:
    return videos.sample(MAX_POINTS, random_state=0) if len(videos) > MAX_POINTS else videos


def finish(figure: go.Figure, height: int, *, legend: bool = False, **layout: Any) -> go.Figure:
    for renderer in (pio.renderers[name] for name in ("plotly_mimetype", "notebook", "browser")):
        renderer.config = TOOLBAR | renderer.config  # the user's own choices stand
    figure.update_layout(
        template="none",
        height=height,
        font={"family": "system-ui, sans-serif", "size": 12, "color": INK},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        margin={"l": 60, "r": 20, "t": 40, "b": 48},
        showlegend=legend,
        legend={"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top", "traceorder": "normal"},
        hovermode="closest",
        hoverlabel={"align": "left"},
        modebar={"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": BLUE, "remove": ["sendChartToCloud"]},
    )
    axes = {"gridcolor": GRID, "zeroline": False, "automargin": True, "title_font_size": 12, "title_standoff": 8}
    figure.update_layout(**layout).update_annotations(font_size=12)
    return figure.update_xaxes(**axes).update_yaxes(**axes)


def row_labels(labels: Iterable[object]) -> dict[str, Any]:
    """A y axis that names rows 0, 1, … from the top. Category axes would read a name like 2024 as a number."""
    names = [str(label) for label in labels]
    text = list(map(short_names(names).get, names))
    return {"tickvals": list(range(len(text))), "ticktext": text, "range": [len(text) - 0.5, -0.5]}


def error_bars(value: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 2, "width": 0}


def as_json(figure: go.Figure) -> dict[str, Any]:
    return json.loads(figure.to_json())
