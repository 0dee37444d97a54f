"""Still pictures, and the videos that are made of them: folders of frames, GIF, WebP and animated PNG."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video.choice import GIF_TICK
from wa_lab.video.source import (
    Pixels,
    VideoInfo,
    check_limits,
    file_start,
    is_frames,
    naming,
    present_frames,
    to_pixels,
    uneven_times,
)

# What the parsers raise on damaged files, besides OSError.
_ERRORS = (ValueError, TypeError, SyntaxError, EOFError, LookupError, RuntimeError, struct.error, cv2.error)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "AVIF")
_MILLISECOND = 0.001

# From Pillow's modes to FFmpeg's names.
_PIXEL_FORMATS = {"RGB": "rgb24", "P": "pal8", "L": "gray", "LA": "ya8", "1": "monob"}
_DEEP_PIXEL_FORMATS = {"RGB": "rgb48", "RGBA": "rgba64"}


def is_animated(path: Path) -> bool | None:
    """Whether a picture file holds several frames; None if it cannot be opened."""
    try:
        with _open(path) as image:
            return _moves(image)
    except VideoError:
        return None


def read_picture(path: PathLike, *, as_frame: bool = False) -> Pixels:
    """A picture as uint8 RGB: upright, with alpha dropped, and 16-bit values divided by 257.

    Of an animation it is the first frame, unless the picture is read ``as_frame`` of a folder.
    """
    with _open(Path(path)) as image:
        if as_frame and _moves(image):
            raise VideoError(f"{path} is an animation, not a frame; move it out of the folder of frames")
        if image.format == "TIFF" and image.mode in ("F", "I"):
            raise VideoError(f"{path} holds signed or floating-point values; save it with 8 or 16 bits")
        is_deep = _is_deep(image)
        ImageOps.exif_transpose(image, in_place=True)  # it loads the pixels, and so refuses a cut file
        if not is_deep and image.mode != "CMYK":
            image.info.pop("transparency", None)
            return np.array(image.convert("RGB"))
        # Pillow drops the low byte of 16-bit colour, turns 16-bit grey white, and rounds CMYK unlike the benchmark.
        levels: Any = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        return to_pixels(np.flip(levels, 2) / (257 if is_deep else 1))


def probe(path: Path) -> VideoInfo:
    """What the first picture of a folder, series or animation, and the names or times of all, say about the video."""
    height, width, _ = next(frames(path)).shape
    if is_frames(path):
        files = present_frames(path)
        count = len(files)
        steps = {after - before for before, after in pairwise(_frame_numbers(path, files))}
        fps = None
        warning = "frame numbers have gaps; scored as stored" if len(steps) > 1 else None
    else:
        files = [path]
        seconds = np.array([image.info.get("duration", 0) for image in _animation(path)]) / 1000
        count = len(seconds)
        fps = float(1 / seconds.mean()) if seconds.all() else None
        warning = uneven_times(seconds, GIF_TICK if file_start(path).startswith(b"GIF") else _MILLISECOND)

    with _open(files[0]) as image:
        bits_per_pixel = 8 * sum(file.stat().st_size for file in files) / count / (width * height)
        codec = str(image.format).lower()
        if _is_deep(image):
            pixel_format = _DEEP_PIXEL_FORMATS.get(image.mode, "gray16")
        else:
            pixel_format = _PIXEL_FORMATS.get(image.mode, image.mode.lower())
    return VideoInfo(width, height, fps, warning, codec, pixel_format, pixel_aspect=1.0, bits_per_pixel=bits_per_pixel)


def frames(path: Path) -> Iterator[Pixels]:
    """The frames of a folder, series or animation, in order."""
    if not is_frames(path):
        return (np.array(image.convert("RGB")) for image in _animation(path))
    files = present_frames(path)
    _frame_numbers(path, files)
    return (read_picture(file, as_frame=True) for file in files)


@contextmanager
def _open(path: Path) -> Iterator[ImageFile]:
    """A picture that is open but not yet decoded. Within the block, a parser's errors become a ``VideoError``."""
    file_start(path)
    with naming(path, Image.DecompressionBombError, *_ERRORS):
        try:
            image = Image.open(path, formats=_FORMATS)
        except UnidentifiedImageError as error:
            raise VideoError(f"{path} is damaged or not a picture") from error
        with image:
            check_limits(path, *image.size)
            yield image


def _moves(image: ImageFile) -> bool:
    """Whether a picture is an animation. A photograph or a scan may hold further pictures without being one."""
    return image.format in ("PNG", "GIF", "WEBP") and getattr(image, "is_animated", False)


def _is_deep(image: ImageFile) -> bool:
    """Whether a picture has 16 bits a channel. For colour, only the name of Pillow's unpacker tells, until it loads."""
    return image.mode.startswith("I") or bool(re.search(";16[BLN]", str(image.tile)))


def _animation(path: Path) -> Iterator[ImageFile]:
    """An animation's image, loaded at each of its frames in turn."""
    with _open(path) as image:
        if image.format == "GIF":  # it has no frame count, and Pillow silently ends one that is cut between frames
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - 1024))
                if not file.read().rstrip(b"\0\r\n ").endswith(b"\0;"):
                    raise VideoError(f"{path} is cut short: the GIF has no end mark")
        if image.mode.startswith("I"):
            raise VideoError(f"{path} is 16-bit grey, which is read only from a folder of frames")
        count = getattr(image, "n_frames", 1)
        first = image.info.get("default_image", 0)  # an animated PNG's cover is not one of its frames
        for index in range(first, count):
            try:
                image.seek(index)
            except EOFError:
                raise VideoError(f"{path} is cut short: it holds {index} of {count} frames") from None
            check_limits(path, *image.size, count)
            image.load()
            yield image


def _frame_numbers(path: Path, files: list[Path]) -> tuple[int, ...]:
    """The number of each frame: the first that changes from name to name. Refuses the frames of several videos."""
    forms = {re.sub("[0-9]+", "*", file.stem) for file in files}
    numbers = [map(int, re.findall("[0-9]+", file.stem)) for file in files]
    columns = zip(*numbers, strict=False)
    changing = next((column for column in columns if len(set(column)) > 1), (0,))
    if len(forms) > 1 or len(set(changing)) < len(files):
        raise VideoError(
            f"{path} holds more than one series of frames, from {files[0].name} to {files[-1].name}. Name each series "
            "with --pattern, such as '{model}/{case}_*.png'"
        )
    return changing
