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
        "mse": Value("MSE", "8-bit levels²", scored=True, legacy="mse_wrapped"),
        "mse_wrapped": Value("Wrapped MSE", "8-bit levels²"),
        "mse_blend": Value("MSE of the plain blend", "8-bit levels²"),
        "ssim": Value("SSIM", "1 = identical", scored=True),
        "lpips": Value("LPIPS", "0 = identical", scored=True, needs_weights=True),
    },
    first=1,
    stride=2,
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
    """The errors of each of the ⌊(N − 1)/2⌋ odd frames when it is rebuilt from its neighbours."""

    names = tuple(SMOOTHNESS.raw)
    min_frames = SMOOTHNESS.min_frames

    def maps(self, before: np.ndarray, truth: np.ndarray, after: np.ndarray) -> SmoothnessMaps:
        return self._maps(list(self._checked([before, truth, after])))

    @abstractmethod
    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps: ...


class ArraySmoothnessMeter(ArrayMeter, SmoothnessMeter):
    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        before = next(frames)
        for truth, after in zip(frames, frames, strict=False):
            rebuilt = self._estimate("interpolate", before, after, 3, np.uint8)
            yield (
                arithmetic.squared_error(rebuilt, truth).mean(dtype=np.float64),
                arithmetic.wrapped_mse(rebuilt, truth),
                arithmetic.blend_mse(before, truth, after),
                arithmetic.ssim_map(rebuilt, truth).mean(dtype=np.float64),
            )
            before = after

    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        before, truth, after = window
        rebuilt = self._estimate("interpolate", before, after, 3, np.uint8)
        squared_error, ssim = arithmetic.squared_error(rebuilt, truth), arithmetic.ssim_map(rebuilt, truth)
        return SmoothnessMaps(rebuilt, squared_error.mean(axis=2), ssim.mean(axis=2), lpips=None)
