"""What is odd about a video that can be scored all the same, and the text of the ``warning`` column that stores it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from string import Formatter

#: The text of each kind. Run folders hold these texts and ``oddities`` reads them back, so they must never change.
_TEXTS = {
    "uneven_times": "frames last from {shortest_ms:.0f} to {longest_ms:.0f} ms (uneven timing or merged duplicates)",
    "number_gaps": "frame numbers have gaps",
    "uneven_thinning": "{stored_fps:.4g} fps is no multiple of {wanted_fps:g}, so the frames kept are unevenly spaced",
    "pixel_aspect": "pixels are not square ({aspect:.3g} times as wide as high)",
    "wide_colour": "{colour} colour is not converted, so the pixels and scores may differ from OpenCV's",
    "other": "{text}",  # whatever else a user's table holds in that column; it fits any text, so it comes last
}
_TIMING_KINDS = ("uneven_times", "number_gaps", "uneven_thinning")
#: These kinds are followed by a remark that nothing was done about them.
_UNREPAIRED_KINDS = ("uneven_times", "number_gaps", "pixel_aspect")
_UNREPAIRED = "scored as stored"
_SEPARATOR = "; "


@dataclass(frozen=True)
class Oddity:
    """One odd thing about a video. Its ``figures`` are those that the text of its ``kind`` names."""

    kind: str
    figures: Mapping[str, float | str]

    @classmethod
    def of(cls, kind: str, **figures: float | str) -> Oddity:
        return cls(kind, figures)

    @property
    def is_timing(self) -> bool:
        """Whether it is about the steps between frames. All other kinds are about pixels."""
        return self.kind in _TIMING_KINDS

    def __str__(self) -> str:
        return _TEXTS[self.kind].format_map(self.figures)


def warning_text(found: Iterable[Oddity | None]) -> str | None:
    """The text that stores these oddities, or None if there are none."""
    parts = []
    for oddity in filter(None, found):
        parts.append(str(oddity))
        if oddity.kind in _UNREPAIRED_KINDS:
            parts.append(_UNREPAIRED)
    return _SEPARATOR.join(parts) or None


def oddities(text: str | None) -> list[Oddity]:
    """The oddities that a stored text holds: the inverse of ``warning_text``, to the digits that it keeps.

    >>> oddities("pixels are not square (1.33 times as wide as high); scored as stored")
    [Oddity(kind='pixel_aspect', figures={'aspect': 1.33})]
    """
    if not text:
        return []
    return [_read(part) for part in text.split(_SEPARATOR) if part != _UNREPAIRED]


def _read(part: str) -> Oddity:
    for kind, template in _TEXTS.items():
        figures = _figures_in(part, template)
        if figures is not None:
            return Oddity(kind, figures)
    return Oddity.of("other", text=part)


def _figures_in(part: str, template: str) -> dict[str, float | str] | None:
    """The values that were filled into ``template`` to give ``part``, or None if it came from another template."""
    regex = ""
    numeric = set()
    for literal, name, number_format, _ in Formatter().parse(template):
        regex += re.escape(literal)
        if number_format:
            regex += rf"(?P<{name}>\d+(?:\.\d+)?(?:e[-+]\d+)?)"
            numeric.add(name)
        elif name:
            regex += rf"(?P<{name}>.+)"
    match = re.fullmatch(regex, part)
    if match is None:
        return None
    return {name: float(value) if name in numeric else value for name, value in match.groupdict().items()}
