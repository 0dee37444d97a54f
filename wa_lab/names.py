"""Naming a video, ordering names, and listing them in messages."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from wa_lab.errors import WaLabError


class Key(NamedTuple):
    """Which video. ``sample`` tells apart several of one model and case, as with seeds; otherwise it is empty."""

    model: str
    case: str
    sample: str = ""

    def __str__(self) -> str:
        return f"{self.model}/{self.case}" + (f" (sample {self.sample})" if self.sample else "")


#: The columns of a table that hold a ``Key``.
KEY = list(Key._fields)


def composed(name: str) -> str:
    """``name`` in the one Unicode form that keys have. macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> tuple[str, str]:
    """A sort key under which step_500 comes before step_1000."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name), name


def listing(names: Iterable[object], most: int = 5) -> str:
    """``a, b, c and 4 more``, for messages."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def together(phrases: Iterable[str]) -> str:
    """``a, b and c``."""
    *rest, last = phrases
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(count: int, noun: str) -> str:
    """``1 video``, ``2,000 videos``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pick(name: object, choices: Iterable[str], what: str) -> str:
    """Return ``name`` if it is one of ``choices``; otherwise say which there are, the nearest first."""
    known = list(choices)
    for spelling in (name, composed(str(name))):
        if spelling in known:
            return str(spelling)
    nearest = difflib.get_close_matches(str(name), known[:5000], n=3)
    raise WaLabError(
        f"There is no {what} called {name!r}; choose from {listing(dict.fromkeys(nearest + known), 8) or 'none'}."
    )
