"""What counts as a video on disk, how large it may be, and how to tell that it changed. Nothing here decodes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video.series import frame_files, is_series

#: uint8 RGB, H×W×3; a clip is T×H×W×3.
Pixels = NDArray[np.uint8]

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".gif", ".webp")

MAX_PIXELS = 8192 * 8192
MAX_FRAMES = 1_000_000


@dataclass(frozen=True)
class VideoInfo:
    width: int  # after rotation, before any size cap
    height: int
    fps: float | None
    warning: str | None = None
    codec: str | None = None
    pixel_format: str | None = None  # as FFmpeg names it
    colour: str | None = None  # the tags; None if there are none
    pixel_aspect: float | None = None  # a pixel's width over its height, after rotation
    bits_per_pixel: float | None = None  # of the stored frames, without sound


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


def file_start(path: PathLike) -> bytes:
    """A file's first bytes, which tell its format. A pipe, which would wait for its writer, has none."""
    if not os.stat(path).st_size:
        return b""
    with open(path, "rb") as file:
        return file.read(32)


def is_frames(path: Path) -> bool:
    """Whether ``path`` is a folder of frames, or one series within a folder, and not a file."""
    return os.path.isdir(path) or is_series(path)


def exists(path: PathLike) -> bool:
    """Whether a stored path is still there: a file, a folder, or a series such as ``folder/cat_*.png``."""
    path = Path(path)
    try:
        return bool(frame_files(path)) if is_series(path) else path.exists()
    except OSError:
        return False


def present_frames(path: Path) -> list[Path]:
    """The frames of a folder or a series, in order. There is at least one."""
    with naming(path):
        files = frame_files(path)
    if not files:
        raise VideoError(f"{path}: holds no numbered frames")
    check_length(path, len(files))
    return files


def video_hash(path: PathLike) -> str:
    """The SHA-256 of a file; for frames, that of their digests in order."""
    path = Path(path)
    with naming(path):
        if not is_frames(path):
            return _digest(path).hex()
        return hashlib.sha256(b"".join(map(_digest, present_frames(path)))).hexdigest()


def video_stamp(path: Path) -> str:
    """Size, modification time and change time. While they stand, the video need not be hashed again."""
    with naming(path):
        files = [] if is_series(path) else [path]
        stats = [file.stat() for file in files + (present_frames(path) if is_frames(path) else [])]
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
