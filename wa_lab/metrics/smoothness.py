"""Motion Smoothness: how well each odd frame can be rebuilt from its neighbours.

``batched`` has the same arithmetic in torch. Pictures are H×W×3 uint8.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError
from wa_lab.metrics.base import UNSCALED, ArrayMeter, Frames, Metric, Rows, Scale, Value
from wa_lab.protocol import CORRECTED

SSIM_RADIUS = 5
SSIM_SIGMA = 1.5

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
    meter=lambda backend: RebuildMeter(backend, SMOOTHNESS),
)


@dataclass(frozen=True, eq=False, repr=False)
class RebuildStep:
    """The odd frame ``frame``, rebuilt from its neighbours. Each map is H×W float32, and its mean is the raw value."""

    frame: int
    before: np.ndarray
    truth: np.ndarray
    after: np.ndarray
    rebuilt: np.ndarray
    squared_error: np.ndarray
    ssim: np.ndarray
    lpips: np.ndarray | None  # None for a backend without weights


class RebuildMeter(ArrayMeter):
    """Smoothness on any backend's ``interpolate``. It has no LPIPS."""

    def steps(self, frames: Frames, scale: Scale = UNSCALED) -> Iterator[RebuildStep]:
        """Yield the ⌊(N − 1)/2⌋ odd frames that have two neighbours. ``scale`` plays no part."""
        for place, (before, truth, after, rebuilt) in enumerate(self._rebuilds(self._checked(frames))):
            thirds = np.full(3, 1 / 3, np.float32)  # a product is several times as fast as mean(axis=2)
            squares = squared_error(rebuilt, truth) @ thirds
            ssim = ssim_map(rebuilt, truth) @ thirds
            frame = self.metric.frame_of(place)
            yield RebuildStep(frame, before.copy(), truth.copy(), after.copy(), rebuilt, squares, ssim, None)

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Rows:
        for before, truth, after, rebuilt in self._rebuilds(frames):
            blend = np.add(before, after, dtype=np.float32) / 2
            wrapped = np.square(rebuilt - truth)  # in uint8, so modulo 256, as the benchmark once had it
            maps = squared_error(rebuilt, truth), wrapped, squared_error(blend, truth), ssim_map(rebuilt, truth)
            yield [each.mean(dtype=np.float64) for each in maps]

    def _rebuilds(self, frames: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
        before = next(frames)
        for truth, after in zip(frames, frames, strict=False):  # an even number of frames leaves the last unused
            yield before, truth, after, self.estimate_between(before, after)
            before = after


def squared_error(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return H×W×3 float32 squared differences on the 0…255 scale. Their mean is the MSE."""
    return np.square(np.subtract(one, other, dtype=np.float32))


def ssim_map(
    one: np.ndarray,
    other: np.ndarray,
    *,
    data_range: float | None = None,
    radius: int = SSIM_RADIUS,
    sigma: float = SSIM_SIGMA,
) -> np.ndarray:
    """Return the structural similarity (Wang et al., 2004) of each pixel and channel. Its mean is the SSIM.

    The defaults are torchmetrics', as in the benchmark. The border is mirrored, and not cropped.

    Args:
        one: A picture, H×W×3 uint8.
        other: A picture of the same size.
        data_range: The span of the levels. By default it is the wider of the two pictures' own; most papers use 255.
        radius: How far the Gaussian window reaches from its centre, in pixels.
        sigma: The window's standard deviation, in pixels.

    >>> step = next(wa.flows("videos/model_a/boat.mp4", backend="classical"))
    >>> round(float(wa.metrics.ssim_map(step.first, step.first, data_range=255).mean()), 4)
    1.0
    """
    import cv2

    def blur(picture: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(picture, (2 * radius + 1,) * 2, sigma, borderType=cv2.BORDER_REFLECT_101)

    require_pictures(one, other, radius + 1)
    data_range = data_range or int(max(np.ptp(one), np.ptp(other))) or 255
    centres = [np.float32(picture.mean().round()) for picture in (one, other)]
    return similarity(one, other, centres, data_range, blur)


def similarity(one: Any, other: Any, centres: Any, data_range: Any, blur: Callable[[Any], Any]) -> Any:
    """Return SSIM's formula, on arrays or tensors.

    Taking off the ``centres`` leaves the variances as they are, and keeps float32 from cancelling small ones.
    """
    c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2
    a, b = one - centres[0], other - centres[1]
    mean_a, mean_b = blur(a), blur(b)
    variances = (blur(a * a) - mean_a**2).clip(min=0) + (blur(b * b) - mean_b**2).clip(min=0)
    covariance = blur(a * b) - mean_a * mean_b
    mean_a += centres[0]
    mean_b += centres[1]
    return (2 * mean_a * mean_b + c1) * (2 * covariance + c2) / ((mean_a**2 + mean_b**2 + c1) * (variances + c2))


def require_pictures(one: np.ndarray, other: np.ndarray, min_side: int) -> None:
    """Refuse anything but two uint8 arrays of one size, H×W×3."""
    is_picture = one.dtype == other.dtype == np.uint8 and one.shape[2:] == (3,) and min(one.shape[:2]) >= min_side
    if not is_picture or other.shape != one.shape:
        raise WaLabError(
            f"Both pictures must be uint8 arrays of one size, H×W×3, with at least {min_side} pixels a side, but they "
            f"are {one.dtype} of shape {one.shape} and {other.dtype} of shape {other.shape}."
        )
