"""Where outputs go: to a terminal, to a notebook that somebody works in, or to a report."""

import os
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from tqdm import tqdm

#: The environment variable that is set in the kernel that runs a report.
REPORT_VARIABLE = "WA_LAB_REPORT"


def is_reporting() -> bool:
    """Whether this is the kernel of ``wa-lab report``, whose outputs become a page.

    >>> is_reporting()
    False
    """
    return REPORT_VARIABLE in os.environ


def _stream() -> TextIO:
    """Standard error, which a report hands to the terminal. JupyterLab would colour it like a failure."""
    in_jupyterlab = type(sys.stderr).__module__.startswith("ipykernel") and not is_reporting()
    return sys.stdout if in_jupyterlab else sys.stderr


def say(message: str) -> None:
    """Tell whoever is waiting what is being done. It is no part of a command's output, nor of a report."""
    print(message, file=_stream(), flush=True)


def progress(steps: Iterable[Any] | None, title: str, **options: Any) -> tqdm:
    """A progress bar over ``steps``, which shows once they have taken two seconds. ``options`` are tqdm's.

    >>> sum(progress(range(4), "Adding"))
    6
    """
    is_watched = _stream() is sys.stdout or sys.stderr.isatty()
    pause = 0.2 if is_watched else 10  # a log file keeps every update
    return tqdm(steps, title, file=_stream(), mininterval=pause, delay=2, **options)
