"""What all figures share: one colour per model, one look, and text that plotly leaves as typed."""

from __future__ import annotations

import colorsys
import html
import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
import plotly.graph_objects as go

INK = "rgb(121, 129, 143)"  # style.css turns exactly this grey into the theme's text colour
GRID = "rgba(128, 136, 150, 0.22)"
GREY, RED, BLUE = "#8a93a1", "#d1495b", "#3b82c4"
#: More points than this make a page heavy and show nothing new.
MAX_POINTS = 4000
MAX_LEGEND = 12
_PALETTE = [
    "#3b82c4",
    "#e6862e",
    "#2e9d6b",
    "#c95d9f",
    "#8a6fd1",
    "#b5a021",
    "#2fb3c4",
    "#d1495b",
    "#9c6b4e",
    "#7a8a99",
]


def model_colours(models: Iterable[str]) -> dict[str, str]:
    def colour(i: int) -> str:
        if i < len(_PALETTE):
            return _PALETTE[i]
        levels = colorsys.hls_to_rgb(i * 0.618 % 1, 0.42 + 0.1 * (i % 3), 0.55)  # the golden ratio spreads the hues
        return "#" + "".join(f"{round(255 * level):02x}" for level in levels)

    return {model: colour(i) for i, model in enumerate(sorted(models))}


def plain(text: object) -> str:
    """Plotly reads tags, entities, ``$…$`` and ``%{…}`` in its text."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def some_of(videos: pd.DataFrame) -> pd.DataFrame:
    return videos.sample(MAX_POINTS, random_state=0) if len(videos) > MAX_POINTS else videos


def finish(figure: go.Figure, height: int, *, legend: bool = False, **layout: Any) -> go.Figure:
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
    text = [plain(label) for label in labels]
    return {"tickvals": list(range(len(text))), "ticktext": text, "range": [len(text) - 0.5, -0.5]}


def error_bars(value: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    return {"array": high - value, "arrayminus": value - low, "color": colour, "thickness": 2, "width": 0}


def as_json(figure: go.Figure) -> dict[str, Any]:
    return json.loads(figure.to_json())
