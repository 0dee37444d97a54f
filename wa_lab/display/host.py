"""Where outputs go: to a terminal, to a notebook that somebody works in, or to a report."""

from __future__ import annotations

import os
import sys
from typing import TextIO

#: The environment variable that is set in the kernel that runs a report.
REPORT_VARIABLE = "WA_LAB_REPORT"


def is_reporting() -> bool:
    """Whether this is the kernel of ``wa-lab report``, whose outputs become a page."""
    return bool(os.environ.get(REPORT_VARIABLE))


def is_notebook() -> bool:
    """Whether this is a notebook's kernel, and not a report's."""
    is_kernel = type(sys.stderr).__module__.startswith("ipykernel")
    return is_kernel and not is_reporting()


def progress_stream() -> TextIO:
    """Standard error, which a report leaves out. JupyterLab would colour it like a failure, so gets standard output."""
    return sys.stdout if is_notebook() else sys.stderr
