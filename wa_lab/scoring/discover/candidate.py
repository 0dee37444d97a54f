"""What could be a video, and what the names of files and folders say about it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from wa_lab.protocol import SUITES
from wa_lab.video.series import NUMBER
from wa_lab.video.source import VIDEO_SUFFIXES

#: A path as the names that lead along it.
Parts = tuple[str, ...]
#: What a path says about its video: ``model``, ``case`` and ``suite``, and perhaps ``sample`` and labels.
Fields = dict[str, str]

_GENERIC_NAME = re.compile(r"(frame|image|video|output|out|result|animation|preview|rgb)s?", re.IGNORECASE)
_SOUND_ENDING = re.compile(r"(?<=.)([-_ .]with)?[-_ .](audio|sound)\Z", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Candidate:
    """A file, or a series of numbered pictures, that could be a video."""

    root: Path  # the folder that was searched
    folder: Parts  # below the root
    name: str  # of the file, or of the series with NUMBER in place of the frame number
    frames: int = 0  # the pictures of a series; 0 for a file
    fills_folder: bool = False  # the folder's own path stands for exactly these frames
    owns_folder: bool = False  # the folder is taken to be this video, and may give it its name
    problem: str | None = None  # the kind of ``LeftOut`` that it is, whatever the pattern

    @property
    def is_file(self) -> bool:
        return self.frames == 0

    @property
    def path(self) -> Path:
        """The path that a run stores: of a file, of a folder of frames, or such as ``folder/cat_*.png``."""
        if self.fills_folder:
            return self.root.joinpath(*self.folder)
        return self.root.joinpath(*self.folder, self.name.replace(NUMBER, "*"))

    @property
    def stem(self) -> str:
        return stem_of(self.name)


def preference(candidate: Candidate) -> tuple[bool, int, int]:
    """A sort key: a file before frames, then by the order of ``VIDEO_SUFFIXES``, then the shortest name."""
    suffix = candidate.name.removeprefix(candidate.stem).lower()
    suffix_rank = VIDEO_SUFFIXES.index(suffix) if suffix in VIDEO_SUFFIXES else len(VIDEO_SUFFIXES)
    return not candidate.is_file, suffix_rank, len(candidate.name)


def stem_of(name: str) -> str:
    """A file's name without its suffix."""
    stem, _, _ = name.rpartition(".")
    return stem or name


def is_generic(name: str) -> bool:
    """Whether a name, such as ``frames`` or ``output``, says what a file or folder is but not which."""
    return bool(_GENERIC_NAME.fullmatch(name))


def without_sound(stem: str) -> str:
    """``stem`` without the ending that tools give a video's copy with sound, such as ``-audio``."""
    return _SOUND_ENDING.sub("", stem)


def model_folder(folders: Parts) -> str:
    """The name of the last folder of an absolute path, or of the one before it if the last is a suite's."""
    names = list(folders[1:])  # the top of the file system names no model
    if names and names[-1] in SUITES:
        names.pop()
    return names[-1] if names else "model"
