"""From what a user names (paths, lists in tables, or a clip in memory) to the videos to score."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import absolute, replacing, user_path
from wa_lab.names import KEY, Key, composed
from wa_lab.runs.spreadsheet import is_table
from wa_lab.scoring.discover import text
from wa_lab.scoring.discover.find import Found, Video, distinct, find_videos
from wa_lab.scoring.discover.lists import listed_videos
from wa_lab.store.folder import RunFolder
from wa_lab.table import CASE_FACTS, COLUMNS
from wa_lab.video.arrays import as_frames, is_clip
from wa_lab.video.source import Pixels


@dataclass(frozen=True)
class Gathered:
    """The videos that a user's arguments stand for."""

    videos: list[Video]
    #: A sentence to warn with for each kind of thing that was left out.
    left_out: Sequence[str] = ()
    #: The one video's frames, if it was given in memory.
    frames: Pixels | None = None
    #: The files and folders that were named, other than lists. A clip in memory names its own folder.
    paths: Sequence[Path] = ()

    def table(self) -> pd.DataFrame:
        """The videos as a list that ``wa.score`` takes."""
        rows = [(*video.key, video.suite, str(video.path)) for video in self.videos]
        names = pd.DataFrame(rows, columns=[*KEY, "suite", "path"], dtype="str")
        labels = pd.DataFrame([dict(video.labels) for video in self.videos], dtype="str")
        return names.join(labels)

    def keep_frames(self) -> None:
        """Write a clip that was given in memory as PNG files, which lose nothing, so that it can be inspected later."""
        if self.frames is None:
            return
        folder = self.videos[0].path
        for index, frame in enumerate(self.frames):
            file = folder / f"{index:06d}.png"
            if not file.exists():
                with replacing(file) as scratch:
                    iio.imwrite(scratch, frame, compress_level=1)


def gather(
    given: Any,
    run_folder: Path,
    *,
    model: str | None = None,
    case: str | None = None,
    sample: str | int | None = None,
    pattern: str | None = None,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
) -> Gathered:
    """The videos to score into ``run_folder``. The other arguments are those of ``wa.score``."""
    model = _chosen_name(model, "model")
    case = _chosen_name(case, "case")
    sample = _chosen_name(sample, "sample")
    is_single = not isinstance(given, Iterable) or isinstance(given, str | pd.DataFrame) or is_clip(given)
    items = [given] if is_single else list(given)
    if not items:
        raise WaLabError("No videos were given.")
    if is_clip(items):
        frames = as_frames(given if is_single else items, layout, value_range)
        return _in_memory(frames, run_folder, model, case, sample)

    found = _on_disk(items, run_folder, model, pattern)
    _check_labels(found.videos)
    videos = _renamed(found.videos, case, sample) if case or sample else found.videos
    paths = [absolute(item) for item in items if not isinstance(item, pd.DataFrame) and not is_table(user_path(item))]
    return Gathered(videos, [text.left_out(record) for record in found.left_out], paths=paths)


def _chosen_name(name: object, what: str) -> str | None:
    if name is None:
        return None
    if not str(name).strip():
        raise WaLabError(f"A {what}'s name cannot be empty.")
    return composed(str(name))


def _in_memory(frames: Pixels, run_folder: Path, model: str | None, case: str | None, sample: str | None) -> Gathered:
    """A clip as a video inside the run, in a folder that is named after its content."""
    digest = hashlib.sha256(str(frames.shape).encode())
    digest.update(frames.data)
    name = f"clip_{digest.hexdigest()[:12]}"
    key = Key(model or "frames", case or name, sample or "")
    path = run_folder / "frames" / name
    return Gathered([Video(key, None, path)], frames=frames, paths=[path])


def _on_disk(items: list[Any], run_folder: Path, model: str | None, pattern: str | None) -> Found:
    """The videos that tables list, together with those under the other paths."""
    listed = []
    paths = []
    for item in items:
        if isinstance(item, pd.DataFrame):
            listed += listed_videos(item, model)
            continue
        if not isinstance(item, str | os.PathLike):
            raise WaLabError(f"Videos must be paths, tables that list them, or one clip, not {type(item).__name__}.")
        path = user_path(item)
        if is_table(path):
            listed += listed_videos(path, model)
        else:
            paths.append(path)

    found = Found([], [])
    if paths:
        found = find_videos(paths, model, pattern, known_cases=RunFolder(run_folder).cases())
    if listed:
        return Found(distinct(found.videos + listed), found.left_out)
    return found


def _check_labels(videos: list[Video]) -> None:
    """Refuse a label that is named like a column which scoring fills."""
    labels = {name for video in videos for name in video.labels}
    reserved = labels & (COLUMNS - set(CASE_FACTS))
    if reserved:
        raise WaLabError(
            f"A label cannot be called {min(reserved)!r}, which is a column of run.videos: choose another name."
        )


def _renamed(videos: list[Video], case: str | None, sample: str | None) -> list[Video]:
    """The one video, under the case and the sample that the user chose."""
    if len(videos) > 1:
        option = "case" if case else "sample"
        raise WaLabError(
            f"{option}= names one video, and there are {len(videos):,}. Leave it out, or score them one at a time."
        )
    video = videos[0]
    key = Key(video.key.model, case or video.key.case, sample or video.key.sample)
    return [replace(video, key=key)]
