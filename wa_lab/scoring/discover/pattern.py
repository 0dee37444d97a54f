"""Patterns that name the parts of a path, such as ``{model}/*/{case}-{sample}.mp4``."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from wa_lab.errors import WaLabError
from wa_lab.names import KEY
from wa_lab.video.series import NUMBER, PICTURE_SUFFIXES

_TOKEN = re.compile(r"(\{\{|\}\})|(\*+|\{[^{}]*\})|([{}])|([^{}*]+)")


class Pattern:
    """Within one name, ``{case}`` (or else ``{model}``) takes as much as it can, and all others as little.

    So every choice but that one is final, and the regular expression needs no backtracking to speak of.

    >>> Pattern("{model}/**/{case}_seed{sample}_*.mp4").match(["wan", "out", "red_boat_seed7_0101_1200.mp4"])
    {'model': 'wan', 'case': 'red_boat', 'sample': '7'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[str] = []  # in order, as often as each is written
        segments = [segment for segment in text.split("/") if segment not in ("", ".")]
        if text.startswith(("/", "~/")) or ".." in segments:
            raise self._error("must begin inside the folder that is given")
        stretches = [""]  # between one ** and the next
        for segment in segments:
            if segment == "**":
                stretches.append("")
            else:
                stretches[-1] += self._segment(segment)
        stretches[-1] += r"\Z"
        self._regex = re.compile(stretches[0] + "".join(f"(?>(?:[^/]++/)*?{stretch})" for stretch in stretches[1:]))
        self.labels = [name for name in dict.fromkeys(self.fields) if name not in (*KEY, "suite")]
        self.names_pictures = text.lower().endswith(PICTURE_SUFFIXES)
        if "case" not in self.fields and not self.names_pictures:
            raise self._error("has no {case}, as in '{model}/*/{case}.mp4'")

    def match(self, parts: Sequence[str]) -> dict[str, str] | None:
        """The fields' values in the path that has these parts, if it fits. A repeated field must have one value."""
        match = self._regex.match("/".join(parts) + "/")
        if match is None:
            return None
        values: dict[str, str] = {}
        agree = all(
            values.setdefault(name, text) == text for name, text in zip(self.fields, match.groups(), strict=True)
        )
        return values if agree else None

    def _segment(self, segment: str) -> str:
        wildcards: list[str] = []
        texts = [""]
        for brace, wildcard, stray, text in _TOKEN.findall(segment):
            if stray:
                raise self._error(f"has a lone {stray}: close it, or double it to mean the character itself")
            if not wildcard:
                texts[-1] += text or brace[0]
            elif wildcard != "*" and not wildcard[1:-1].isidentifier():
                raise self._error(
                    f"has {wildcard}: write a plain name in braces, * within a name, or ** between slashes"
                )
            elif wildcards and not texts[-1]:
                raise self._error(f"has nothing between {wildcards[-1]} and {wildcard} to tell where the first ends")
            else:
                wildcards.append(wildcard)
                texts.append("")
        self.fields += [wildcard[1:-1] for wildcard in wildcards if wildcard != "*"]
        texts[-1] += "/"
        greedy = next((wildcards.index(name) for name in ("{case}", "{model}") if name in wildcards), None)
        regex = _literal(texts[0])
        for place, (wildcard, text) in enumerate(zip(wildcards, map(_literal, texts[1:]), strict=True)):
            if place == greedy:
                regex += f"([^/{NUMBER}]+){text}"
            elif wildcard != "*":
                regex += f"(?>([^/{NUMBER}]+?){text})"
            elif "*" in wildcards[place + 1 :]:
                regex += f"(?>[^/]*?{text})"
            else:  # only a star can stand for a frame number, so the last one takes any that are left
                regex += f"(?>(?:[^/]*{NUMBER})?+[^/]*?{text})"
        return f"(?>{regex})"

    def _error(self, problem: str) -> WaLabError:
        return WaLabError(f"The pattern {self.text!r} {problem}.")


def escape(name: str) -> str:
    """A pattern that fits this name, or the series that it stands for."""
    return re.sub(rf"[*{NUMBER}]+", "*", name.replace("{", "{{").replace("}", "}}"))


def _literal(text: str) -> str:
    forms = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    return f"(?:{'|'.join(map(re.escape, forms))})"
