"""The classical backend: the benchmark's arithmetic on DIS flow and a flow-warp interpolator. No torch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from wa_lab.metrics import arithmetic
from wa_lab.metrics.base import FlowMaps, FlowMeter, Scale, SmoothnessMaps, SmoothnessMeter
from wa_lab.nets.classical import flows_between, interpolate
from wa_lab.protocol import NO_WEIGHTS

MIN_SIDE = 32


def _provenance() -> dict[str, Any]:
    return {"device": "cpu", "weights": [], "versions": {"numpy": np.__version__, "opencv": cv2.__version__}}


class ClassicalFlowMeter(FlowMeter):
    title = "classical AEPE"
    weights = NO_WEIGHTS
    min_side = MIN_SIDE

    def __init__(self) -> None:
        self.provenance = _provenance()

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        for pair in pairwise(frames):
            maps = self._maps(list(pair), scale)
            yield maps.aepe, maps.magnitude

    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps:
        forward, backward = flows_between(*pair)
        error = arithmetic.round_trip_error(forward, backward)
        magnitude = arithmetic.median_magnitude(forward, scale)
        return FlowMaps(forward, error.astype(np.float32), float(error.mean()), magnitude)


class ClassicalSmoothnessMeter(SmoothnessMeter):
    title = "classical smoothness"
    weights = NO_WEIGHTS
    min_side = MIN_SIDE
    names = ("mse", "mse_wrapped", "mse_blend", "ssim")

    def __init__(self) -> None:
        self.provenance = _provenance()

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        before = next(frames)
        for truth, after in zip(frames, frames, strict=False):
            rebuilt = interpolate(before, after)
            yield (
                arithmetic.squared_error(rebuilt, truth).mean(dtype=np.float64),
                arithmetic.wrapped_mse(rebuilt, truth),
                arithmetic.blend_mse(before, truth, after),
                arithmetic.ssim_map(rebuilt, truth).mean(dtype=np.float64),
            )
            before = after

    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        before, truth, after = window
        rebuilt = interpolate(before, after)
        squared_error, ssim = arithmetic.squared_error(rebuilt, truth), arithmetic.ssim_map(rebuilt, truth)
        return SmoothnessMaps(rebuilt, squared_error.mean(axis=2), ssim.mean(axis=2), lpips=None)
