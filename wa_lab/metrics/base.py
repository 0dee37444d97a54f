"""What describes a metric, and what every meter offers, with the checks on what goes in and comes out."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from wa_lab.errors import VideoError, WaLabError
from wa_lab.files import PathLike, absolute
from wa_lab.protocol import NO_WEIGHTS
from wa_lab.video.arrays import as_array

#: Source size over measured size, along x and y.
Scale = tuple[float, float]
UNSCALED = (1.0, 1.0)
#: Frames are uint8 RGB, H×W×3.
Frames = Iterable[np.ndarray]
#: For each window of frames, its raw values.
Rows = Iterator[Iterable[float]]


class MeterError(VideoError):
    """One meter cannot measure a video, which others still may."""


@dataclass(frozen=True)
class Value:
    """One raw value of a metric. A video's is the mean of its frames'."""

    title: str
    unit: str
    #: It has a range in the bounds file, and is a component of the metric's score.
    scored: bool = False
    #: Only a backend with weights measures it. Without it, the score is the mean of the other components.
    needs_weights: bool = False
    #: The raw value that is scored in its place in legacy rows.
    legacy: str | None = None
    #: The benchmark measures it in a pass of its own, so tables give it a status of its own.
    apart: bool = False
    #: The least and the most that it can be. A source that holds anything else has other units, or a mistake.
    limits: tuple[float, float] = (0, 1e12)

    def allows(self, value: float) -> bool:
        """Whether ``value`` is within the limits. NaN is not."""
        lowest, highest = self.limits
        return lowest <= value <= highest


@dataclass(frozen=True)
class Metric:
    """All that the rest of the package knows about a metric."""

    name: str
    title: str
    #: Its scoring version, the last part of its protocol.
    version: str
    raw: dict[str, Value]
    #: Frames ``first``, ``first + stride``, … carry values.
    first: int
    stride: int
    #: The estimator of a ``Backend`` that it needs, if any: "flow" or "interpolate".
    needs: str | None
    #: Makes its meter on a backend's estimators.
    meter: Callable[[Any], Meter]
    #: Value ``i`` comes from this many frames, from frame ``i * stride`` on, and from no other. None promises nothing.
    window: int | None = None

    @property
    def components(self) -> list[str]:
        """The raw values whose scores are averaged. The first is the one that orders frames and videos."""
        return [name for name, value in self.raw.items() if value.scored]

    @property
    def min_frames(self) -> int:
        """The fewest frames that can give a value."""
        return max(self.window or self.stride + 1, self.first + 1)

    @property
    def has_legacy(self) -> bool:
        """Whether its arithmetic was corrected, so that its scores can be legacy or provisional."""
        return any(value.legacy for value in self.raw.values())

    def frame_of(self, place: int) -> int:
        """Return the frame that carries the value at ``place`` in a meter's answer."""
        return self.first + self.stride * place


