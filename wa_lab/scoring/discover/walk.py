"""Listing all that could be a video under a folder: files, and series of frames. Nothing here names them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wa_lab.video import series
from wa_lab.video.pictures import is_animated
from wa_lab.video.series import NUMBER
from wa_lab.video.source import VIDEO_SUFFIXES

#: Why a file is left out whatever the pattern, and what to do about it.
UNREAD = "in a format that cannot be read", "convert it to MP4"
STILL = "of a single frame", "it is a still picture, or a frozen clip whose frames were merged"
_UNREAD_SUFFIXES = (".mpg", ".mpeg", ".flv", ".wmv", ".ogv", ".3gp", ".y4m", ".mts", ".m2ts", ".mxf")
#: Names that say what a file or folder is, and not which.
GENERIC_NAME = re.compile(r"(frame|image|video|output|out|result|animation|preview|rgb)s?", re.IGNORECASE)
_INPUTS = re.compile(r"(input|ref|reference|cond|condition|thumb|thumbnail|first.frame)s?(.(image|frame)s?)?", re.I)
_MOST_VISITS = 100  # folders that all link to each other have more paths than could ever be walked

Parts = tuple[str, ...]


@dataclass(slots=True)
class Candidate:
    root: Path
    folder: Parts  # below the root
    name: str  # of a file, or of a series
    frames: int = 0  # 0 for a file
    is_all: bool = False  # the folder's own path stands for exactly these frames
    is_main: bool = False  # the folder is taken to be this video, and may give it its name
    problem: tuple[str, str] | None = None

    @property
    def path(self) -> Path:
        return self.root.joinpath(*self.folder, "" if self.is_all else self.name.replace(NUMBER, "*"))

    @property
    def stem(self) -> str:
        return _stem(self.name)


def walk(root: Path, wanted: Callable[[Parts], object], skip: Callable[[Path, str], None]) -> Iterator[Candidate]:
    """The clips under ``root``, through links too. ``skip`` is told of each folder that is not entered, and why.

    Where pictures can be parted into series in several ways, one that has a ``wanted`` path is chosen.
    """
    visits: Counter[tuple[str, str]] = Counter()
    stack: list[tuple[Parts, tuple[str, ...], set[str]]] = [((), (os.path.realpath(root),), set())]
    while stack:
        parts, trail, stems_above = stack.pop()  # the trail holds the real path of each folder that led here
        try:
            files, folders = _entries(trail[-1])
        except OSError as error:
            skip(root.joinpath(*parts), f"that cannot be read ({error.strerror})")
            continue
        clips = list(_clips(root, parts, trail[-1], files, stems_above, wanted))
        yield from clips
        stems = {clip.stem for clip in clips if not clip.frames}
        for entry in folders:
            real = entry.path
            if entry.is_symlink():
                real = os.path.realpath(real)
                if any(Path(above).is_relative_to(real) for above in trail):
                    continue
                visits[trail[-1], entry.name] += 1
                if visits[trail[-1], entry.name] > _MOST_VISITS:
                    skip(root.joinpath(*parts, entry.name), "that links lead to again and again")
                    continue
            stack.append(((*parts, entry.name), (*trail, real), stems))


def _entries(folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
    files, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                folders.append(entry)
            else:
                files.append(entry.name)
    return sorted(files), sorted(folders, key=lambda entry: entry.name, reverse=True)


def _clips(
    root: Path, parts: Parts, real: str, files: list[str], stems_above: set[str], wanted: Callable[[Parts], object]
) -> Iterator[Candidate]:
    videos, pictures, stills = _sort_out(Path(real), files)
    yield from (Candidate(root, parts, name) for name in videos)
    yield from (
        Candidate(root, parts, name, problem=UNREAD) for name in files if name.lower().endswith(_UNREAD_SUFFIXES)
    )
    yield from (Candidate(root, parts, name, problem=STILL) for name in stills if name.lower().endswith(".webp"))
    own, others = _series(tuple(pictures))
    clips = []
    if own:
        is_all = own == series.folder_frames(list(filter(series.is_numbered_picture, files)))
        name = next(iter(next(series.splits(series.families(own)[0]))))
        clips.append(Candidate(root, parts, name, len(own), is_all))
    for splits in others:
        split = next((split for split in splits if any(wanted((*parts, name)) for name in split)), splits[0])
        clips += [Candidate(root, parts, name, len(frames)) for name, frames in split.items() if len(frames) > 1]
    if own or len(clips) == 1:
        folder = parts[-1] if parts else ""
        outnumber = not videos or (clips[0].frames > 2 and _may_be_previews(videos))
        clips[0].is_main = outnumber and not _are_inputs(folder, pictures, stems_above)
    yield from clips


def _sort_out(folder: Path, files: list[str]) -> tuple[list[str], list[str], list[str]]:
    """A folder's videos, its numbered pictures, and the pictures that belong to no series.

    PNG and WebP can be either. Of a long series, only the first and the last are opened, unless videos lie beside it.
    """
    videos = [name for name in files if name.lower().endswith(VIDEO_SUFFIXES) and not name.lower().endswith(".webp")]
    has_videos, stems = bool(videos), set(map(_stem, videos))
    pictures: list[str] = []
    stills: list[str] = []
    for family in series.families(name for name in files if name.lower().endswith(series.PICTURE_SUFFIXES)):
        is_webp = family[0].lower().endswith(".webp")
        if is_webp or family[0].lower().endswith(".png"):
            ends = {name: is_animated(folder / name) for name in {family[0], family[-1]}}
            if has_videos or any(ends.values()) or (is_webp and False not in ends.values()):
                kinds = {name: ends[name] if name in ends else is_animated(folder / name) for name in family}
                # A damaged WebP is a video that will fail, unless it lies among still frames.
                damaged_too = is_webp and (any(kinds.values()) or False not in kinds.values())
                moving = {name for name, kind in kinds.items() if kind or (kind is None and damaged_too)}
                videos += sorted(moving)
                family = [name for name in family if name not in moving]
                if moving:
                    stills += family
                    continue
        if not stems.issuperset(map(_stem, family)):  # otherwise they are the videos' thumbnails
            pictures += filter(series.is_numbered_picture, family)
            stills += family if len(family) == 1 else []
    return videos, sorted(pictures), stills


@lru_cache(8)  # most folders of frames hold the same names
def _series(pictures: tuple[str, ...]) -> tuple[list[str], list[list[dict[str, list[str]]]]]:
    """The folder's own frames if they are one series, and the ways to part each family of the other pictures."""
    own = series.folder_frames(list(pictures))
    if not own or (len(own) == 1 and len(pictures) > 1) or series.stranger(own):
        own = []
    others = sorted(set(pictures).difference(own))
    return own, [list(series.splits(family)) for family in series.families(others)]


def _may_be_previews(videos: list[str]) -> bool:
    return len(set(map(_stem, videos))) == 1 or all(GENERIC_NAME.fullmatch(_stem(name)) for name in videos)


def _are_inputs(folder: str, pictures: list[str], stems_above: set[str]) -> bool:
    """By the folder's name, or because each of the videos beside the folder has a picture of its name in it."""
    if _INPUTS.fullmatch(folder):
        return True
    return len(stems_above) > 1 and not series.numbers(folder) and stems_above.issubset(map(_stem, pictures))


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name
