"""A known-answer check that only working estimators pass. It informs; it never gates scoring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import skimage.data

from wa_lab.files import PathLike
from wa_lab.metrics.backends import OFFICIAL, Backend, open_meter

#: How far the picture moves from the first frame to the last, along x and y.
SHIFT = (12, 6)
#: The published SEA-RAFT is reported to miss this shift by 0.76 px. No motion at all misses it by 13.4.
SHIFT_TOLERANCE = 4.0
_SIDE = 320
_CORNER = 96


@dataclass(frozen=True)
class KnownAnswer:
    """Whether an estimator gave the known answer, and what it gave."""

    name: str
    passed: bool
    detail: str


def check_backend(
    backend: str | Backend = OFFICIAL, weights: PathLike | None = None, device: str | None = None
) -> list[KnownAnswer]:
    """Show each of a backend's estimators a picture that moves by a known shift, and return how each did."""
    frames = [_shifted(fraction) for fraction in (0, 0.5, 1)]
    return [
        _recovers_shift(open_meter("aepe", backend=backend, weights=weights, device=device), frames),
        _beats_blend(open_meter("smoothness", backend=backend, weights=weights, device=device), frames),
    ]


def _shifted(fraction: float) -> np.ndarray:
    """Return the picture after it has moved by this fraction of ``SHIFT``."""
    left = _CORNER - round(fraction * SHIFT[0])
    top = _CORNER - round(fraction * SHIFT[1])
    return skimage.data.astronaut()[top : top + _SIDE, left : left + _SIDE]


def _recovers_shift(meter, frames: list[np.ndarray]) -> KnownAnswer:
    flow = meter.maps(frames[0], frames[-1]).flow
    x, y = np.median(flow, axis=(0, 1))
    miss = float(np.hypot(x - SHIFT[0], y - SHIFT[1]))
    detail = f"median flow ({x:.2f}, {y:.2f}) is {miss:.2f} px from {SHIFT}; {SHIFT_TOLERANCE:g} px is allowed"
    return KnownAnswer("flow recovers a known shift", miss <= SHIFT_TOLERANCE, detail)


def _beats_blend(meter, frames: list[np.ndarray]) -> KnownAnswer:
    values = meter.measure(frames)
    rebuilt = float(values["mse"][0])
    blend = float(values["mse_blend"][0])
    detail = f"MSE {rebuilt:.1f} against {blend:.1f}"
    return KnownAnswer("a rebuilt frame beats the plain blend", rebuilt < blend, detail)
