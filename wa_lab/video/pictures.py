"""Still pictures, and the videos that are made of them: folders of frames, GIF and WebP."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video.source import Pixels, VideoInfo, check_length, check_size, naming, numbered_frames, timing_warning

# What Pillow's parsers raise on damaged files, besides OSError.
_PILLOW_ERRORS = (ValueError, SyntaxError, EOFError, IndexError, struct.error, Image.DecompressionBombError)


def read_picture(path: PathLike) -> Pixels:
    """A picture as uint8 RGB: upright, with alpha dropped, and 16-bit values divided by 257."""
    path = Path(path)
    with _open(path):  # checks the size from the header
        data = np.fromfile(path, np.uint8)
    # Pillow cannot decode 16-bit colour, and turns 16-bit grey white.
    with naming(path, cv2.error):
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise VideoError(f"{path}: is cut short or damaged")
    if bgr.dtype == np.uint16:
        bgr = np.rint(bgr / 257)
    return np.ascontiguousarray(bgr[..., ::-1], dtype=np.uint8)


def probe_folder(folder: Path) -> VideoInfo:
    files = _frame_files(folder)
    height, width = read_picture(files[min(files)]).shape[:2]
    uneven = len(set(np.diff(list(files)))) > 1
    return VideoInfo(width, height, None, "frame numbers have gaps; scored as stored" if uneven else None)


def folder_frames(folder: Path) -> Iterator[Pixels]:
    return map(read_picture, _frame_files(folder).values())


def probe_animation(path: Path) -> VideoInfo:
    with _open(path) as image:
        delays = np.array([frame.info.get("duration", 0) for frame in _animation(path, image)]) / 1000
        tick = 0.01 if image.format == "GIF" else 0.001
        fps = float(1 / delays.mean()) if delays.all() else None
        return VideoInfo(image.width, image.height, fps, timing_warning(delays, tick))


def animation_frames(path: Path) -> Iterator[Pixels]:
    with _open(path) as image:
        for frame in _animation(path, image):
            yield np.array(frame.convert("RGB"))


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    with naming(path, *_PILLOW_ERRORS):
        try:
            image = Image.open(path, formats=("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"))
        except UnidentifiedImageError as error:
            raise VideoError(f"{path}: is empty, damaged or not a picture") from error
        with image:
            check_size(path, image.width, image.height)
            yield image


def _animation(path: Path, image: Image.Image) -> Iterator[Image.Image]:
    if image.format == "GIF":
        # A GIF has no frame count, and Pillow ends one that is cut between frames silently.
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1024))
            if not file.read().rstrip(b"\0\r\n ").endswith(b"\0;"):
                raise VideoError(f"{path}: is cut short: the GIF has no end mark")
    check_length(path, getattr(image, "n_frames", 1))
    for frame in ImageSequence.Iterator(image):
        check_size(path, frame.width, frame.height)
        frame.load()  # WebP tells a frame's delay only now
        yield frame


def _frame_files(folder: Path) -> dict[int, Path]:
    """A folder's frames by number, in order."""
    with naming(folder):
        frames = numbered_frames(folder)
    if not frames:
        raise VideoError(f"{folder}: holds no numbered PNG or JPEG frames")
    check_length(folder, len(frames))
    files: dict[int, Path] = {}
    for frame in frames:
        number = int(frame["number"])
        if number in files or frame.group("before", "after") != frames[0].group("before", "after"):
            other = files[number].name if number in files else frames[0].string
            raise VideoError(f"{folder}: holds more than one series of frames: {other} and {frame.string}")
        files[number] = folder / frame.string
    return files
