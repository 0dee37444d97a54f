"""Pictures and per-pixel maps, encoded for web/panels.js."""

from __future__ import annotations

import io
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from wa_lab.display.html import data_url
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.video.preview import fit
from wa_lab.video.source import Pixels

Panel = dict[str, Any]

#: Each map's title, and the ends of its colour scale, which are the same for every frame, video and model.
SCALES: dict[str, dict[str, Any]] = {
    "flow": {"title": "Forward flow", "best": 0, "worst": 16, "unit": "px"},
    "error": {"title": "Round-trip error", "best": 0, "worst": 8, "unit": "px"},
    "squared_error": {"title": "Squared error", "best": 0, "worst": 2000, "unit": "levels²"},
    "ssim": {"title": "SSIM", "best": 1, "worst": 0, "unit": "SSIM"},
    "lpips": {"title": "LPIPS", "best": 0, "worst": 0.4, "unit": "LPIPS"},
}
_LOSSY_SIDE = 640


@dataclass(frozen=True)
class Encoder:
    """Panels for one frame. They keep every pixel, unless ``most`` limits a map to about that many values.

    Then, as in reports, a map holds the means of square blocks to two digits, and pictures are compressed.
    """

    frame: Pixels
    most: int | None = None

    def picture(self, title: str, pixels: Pixels) -> Panel:
        shown = fit(pixels, _LOSSY_SIDE, _LOSSY_SIDE) if self.most else pixels
        panel = self._panel("picture", title, pixels, shown, picture_url(shown, lossy=bool(self.most)))
        return panel | {"block": pixels.shape[1] / shown.shape[1], "lossy": bool(self.most)}

    def pending(self, title: str) -> Panel:
        """It keeps the place of a map that is still being computed."""
        return {"kind": "pending", "title": title, "data": "", "frame": self.frame.shape[1::-1]}

    def flow(self, maps: FlowMaps) -> list[Panel]:
        return [
            self._values("flow", f"median {maps.magnitude:.3g} px", maps.flow),
            self._values("error", f"mean {maps.aepe:.3g} px", maps.error, margin=maps.crop),
        ]

    def errors(self, maps: SmoothnessMaps, names: tuple[str, ...] = ("squared_error", "ssim", "lpips")) -> list[Panel]:
        present = {name: values for name in names if (values := getattr(maps, name)) is not None}
        return [self._values(name, f"mean {values.mean(dtype=float):.4g}", values) for name, values in present.items()]

    def _values(self, scale: str, note: str, values: np.ndarray, margin: int = 0) -> Panel:
        """Float16 planes, all high bytes and then all low bytes, which compresses well."""
        block = math.ceil(math.sqrt(self.frame.size / 3 / self.most)) if self.most else 1
        shown = block_means(np.atleast_3d(values), block)
        bits = np.moveaxis(shown, 2, 0).astype(np.float16).view(np.uint16)
        if self.most:
            bits += 8  # with the mask, this rounds to 6 bits of mantissa
            bits &= 0xFFF0
        planes = np.stack([bits >> 8, bits & 0xFF]).astype(np.uint8)
        data = data_url("application/octet-stream", zlib.compress(planes.tobytes(), 6 if self.most else 1))
        panel = self._panel("flow" if scale == "flow" else "map", SCALES[scale]["title"], values, shown, data, margin)
        return panel | {"note": note, "scale": SCALES[scale], "block": block, "digits": 2 if self.most else 3}

    def _panel(self, kind: str, title: str, values: np.ndarray, shown: np.ndarray, data: str, margin: int = 0) -> Panel:
        geometry = {
            "frame": self.frame.shape[1::-1],
            "box": (margin, margin, *values.shape[1::-1]),
            "shape": shown.shape[1::-1],
        }
        return {"kind": kind, "title": title, "note": "", "data": data, **geometry}


def block_means(values: np.ndarray, block: int) -> np.ndarray:
    """H×W×C values as the means of ``block`` × ``block`` pixels. Blocks at the far edges may be smaller."""
    for axis in (0, 1) if block > 1 else ():
        starts = np.arange(0, values.shape[axis], block)
        sizes = np.diff(starts, append=values.shape[axis])
        values = np.add.reduceat(values, starts, axis) / sizes.reshape(-1, *[1] * (2 - axis))
    return values


def picture_url(pixels: Pixels, *, lossy: bool) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG" if lossy else "PNG", quality=85, compress_level=1)
    return data_url("image/jpeg" if lossy else "image/png", file.getvalue())


def video_panel(title: str, mp4: bytes) -> Panel:
    return {"kind": "video", "title": title, "data": data_url("video/mp4", mp4)}
