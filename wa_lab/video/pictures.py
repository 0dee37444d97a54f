"""Still pictures, and the videos that are made of them: folders of frames, GIF, WebP and animated PNG.

imageio reads the pixels. Pillow is asked only for a file's header: its format, depth and length.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import imageio.v3 as iio
import numpy as np
from imageio.plugins.pillow import PillowPlugin
from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.video.oddity import Oddity, warning_text
from wa_lab.video.rates import GIF_TICK, uneven_times
from wa_lab.video.series import numbers, stranger
from wa_lab.video.source import Pixels, VideoInfo, check_length, check_size, file_start, naming, present_frames

# What the parsers raise on damaged files, besides OSError.
_ERRORS = (
    ValueError,
    TypeError,
    SyntaxError,
    EOFError,
    LookupError,
    RuntimeError,
    struct.error,
    Image.DecompressionBombError,
    cv2.error,
)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "AVIF")
_SIGNATURES = re.compile(rb"GIF8|\x89PNG|RIFF....WEBP|\xff\xd8\xff", re.DOTALL)
# A WebP of the extended kind, X, has a byte of flags after the size of its first chunk.
_WEBP_START = re.compile(rb".{8}WEBPVP8(?P<kind>.).{4}(?P<flags>.)", re.DOTALL)
_WEBP_ANIMATION_FLAG = 0b10
_MILLISECOND = 0.001

# From Pillow's modes to FFmpeg's names.
_PIXEL_FORMATS = {"RGB": "rgb24", "P": "pal8", "L": "gray", "LA": "ya8", "1": "monob"}
_DEEP_PIXEL_FORMATS = {"RGB": "rgb48", "RGBA": "rgba64"}


class _TimedFrame(NamedTuple):
    pixels: Pixels
    milliseconds: float


def is_picture(path: Path) -> bool:
    """Whether a file begins as a GIF, PNG, WebP or JPEG does, whatever its suffix says."""
    with naming(path):
        return bool(_SIGNATURES.match(file_start(path)))


def is_animated(path: Path) -> bool | None:
    """Whether a picture file holds several frames, from its header; None if that cannot be read."""
    try:
        with naming(path):
            webp = _WEBP_START.match(file_start(path))
        if webp:  # Pillow would read the whole file
            return webp["kind"] == b"X" and bool(ord(webp["flags"]) & _WEBP_ANIMATION_FLAG)
        with _header(path) as header:
            return header.format in ("PNG", "GIF") and getattr(header, "is_animated", False)
    except VideoError:
        return None


def read_picture(path: PathLike) -> Pixels:
    """A picture as uint8 RGB: upright, with alpha dropped, and 16-bit values divided by 257."""
    path = Path(path)
    with _header(path) as header:
        if header.format == "TIFF" and header.mode in ("F", "I"):
            raise VideoError(f"{path} holds signed or floating-point values; save it with 8 or 16 bits")
        data = path.read_bytes()  # imageio would take some names for archives
        is_usual_colour = header.mode in ("RGB", "RGBA") and not _is_deep(header)
        if is_usual_colour or header.format == "GIF":
            return np.ascontiguousarray(iio.imread(data, plugin="pillow", index=0, mode="RGB", rotate=True))
        # Through Pillow, 16-bit colour loses its low byte, 16-bit grey turns white, and mirrored grey stays mirrored.
        header.load()  # OpenCV would fill in what is cut off
        pixels = iio.imread(data, plugin="opencv", index=0, flags=cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels.dtype == np.uint16:
        pixels = np.rint(pixels / 257)
    return pixels.astype(np.uint8)


def probe_folder(path: Path) -> VideoInfo:
    """What the first of a folder's or a series' frames, and the names of all, say about the video."""
    files = _one_series(path)
    first_frame = _read_frame(files[0])
    with naming(path):
        size = sum(file.stat().st_size for file in files)
    gaps = Oddity.of("number_gaps") if _has_gaps(files) else None
    return _info(files[0], first_frame, fps=None, oddity=gaps, frame_bytes=size / len(files))


def folder_frames(path: Path) -> Iterator[Pixels]:
    """The frames of a folder or of a series, in order."""
    return map(_read_frame, _one_series(path))


def probe_animation(path: Path) -> VideoInfo:
    """What a GIF, WebP or PNG says about its video. Every frame is read, since each holds its own time."""
    frames = _animation(path)
    first = next(frames)
    milliseconds = [first.milliseconds] + [frame.milliseconds for frame in frames]
    seconds = np.array(milliseconds) / 1000
    fps = float(1 / seconds.mean()) if seconds.all() else None
    with _header(path) as header:
        tick = GIF_TICK if header.format == "GIF" else _MILLISECOND
        size = path.stat().st_size
    return _info(path, first.pixels, fps=fps, oddity=uneven_times(seconds, tick), frame_bytes=size / len(seconds))


def animation_frames(path: Path) -> Iterator[Pixels]:
    """The frames of a GIF, WebP or PNG, in order."""
    return (frame.pixels for frame in _animation(path))


@contextmanager
def _header(path: Path) -> Iterator[ImageFile]:
    """A picture that is open but not yet decoded. Within the block, a parser's errors become a ``VideoError``."""
    with naming(path, *_ERRORS):
        if not file_start(path):
            raise VideoError(f"{path} is empty")
        Image.init()
        try:
            header = Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])
        except UnidentifiedImageError as error:
            raise VideoError(f"{path} is damaged or not a picture") from error
        with header:
            check_size(path, header.width, header.height)
            yield header


