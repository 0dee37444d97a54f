"""What any notebook uses to look right and to say things."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.core.interactiveshell import ExecutionResult
from IPython.display import display
from plotly.graph_objects import Figure

from wa_lab.errors import LackingDataError, show_warnings_with
from wa_lab.files import PathLike, user_path
from wa_lab.host import is_reporting
from wa_lab.names import listing
from wa_lab.plot.style import THEME_CSS, style_all_figures
from wa_lab.runs.csv import write_csv_files
from wa_lab.runs.run import Run
from wa_lab.words import NOTE, Html, as_html

#: After an error, a kernel cancels only the cells that have reached it, and those of "Run All" may be this far behind.
#: ipykernel 7 ignores its own setting for this, ``stop_on_error_timeout``.
_LAG_SECONDS = 0.5


def setup() -> None:
    """Prepare a notebook: warnings become notes, figures take the theme's look, and a failed cell stops "Run All".

    >>> from wa_lab import notebook
    >>> notebook.setup()  # outside a notebook this does nothing
    """
    shell = get_ipython()
    if not hasattr(shell, "kernel"):
        return
    show_warnings_with(note)
    pd.set_option("display.html.use_mathjax", False)  # a $ in a name is no formula
    style_all_figures()
    shell.events.register("post_run_cell", _pause_after_failure)
    if not is_reporting():  # a page has this style already
        display(Html(f"<style>{THEME_CSS}</style>"))


def _pause_after_failure(result: ExecutionResult | None) -> None:
    if result and not result.success:
        time.sleep(_LAG_SECONDS)


def _show(markup: Html) -> None:
    display(markup if get_ipython() else markup.striptags())


def as_output(shown: Any) -> dict[str, Any]:
    """A figure or markup, for the ``outputs`` of an ``Output`` widget. Capturing it in a cell can hang papermill."""
    data = shown._repr_mimebundle_() if isinstance(shown, Figure) else {"text/html": shown._repr_html_()}
    return {"output_type": "display_data", "data": data, "metadata": {}}


def say(*sentences: str) -> None:
    """Show ``sentences`` as one paragraph: a conclusion. Empty ones are left out.

    >>> say("model_a leads.", "Its interval is wide.")
    model_a leads. Its interval is wide.
    """
    text = " ".join(filter(None, sentences))
    if text:
        _show(Html('<p style="font-size: 1.1em">{}</p>').format(text))


def note(text: str) -> None:
    """Show ``text`` as a caveat, unless it is empty.

    >>> note("Only 4 cases are shared.")
    Only 4 cases are shared.
    """
    if text:
        _show(NOTE.format(text))


@contextmanager
def if_possible() -> Iterator[None]:
    """Begin a block that the data may not allow. Then a note says what they lack, and the notebook goes on.

    A mistake, such as an unknown name, is an error as ever.

    >>> with if_possible():
    ...     wa.compare(run.select(models="model_a"))  # doctest: +ELLIPSIS
    There is nothing to compare...
    """
    try:
        yield
    except LackingDataError as lack:
        note(str(lack))


def table(frame: pd.DataFrame) -> None:
    """Show every row of ``frame``, with numbers to four digits and its marks explained. A named index is kept.

    >>> table(run.videos[["model", "aepe"]].head(1))  # doctest: +ELLIPSIS
    model aepe model_a ...
    """
    _show(as_html(frame, rows=None))


def save(out: PathLike, *runs: Run, **tables: pd.DataFrame) -> Html:
    """Write each of ``tables`` into the folder ``out``, as a CSV file of its name in which no cell acts as a formula.

    The receipt names the sources of ``runs``, from which the tables were made.

    >>> from wa_lab import notebook
    >>> notebook.save("results", run, scores=wa.leaderboard(run))  # doctest: +ELLIPSIS
    Written: results/scores.csv. From: ...runs/first.
    """
    paths = {user_path(out) / f"{name}.csv": table for name, table in tables.items()}
    write_csv_files(paths, "a notebook's table")
    return receipt(paths, [source for run in runs for source in run.sources])


def receipt(written: Iterable[Path], sources: Iterable[object]) -> Html:
    """What tells a notebook's author which files were written, and from what. In a report it is empty."""
    if is_reporting():
        return Html()
    text = f"Written: {listing(written, most=20)}."
    if named := listing(sources):
        text += f" From: {named}."
    return Html("<small>{}</small>").format(text)
