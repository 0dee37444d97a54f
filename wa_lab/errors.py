"""Errors and warnings that are meant for users. The command line prints them without a traceback."""

from __future__ import annotations

import sys
import warnings
from typing import Any


class WaLabError(Exception):
    """A problem the user can fix. The message names the file or option, and the cause."""


class VideoError(WaLabError):
    """One video cannot be read or measured. Scoring records it as ``failed`` and goes on."""


class WaLabWarning(UserWarning):
    """A result stands, but something about it should be known."""


def warn(message: str) -> None:
    warnings.warn(message, WaLabWarning, stacklevel=3)


def print_warnings_plainly() -> None:
    """For processes that are ours: our warnings print once each, without a file name and a line of source."""
    show_others = warnings.showwarning
    shown: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if not issubclass(category, WaLabWarning):
            show_others(message, category, *where)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"Warning: {message}", file=sys.stderr)

    warnings.showwarning = show  # type: ignore[assignment]
