"""Errors and warnings that are meant for users. The command line prints them without a traceback."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Callable, Collection
from functools import cache
from numbers import Integral, Real
from typing import Any

_NUMPY_SCALAR = re.compile(r"\bnp\.(?:float\d+|u?int\d+|str_)\((.*?)\)")


class WaLabError(Exception):
    """A problem the user can fix. The message names the file or option, and the cause."""

    def _render_traceback_(self) -> list[str]:
        """The lines that IPython shows in place of a traceback."""
        return [str(self)]


class VideoError(WaLabError):
    """One video cannot be read or measured. Scoring records it as ``failed`` and goes on."""


class LackingDataError(WaLabError):
    """Nothing was mistyped, but the data cannot answer: there is one model, say, or a video is gone."""


class WaLabWarning(UserWarning):
    """A result stands, but something about it should be known."""


def warn(message: str) -> None:
    """Issue a ``WaLabWarning``."""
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
    """Print each of our warnings once, to standard error. Call this only in a process that is ours."""

    @cache
    def print_once(message: str) -> None:
        print(f"Warning: {message}", file=sys.stderr)

    show_warnings_with(print_once)


def quoted(value: object) -> str:
    """A user's value as a message shows it: its ``repr``, but without ``np.float64(…)`` around a number."""
    return _NUMPY_SCALAR.sub(r"\1", repr(value))


def require(option: str, value: str, choices: Collection[str]) -> None:
    """Refuse a value of ``option`` that is not one of ``choices``."""
    if value not in choices:
        raise WaLabError(f"Unknown {option} {quoted(value)}: choose {' or '.join(choices)}.")


def require_number(option: str, value: object) -> None:
    """Refuse a value of ``option`` that is not a real number."""
    if not isinstance(value, Real):
        raise WaLabError(f"{option} must be a number, not {quoted(value)}.")


def require_whole(option: str, value: object, least: int) -> None:
    """Refuse a value of ``option`` that is not a whole number, or is below ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise WaLabError(f"{option} must be a whole number of at least {least}, not {quoted(value)}.")
