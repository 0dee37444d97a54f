"""Optical Flow AEPE, and the motion magnitude that comes with it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wa_lab.metrics.arithmetic import CROP, median_magnitude, round_trip_error
from wa_lab.metrics.base import ArrayMeter, Meter, Metric, Scale, Value
from wa_lab.protocol import FIRST

AEPE: Metric = Metric(
    name="aepe",
    title="AEPE",
    version=FIRST,
    raw={"aepe": Value("AEPE", "px", scored=True), "magnitude": Value("Motion", "px/frame", apart=True)},
    first=0,
    stride=1,
    window=2,
    needs="flow",
    meter=lambda backend: ArrayFlowMeter(backend, AEPE),
)


@dataclass(frozen=True)
class FlowMaps:
    """One step between two frames, pixel by pixel. SEA-RAFT's fields are a pixel short on an odd side."""

    flow: np.ndarray  # H×W×2 float32, forward; x then y, in pixels of the measured frame
    error: np.ndarray  # (H − 2·crop)×(W − 2·crop) float32 round-trip error; its mean is ``aepe``
    aepe: float
    magnitude: float  # in source pixels
    crop: int = CROP


class FlowMeter(Meter):
    """Measures AEPE and motion magnitude for each of the N − 1 steps. ``scale`` puts magnitude in source pixels."""

    metric = AEPE
    names = tuple(AEPE.raw)
    min_frames = AEPE.min_frames

    def maps(self, first: np.ndarray, second: np.ndarray, *, scale: Scale = (1.0, 1.0)) -> FlowMaps:
        """Return the step from ``first`` to ``second``, pixel by pixel."""
        return self._maps(list(self._checked([first, second])), scale)

    @abstractmethod
    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps:
        """Do the work of ``maps``, on checked frames."""


class ArrayFlowMeter(ArrayMeter, FlowMeter):
    """AEPE on any backend's ``flow``."""

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        for pair in pairwise(frames):
            maps = self._maps(list(pair), scale)
            yield maps.aepe, maps.magnitude

    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps:
        first, second = pair
        forward = self.estimate_flow(first, second)
        backward = self.estimate_flow(second, first)
        error = round_trip_error(forward, backward)
        return FlowMaps(
            flow=forward,
            error=error.astype(np.float32),
            aepe=float(error.mean()),
            magnitude=median_magnitude(forward, scale),
        )
