"""Reading any video as a stream of uint8 RGB frames. Whatever goes wrong is a ``VideoError`` naming file and cause."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video import containers, pictures
from wa_lab.video.choice import Choice, scaled_size
from wa_lab.video.source import Pixels, VideoInfo, file_start, is_frames

_PICTURE_START = re.compile(rb"GIF8|\x89PNG|RIFF....WEBP|\xff\xd8\xff", re.DOTALL)


def probe(path: PathLike) -> VideoInfo:
    """The size and frame rate of a video, how it is stored, and what to beware of. Refuses a file that is cut short."""
    path = Path(path)
    return _reader(path).probe(path)


def read_frames(path: PathLike) -> Iterator[Pixels]:
    """Every stored frame in turn, upright, H×W×3."""
    path = Path(path)
    sizes = set()
    for index, frame in enumerate(_reader(path).frames(path)):
        height, width, _ = frame.shape
        sizes.add(frame.shape)
        if len(sizes) > 1:
            raise VideoError(f"{path} changes size at frame {index}, to {width}×{height}")
        yield frame


def _reader(path: Path) -> ModuleType:
    """The module that reads a video. Its content decides, and not its suffix."""
    return pictures if is_frames(path) or _PICTURE_START.match(file_start(path)) else containers


def chosen_frames(choice: Choice, frames: Iterable[Pixels], fps: float | None = None) -> Iterator[Pixels]:
    """The frames to measure, of all a video's frames at their stored size and rate."""
    step = choice.step(fps)
    if choice.frames:
        frames = islice(frames, *choice.frames)
    for frame in thinned(frames, step):
        height, width, _ = frame.shape
        box = choice.box(width, height)
        inside = frame[box.top :, box.left :][: box.height, : box.width]
        if inside.shape[:2] != (box.height, box.width):
            raise VideoError(f"the crop reaches beyond its {width}×{height} pixels")
        yield resize(inside, *choice.size(width, height))


def thinned(frames: Iterable[Pixels], step: float) -> Iterator[Pixels]:
    """The frames nearest to every ``step``-th, beginning with the first."""
    kept = 0
    for index, frame in enumerate(frames):
        if index >= round(kept * step):
            kept += 1
            yield frame


def resize(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """A picture at this size, by averaging areas. A contiguous one that has the size already is not copied."""
    if frame.shape[:2] == (height, width):
        return np.ascontiguousarray(frame)
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)


def fit(frame: np.ndarray, max_width: int, max_height: int) -> np.ndarray:
    """A picture shrunk to fit within a box, keeping its shape. It is never enlarged."""
    height, width = frame.shape[:2]
    scale = min(1, max_width / width, max_height / height)
    return resize(frame, *scaled_size(width, height, scale))
