"""Which numbered pictures are the frames of one video, and in what order, going by their names alone.

A family is the pictures whose names differ only in their numbers. A series is those of a family whose names differ
only in the frame number. It is named like its pictures, with a mark in place of that number: ``cat_*_.png``.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from wa_lab.names import natural

#: Beside frames in these formats, pictures in any other are not frames of the folder.
_USUAL_SUFFIXES = (".png", ".jpg", ".jpeg")
PICTURE_SUFFIXES = (*_USUAL_SUFFIXES, ".webp", ".avif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")

#: Stands for the frame number until a path is made. No file's name can hold it, whereas some hold ``*``.
NUMBER = "\0"
_DIGITS = re.compile(r"([0-9]+)")

#: A family parted into series: each one's name, with the names of its pictures.
Split = dict[str, list[str]]


def is_numbered_picture(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES) and not name.startswith(".") and bool(_DIGITS.search(name))


def numbers(name: str) -> list[int]:
    """The whole numbers in a name."""
    return list(map(int, _DIGITS.findall(name)))


def families(names: Iterable[str]) -> list[list[str]]:
    """``names`` in groups that differ only in their numbers."""
    groups = defaultdict(list)
    for name in names:
        groups[_DIGITS.sub(NUMBER, name)].append(name)
    return list(groups.values())


def splits(family: list[str]) -> Iterator[Split]:
    """Each way to part a family into series, the likeliest first: one for each number that could count frames."""
    pieces_of_names = [_DIGITS.split(name) for name in family]
    for counters in _frame_counters(pieces_of_names):
        split = defaultdict(list)
        for name, pieces in zip(family, pieces_of_names, strict=True):
            marked = [NUMBER if place in counters else piece for place, piece in enumerate(pieces)]
            split["".join(marked)].append(name)
        yield split


def _frame_counters(pieces_of_names: list[list[str]]) -> list[list[int]]:
    """Each choice of the places, among a name's pieces, that count frames. Texts and numbers alternate in a name."""
    number_places = range(1, len(pieces_of_names[0]), 2)
    value_counts = {place: len({pieces[place] for pieces in pieces_of_names}) for place in number_places}
    varying = [place for place in number_places if value_counts[place] > 1]
    if not varying:
        varying = [number_places[-1]]
    if value_counts[varying[0]] == len(pieces_of_names):  # any later number, such as a time, only follows this one
        return [varying]
    varying.sort(key=lambda place: (value_counts[place], place), reverse=True)
    return [[place] for place in varying]


def series_name(frames: list[str]) -> str:
    """The name of the series that these pictures are."""
    likeliest = next(splits(families(frames)[0]))
    return next(iter(likeliest))


def folder_frames(pictures: list[str]) -> list[str]:
    """Those of a folder's numbered pictures that the folder's own path stands for."""
    usual = [name for name in pictures if name.lower().endswith(_USUAL_SUFFIXES)]
    return usual or pictures


def stranger(frames: list[str]) -> str | None:
    """A picture that shows ``frames`` to be more than one series, if they are. Their suffixes may differ."""
    name_of_stem = {name.rpartition(".")[0]: name for name in frames}
    groups = families(name_of_stem)
    if len(groups) == 1:
        likeliest = next(splits(groups[0]))
        groups = list(likeliest.values())
    if len(groups) > 1:
        second_group = groups[1]
        return name_of_stem[second_group[0]]

    seen = set()
    for name in frames:
        frame_number = tuple(numbers(name))
        if frame_number in seen:  # as with 1.png beside 1.jpg or 01.png
            return name
        seen.add(frame_number)
    return None


def is_series(path: Path) -> bool:
    """Whether ``path`` names one series of frames within a folder, with ``*`` for the digits of the frame number."""
    return "*" in path.name and path.name.lower().endswith(PICTURE_SUFFIXES) and not os.path.lexists(path)


def frame_files(path: Path) -> list[Path]:
    """The frames of a folder or of a series, in order."""
    if is_series(path):
        folder = path.parent
        texts = map(re.escape, path.name.split("*"))
        own_name = re.compile(r"(?:[0-9]++|\*)".join(texts))  # a star in the path may be one in the files' names
        names = list(filter(own_name.fullmatch, _numbered_pictures(folder)))
    else:
        folder = path
        names = folder_frames(_numbered_pictures(folder))
    return [folder / name for name in sorted(names, key=natural)]


def _numbered_pictures(folder: Path) -> list[str]:
    return list(filter(is_numbered_picture, os.listdir(folder)))
