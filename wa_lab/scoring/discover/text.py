"""What a search says: of the videos that it left out, and of names that may surprise."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from wa_lab.names import counted, listing
from wa_lab.scoring.discover.candidate import Candidate
from wa_lab.scoring.discover.left_out import LeftOut
from wa_lab.scoring.discover.suggest import pattern_for
from wa_lab.video.source import VIDEO_SUFFIXES


class _Wording(NamedTuple):
    noun: str
    reason: str
    advice: str | None = None


_LEFT_OUT = {
    "outside_layout": _Wording("video", "outside the usual layout"),
    "outside_pattern": _Wording("video", "that the pattern does not fit"),
    "loose_pictures": _Wording("set", "of numbered pictures (inputs, or several series)"),
    "sound_copy": _Wording("video", ("named as a copy with sound")),
    "same_name": _Wording("video", ("that would get the same name as another")),
    "same_spelling": _Wording("video", ("whose name differs from another only in its Unicode form"), "Rename it"),
    "not_utf8": _Wording("video", "with a name that is not valid UTF-8", "Rename it"),
    "unread_format": _Wording("video", "in a format that cannot be read", "Convert it to MP4"),
    "single_frame": _Wording(
        "video", "of a single frame", "It is a still picture, or a frozen clip whose frames were merged"
    ),
    "unreadable_folder": _Wording("folder", "that cannot be read"),
    "endless_links": _Wording("folder", ("that links lead to repeatedly")),
}


def left_out(record: LeftOut) -> str:
    """A sentence with the count, the reason, an example, and what would take it."""
    wording = _LEFT_OUT[record.kind]
    sentence = f"Left out {counted(record.count, wording.noun)} {wording.reason}"
    if record.cause:
        sentence += f" ({record.cause})"
    sentence += f", such as {shown(record.example)}"
    if record.kept:
        sentence += f" ({shown(record.kept)} is scored in its place)"
    if record.pattern:
        sentence += f". To include it, pass --pattern {shlex.quote(record.pattern)}"
    elif wording.advice:
        sentence += f". {wording.advice}"
    return f"{sentence}."


def no_videos(paths: list[Path], pattern: str | None, records: list[LeftOut]) -> str:
    """The refusal of a search that took nothing."""
    sentence = f"{listing(map(shown, paths), 3)} holds no videos"
    if pattern:
        sentence += f" that fit {pattern!r}."
    else:
        other_suffixes = " ".join(suffix for suffix in VIDEO_SUFFIXES if suffix != ".mp4")
        sentence += (
            f". Expected <case>.mp4, <model>/<case>.mp4 or folders of numbered frames (also {other_suffixes} and "
            "animated .png). For another layout, use --pattern."
        )
    return " ".join([sentence, *map(left_out, records)])


def two_readings(root: Path, own: Candidate, below: Candidate) -> str:
    """The refusal of a folder that holds a video of its ``own`` and one in a model's folder ``below`` it."""
    return (
        f"{root} is both a model's folder (it holds {own.path.relative_to(root)}) and a folder of models (it holds "
        f"{below.path.relative_to(root)}). Name the videos or the models' folders themselves, or give --pattern "
        f"'{pattern_for(own, with_model=False)}' or '{pattern_for(below, with_model=True)}'."
    )


def suffix_kept(twin: Candidate, first: Candidate, others: int) -> str:
    """The warning that a file differs from another only in its suffix, as ``others`` more do."""
    sentence = f"{twin.path} has the same name as {first.name}, so it is scored as case {twin.name!r}"
    if others:
        sentence += f". The suffix is also kept for {counted(others, 'other video')}"
    return f"{sentence}."


def seed_is_a_label(label: str) -> str:
    """The warning that a pattern's field for the seed makes several cases of one."""
    return (
        f"The pattern's {{{label}}} is a label, so each seed is scored as a case of its own. "
        "To average the seeds within their case, write {sample} in its place."
    )


def spellings_merged(names: Iterable[str]) -> str:
    return f"Names that are spelt in two Unicode forms are taken as one: {listing(names)}."


def spaces_kept(names: Iterable[str]) -> str:
    return f"Names that differ only by a space at the end are kept apart: {listing(map(repr, names))}."


def shown(path: Path) -> str:
    """A path that can be printed, with escapes for any bytes that are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
