"""Long names cut to fit a tick or a legend, so that what tells them apart is kept."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import groupby

_SEPARATORS = "-_/ "
_WORD = re.compile(f"[^{_SEPARATORS}]+[{_SEPARATORS}]*|[{_SEPARATORS}]+")
#: The places that are added for names that would otherwise become alike.
_MORE_ROOM = 4


@lru_cache(maxsize=64)  # a slider draws the same names at every stop
def shortened(names: tuple[str, ...], room: int) -> dict[str, str]:
    """A text of at most ``room`` places for each of the distinct ``names``. It is longer only to differ from another.

    A long name first loses the words that it shares with others, the commonest first, and then its middle.
    """
    briefer = _without_shared_words(names, room)
    rooms = dict.fromkeys(names, room)
    while True:
        short = {name: _without_middle(briefer[name], rooms[name]) for name in names}
        uses = Counter(short.values())
        alike = [name for name in names if uses[short[name]] > 1]
        if not alike:
            return short
        for name in alike:
            rooms[name] += _MORE_ROOM


def _without_shared_words(names: tuple[str, ...], room: int) -> dict[str, str]:
    """Each name less as many shared words as it must lose. No word is lost that two names need to differ."""
    words = {name: _WORD.findall(name) for name in names}
    lost: dict[str, set[str]] = {name: set() for name in names}
    texts = {name: name for name in names}
    for word in _shared_words(words.values()):
        too_long = [name for name in names if _letters_that_fit(texts[name], room) < len(texts[name])]
        trial = texts | {name: _spelled(words[name], lost[name] | {word}) for name in too_long}
        are_distinct = len(set(trial.values())) == len(names)
        if are_distinct and "…" not in trial.values():
            texts = trial
            for name in too_long:
                lost[name].add(word)
    return texts


def _shared_words(names: Iterable[list[str]]) -> list[str]:
    """The words that several of ``names`` hold, the commonest first, and among equals those nearer the end."""
    uses: Counter[str] = Counter()
    for words in names:
        own = dict.fromkeys(word.rstrip(_SEPARATORS) for word in reversed(words))
        uses.update(list(own))
    return [word for word, count in uses.most_common() if count > 1]


def _spelled(words: list[str], lost: Collection[str]) -> str:
    """``words`` as one text, with an ellipsis for each run of those that are ``lost``."""
    text = ""
    for are_lost, run in groupby(words, key=lambda word: word.rstrip(_SEPARATORS) in lost):
        text = text.rstrip(_SEPARATORS) + "…" if are_lost else text + "".join(run)
    return text


def _without_middle(name: str, room: int) -> str:
    if _letters_that_fit(name, room) == len(name):
        return name
    first = _letters_that_fit(name, room // 2)
    last = _letters_that_fit(reversed(name), room // 2 - 1)
    return f"{name[:first]}…{name[-last:]}"


def _letters_that_fit(letters: Iterable[str], room: int) -> int:
    """How many of the first ``letters`` fit in ``room`` places. An East Asian letter takes two."""
    count = 0
    for letter in letters:
        is_wide = unicodedata.east_asian_width(letter) in ("W", "F")
        room -= 2 if is_wide else 1
        if room < 0:
            break
        count += 1
    return count
