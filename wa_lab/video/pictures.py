"""Still pictures, and the videos that are made of them: folders of frames, GIF, WebP and animated PNG.

imageio reads the pixels. Pillow is asked only for a file's header: its format, depth and length.
"""

from __future__ import annotations

import itertools
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import cv2
import imageio.v3 as iio
import numpy as np
from imageio.plugins.pillow import PillowPlugin
from PIL import Image, ImageFile, UnidentifiedImageError

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video.series import numbers, stranger
from wa_lab.video.source import (
    Pixels,
    VideoInfo,
    check_length,
    check_size,
    file_start,
    naming,
    present_frames,
    timing_warning,
)

# What the parsers raise on damaged files, besides OSError.
_ERRORS = (
    *(ValueError, TypeError, SyntaxError, EOFError, LookupError, RuntimeError),
    *(struct.error, Image.DecompressionBombError, cv2.error),
)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "AVIF")
_SIGNATURES = re.compile(rb"GIF8|\x89PNG|RIFF....WEBP|\xff\xd8\xff", re.DOTALL)
_PIXEL_FORMATS = {"RGB": "rgb24", "P": "pal8", "L": "gray", "LA": "ya8", "1": "monob"}
_DEEP_PIXEL_FORMATS = {"RGB": "rgb48", "RGBA": "rgba64"}


def is_picture(path: Path) -> bool:
    """Whether a file begins as a GIF, PNG, WebP or JPEG does, whatever its suffix says."""
    with naming(path):
        return bool(_SIGNATURES.match(file_start(path)))


def is_animated(path: Path) -> bool | None:
    """Whether a picture file holds several frames, from its header; None if that cannot be read."""
    try:
        with naming(path):
            start = file_start(path)
        if start[8:15] == b"WEBPVP8" and len(start) > 20:  # Pillow would read the whole file
            return start[15:16] == b"X" and bool(start[20] & 2)
        with _header(path) as header:
            return header.format in ("PNG", "GIF") and getattr(header, "is_animated", False)
    except VideoError:
        return None


def read_picture(path: PathLike) -> Pixels:
    """A picture as uint8 RGB: upright, with alpha dropped, and 16-bit values divided by 257."""
    path = Path(path)
    with _header(path) as header:
        if header.format == "TIFF" and header.mode in ("F", "I"):
            raise VideoError(f"{path}: holds signed or floating-point values; save it with 8 or 16 bits")
        data = path.read_bytes()  # imageio would take some names for archives
        if header.format == "GIF" or (header.mode in ("RGB", "RGBA") and not _is_deep(header)):
            return np.ascontiguousarray(iio.imread(data, plugin="pillow", index=0, mode="RGB", rotate=True))
        # Through Pillow, 16-bit colour loses its low byte, 16-bit grey turns white, and mirrored grey stays mirrored.
        header.load()  # OpenCV would fill in what is cut off
        pixels = iio.imread(data, plugin="opencv", index=0, flags=cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return (np.rint(pixels / 257) if pixels.dtype == np.uint16 else pixels).astype(np.uint8)


def probe_folder(path: Path) -> VideoInfo:
    files = _one_series(path)
    height, width = _read_frame(files[0]).shape[:2]
    steps = np.diff(np.array([numbers(file.name) for file in files], object), axis=0).T
    uneven = len(set(next((step for step in steps if step.any()), ()))) > 1
    warning = "frame numbers have gaps; scored as stored" if uneven else None
    with naming(path):
        frame_bytes = sum(file.stat().st_size for file in files) / len(files)
    return _describe(files[0], width, height, None, warning, frame_bytes)


def folder_frames(path: Path) -> Iterator[Pixels]:
    return map(_read_frame, _one_series(path))


def probe_animation(path: Path) -> VideoInfo:
    shapes, milliseconds = zip(*((frame.shape, delay) for frame, delay in _animation(path)), strict=True)
    delays = np.array(milliseconds) / 1000
    fps = float(1 / delays.mean()) if delays.all() else None
    with _header(path) as header:
        warning = timing_warning(delays, tick=0.01 if header.format == "GIF" else 0.001)
        return _describe(path, shapes[0][1], shapes[0][0], fps, warning, path.stat().st_size / len(delays))


def animation_frames(path: Path) -> Iterator[Pixels]:
    return (frame for frame, _ in _animation(path))


@contextmanager
def _header(path: Path) -> Iterator[ImageFile.ImageFile]:
    with naming(path, *_ERRORS):
        if not file_start(path):
            raise VideoError(f"{path}: is empty")
        Image.init()
        try:
            header = Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])
        except UnidentifiedImageError as error:
            raise VideoError(f"{path}: is damaged or not a picture") from error
        with header:
            check_size(path, header.width, header.height)
            yield header


def _is_deep(header: ImageFile.ImageFile) -> bool:
    """Whether it has 16 bits a channel. For colour, only the name of Pillow's unpacker tells."""
    return header.mode.startswith("I") or any(re.search(r";16[BLN]", str(tile[3])) for tile in header.tile)


def _describe(
    file: Path, width: int, height: int, fps: float | None, warning: str | None, frame_bytes: float
) -> VideoInfo:
    with _header(file) as header:
        codec, mode = str(header.format).lower(), header.mode
        pixels = _DEEP_PIXEL_FORMATS.get(mode, "gray16") if _is_deep(header) else _PIXEL_FORMATS.get(mode, mode.lower())
    bits = 8 * frame_bytes / (width * height)
    return VideoInfo(width, height, fps, warning, codec, pixels, pixel_aspect=1.0, bits_per_pixel=bits)


def _animation(path: Path) -> Iterator[tuple[Pixels, float]]:
    """Each frame, with the milliseconds that it lasts."""
    with _header(path) as header, path.open("rb") as file:
        if header.format == "GIF":
            # A GIF has no frame count, and Pillow ends one that is cut between frames silently.
            file.seek(max(0, path.stat().st_size - 1024))
            if not file.read().rstrip(b"\0\r\n ").endswith(b"\0;"):
                raise VideoError(f"{path}: is cut short: the GIF has no end mark")
            file.seek(0)
        check_length(path, declared := getattr(header, "n_frames", 1))
        if header.mode.startswith("I"):
            raise VideoError(f"{path}: 16-bit grey is read only from a folder of frames")
        first = int(header.info.get("default_image", False))  # an animated PNG's cover is not one of its frames
        index = -1
        with iio.imopen(file, "r", plugin="pillow") as reader:
            frames = cast(PillowPlugin, reader).iter(mode="RGB")
            for index, frame in itertools.islice(enumerate(frames), first, None):
                check_size(path, frame.shape[1], frame.shape[0])
                yield frame, reader.metadata(index=index).get("duration", 0)
        if index + 1 < declared:
            raise VideoError(f"{path}: is cut short: it holds {index + 1} of {declared} frames")


def _one_series(path: Path) -> list[Path]:
    files = present_frames(path)
    if other := stranger([file.name for file in files]):
        raise VideoError(f"{path}: holds more than one series of frames: {files[0].name} and {other}")
    return files


def _read_frame(file: Path) -> Pixels:
    if is_animated(file):
        raise VideoError(f"{file}: is an animation, not a frame; move it out of the folder of frames")
    return read_picture(file)
