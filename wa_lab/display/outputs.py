"""What any notebook uses to look right and to say things."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from wa_lab.display import html
from wa_lab.display.failed_cells import guard_against_older_data
from wa_lab.display.html import Html
from wa_lab.display.style import style_all_figures
from wa_lab.errors import LackingDataError, show_warnings_with


def setup() -> None:
    """Prepare a notebook: warnings become notes, and tables and plotly figures take the theme's look and save as SVG.

    From then on, a cell that fails takes away the older values of the names that it did not get to set.

    >>> from wa_lab import notebook
    >>> notebook.setup()  # outside a notebook this does nothing
    """
    shell = get_ipython()
    if not hasattr(shell, "kernel"):
        return
    show_warnings_with(_show_warning)
    shell.kernel.log.addFilter(_worth_logging)
    pd.set_option("display.html.use_mathjax", False)  # a $ in a name is no formula
    style_all_figures()
    guard_against_older_data(shell)
    display(Html())  # the style sheet


def _show_warning(message: str) -> None:
    display(Html(html.note(message)), metadata={html.NOTE: True})


def _worth_logging(record: logging.LogRecord) -> bool:
    """False for the complaint of a kernel that Jupyter interrupts, to shut it down, just as it answers."""
    return "KeyboardInterrupt caught in kernel" not in record.getMessage()


def say(*sentences: str) -> None:
    """Show ``sentences`` as one paragraph: a conclusion. Empty ones are left out.

    >>> say("model_a leads.", "Its interval is wide.")
    model_a leads. Its interval is wide.
    """
    said = [sentence for sentence in sentences if sentence]
    if said:
        display(Html(html.lead(html.join(said, " "))))


def note(text: str) -> None:
    """Show ``text`` as a caveat, unless it is empty.

    >>> note("Only 4 cases are shared.")
    Only 4 cases are shared.
    """
    if text:
        display(Html(html.note(text)))


@contextmanager
def if_possible() -> Iterator[None]:
    """Begin a block that the data may not allow. Then a note says what they lack, and the notebook goes on.

    A mistake, such as an unknown name, is an error as ever.

    >>> with if_possible():
    ...     wa.compare(run.select(models="model_a"))
    There is nothing to compare: no two models share a case that was scored under one protocol.
    """
    try:
        yield
    except LackingDataError as lack:
        note(str(lack))


def table(frame: pd.DataFrame) -> None:
    """Show every row of ``frame``, with numbers to four digits. A named index is kept.

    The marks in the columns ``status``, ``*_status`` and ``provisional`` are explained under the table.

    >>> table(run.videos[["model", "aepe"]].head(1))  # doctest: +ELLIPSIS
    model...aepe...
    """
    display(Html(html.data_table(frame)))
