"""Finding videos, and naming their model, case and suite after the folders they lie in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.names import Key
from wa_lab.protocol import SUITES
from wa_lab.video.source import FRAME_NAME, VIDEO_SUFFIXES


@dataclass(frozen=True, slots=True)
class Video:
    key: Key
    suite: str | None
    path: Path
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return self.key.model

    @property
    def case(self) -> str:
        return self.key.case


class Found(NamedTuple):
    videos: list[Video]
    left_out: list[str]


def find_videos(paths: PathLike | Iterable[PathLike], model: str | None = None, pattern: str | None = None) -> Found:
    """The videos under ``paths``, sorted by model and case, with absolute paths.

    Each path is a video, a folder of numbered frames, a model's folder (``<case>.mp4``, ``<suite>/<case>.mp4`` or
    ``<case>/<frames>``), or a folder of models' folders. The model is the folder's name unless ``model`` is given.
    """
    videos = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(os.path.abspath(os.path.expanduser(given)))  # not resolved: a link's own name is the one meant
        try:
            found = _name_twins(_videos_at(path))
        except OSError as error:
            raise WaLabError(f"{error.filename}: {error.strerror}") from error
        if model is not None:
            if len(models := sorted({video.model for video in found})) > 1:
                raise WaLabError(f"{path} holds several models ({', '.join(models)}), so it cannot be named {model!r}")
            found = [replace(video, key=video.key._replace(model=model)) for video in found]
        videos += found
    return Found(distinct(videos), [])


def distinct(videos: Iterable[Video]) -> list[Video]:
    """``videos`` in order, each once. Refuses two files for one model and case, and names that cannot be stored."""
    by_name: dict[Key, Video] = {}
    for video in videos:
        other = by_name.setdefault(video.key, video)
        if other is not video and other.path != video.path:
            raise WaLabError(
                f"{other.path} and {video.path} are both case {video.case!r} of model {video.model!r}: "
                "rename or move one"
            )
        try:
            f"{video.model}{video.path}".encode()
        except UnicodeEncodeError:
            raise WaLabError(f"{str(video.path)!a}: the name is not valid UTF-8; rename it") from None
    return [by_name[name] for name in sorted(by_name)]


def _name_twins(videos: list[Video]) -> list[Video]:
    """Of files that differ only in suffix, the first in ``VIDEO_SUFFIXES`` is the case. The others keep the suffix."""
    rank = {suffix: place for place, suffix in enumerate(VIDEO_SUFFIXES)}
    first: dict[tuple[Path, str], Path] = {}
    named, twins = [], []
    for video in sorted(videos, key=lambda video: rank.get(video.path.suffix.lower(), len(rank))):
        main = first.setdefault((video.path.parent, video.case), video.path)
        if main is not video.path and video.path.name != video.case:  # a folder of frames has no suffix to keep
            video = replace(video, key=video.key._replace(case=video.path.name))
            twins.append(f"{video.path} has the same name as {main.name}, so it is scored as case {video.case!r}")
        named.append(video)
    if twins:
        warn(twins[0] + (f"; likewise {len(twins) - 1:,} more." if twins[1:] else "."))
    return named


def _videos_at(path: Path) -> list[Video]:
    path.stat()
    if not path.is_dir() or _holds_frames(path):
        return [_video(path, is_folder=path.is_dir())]
    own = list(_model_videos(path))
    below = [
        video
        for entry in _entries(path)
        if entry.is_dir() and entry.name not in SUITES and not _holds_frames(path / entry.name)
        for video in _model_videos(path / entry.name)
    ]
    if own and below:
        raise WaLabError(
            f"{path} is both a model's folder (it holds {own[0].path.relative_to(path)}) and a folder of models "
            f"(it holds {below[0].path.relative_to(path)}): name the videos or the models' folders themselves"
        )
    if not own and not below:
        raise WaLabError(
            f"{path} holds no videos: expected <case>.mp4, <model>/<case>.mp4 or folders of numbered frames "
            f"(also {' '.join(VIDEO_SUFFIXES[1:])})"
        )
    return own or below


def _model_videos(folder: Path) -> Iterator[Video]:
    for entry in _entries(folder):
        path = folder / entry.name
        if not entry.is_dir():
            if _is_video(entry.name):
                yield _video(path, is_folder=False)
        elif entry.name in SUITES and folder.name not in SUITES:
            yield from _model_videos(path)
        elif _holds_frames(path):
            yield _video(path, is_folder=True)


def _video(path: Path, *, is_folder: bool) -> Video:
    case, folder = path.name if is_folder else path.stem, path.parent
    if folder.name in SUITES:
        return Video(Key(folder.parent.name or "model", case), folder.name, path)
    suite = next((suite for suite in SUITES if case.startswith(f"{suite}_")), None)
    return Video(Key(folder.name or "model", case), suite, path)


def _holds_frames(folder: Path) -> bool:
    """Numbered pictures beside videos, or beside folders of frames or videos, are thumbnails and inputs."""
    entries = _entries(folder)
    if any(_is_video(entry.name) for entry in entries) or not any(FRAME_NAME.fullmatch(e.name) for e in entries):
        return False
    inner = (entry.name for child in entries if child.is_dir() for entry in _entries(folder / child.name))
    return not any(_is_video(name) or FRAME_NAME.fullmatch(name) for name in inner)


def _is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".") and entry.name != "__MACOSX"]
