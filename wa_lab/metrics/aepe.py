"""Optical Flow AEPE, and the motion magnitude that comes with it. ``batched`` has the same arithmetic in torch.

Flows are H×W×2 float32, x then y, in pixels.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wa_lab.errors import WaLabError, require_whole
from wa_lab.metrics.base import UNSCALED, ArrayMeter, Frames, Metric, Rows, Scale, Value
from wa_lab.protocol import FIRST

#: Pixels that the round trip removes from every edge of both fields.
CROP = 15

AEPE: Metric = Metric(
    name="aepe",
    title="AEPE",
    version=FIRST,
    raw={"aepe": Value("AEPE", "px", scored=True), "magnitude": Value("Motion", "px/frame", apart=True)},
    first=0,
    stride=1,
    window=2,
    needs="flow",
    meter=lambda backend: FlowMeter(backend, AEPE),
)


@dataclass(frozen=True, eq=False, repr=False)
class FlowStep:
    """The step from frame ``frame`` to the next, pixel by pixel. SEA-RAFT's fields are a pixel short on an odd side."""

    frame: int
    first: np.ndarray
    second: np.ndarray
    flow: np.ndarray
    backward: np.ndarray
    error: np.ndarray  # (H − 2·crop)×(W − 2·crop) float32; its mean is ``aepe``
    aepe: float
    magnitude: float  # in source pixels
    crop = CROP


class FlowMeter(ArrayMeter):
    """AEPE and motion on any backend's ``flow``."""

    def steps(self, frames: Frames, scale: Scale = UNSCALED) -> Iterator[FlowStep]:
        """Yield the N − 1 steps. ``scale`` puts magnitude in source pixels."""
        for frame, (first, second) in enumerate(pairwise(self._checked(frames))):
            flow = self.estimate_flow(first, second)
            backward = self.estimate_flow(second, first)
            error = round_trip_error(flow, backward)
            aepe = float(error.mean())
            magnitude = median_magnitude(flow, scale)
            yield FlowStep(
                frame, first.copy(), second.copy(), flow, backward, error.astype(np.float32), aepe, magnitude
            )

    def _rows(self, frames: Frames, scale: Scale) -> Rows:
        return ((step.aepe, step.magnitude) for step in self.steps(frames, scale))


def round_trip_error(forward: np.ndarray, backward: np.ndarray, crop: int = CROP) -> np.ndarray:
    """Return how far each pixel ends from home, going forward and then back. The mean of this map is the AEPE.

    Args:
        forward: The flow from one frame to the next, H×W×2, x then y.
        backward: The flow back. It is read at the nearest pixel (ties to even) that the crop leaves.
        crop: The pixels that both fields lose at every edge. Nothing else is masked.

    >>> import numpy as np
    >>> flow = np.full((40, 50, 2), (3.0, 4.0))
    >>> error = wa.metrics.round_trip_error(flow, -flow / 2, crop=5)
    >>> error.shape, float(error.mean())
    ((30, 40), 2.5)
    """
    require_whole("crop", crop, 0)
    if forward.shape != backward.shape or forward.shape[2:] != (2,) or min(forward.shape[:2]) <= 2 * crop:
        raise WaLabError(
            f"Both flows must be H×W×2, with sides over {2 * crop}, but they are {forward.shape} and {backward.shape}."
        )
    inside = slice(crop, -crop or None)
    there = forward[inside, inside].astype(np.float64)
    height, width, _ = there.shape
    column = np.rint(there[..., 0] + np.arange(width)).clip(0, width - 1)
    row = np.rint(there[..., 1] + np.arange(height)[:, None]).clip(0, height - 1)
    targets = (row * width + column).astype(np.intp)
    there += backward[inside, inside].reshape(-1, 2).take(targets, axis=0, mode="clip")  # NaN has no valid index
    return np.sqrt(there[..., 0] ** 2 + there[..., 1] ** 2)


def median_magnitude(flow: np.ndarray, scale: Scale) -> float:
    """Return the median length of the vectors, stretched by ``scale``. Of two middle values, the lower."""
    squares = ((flow[..., 0] * scale[0]) ** 2 + (flow[..., 1] * scale[1]) ** 2).ravel()
    middle = (squares.size - 1) // 2
    return float(np.sqrt(np.partition(squares, middle)[middle]))
