"""Errors and warnings that are meant for users. The command line prints them without a traceback."""

from __future__ import annotations

import warnings


class WaLabError(Exception):
    """A problem the user can fix. The message names the file or option, and the cause."""


class VideoError(WaLabError):
    """One video cannot be read or measured. Scoring records it as ``failed`` and goes on."""


class WaLabWarning(UserWarning):
    """A result stands, but something about it should be known."""


def warn(message: str) -> None:
    warnings.warn(message, WaLabWarning, stacklevel=3)
