"""Naming a video, ordering names, and listing them in messages."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from wa_lab.errors import WaLabError, quoted

#: The search for near names is slow, so it looks at no more choices than this.
_MOST_COMPARED = 5000


class Key(NamedTuple):
    """The name of a video. ``sample`` tells apart several of one model and case, as with seeds, or is empty."""

    model: str
    case: str
    sample: str = ""

    def __str__(self) -> str:
        if self.sample:
            return f"{self.model}/{self.case} (sample {self.sample})"
        return f"{self.model}/{self.case}"


#: The columns of a table that hold a ``Key``.
KEY = list(Key._fields)


def composed(name: str) -> str:
    """``name`` in the one Unicode form that keys have. macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def natural(name: str) -> tuple[str, str]:
    """A sort key under which step_500 comes before step_1000."""
    padded = re.sub(r"[0-9]+", lambda digits: digits.group().zfill(24), name)
    return padded, name


def listing(names: Iterable[object], most: int = 5) -> str:
    """The first ``most`` names for a message, as in ``a, b, c and 4 more``."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most:,} more"
    return shown


def together(phrases: Iterable[str]) -> str:
    """All the phrases, joined as in ``a, b and c``."""
    *rest, last = phrases
    return f"{', '.join(rest)} and {last}" if rest else last


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in ``1 video`` or ``2,000 videos``."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def pick(name: object, choices: Iterable[str], what: str) -> str:
    """Return ``name`` if it is one of ``choices``; otherwise say which there are, the nearest first."""
    known = list(choices)
    for spelling in (name, composed(str(name))):
        if spelling in known:
            return str(spelling)
    nearest = difflib.get_close_matches(str(name), known[:_MOST_COMPARED], n=3)
    offered = listing(dict.fromkeys(nearest + known), 8) or "none"
    raise WaLabError(f"There is no {what} called {quoted(name)}; choose from {offered}.")
