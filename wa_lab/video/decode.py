"""Reading any video as a stream of uint8 RGB frames. Whatever goes wrong is a ``VideoError`` naming file and cause."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import cv2

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video import containers, pictures
from wa_lab.video.pictures import read_picture
from wa_lab.video.source import Pixels, VideoInfo, is_frames, video_hash

__all__ = ["VideoInfo", "capped_size", "probe", "read_frames", "read_picture", "resize", "video_hash"]


def probe(path: PathLike) -> VideoInfo:
    """The size and frame rate of a video file or of frames, how it is stored, and what to beware of in it."""
    path = Path(path)
    if is_frames(path):
        return pictures.probe_folder(path)
    return pictures.probe_animation(path) if pictures.is_picture(path) else containers.probe(path)


def read_frames(path: PathLike, *, max_side: int | None = None) -> Iterator[Pixels]:
    """Every stored frame in turn, upright, H×W×3, and shrunk as the benchmark does if a side exceeds ``max_side``."""
    path = Path(path)
    if is_frames(path):
        frames = pictures.folder_frames(path)
    elif pictures.is_picture(path):
        frames = pictures.animation_frames(path)
    else:
        frames = containers.frames(path)

    first = None
    for index, frame in enumerate(frames):
        height, width = frame.shape[:2]
        first = first or (width, height)
        if (width, height) != first:
            raise VideoError(f"{path}: frame {index} is {width}×{height}, but the first is {first[0]}×{first[1]}")
        yield resize(frame, *capped_size(width, height, max_side))


def capped_size(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """The benchmark's size cap: no upscaling, ties round to even, and odd sides stay odd."""
    if max_side is None or max(width, height) <= max_side:
        return width, height
    scale = max_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(frame: Pixels, width: int, height: int) -> Pixels:
    if frame.shape[:2] == (height, width):
        return frame
    return cast(Pixels, cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA))
