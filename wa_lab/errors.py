"""Errors and warnings that are meant for users. The command line prints them without a traceback."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Collection
from functools import cache
from numbers import Real
from typing import Any


class WaLabError(Exception):
    """A problem the user can fix. The message names the file or option, and the cause."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [str(self)]


class VideoError(WaLabError):
    """One video cannot be read or measured. Scoring records it as ``failed`` and goes on."""


class WaLabWarning(UserWarning):
    """A result stands, but something about it should be known."""


def warn(message: str) -> None:
    warnings.warn(message, WaLabWarning, stacklevel=3)


def show_warnings_with(display: Callable[[str], object]) -> None:
    """Hand the text of our warnings to ``display``, without a file name and a line of source."""
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if issubclass(category, WaLabWarning):
            display(str(message))
        else:
            show_others(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]


def print_warnings_plainly() -> None:
    """For processes that are ours. The cache makes each warning print once."""
    show_warnings_with(cache(lambda message: print(f"Warning: {message}", file=sys.stderr)))


def require(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise WaLabError(f"Unknown {option} {value!r}: choose {' or '.join(choices)}.")


def require_number(option: str, value: object) -> None:
    if not isinstance(value, Real):
        raise WaLabError(f"{option} is a number, not {value!r}.")
