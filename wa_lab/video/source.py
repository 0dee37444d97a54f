"""What counts as a video on disk, what is recorded of it, and how to tell that it changed. Nothing here decodes.

A video is a file, a folder of numbered pictures, or a series: some of a folder's pictures. A series is named like its
pictures, with a star for the frame number: ``cat_*_.png``.
"""

import hashlib
import os
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wa_lab.errors import VideoError
from wa_lab.files import PathLike, file_hash, naming_errors
from wa_lab.names import natural

#: uint8 RGB, H×W×3; a clip is T×H×W×3.
Pixels = NDArray[np.uint8]

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".gif", ".webp")
#: Beside frames in these formats, pictures in any other are not frames of the folder.
_USUAL_SUFFIXES = (".png", ".jpg", ".jpeg")
PICTURE_SUFFIXES = (*_USUAL_SUFFIXES, ".webp", ".avif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")

MAX_PIXELS = 8192 * 8192
MAX_FRAMES = 1_000_000
_JITTER = 0.1  # of a frame's time: frames that differ by less, beyond rounding, are evenly timed

#: How far a constant strip reaches into the frame from each side, as a share of the width or height.
BORDERS = ("border_left", "border_right", "border_top", "border_bottom")
#: The columns of ``run.videos`` that ``describe`` fills.
FACTS = ("repeated_share", "sharpness", "contrast", "constant_share", "cuts", *BORDERS, "travel", "travel_version")
#: Which definition a stored ``travel`` follows. Release 1.2 stored the first, a slope, and no version.
TRAVEL_VERSION = 2


@dataclass(frozen=True)
class VideoInfo:
    """What is known of a video before it is measured. Each field is a column of ``run.videos``."""

    width: int  # after rotation, before any size cap
    height: int
    fps: float | None
    warning: str | None = None  # what is odd about it, in phrases that are joined by "; "
    codec: str | None = None
    pixel_format: str | None = None  # as FFmpeg names it
    colour: str | None = None  # the tags; None if there are none
    pixel_aspect: float | None = None  # a pixel's width over its height, after rotation
    bits_per_pixel: float | None = None  # of the stored frames, without sound


def to_pixels(levels: np.ndarray) -> Pixels:
    """Levels on the scale of 0 to 255, rounded and clipped to uint8."""
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def check_limits(video: PathLike, width: int = 0, height: int = 0, frames: int = 0) -> None:
    """Refuse a video that is too large or too long."""
    if width * height > MAX_PIXELS:
        raise VideoError(f"{video}: a frame of {width}×{height} is over the limit of {MAX_PIXELS:,} pixels")
    if frames > MAX_FRAMES:
        raise VideoError(f"{video} is over the limit of {MAX_FRAMES:,} frames")


def uneven_times(seconds: np.ndarray, tick: float) -> str | None:
    """A warning if the ``seconds`` that frames last differ by more than a clock of ``tick`` seconds explains."""
    if not len(seconds):
        return None
    shortest = seconds.min()
    longest = seconds.max()
    rounding = tick if shortest > 1.5 * tick else 0  # one tick against two is a merged frame, not rounding
    if longest - shortest <= rounding + _JITTER * shortest:
        return None
    span = f"from {1000 * shortest:.0f} to {1000 * longest:.0f} ms"
    return f"frames last {span} (uneven timing or merged duplicates); scored as stored"


def naming(path: Path, *errors: type[Exception]) -> AbstractContextManager[None]:
    """A block in which the system's errors, and a decoder's ``errors``, become a ``VideoError`` that names ``path``."""
    return naming_errors(path, "read", *errors, raised=VideoError)


def file_start(path: Path) -> bytes:
    """A file's first bytes, which tell its format. Refuses a file that only stands in for its content."""
    with naming(path):
        if not path.stat().st_size:  # also a pipe, which would wait for its writer
            raise VideoError(f"{path} is empty")
        with path.open("rb") as file:
            start = file.read(32)
    if start.startswith(b"version https://git-lfs"):
        raise VideoError(f"{path} is a Git LFS pointer; fetch the file itself with `git lfs pull`")
    return start


def is_series(path: Path) -> bool:
    """Whether ``path`` names one series of frames within a folder."""
    return "*" in path.name and path.name.lower().endswith(PICTURE_SUFFIXES) and not os.path.lexists(path)


def frame_files(path: Path) -> list[Path]:
    """The frames of a folder or of a series, in order."""
    folder = path.parent if is_series(path) else path
    numbered = filter(re.compile(r"(?!\.).*[0-9]").match, os.listdir(folder))
    names = [name for name in numbered if name.lower().endswith(PICTURE_SUFFIXES)]
    if folder == path:
        names = [name for name in names if name.lower().endswith(_USUAL_SUFFIXES)] or names
    else:
        own_name = re.escape(path.name).replace(r"\*", r"(?:[0-9]++|\*)")  # a star may also be one in the files' names
        names = [name for name in names if re.fullmatch(own_name, name)]
    return [folder / name for name in sorted(names, key=natural)]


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
        raise VideoError(f"{path} holds no numbered frames")
    check_limits(path, frames=len(files))
    return files


def video_hash(path: PathLike) -> str:
    """The SHA-256 of a file; for frames, that of their binary digests in order."""
    path = Path(path)
    with naming(path):
        if not is_frames(path):
            return file_hash(path)
        digests = "".join(map(file_hash, present_frames(path)))
    return hashlib.sha256(bytes.fromhex(digests)).hexdigest()


def video_stamp(path: Path) -> str:
    """A video's size, modification time and change time as text. While it stands, the hash need not be taken again.

    For frames, each of the three is summed over the files and their folder.
    """
    files = [] if is_series(path) else [path]
    if is_frames(path):
        files += present_frames(path)
    with naming(path):
        stats = [file.stat() for file in files]
    size = sum(stat.st_size for stat in stats)
    modified = sum(stat.st_mtime_ns for stat in stats)
    changed = sum(stat.st_ctime_ns for stat in stats)
    return f"{size}:{modified}:{changed}"
