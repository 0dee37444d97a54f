"""What describes a metric, and what every meter offers, with the checks on what goes in and comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wa_lab.errors import VideoError, WaLabError
from wa_lab.protocol import NO_WEIGHTS

if TYPE_CHECKING:
    from wa_lab.metrics.backends import Backend

#: Source size over measured size, along x and y.
Scale = tuple[float, float]


class OutOfMemoryError(VideoError):
    """A video cannot be measured for lack of memory, which says more about this machine than about the video."""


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
    meter: Callable[[Backend], Meter]
    #: Value ``i`` comes from this many frames, from frame ``i * stride`` on, and from no other. None promises nothing.
    window: int | None = None

    @property
    def components(self) -> list[str]:
        """The raw values whose scores are averaged. The first is the one that orders frames and videos."""
        return [name for name, value in self.raw.items() if value.scored]

    @property
    def min_frames(self) -> int:
        """The fewest frames that can give a value."""
        window = self.window or self.stride + 1
        return max(window, self.first + 1)

    @property
    def has_legacy(self) -> bool:
        """Whether its arithmetic was corrected, so that its scores can be legacy or provisional."""
        return any(value.legacy for value in self.raw.values())

    def frame_of(self, place: int) -> int:
        """Return the frame that carries the value at ``place`` in a meter's answer."""
        return self.first + self.stride * place

    def most_values(self, frame_count: int) -> int:
        """Return how many values a video can have: each needs a frame to carry it, and a whole window."""
        carriers = range(self.first, frame_count, self.stride)
        window_starts = range(0, frame_count - (self.window or 1) + 1, self.stride)
        return min(len(carriers), len(window_starts))


class Meter(ABC):
    """Measures one metric on any number of videos. Frames are uint8 RGB, H×W×3."""

    metric: Metric
    #: ``protocol.PUBLISHED``, ``protocol.NO_WEIGHTS`` or a digest of the tensors.
    weights: str
    #: Device, origin of the weights and library versions, fit for JSON.
    provenance: dict[str, Any]
    #: The raw values that ``measure`` returns.
    names: tuple[str, ...]
    title: str
    min_frames: int
    min_side: int

    def measure(self, frames: Iterable[np.ndarray], *, scale: Scale = (1.0, 1.0)) -> dict[str, np.ndarray]:
        """Return each raw value by name, in float64, with one entry for each window of frames.

        Only a batch of frames is held at a time. They are read to the end even when the video is refused, so that a
        decoder's complaint about a cut file comes first.
        """
        counted = _CountedFrames(frames)
        try:
            rows = list(self._rows(self._checked(counted), scale))
        except VideoError:
            counted.read_to_the_end()
            raise
        counted.read_to_the_end()
        if not rows:
            raise VideoError(f"too short: {self.title} has no value for so few frames")
        self._check_count(len(rows), counted.count)

        columns = np.array(rows, dtype=np.float64).T.copy()
        values = dict(zip(self.names, columns, strict=True))
        for name, column in values.items():
            self._require_finite(name, column)
        return values

    @abstractmethod
    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        """Yield the values of each window, in the order of ``names``."""

    def _checked(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the frames, and raise a ``VideoError`` if one cannot be measured or there are too few."""
        count = 0
        first_size = None
        for frame in frames:
            self._check_frame(frame)
            size = _size(frame)
            first_size = first_size or size
            if size != first_size:
                raise VideoError(f"frame {count} is {size}, but the first is {first_size}")
            count += 1
            yield frame
        if count < self.min_frames:
            raise VideoError(f"too short: {self.title} needs {self.min_frames} frames, and there are {count}")

    def _check_count(self, values: int, frame_count: int) -> None:
        """Refuse more values than the metric has places for. They would be stored on frames that do not exist."""
        metric = self.metric
        most = metric.most_values(frame_count)
        if values > most:
            raise WaLabError(
                f"The meter of {self.title} gave {values} values for {frame_count} frames, but first={metric.first}, "
                f"stride={metric.stride} and window={metric.window} allow {most}. Correct the meter or the Metric."
            )

    def _check_frame(self, frame: np.ndarray) -> None:
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
            raise VideoError(f"frames must be uint8 RGB, H×W×3, but one is {frame.dtype} of shape {frame.shape}")
        if min(frame.shape[:2]) < self.min_side:
            raise VideoError(
                f"too small: {self.title} needs {self.min_side} pixels a side, and frames are {_size(frame)}"
            )

    def _require_finite(self, name: str, values: np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise VideoError(f"{self.title} gave a non-finite {name}")


class ArrayMeter(Meter):
    """A meter that calls a backend's estimators on NumPy arrays, one step at a time."""

    def __init__(self, backend: Backend, metric: Metric) -> None:
        self.backend = backend
        self.metric = metric
        self.min_frames = metric.min_frames
        self.title = f"{backend.name} {metric.title}"
        self.min_side = backend.min_side
        self.weights = backend.weights_label
        self.provenance = backend.provenance
        has_weights = self.weights != NO_WEIGHTS
        self.names = tuple(name for name, value in metric.raw.items() if has_weights or not value.needs_weights)

    def estimate_flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the backend's flow from ``first`` to ``second``: H×W×2 float32, in pixels, x then y."""
        return self._estimate("flow", first, second, 2, np.float32)

    def estimate_between(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the backend's frame halfway between two others: H×W×3 uint8 RGB."""
        return self._estimate("interpolate", before, after, 3, np.uint8)

    def _estimate(self, estimator: str, one: np.ndarray, other: np.ndarray, depth: int, dtype: type) -> np.ndarray:
        """Return the checked answer of ``flow`` or ``interpolate``. The estimator gets copies, which it may change."""
        answer = getattr(self.backend, estimator)(one.copy(), other.copy())
        shape = (*one.shape[:2], depth)
        wanted = f"The {estimator} of the backend {self.backend.name!r} must return {np.dtype(dtype)} of shape {shape}"
        try:
            array = _as_array(answer)
        except (ValueError, TypeError, RuntimeError) as error:  # such as a pair of flows of two sizes, or on a GPU
            raise WaLabError(f"{wanted}, not this {type(answer).__name__}.") from error
        if array.shape != shape or not np.can_cast(array.dtype, dtype, "same_kind"):
            raise WaLabError(f"{wanted}, not {array.dtype} of shape {array.shape}.")
        self._require_finite(estimator, array)
        return np.array(array, dtype, order="C")


def _as_array(answer: Any) -> np.ndarray:
    """Return an estimator's answer as an array. It may be a tensor, on any device and in half precision."""
    if hasattr(answer, "detach"):
        answer = answer.detach().cpu()
        if answer.is_floating_point():
            answer = answer.float()
    return np.asarray(answer)


def _size(frame: np.ndarray) -> str:
    return f"{frame.shape[1]}×{frame.shape[0]}"


class _CountedFrames(Iterator[np.ndarray]):
    """One pass of frames, with the number that have been read."""

    def __init__(self, frames: Iterable[np.ndarray]) -> None:
        self._frames = iter(frames)
        self.count = 0

    def __next__(self) -> np.ndarray:
        frame = next(self._frames)
        self.count += 1
        return frame

    def read_to_the_end(self) -> None:
        for _ in self:
            pass