def _is_deep(header: ImageFile) -> bool:
    """Whether a picture has 16 bits a channel. For colour, only the name of Pillow's unpacker tells."""
    if header.mode.startswith("I"):
        return True
    return any(re.search(r";16[BLN]", str(unpacker)) for *_, unpacker in header.tile)


def _pixel_format(header: ImageFile) -> str:
    if _is_deep(header):
        return _DEEP_PIXEL_FORMATS.get(header.mode, "gray16")
    return _PIXEL_FORMATS.get(header.mode, header.mode.lower())


def _info(file: Path, frame: Pixels, *, fps: float | None, oddity: Oddity | None, frame_bytes: float) -> VideoInfo:
    """The facts of a video whose first ``frame`` is stored in ``file``."""
    height, width = frame.shape[:2]
    with _header(file) as header:
        return VideoInfo(
            width,
            height,
            fps,
            warning_text([oddity]),
            codec=str(header.format).lower(),
            pixel_format=_pixel_format(header),
            pixel_aspect=1.0,
            bits_per_pixel=8 * frame_bytes / (width * height),
        )


def _animation(path: Path) -> Iterator[_TimedFrame]:
    """Each frame of an animation, with the time that it lasts. There is at least one."""
    with _header(path) as header:
        if header.format == "GIF":
            _check_end_mark(path)
        declared = getattr(header, "n_frames", 1)
        check_length(path, declared)
        if header.mode.startswith("I"):
            raise VideoError(f"{path} is 16-bit grey, which is read only from a folder of frames")
        has_cover = header.info.get("default_image", False)  # an animated PNG's cover is not one of its frames

        count = 0
        with path.open("rb") as file, iio.imopen(file, "r", plugin="pillow") as reader:
            for index, pixels in enumerate(cast(PillowPlugin, reader).iter(mode="RGB")):
                count += 1
                if has_cover and index == 0:
                    continue
                height, width = pixels.shape[:2]
                check_size(path, width, height)
                yield _TimedFrame(pixels, reader.metadata(index=index).get("duration", 0))
        if count < declared:
            raise VideoError(f"{path} is cut short: it holds {count} of {declared} frames")


def _check_end_mark(gif: Path) -> None:
    """Refuse a cut GIF. It has no frame count, and Pillow silently ends one that is cut between frames."""
    with gif.open("rb") as file:
        file.seek(max(0, gif.stat().st_size - 1024))
        ending = file.read().rstrip(b"\0\r\n ")
    if not ending.endswith(b"\0;"):
        raise VideoError(f"{gif} is cut short: the GIF has no end mark")


def _one_series(path: Path) -> list[Path]:
    """The files of a video's frames. Refuses those of more than one video."""
    files = present_frames(path)
    other = stranger([file.name for file in files])
    if other:
        raise VideoError(f"{path} holds more than one series of frames: {files[0].name} and {other}")
    return files


def _has_gaps(files: list[Path]) -> bool:
    """Whether the first number that changes from name to name does so in unequal steps."""
    numbers_of_names = [numbers(file.name) for file in files]
    for column in zip(*numbers_of_names, strict=True):
        steps = {after - before for before, after in pairwise(column)}
        if any(steps):
            return len(steps) > 1
    return False


def _read_frame(file: Path) -> Pixels:
    if is_animated(file):
        raise VideoError(f"{file} is an animation, not a frame; move it out of the folder of frames")
    return read_picture(file)
