"""Which numbered pictures are the frames of one video, and in what order, going by their names alone.

A series is named like its pictures, with a mark in place of the frame number: ``cat_*_.png``.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

#: Beside frames in these formats, pictures in any other are not frames of the folder.
_USUAL_SUFFIXES = (".png", ".jpg", ".jpeg")
PICTURE_SUFFIXES = (*_USUAL_SUFFIXES, ".webp", ".avif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")

#: Stands for the frame number until a path is made. No file's name can hold it, whereas some hold ``*``.
NUMBER = "\0"
_DIGITS = re.compile(r"([0-9]+)")


def is_numbered_picture(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES) and not name.startswith(".") and bool(_DIGITS.search(name))


def numbers(name: str) -> list[int]:
    """The numbers in a name. As a sort key, it puts frame_2 before frame_10."""
    return list(map(int, _DIGITS.findall(name)))


def families(names: Iterable[str]) -> list[list[str]]:
    """``names`` in groups that differ only in their numbers."""
    groups = defaultdict(list)
    for name in names:
        groups[_DIGITS.sub(NUMBER, name)].append(name)
    return list(groups.values())


def splits(family: list[str]) -> Iterator[dict[str, list[str]]]:
    """Each way to part a family into named series, the likeliest first: one for each number that could count frames."""
    rows = [_DIGITS.split(name) for name in family]
    counts = {place: len({row[place] for row in rows}) for place in range(1, len(rows[0]), 2)}
    varying = [place for place, count in counts.items() if count > 1] or list(counts)[-1:]
    if counts[varying[0]] == len(family):  # any later number, such as a time, only follows this one
        choices = [varying]
    else:
        choices = [[place] for place in sorted(varying, key=lambda place: (counts[place], place), reverse=True)]
    for places in choices:
        series = defaultdict(list)
        for name, row in zip(family, rows, strict=True):
            series["".join(NUMBER if place in places else part for place, part in enumerate(row))].append(name)
        yield series


def folder_frames(pictures: list[str]) -> list[str]:
    """Those of a folder's numbered pictures that the folder's own path stands for."""
    return [name for name in pictures if name.lower().endswith(_USUAL_SUFFIXES)] or pictures


def stranger(frames: list[str]) -> str | None:
    """A picture that shows ``frames`` to be more than one series, if they are. Their suffixes may differ."""
    names = {name.rpartition(".")[0]: name for name in frames}
    family, *others = families(names)
    _, *series = next(splits(family)).values()
    if apart := others or series:
        return names[apart[0][0]]
    seen: dict[tuple[int, ...], str] = {}
    return next((name for name in frames if seen.setdefault(tuple(numbers(name)), name) != name), None)


def is_series(path: Path) -> bool:
    """Whether ``path`` names one series of frames within a folder, with ``*`` for the digits of the frame number."""
    return "*" in path.name and path.name.lower().endswith(PICTURE_SUFFIXES) and not os.path.lexists(path)


def frame_files(path: Path) -> list[Path]:
    """The frames of a folder or of a series, in order."""
    folder = path.parent if is_series(path) else path
    names = list(filter(is_numbered_picture, os.listdir(folder)))
    if folder is path:
        names = folder_frames(names)
    else:
        series = re.compile(r"(?:[0-9]++|\*)".join(map(re.escape, path.name.split("*"))))
        names = list(filter(series.fullmatch, names))
    return [folder / name for name in sorted(names, key=lambda name: (numbers(name), name))]
