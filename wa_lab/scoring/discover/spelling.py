"""Turning the names that a path gives into a key, in one Unicode form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from wa_lab.names import Key, composed
from wa_lab.protocol import SUITES
from wa_lab.scoring.discover.candidate import Candidate, Fields


@dataclass(slots=True)
class Named:
    """A candidate with its names, which may not yet tell it from all others."""

    candidate: Candidate
    key: Key
    suite: str | None
    labels: Mapping[str, str]


class Speller:
    """Names candidates, and remembers how each name was spelt on disk.

    Equal names share one string, and equal labels one mapping, since a search may find 250,000 videos.
    """

    def __init__(self, label_names: list[str]) -> None:
        self._label_names = label_names
        self._names: dict[str, str] = {}  # from the spelling on disk to the composed one
        self._labels: dict[tuple[str, ...], Mapping[str, str]] = {}

    def named(self, candidate: Candidate, fields: Fields) -> Named:
        model = self._name(fields["model"])
        case = self._name(fields["case"])
        sample = self._name(fields.get("sample", ""))
        suite = self._name(fields["suite"]) or _suite_in(case)
        return Named(candidate, Key(model, case, sample), suite, self._labels_in(fields))

    def merged(self) -> list[str]:
        """The names that were spelt in two Unicode forms."""
        spellings = Counter(name for spelt, name in self._names.items() if not spelt.isascii())
        return sorted(name for name, count in spellings.items() if count > 1)

    def spaced(self) -> list[str]:
        """The names that differ from another only by space around them."""
        padded = {name for name in self._names.values() if name != name.strip()}
        return sorted(name for name in padded if name.strip() in self._names)

    def _name(self, spelt: str) -> str:
        if spelt not in self._names:
            self._names[spelt] = composed(spelt)
        return self._names[spelt]

    def _labels_in(self, fields: Fields) -> Mapping[str, str]:
        values = tuple(self._name(fields[name]) for name in self._label_names)
        if values not in self._labels:
            self._labels[values] = dict(zip(self._label_names, values, strict=True))
        return self._labels[values]


def is_utf8(name: str) -> bool:
    """Whether a name from the file system can be stored as text."""
    return name.isascii() or name == name.encode(errors="replace").decode()


def _suite_in(case: str) -> str | None:
    """The suite that a benchmark's case id begins with, if it is one."""
    for suite in SUITES:
        if case.startswith(f"{suite}_"):
            return suite
    return None
