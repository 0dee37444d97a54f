"""Where outputs go: to a terminal, to a notebook that somebody works in, or to a report."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

#: The environment variable that is set in the kernel that runs a report.
REPORT_VARIABLE = "WA_LAB_REPORT"


def is_reporting() -> bool:
    """Whether this is the kernel of ``wa-lab report``, whose outputs become a page."""
    return REPORT_VARIABLE in os.environ


def progress(steps: Iterable[Any] | None, title: str, **options: Any) -> tqdm:
    """A progress bar over ``steps``, which shows once they have taken two seconds. ``options`` are tqdm's.

    It goes to standard error, which a report hands to the terminal. JupyterLab would colour that like a failure, and
    so gets standard output.
    """
    in_jupyterlab = type(sys.stderr).__module__.startswith("ipykernel") and not is_reporting()
    stream = sys.stdout if in_jupyterlab else sys.stderr
    pause = 0.2 if in_jupyterlab or stream.isatty() else 10  # a log file keeps every update
    return tqdm(steps, title, file=stream, mininterval=pause, delay=2, **options)
