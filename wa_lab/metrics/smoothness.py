"""Motion Smoothness: how well each odd frame can be rebuilt from its neighbours."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wa_lab.metrics import arithmetic
from wa_lab.metrics.base import ArrayMeter, Meter, Metric, Scale, Value
from wa_lab.protocol import CORRECTED

SMOOTHNESS: Metric = Metric(
    name="smoothness",
    title="Smoothness",
    version=CORRECTED,
    raw={
        "mse": Value("MSE", "8-bit levels²", scored=True, legacy="mse_wrapped", limits=(0, 255**2)),
        "mse_wrapped": Value("Wrapped MSE", "8-bit levels²", limits=(0, 255)),
        "mse_blend": Value("MSE of the plain blend", "8-bit levels²", limits=(0, 255**2)),
        # Rounding in float32 can take SSIM just past 1.
        "ssim": Value("SSIM", "1 = identical", scored=True, limits=(-1.001, 1.001)),
        # LPIPS has no exact limit, but stays near or below 1 even for unrelated pictures.
        "lpips": Value("LPIPS", "0 = identical", scored=True, needs_weights=True, limits=(0, 2)),
    },
    first=1,
    stride=2,
    window=3,
    needs="interpolate",
    meter=lambda backend: ArraySmoothnessMeter(backend, SMOOTHNESS),
)


@dataclass(frozen=True)
class SmoothnessMaps:
    """One rebuilt frame, pixel by pixel. Each map is H×W float32, and its mean is the frame's raw value."""

    rebuilt: np.ndarray  # H×W×3 uint8 RGB
    squared_error: np.ndarray
    ssim: np.ndarray
    lpips: np.ndarray | None  # None for a backend without weights


class SmoothnessMeter(Meter):
    """Measures the errors of each of the ⌊(N − 1)/2⌋ odd frames when it is rebuilt from its neighbours."""

    metric = SMOOTHNESS
    names = tuple(SMOOTHNESS.raw)
    min_frames = SMOOTHNESS.min_frames

    def maps(self, before: np.ndarray, truth: np.ndarray, after: np.ndarray) -> SmoothnessMaps:
        """Return ``truth`` as rebuilt from its neighbours, with its errors pixel by pixel."""
        return self._maps(list(self._checked([before, truth, after])))

    @abstractmethod
    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        """Do the work of ``maps``, on checked frames."""


class ArraySmoothnessMeter(ArrayMeter, SmoothnessMeter):
    """Smoothness on any backend's ``interpolate``. It has no LPIPS."""

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        before = next(frames)
        for truth in frames:
            after = next(frames, None)
            if after is None:  # an even number of frames leaves the last one without a neighbour
                return
            rebuilt = self.estimate_between(before, after)
            yield (
                arithmetic.squared_error(rebuilt, truth).mean(dtype=np.float64),
                arithmetic.wrapped_mse(rebuilt, truth),
                arithmetic.blend_mse(before, truth, after),
                arithmetic.ssim_map(rebuilt, truth).mean(dtype=np.float64),
            )
            before = after

    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        before, truth, after = window
        rebuilt = self.estimate_between(before, after)
        return SmoothnessMaps(
            rebuilt=rebuilt,
            squared_error=arithmetic.squared_error(rebuilt, truth).mean(axis=2),
            ssim=arithmetic.ssim_map(rebuilt, truth).mean(axis=2),
            lpips=None,
        )
