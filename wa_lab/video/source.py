"""What counts as a video on disk, how large it may be, and how to tell that it changed. Nothing here decodes."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wa_lab.errors import VideoError
from wa_lab.files import PathLike

#: uint8 RGB, H×W×3; a clip is T×H×W×3.
Pixels = NDArray[np.uint8]

ANIMATION_SUFFIXES = (".gif", ".webp")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", *ANIMATION_SUFFIXES)

MAX_PIXELS = 8192 * 8192
MAX_FRAMES = 1_000_000

#: A frame's file name: the series it belongs to, and the last number in it.
FRAME_NAME = re.compile(r"(?!\.)(?P<before>.*?)(?P<number>[0-9]+)(?P<after>[^0-9]*)\.(?:png|jpe?g)", re.IGNORECASE)


@dataclass(frozen=True)
class VideoInfo:
    width: int  # after rotation, before any size cap
    height: int
    fps: float | None
    warning: str | None = None


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(f"{path}: a frame of {width}×{height} is over the limit of {MAX_PIXELS:,} pixels")


def check_length(path: Path, frame_count: int) -> None:
    if frame_count > MAX_FRAMES:
        raise VideoError(f"{path}: is over the limit of {MAX_FRAMES:,} frames")


@contextmanager
def naming(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn the system's errors, and a decoder's ``errors``, into a ``VideoError`` that names ``path``."""
    caught: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except caught as error:
        raise VideoError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error})") from error


def numbered_frames(folder: Path) -> list[re.Match[str]]:
    """The numbered pictures of a folder, as ``FRAME_NAME`` matches, with frame_2 before frame_10."""
    matches = filter(None, map(FRAME_NAME.fullmatch, os.listdir(folder)))
    return sorted(matches, key=lambda match: (int(match["number"]), match.string))


def exists(path: PathLike) -> bool:
    return os.path.exists(path)


def video_hash(path: PathLike) -> str:
    """The SHA-256 of a file; for a folder of frames, that of the frames' digests in order."""
    path = Path(path)
    with naming(path):
        if not path.is_dir():
            return _digest(path).hex()
        return hashlib.sha256(b"".join(_digest(path / frame.string) for frame in numbered_frames(path))).hexdigest()


def video_stamp(path: Path) -> str:
    """Size, modification time and change time. While they stand, the video need not be hashed again."""
    with naming(path):
        frames = [path / frame.string for frame in numbered_frames(path)] if path.is_dir() else []
        stats = [file.stat() for file in (path, *frames)]
    return ":".join(
        str(sum(getattr(stat, field) for stat in stats)) for field in ("st_size", "st_mtime_ns", "st_ctime_ns")
    )


def timing_warning(steps: NDArray[np.float64], tick: float) -> str | None:
    """A warning if the seconds between frames differ by more than rounding to a clock of ``tick`` seconds explains."""
    if len(steps) < 2:
        return None
    shortest, longest = steps.min(), steps.max()
    rounding = tick if shortest > 1.5 * tick else 0.0  # one tick against two is a merged frame, not rounding
    if longest - shortest <= rounding + 0.1 * shortest:
        return None
    return (
        f"frames last from {shortest * 1000:.0f} to {longest * 1000:.0f} ms "
        "(uneven timing or merged duplicates); scored as stored"
    )


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
