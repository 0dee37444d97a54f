"""What all figures share: one look, one colour for each model, a caption for marks, and text that stays as typed."""

import html
import math
import textwrap
from collections.abc import Iterable
from itertools import cycle

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio

from wa_lab.names import natural

#: A grey that is legible on white and on black. ``THEME_CSS`` turns exactly this one into the theme's text colour.
INK = "rgb(106, 114, 128)"
THEME_CSS = f'.js-plotly-plot text[style*="{INK}"] {{ fill: var(--jp-ui-font-color1) !important }}'
GREY = "#8a93a1"
RED = "#d1495b"
BLUE = "#3b82c4"
PALETTE = [BLUE, "#e6862e", "#2e9d6b", "#c95d9f", "#8a6fd1", "#b5a021", "#2fb3c4", RED, "#9c6b4e", "#7a8a99"]
#: More points than this make a page heavy and show nothing new.
MAX_POINTS = 4000
#: It is not "responsive": plotly would shrink a figure to nothing while its tab of JupyterLab is hidden.
TOOLBAR = {"toImageButtonOptions": {"format": "svg"}, "displaylogo": False, "showSendToCloud": False}

_CLEAR = "rgba(0,0,0,0)"
_AXIS = {"gridcolor": "rgba(128,136,150,0.22)", "zeroline": False, "automargin": True, "title_standoff": 8}
_LINE_HEIGHT = 17
_CAPTION_LETTERS = 80
_LEGEND_LETTERS = 90

#: Give ``template=TEMPLATE`` to plotly.express, which would otherwise spend most of its time on copying its own.
TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "colorway": PALETTE,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "margin": {"l": 60, "r": 20, "t": 40, "b": 48},
        "modebar": {"bgcolor": _CLEAR, "color": GREY, "activecolor": BLUE, "remove": ["sendChartToCloud"]},
    }
)


def style_all_figures() -> None:
    """Give our look and toolbar to the figures that a user draws, unless the user has chosen a template."""
    pio.templates["wa_lab"] = TEMPLATE
    if pio.templates.default == "plotly":
        pio.templates.default = "wa_lab"
    pio.renderers["plotly_mimetype"].config = dict(TOOLBAR)


def plain(text: object) -> str:
    """``text`` escaped so that plotly shows it as typed, and reads no tags, entities, ``$…$`` or ``%{…}`` in it."""
    escaped = html.escape(str(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "&#37;{")


def model_colours(models: Iterable[str]) -> dict[str, str]:
    """A colour for the ``plain`` name of each model. Give it ``run.loaded_models``, so that a selection keeps them."""
    ordered = sorted(set(models), key=natural)
    return dict(zip(map(plain, ordered), cycle(PALETTE)))


def some_of(videos: pd.DataFrame) -> pd.DataFrame:
    """All ``videos``, or a repeatable sample where they are too many to draw."""
    return videos.sample(min(len(videos), MAX_POINTS), random_state=0).sort_index()


def finish(figure: go.Figure, height: int, caption: Iterable[str] = ()) -> go.Figure:
    """Give ``figure`` our look, with the phrases of ``caption`` above it and any legend below, and return it.

    Both add to the ``height``. The caption holds the marks, so that they are saved with the picture.
    """
    lines = textwrap.wrap(" · ".join(filter(None, caption)), _CAPTION_LETTERS)
    caption_height = _LINE_HEIGHT * len(lines)
    names = {trace.name for trace in figure.data if trace.name and trace.showlegend is not False}
    legend_letters = sum(len(name) + 8 for name in names) if figure.layout.showlegend is not False else 0
    legend_height = _LINE_HEIGHT * math.ceil(1.5 * legend_letters / _LEGEND_LETTERS)
    return figure.update_layout(
        template=TEMPLATE,
        height=height + caption_height + legend_height,
        margin_t=40 + caption_height,
        title={"text": "<br>".join(map(plain, lines)), "font_size": 11, "x": 0, "y": 1, "pad": {"t": 14, "l": 4}},
        title_yanchor="top",
        # A legend never scrolls, since a saved picture would lack the names that are out of sight.
        legend={"orientation": "h", "title_text": "", "yref": "container", "y": 0, "yanchor": "bottom"},
        legend_maxheight=100_000,
    )
