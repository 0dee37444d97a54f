"""Reading any video as a stream of uint8 RGB frames. Whatever goes wrong is a ``VideoError`` naming file and cause."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video import containers, pictures
from wa_lab.video.shrink import resize
from wa_lab.video.sizes import capped_size
from wa_lab.video.source import Pixels, VideoInfo, is_frames


def probe(path: PathLike) -> VideoInfo:
    """The size and frame rate of a video file or of frames, how it is stored, and what to beware of in it."""
    path = Path(path)
    if is_frames(path):
        return pictures.probe_folder(path)
    if pictures.is_picture(path):
        return pictures.probe_animation(path)
    return containers.probe(path)


def read_frames(path: PathLike, *, max_side: int | None = None) -> Iterator[Pixels]:
    """Every stored frame in turn, upright, H×W×3, and shrunk as the benchmark does if a side exceeds ``max_side``."""
    path = Path(path)
    for index, frame in enumerate(_stored_frames(path)):
        height, width = frame.shape[:2]
        size = f"{width}×{height}"
        if index == 0:
            first_size = size
        if size != first_size:
            raise VideoError(f"{path}: frame {index} is {size}, but the first is {first_size}")
        yield resize(frame, *capped_size(width, height, max_side))


def _stored_frames(path: Path) -> Iterator[Pixels]:
    if is_frames(path):
        return pictures.folder_frames(path)
    if pictures.is_picture(path):
        return pictures.animation_frames(path)
    return containers.frames(path)
