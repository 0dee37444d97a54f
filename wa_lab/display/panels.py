"""Pictures and per-pixel maps as the panels of a scene, encoded for web/maps.js.

A panel is a dict. It keeps every pixel, unless ``most`` limits a map to about that many values. Then, as in reports, a
map holds the means of square blocks to two digits, and a picture is compressed. Its geometry is in pixels, x first:

    frame    the size of the whole frame
    margin   how much of each edge a map lacks
    shape    the size of a map as it is sent
    block    how many pixels of the frame one sent pixel stands for, along a side
"""

import math
import zlib
from typing import Any

import cv2
import numpy as np

from wa_lab.analysis.maps import SCALES
from wa_lab.video.read import fit
from wa_lab.video.source import Pixels

Panel = dict[str, Any]

#: The longest side of a compressed picture, in pixels.
_LOSSY_SIDE = 640


def picture(title: str, pixels: Pixels, most: int | None) -> Panel:
    """Return the panel of an RGB picture."""
    sent = fit(pixels, _LOSSY_SIDE, _LOSSY_SIDE) if most else pixels
    _, file = cv2.imencode(".jpg" if most else ".png", sent[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85] if most else [])
    return {
        "title": title,
        "kind": "picture",
        "data": file.tobytes(),
        "lossy": bool(most),
        "frame": pixels.shape[1::-1],
        "block": pixels.shape[1] / sent.shape[1],
    }


def of_map(step: Any, name: str, most: int | None) -> Panel:
    """Return the panel of the map ``name`` of a step of ``wa.flows`` or ``wa.rebuilds``."""
    title, best, worst, unit = SCALES[name]
    values = getattr(step, name)
    margin = step.crop if name == "error" else 0
    height, width = np.add(values.shape[:2], 2 * margin).tolist()
    block = math.ceil(math.sqrt(width * height / most)) if most else 1
    sent = np.atleast_3d(cv2.resize(values, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA))
    summary = f"median {step.magnitude:.3g}" if name == "flow" else f"mean {values.mean(dtype=float):.4g}"
    return {
        "kind": "flow" if name == "flow" else "map",
        "title": title,
        "note": f"{summary} {unit}",
        "data": _float16(sent, lossy=bool(most)),
        "lossy": bool(most),
        "scale": {"best": best, "worst": worst, "unit": unit},
        "frame": (width, height),
        "margin": margin,
        "shape": sent.shape[1::-1],
        "block": block,
    }


def _float16(values: np.ndarray, *, lossy: bool) -> bytes:
    """Return H×W×C values as deflated planes of float16: each less the one before it, and all high bytes first."""
    bits = np.moveaxis(values, 2, 0).astype(np.float16).ravel().view(np.uint16)
    if lossy:  # round the mantissa from 10 bits to 6
        bits += 8
        bits &= 0xFFF0
    steps = np.diff(bits, prepend=np.uint16(0))
    high_then_low = np.stack([steps >> 8, steps & 0xFF]).astype(np.uint8)
    return zlib.compress(high_then_low.tobytes(), level=6 if lossy else 1)
