"""Pictures, per-pixel maps and videos as the panels of a scene, encoded for web/scenes.js.

A panel is a dict. One that the browser draws on a canvas holds this geometry, all in pixels and x first:

    frame   the size of the whole frame
    box     the left, top, width and height of the part of the frame that the panel covers
    shape   the size of what is sent, which a report makes smaller than the box
    block   how many pixels of the box one sent pixel stands for, along a side
"""

from __future__ import annotations

import io
import math
import zlib
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from PIL import Image

from wa_lab.display.html import data_url
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels

Panel = dict[str, Any]

#: The longest side of a picture in a report, in pixels.
_LOSSY_SIDE = 640


class ColourScale(TypedDict):
    """A map's title and unit, and the values at the two ends of its colours."""

    title: str
    best: float
    worst: float
    unit: str


@dataclass(frozen=True)
class Encoder:
    """Makes the panels of one frame. They keep every pixel, unless ``most`` limits a map to about that many values.

    Then, as in reports, a map holds the means of square blocks to two digits, and pictures are compressed.
    """

    frame: Pixels
    most: int | None = None

    @property
    def _is_lossy(self) -> bool:
        return bool(self.most)

    def picture(self, title: str, pixels: Pixels) -> Panel:
        """The panel of an RGB picture of the frame's size."""
        sent = fit(pixels, _LOSSY_SIDE, _LOSSY_SIDE) if self._is_lossy else pixels
        return {
            "kind": "picture",
            "title": title,
            "note": "",
            "data": picture_url(sent, lossy=self._is_lossy),
            "lossy": self._is_lossy,
            "frame": _size(self.frame),
            "box": (0, 0, *_size(pixels)),
            "shape": _size(sent),
            "block": pixels.shape[1] / sent.shape[1],
        }

    def map(self, values: np.ndarray, scale: ColourScale, note: str, margin: int = 0) -> Panel:
        """The panel of H×W values, or of H×W×2 vectors of flow, which lack ``margin`` pixels on each side.

        ``note`` stands beside the title while the pointer is elsewhere.
        """
        block = self._block()
        sent = block_means(np.atleast_3d(values), block)
        holds_vectors = sent.shape[2] == 2
        return {
            "kind": "flow" if holds_vectors else "map",
            "title": scale["title"],
            "note": note,
            "data": _float16_url(sent, lossy=self._is_lossy),
            "digits": 2 if self._is_lossy else 3,
            "scale": scale,
            "frame": _size(self.frame),
            "box": (margin, margin, *_size(values)),
            "shape": _size(sent),
            "block": block,
        }

    def pending(self, title: str) -> Panel:
        """A panel that keeps the place of a map that is still being computed."""
        return {"kind": "pending", "title": title, "data": "", "frame": _size(self.frame)}

    def _block(self) -> int:
        """The side of the squares whose means leave about ``most`` values of the frame."""
        if not self.most:
            return 1
        width, height = _size(self.frame)
        return math.ceil(math.sqrt(width * height / self.most))


def video_panel(title: str, mp4: bytes) -> Panel:
    """A panel that plays ``mp4`` in a loop."""
    return {"kind": "video", "title": title, "data": data_url("video/mp4", mp4)}


def block_means(values: np.ndarray, block: int) -> np.ndarray:
    """H×W×C values as the means of ``block`` × ``block`` pixels. Blocks at the far edges may be smaller."""
    if block == 1:
        return values
    for axis in (0, 1):
        length = values.shape[axis]
        starts = np.arange(0, length, block)
        sizes = np.diff(starts, append=length)
        other_axes = [other for other in range(3) if other != axis]
        values = np.add.reduceat(values, starts, axis) / np.expand_dims(sizes, other_axes)
    return values


def picture_url(pixels: Pixels, *, lossy: bool) -> str:
    """An RGB picture as a data URL: a JPEG if ``lossy``, or else a PNG that is quick to make."""
    image = Image.fromarray(pixels)
    file = io.BytesIO()
    if lossy:
        image.save(file, "JPEG", quality=85)
        return data_url("image/jpeg", file.getvalue())
    image.save(file, "PNG", compress_level=1)
    return data_url("image/png", file.getvalue())


def _float16_url(values: np.ndarray, *, lossy: bool) -> str:
    """H×W×C values as a data URL of float16 planes: all high bytes and then all low bytes, which compresses well."""
    planes = np.moveaxis(values, 2, 0)
    bits = planes.astype(np.float16).view(np.uint16)
    if lossy:  # round the mantissa from 10 bits to 6
        bits += 8
        bits &= 0xFFF0
    high_then_low = np.stack([bits >> 8, bits & 0xFF]).astype(np.uint8)
    packed = zlib.compress(high_then_low.tobytes(), level=6 if lossy else 1)
    return data_url("application/octet-stream", packed)


def _size(array: np.ndarray) -> tuple[int, int]:
    """The width and height of a picture or a map."""
    return array.shape[1], array.shape[0]