class Meter:
    """Measures one metric on any number of videos. A subclass gives ``_rows``."""

    metric: Metric
    title: str
    #: ``protocol.PUBLISHED``, ``protocol.NO_WEIGHTS`` or a digest of the tensors.
    weights: str
    #: The device, and any weights and library versions, fit for JSON.
    provenance: dict[str, Any]
    min_side: int
    _rows: Callable[..., Rows]

    @property
    def names(self) -> list[str]:
        """The raw values that it gives."""
        has_weights = self.weights != NO_WEIGHTS
        return [name for name, value in self.metric.raw.items() if has_weights or not value.needs_weights]

    def measure(self, frames: Frames, *, scale: Scale = UNSCALED) -> dict[str, np.ndarray]:
        """Return each raw value by name, with one entry for each window of frames."""
        return self.by_name(self.rows(frames, scale))

    def by_name(self, rows: Iterable[list[float]]) -> dict[str, np.ndarray]:
        """Return the columns of ``rows``, in float64."""
        columns = np.array(list(rows), np.float64).T.copy()
        return dict(zip(self.names, columns, strict=True))

    def rows(self, frames: Frames, scale: Scale = UNSCALED) -> Iterator[list[float]]:
        """Yield the values of each window, in the order of ``names``. At most a batch of frames is read ahead."""
        frames_read = count()
        checked = self._checked(frame for frame, _ in zip(frames, frames_read, strict=False))
        given = 0
        for row in self._rows(checked, scale):
            values = list(map(float, row))
            self._require_finite(values)
            given += 1
            yield values
        deque(checked, maxlen=0)

        metric = self.metric
        frame_count = next(frames_read)
        if not given:
            raise MeterError(f"too short: {self.title} has no value for so few frames")
        last_frame = metric.stride * (given - 1) + max(metric.first, (metric.window or 1) - 1)
        if last_frame >= frame_count:
            raise WaLabError(
                f"The meter of {self.title} gave {given} values for {frame_count} frames, which is more than the "
                "first, stride and window of its Metric allow."
            )

    def _checked(self, frames: Frames) -> Iterator[np.ndarray]:
        """Yield the frames, and raise a ``MeterError`` if one cannot be measured or there are too few."""
        first_size = None
        number = 0
        for frame in frames:
            height, width, _ = frame.shape
            size = f"{width}×{height}"
            first_size = first_size or size
            if min(height, width) < self.min_side:
                raise MeterError(f"too small: {self.title} needs {self.min_side} pixels a side, and frames are {size}")
            if size != first_size:
                raise MeterError(f"frame {number} is {size}, but the first is {first_size}")
            number += 1
            yield frame
        if number < self.metric.min_frames:
            raise MeterError(f"too short: {self.title} needs {self.metric.min_frames} frames, and there are {number}")

    def _require_finite(self, values: Any) -> None:
        if not np.isfinite(values).all():
            raise MeterError(f"{self.title} gave a non-finite value")


class ArrayMeter(Meter):
    """A meter that calls estimators on NumPy arrays, one step at a time.

    ``backend`` is a ``Backend``, or an official meter, which lends its network under the same attributes.
    """

    def __init__(self, backend: Any, metric: Metric) -> None:
        self.backend = backend
        self.metric = metric
        self.title = f"{backend.name} {metric.title}"
        self.weights = backend.weights
        self.provenance = backend.provenance
        self.min_side = backend.min_side

    def estimate_flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the backend's flow from ``first`` to ``second``: H×W×2 float32, in pixels, x then y."""
        return self._estimate("flow", first, second, 2, "float32")

    def estimate_between(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the backend's frame halfway between two others: H×W×3 uint8 RGB."""
        return self._estimate("interpolate", before, after, 3, "uint8")

    def _estimate(self, estimator: str, one: np.ndarray, other: np.ndarray, depth: int, dtype: str) -> np.ndarray:
        """Return the checked answer of ``flow`` or ``interpolate``. The estimator gets copies, which it may change."""
        answer = getattr(self.backend, estimator)(one.copy(), other.copy())
        shape = (*one.shape[:2], depth)
        wanted = f"The {estimator} of the backend {self.backend.name!r} must return {dtype} of shape {shape}"
        if isinstance(answer, list | tuple):
            raise WaLabError(f"{wanted}, not a list or tuple.")
        answer = as_array(answer)
        if answer.shape != shape or not np.can_cast(answer.dtype, dtype, "same_kind"):
            raise WaLabError(f"{wanted}, not {answer.dtype} of shape {answer.shape}.")
        self._require_finite(answer)
        return np.array(answer, dtype, order="C")


def folder_of_weights(given: PathLike | None) -> str | None:
    """Return the weights folder in effect. It is absolute, since workers may start elsewhere."""
    folder = given or os.environ.get("WA_LAB_WEIGHTS")
    return str(absolute(folder)) if folder else None


@cache
def kept(load: Callable[..., Any], *arguments: object) -> Any:
    """Return ``load(*arguments)``, which is loaded once and kept until ``wa.release()``."""
    return load(*arguments)
