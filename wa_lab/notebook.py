"""What the notebooks use beside ``wa``: ways to say things, and the demo when no run is named."""

from __future__ import annotations

import pandas as pd
from IPython.display import display

from wa_lab.demo import demo_clip, demo_run
from wa_lab.errors import show_warnings_with
from wa_lab.views import html
from wa_lab.views.calibration_page import CalibrationPage
from wa_lab.views.leaderboard_page import LeaderboardPage
from wa_lab.views.pair_cards import PairReview

__all__ = [
    "CalibrationPage",
    "LeaderboardPage",
    "PairReview",
    "demo_clip",
    "demo_run",
    "note",
    "say",
    "setup",
    "show_warnings_as_notes",
    "table",
]


def setup() -> None:
    """Prepare a notebook: warnings become notes, a mistake is one sentence, and figures show without a network.

    >>> from wa_lab import notebook
    >>> notebook.setup()  # outside a notebook this does nothing
    """
    from IPython import get_ipython

    if get_ipython():
        show_warnings_with(note)


show_warnings_as_notes = setup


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
        display(html.Html(html.note(text)), metadata={html.NOTE: True})


def table(frame: pd.DataFrame) -> None:
    """Show every row of ``frame``, with numbers to four digits and its status marks explained. A named index is kept.

    >>> table(run.videos[["model", "aepe"]].head(1))  # doctest: +ELLIPSIS
    model...aepe...
    """
    display(html.Html(html.table(html.as_text(frame))))
