"""Which of one folder's files could be videos, and which of its pictures are the frames of one."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wa_lab.scoring.discover.candidate import Candidate, Parts, is_generic, stem_of
from wa_lab.scoring.discover.pattern import Pattern
from wa_lab.video import series
from wa_lab.video.pictures import is_animated
from wa_lab.video.source import VIDEO_SUFFIXES

_ALWAYS_VIDEO = tuple(suffix for suffix in VIDEO_SUFFIXES if suffix != ".webp")
_UNREAD_SUFFIXES = (".mpg", ".mpeg", ".flv", ".wmv", ".ogv", ".3gp", ".y4m", ".mts", ".m2ts", ".mxf")
_INPUTS = re.compile(r"(input|ref|reference|cond|condition|thumb|thumbnail|first.frame)s?(.(image|frame)s?)?", re.I)


class Folder(NamedTuple):
    """A folder as the walk found it."""

    root: Path
    parts: Parts  # below the root
    real_path: Path
    files: list[str]
    stems_beside: set[str]  # of the video files in the folder above

    def candidate(self, name: str, *, frames: int = 0, problem: str | None = None) -> Candidate:
        return Candidate(self.root, self.parts, name, frames, problem=problem)


class _Files(NamedTuple):
    """The names of a folder's files, by what they are."""

    videos: list[str]
    pictures: list[str]  # numbered, so they may be frames
    stills: list[str]  # pictures that belong to no series


class _Grouping(NamedTuple):
    """A folder's numbered pictures, by the series that they could make."""

    own: list[str]  # the frames that the folder's path stands for, if they are one series
    others: list[list[series.Split]]  # for each family of the other pictures, the ways to split it


def candidates_in(folder: Folder, pattern: Pattern | None) -> list[Candidate]:
    """A folder's video files, then those that cannot be scored, then its series of frames."""
    files = _classify(folder)
    found = [folder.candidate(name) for name in files.videos]
    for name in folder.files:
        if name.lower().endswith(_UNREAD_SUFFIXES):
            found.append(folder.candidate(name, problem="unread_format"))
    for name in files.stills:
        if name.lower().endswith(".webp"):
            found.append(folder.candidate(name, problem="single_frame"))
    return found + _series_in(folder, files, pattern)


def _classify(folder: Folder) -> _Files:
    videos = [name for name in folder.files if name.lower().endswith(_ALWAYS_VIDEO)]
    beside_videos = bool(videos)
    picture_names = [name for name in folder.files if name.lower().endswith(series.PICTURE_SUFFIXES)]
    stills: list[str] = []
    still_families = []
    for family in series.families(picture_names):
        animations = _animations(folder.real_path, family, beside_videos=beside_videos)
        if animations:
            videos += sorted(animations)
            stills += [name for name in family if name not in animations]
        else:
            still_families.append(family)

    video_stems = {stem_of(name) for name in videos}
    pictures: list[str] = []
    for family in still_families:
        are_thumbnails = all(stem_of(name) in video_stems for name in family)
        if are_thumbnails:
            continue
        pictures += filter(series.is_numbered_picture, family)
        if len(family) == 1:
            stills += family
    return _Files(videos, sorted(pictures), stills)


def _animations(folder: Path, family: list[str], *, beside_videos: bool) -> set[str]:
    """Those of a family of pictures that are videos, as a PNG or a WebP can be. A damaged one among them will fail.

    To spare opening every frame, a family is judged by its first and last picture unless videos lie beside it.
    """
    is_webp = family[0].lower().endswith(".webp")
    is_png = family[0].lower().endswith(".png")
    if not is_webp and not is_png:
        return set()

    ends = {is_animated(folder / name) for name in {family[0], family[-1]}}
    if not beside_videos and _are_stills(ends, is_webp):
        return set()
    animated = {name: is_animated(folder / name) for name in family}
    if _are_stills(set(animated.values()), is_webp):
        return set()
    return {name for name in family if animated[name] is not False}


def _are_stills(answers: set[bool | None], is_webp: bool) -> bool:
    """Whether these answers of ``is_animated``, with None for a damaged file, show no video among the pictures.

    Where all are damaged, PNG files are taken for frames and WebP files for videos.
    """
    if answers == {None}:
        return not is_webp
    return True not in answers


def _series_in(folder: Folder, files: _Files, pattern: Pattern | None) -> list[Candidate]:
    """The folder's series of frames, its own first."""
    grouping = _group(tuple(files.pictures))
    found = []
    if grouping.own:
        own = folder.candidate(series.series_name(grouping.own), frames=len(grouping.own))
        numbered = list(filter(series.is_numbered_picture, folder.files))
        own.fills_folder = grouping.own == series.folder_frames(numbered)
        found.append(own)
    for splits in grouping.others:
        for name, frames in _best_split(splits, folder.parts, pattern).items():
            if len(frames) > 1:
                found.append(folder.candidate(name, frames=len(frames)))

    if grouping.own or len(found) == 1:
        first = found[0]
        first.owns_folder = _outweighs(first, files.videos) and not _are_inputs(folder, files.pictures)
    return found


@lru_cache(8)  # most folders of frames hold the same names
def _group(pictures: tuple[str, ...]) -> _Grouping:
    own = series.folder_frames(list(pictures))
    one_among_others = len(own) == 1 and len(pictures) > 1
    if not own or one_among_others or series.stranger(own):
        own = []
    rest = sorted(set(pictures).difference(own))
    return _Grouping(own, [list(series.splits(family)) for family in series.families(rest)])


def _best_split(splits: list[series.Split], folder: Parts, pattern: Pattern | None) -> series.Split:
    """The first split with a series that the pattern fits, or else the likeliest."""
    if pattern:
        for split in splits:
            if any(pattern.match((*folder, name)) for name in split):
                return split
    return splits[0]


def _outweighs(frames: Candidate, videos: list[str]) -> bool:
    """Whether the video files beside a series, if there are any, may be mere previews of it."""
    if not videos:
        return True
    if frames.frames <= 2:
        return False
    stems = {stem_of(name) for name in videos}
    return len(stems) == 1 or all(map(is_generic, stems))


def _are_inputs(folder: Folder, pictures: list[str]) -> bool:
    """Whether the pictures are inputs: by the folder's name, or because it has one for each video beside it."""
    name = folder.parts[-1] if folder.parts else ""
    if _INPUTS.fullmatch(name):
        return True
    if len(folder.stems_beside) < 2 or series.numbers(name):
        return False
    return folder.stems_beside.issubset(map(stem_of, pictures))
