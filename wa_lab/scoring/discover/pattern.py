"""Patterns that name the parts of a path, such as ``{model}/*/{case}-{sample}.mp4``, and what they read off it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from wa_lab.errors import WaLabError
from wa_lab.names import KEY, composed
from wa_lab.protocol import SUITES
from wa_lab.scoring.discover.candidate import Candidate, Fields, Parts, model_folder
from wa_lab.video.series import NUMBER, PICTURE_SUFFIXES

_TOKEN = re.compile(
    r"""
    (?P<doubled_brace> \{\{ | \}\} )
    | (?P<wildcard> \*+ | \{[^{}]*\} )
    | (?P<lone_brace> [{}] )
    | [^{}*]+
    """,
    re.VERBOSE,
)
_ANY_FOLDERS = "(?:[^/]++/)*?"


class _Segment(NamedTuple):
    """The part of a pattern between two slashes."""

    wildcards: list[str]  # each is ``*`` or a ``{field}``
    texts: list[str]  # before, between and after them

    @property
    def fields(self) -> list[str]:
        return [wildcard.strip("{}") for wildcard in self.wildcards if wildcard != "*"]


class Pattern:
    """A pattern, compiled to a regular expression over a path in which every name ends with a slash.

    Within one name, ``{case}`` (or else ``{model}``) takes as much as it can, and all others as little. So every
    choice but that one is final: it stands in an atomic group, ``(?>…)``, and nothing backtracks to speak of.
    Only where a field is written twice can a later part overturn an earlier choice, so there the groups are plain.

    >>> Pattern("{model}/**/{case}_seed{sample}_*.mp4").match(["wan", "out", "red_boat_seed7_0101_1200.mp4"])
    {'model': 'wan', 'case': 'red_boat', 'sample': '7'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        segments = self._segments()
        written = [field for segment in segments if segment for field in segment.fields]
        #: The fields in order, each once.
        self.fields = list(dict.fromkeys(written))
        self.labels = [name for name in self.fields if name not in (*KEY, "suite")]
        self._regex = _Compiler(atomic=written == self.fields).compile(segments)
        self._names_pictures = text.lower().endswith(PICTURE_SUFFIXES)
        if "case" not in self.fields and not self._names_pictures:
            raise self._error("has no {case}, as in '{model}/*/{case}.mp4'")

    def match(self, parts: Sequence[str]) -> Fields | None:
        """The fields' values in the path that has these parts, if it fits. A repeated field must have one value."""
        match = self._regex.match("/".join(parts) + "/")
        return match.groupdict() if match else None

    def read(self, candidate: Candidate, *, given_itself: bool) -> Fields | None:
        """The names of a candidate that fits, with the usual ones for what the pattern does not name.

        Its path below the root must fit. For a video that was ``given_itself``, any end of its whole path may.
        """
        root = candidate.root.parts
        endings = self._endings(candidate)
        starts = reversed(range(1, len(root) + 1)) if given_itself else [len(root)]
        for start in starts:
            for ending in endings:
                parts = (*root[start:], *candidate.folder, *ending)
                fields = self.match(parts) if parts else None
                if fields is not None:
                    return _usual_names(candidate, above=root[:start], matched=parts) | fields
        return None

    def _endings(self, candidate: Candidate) -> list[Parts]:
        """What the pattern may have after a candidate's folder: it can leave out a suffix, or the frames' names."""
        if self._names_pictures:
            return [(candidate.name,)]
        if not candidate.is_file:
            return [()] if candidate.owns_folder else []
        if self.text.endswith(".*"):
            return [(candidate.name,)]
        return [(candidate.stem,), (candidate.name,)]

    def _segments(self) -> list[_Segment | None]:
        """The pattern's parts between slashes, with None for each ``**``."""
        names = [name for name in self.text.split("/") if name not in ("", ".")]
        if self.text.startswith(("/", "~/")) or ".." in names:
            raise self._error("must begin inside the folder that is given")
        return [None if name == "**" else self._parse(name) for name in names]

    def _parse(self, name: str) -> _Segment:
        wildcards: list[str] = []
        texts = [""]
        for token in _TOKEN.finditer(name):
            text = token.group()
            if token["lone_brace"]:
                raise self._error(f"has a lone {text}: close it, or double it to mean the character itself")
            if not token["wildcard"]:
                texts[-1] += text[0] if token["doubled_brace"] else text
                continue
            if text != "*" and not text.strip("{}").isidentifier():
                raise self._error(f"has {text}: write a plain name in braces, * within a name, or ** between slashes")
            if wildcards and not texts[-1]:
                raise self._error(f"has nothing between {wildcards[-1]} and {text} to tell where the first ends")
            wildcards.append(text)
            texts.append("")
        texts[-1] += "/"
        return _Segment(wildcards, texts)

    def _error(self, problem: str) -> WaLabError:
        return WaLabError(f"The pattern {self.text!r} {problem}.")


def escape(name: str) -> str:
    """A pattern that fits this name, or the series that it stands for."""
    doubled = name.replace("{", "{{").replace("}", "}}")
    return re.sub(rf"[*{NUMBER}]+", "*", doubled)


class _Compiler:
    """Writes one pattern's regular expression, with a named group for each field."""

    def __init__(self, *, atomic: bool) -> None:
        self._opening = "(?>" if atomic else "(?:"
        self._seen: set[str] = set()

    def compile(self, segments: list[_Segment | None]) -> re.Pattern[str]:
        stretches = [""]  # the expressions between one ** and the next
        for segment in segments:
            if segment is None:
                stretches.append("")
            else:
                stretches[-1] += self._segment(segment)
        stretches[-1] += r"\Z"

        regex, *later = stretches
        for stretch in later:
            regex += self._group(_ANY_FOLDERS + stretch)
        return re.compile(regex)

    def _segment(self, segment: _Segment) -> str:
        regex, *followers = [_literal_regex(text) for text in segment.texts]
        greedy = _greedy_place(segment.wildcards)
        for place, wildcard in enumerate(segment.wildcards):
            follower = followers[place]
            if place == greedy:
                regex += self._field(wildcard, "+") + follower
            elif wildcard != "*":
                regex += self._group(self._field(wildcard, "+?") + follower)
            elif "*" in segment.wildcards[place + 1 :]:
                regex += self._group(f"[^/]*?{follower}")
            else:  # only a star can stand for a frame number, so the last one takes any that are left
                regex += self._group(f"(?:[^/]*{NUMBER})?+[^/]*?{follower}")
        return self._group(regex)

    def _field(self, wildcard: str, quantifier: str) -> str:
        """A group for a field, or a reference to the one that it has already."""
        name = wildcard.strip("{}")
        if name in self._seen:
            return f"(?P={name})"
        self._seen.add(name)
        return f"(?P<{name}>[^/{NUMBER}]{quantifier})"

    def _group(self, regex: str) -> str:
        return f"{self._opening}{regex})"


def _greedy_place(wildcards: list[str]) -> int | None:
    """The place of the wildcard that takes as much as it can, if one does."""
    for wildcard in ("{case}", "{model}"):
        if wildcard in wildcards:
            return wildcards.index(wildcard)
    return None


def _literal_regex(text: str) -> str:
    """An expression for ``text`` in either Unicode form, since file systems differ in which they store."""
    forms = dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)])
    alternatives = "|".join(map(re.escape, forms))
    return f"(?:{alternatives})"


def _usual_names(candidate: Candidate, above: Parts, matched: Parts) -> Fields:
    """The model, case and suite where a pattern names none. ``above`` leads to the parts that it ``matched``."""
    folders = candidate.folder or candidate.root.parts
    case = candidate.stem if candidate.is_file else folders[-1]
    suites = [name for name in (above[-1], *matched) if name in SUITES]
    return {"model": model_folder(above), "case": case, "suite": suites[-1] if suites else ""}
