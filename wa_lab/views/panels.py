"""Pictures and per-pixel maps, encoded for web/panels.js."""

from __future__ import annotations

import io
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.video.source import Pixels
from wa_lab.views.html import data_url

Panel = dict[str, Any]

#: The ends of the colour scales, the same for every frame, video and model.
SCALES = {
    "flow": {"best": 0, "worst": 16, "unit": "px"},
    "error": {"best": 0, "worst": 8, "unit": "px"},
    "squared_error": {"best": 0, "worst": 2000, "unit": "levels²"},
    "ssim": {"best": 1, "worst": 0, "unit": "SSIM"},
    "lpips": {"best": 0, "worst": 0.4, "unit": "LPIPS"},
}
_REPORT_SIDE = 512
REPORT_NOTE = (
    f"This page holds the worst moments of the worst videos, compressed, thinned to {_REPORT_SIDE} px and rounded to "
    "two digits. The notebook shows every frame and pixel."
)


@dataclass(frozen=True)
class Encoder:
    """Panels for one frame. ``compact`` ones are for reports; the others keep every pixel."""

    frame: Pixels
    compact: bool

    def picture(self, title: str, pixels: Pixels) -> Panel:
        return self._panel("picture", title, "", pixels, picture_url(self._thinned(pixels), lossy=self.compact))

    def flow(self, maps: FlowMaps) -> list[Panel]:
        return [
            self._values("flow", "Forward flow", f"median {maps.magnitude:.3g} px", maps.flow),
            self._values("error", "Round-trip error", f"mean {maps.aepe:.3g} px", maps.error, margin=maps.crop),
        ]

    def errors(self, maps: SmoothnessMaps) -> list[Panel]:
        titles = {"squared_error": "Squared error", "ssim": "SSIM", "lpips": "LPIPS"}
        present = {name: values for name in titles if (values := getattr(maps, name)) is not None}
        return [self._values(name, titles[name], f"mean {v.mean(dtype=float):.4g}", v) for name, v in present.items()]

    def _values(self, scale: str, title: str, note: str, values: np.ndarray, margin: int = 0) -> Panel:
        """Float16 planes, all high bytes and then all low bytes, which compresses well."""
        bits = np.moveaxis(np.atleast_3d(self._thinned(values)), 2, 0).astype(np.float16).view(np.uint16)
        if self.compact:
            bits += 8  # with the mask, this rounds to 6 bits of mantissa
            bits &= 0xFFF0
        planes = np.stack([bits >> 8, bits & 0xFF]).astype(np.uint8)
        data = data_url("application/octet-stream", zlib.compress(planes.tobytes(), 6 if self.compact else 1))
        panel = self._panel("flow" if scale == "flow" else "map", title, note, values, data, margin)
        return panel | {"scale": SCALES[scale], "digits": 2 if self.compact else 3}

    def _thinned(self, values: np.ndarray) -> np.ndarray:
        step = math.ceil(max(self.frame.shape) / _REPORT_SIDE) if self.compact else 1
        return np.ascontiguousarray(values[::step, ::step])

    def _panel(self, kind: str, title: str, note: str, values: np.ndarray, data: str, margin: int = 0) -> Panel:
        geometry = {
            "frame": self.frame.shape[1::-1],
            "box": (margin, margin, *values.shape[1::-1]),
            "shape": self._thinned(values).shape[1::-1],
        }
        return {"kind": kind, "title": title, "note": note, "data": data, **geometry}


def picture_url(pixels: Pixels, *, lossy: bool) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG" if lossy else "PNG", quality=88, compress_level=1)
    return data_url("image/jpeg" if lossy else "image/png", file.getvalue())


def video_panel(title: str, mp4: bytes) -> Panel:
    return {"kind": "video", "title": title, "data": data_url("video/mp4", mp4)}
