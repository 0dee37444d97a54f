"""A known-answer check that only working estimators pass. It informs; it never gates scoring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import skimage.data

from wa_lab.files import PathLike
from wa_lab.metrics.aepe import FlowMeter
from wa_lab.metrics.backends import Backend, open_meter
from wa_lab.metrics.smoothness import SmoothnessMeter
from wa_lab.nets.weights import WeightsFile, fetch_weights

__all__ = ["Check", "WeightsFile", "check_backend", "fetch_weights"]

SHIFT = (12, 6)
#: The published SEA-RAFT is reported to miss this shift by 0.76 px. No motion at all misses it by 13.4.
SHIFT_TOLERANCE = 4.0
SIDE = 320


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def check_backend(
    backend: str | Backend = "official", weights: PathLike | None = None, device: str | None = None
) -> list[Check]:
    """Show each of a backend's estimators a picture that moves by a known shift."""
    frames = [_shifted(fraction) for fraction in (0, 0.5, 1)]
    return [
        _recovers_shift(open_meter("aepe", backend=backend, weights=weights, device=device), frames),
        _beats_blend(open_meter("smoothness", backend=backend, weights=weights, device=device), frames),
    ]


def _shifted(fraction: float) -> np.ndarray:
    left, top = (96 - round(fraction * pixels) for pixels in SHIFT)
    return skimage.data.astronaut()[top : top + SIDE, left : left + SIDE]


def _recovers_shift(meter: FlowMeter, frames: list[np.ndarray]) -> Check:
    x, y = np.median(meter.maps(frames[0], frames[-1]).flow, axis=(0, 1))
    miss = float(np.hypot(x - SHIFT[0], y - SHIFT[1]))
    detail = f"median flow ({x:.2f}, {y:.2f}) is {miss:.2f} px from {SHIFT}; {SHIFT_TOLERANCE:g} px is allowed"
    return Check("flow recovers a known shift", miss <= SHIFT_TOLERANCE, detail)


def _beats_blend(meter: SmoothnessMeter, frames: list[np.ndarray]) -> Check:
    values = meter.measure(frames)
    rebuilt, blend = float(values["mse"][0]), float(values["mse_blend"][0])
    return Check("a rebuilt frame beats the plain blend", rebuilt < blend, f"MSE {rebuilt:.1f} against {blend:.1f}")
