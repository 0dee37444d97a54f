"""What any notebook uses to look right and to say things."""

from __future__ import annotations

import logging

import pandas as pd
import plotly.io as pio
from IPython import get_ipython
from IPython.display import display

from wa_lab.display import html
from wa_lab.display.style import GRID, INK
from wa_lab.errors import show_warnings_with


def setup() -> None:
    """Prepare a notebook: warnings become notes, and tables and plotly figures take the theme's look and save as SVG.

    >>> from wa_lab import notebook
    >>> notebook.setup()  # outside a notebook this does nothing
    """
    if not hasattr(shell := get_ipython(), "kernel"):
        return
    show_warnings_with(lambda message: display(html.Html(html.note(message)), metadata={html.NOTE: True}))
    shell.kernel.log.addFilter(_worth_logging)
    pd.set_option("display.html.use_mathjax", False)  # a $ in a name is no formula
    axis, clear = {"gridcolor": GRID, "zeroline": False, "automargin": True}, "rgba(0,0,0,0)"
    look = {"font": {"family": "system-ui, sans-serif", "color": INK}, "paper_bgcolor": clear, "plot_bgcolor": clear}
    pio.templates["wa_lab"] = {"layout": look | {"xaxis": axis, "yaxis": axis, "margin": {"l": 60, "r": 20, "b": 48}}}
    if pio.templates.default == "plotly":
        pio.templates.default = "wa_lab"
    pio.renderers["plotly_mimetype"].config = html.PLOT_OPTIONS
    display(html.Html())  # the style sheet


def _worth_logging(record: logging.LogRecord) -> bool:
    """Jupyter interrupts a kernel before shutting it down, and one that is just answering would complain."""
    return "KeyboardInterrupt caught in kernel" not in record.getMessage()


def say(*sentences: str) -> None:
    """Show ``sentences`` as one paragraph: a conclusion. Empty ones are left out.

    >>> say("model_a leads.", "Its interval is wide.")
    model_a leads. Its interval is wide.
    """
    if any(sentences):
        display(html.Html(html.lead(html.join(filter(None, sentences), " "))))


def note(text: str) -> None:
    """Show ``text`` as a caveat, unless it is empty.

    >>> note("Only 4 cases are shared.")
    Only 4 cases are shared.
    """
    if text:
        display(html.Html(html.note(text)))


def table(frame: pd.DataFrame) -> None:
    """Show every row of ``frame``, with numbers to four digits and its status marks explained. A named index is kept.

    >>> table(run.videos[["model", "aepe"]].head(1))  # doctest: +ELLIPSIS
    model...aepe...
    """
    display(html.Html(html.table(html.as_text(frame))))
