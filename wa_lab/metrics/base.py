"""What describes a metric, and what every meter offers, with the checks on what goes in and comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from wa_lab.errors import VideoError, WaLabError
from wa_lab.protocol import NO_WEIGHTS

if TYPE_CHECKING:
    from wa_lab.metrics.backends import Backend

#: Source size over measured size, along x and y.
Scale = tuple[float, float]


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


@dataclass(frozen=True)
class Metric:
    """All that the rest of the package knows about a metric."""

    name: str
    title: str
    #: Its scoring version, the last part of its protocol.
    version: str
    raw: dict[str, Value]
    #: Frames ``first``, ``first + stride``, … carry values, each from ``stride + 1`` frames.
    first: int
    stride: int
    #: The estimator of a ``Backend`` that it needs, if any.
    needs: str | None
    #: Its meter on a backend's estimators.
    meter: Callable[[Backend], Meter]

    @property
    def components(self) -> list[str]:
        """The raw values whose scores are averaged. The first is the one that orders frames and videos."""
        return [name for name, value in self.raw.items() if value.scored]

    @property
    def min_frames(self) -> int:
        return self.stride + 1

    @property
    def has_legacy(self) -> bool:
        """Its arithmetic was corrected, so its scores can be legacy or provisional."""
        return any(value.legacy for value in self.raw.values())


class Meter(ABC):
    """Measures one metric on any number of videos. Frames are uint8 RGB, H×W×3."""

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
        """Each raw value by name, in float64, with one entry per pair or window.

        Only a batch of frames is held at a time. They are read to the end even when the video is
        refused, so that a decoder's complaint about a cut file comes first.
        """
        frames = iter(frames)
        try:
            table = np.array(list(self._rows(self._checked(frames), scale)), dtype=np.float64)
        except VideoError:
            deque(frames, maxlen=0)
            raise
        values = dict(zip(self.names, table.T.copy(), strict=True))
        for name, column in values.items():
            if not np.isfinite(column).all():
                raise VideoError(f"{self.title} gave a non-finite {name}")
        return values

    @abstractmethod
    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        """For each pair or window, its values in the order of ``names``."""

    def _checked(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        count, first_size = 0, None
        for count, frame in enumerate(frames, start=1):
            if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
                raise VideoError(f"frames must be uint8 RGB, H×W×3, but one is {frame.dtype} of shape {frame.shape}")
            size = f"{frame.shape[1]}×{frame.shape[0]}"
            first_size = first_size or size
            if size != first_size:
                raise VideoError(f"frame {count - 1} is {size}, but the first is {first_size}")
            if min(frame.shape[:2]) < self.min_side:
                raise VideoError(f"too small: {self.title} needs {self.min_side} pixels a side, and frames are {size}")
            yield frame
        if count < self.min_frames:
            raise VideoError(f"too short: {self.title} needs {self.min_frames} frames, and there are {count}")


class ArrayMeter(Meter):
    """A meter that calls a backend's estimators on NumPy arrays, one step at a time."""

    weights = NO_WEIGHTS
    min_side = 32

    def __init__(self, backend: Backend, metric: Metric) -> None:
        self.backend = backend
        self.title, self.min_frames = f"{backend.name} {metric.title}", metric.min_frames
        self.names = tuple(name for name, value in metric.raw.items() if not value.needs_weights)
        self.provenance = {
            "device": "cpu",
            "weights": [],
            "versions": {"numpy": np.__version__, "opencv": cv2.__version__},
        }

    def _estimate(self, estimator: str, one: np.ndarray, other: np.ndarray, depth: int, dtype: type) -> np.ndarray:
        """The answer of ``flow`` or ``interpolate``. It gets copies, which it may change."""
        answer = getattr(self.backend, estimator)(one.copy(), other.copy())
        if hasattr(answer, "detach"):  # a tensor, on any device
            answer = (answer.float() if answer.is_floating_point() else answer).detach().cpu()
        answer, shape = np.asarray(answer), (*one.shape[:2], depth)
        if answer.shape != shape or not np.can_cast(answer.dtype, dtype, "same_kind"):
            raise WaLabError(
                f"The {estimator} of the backend {self.backend.name!r} must return {np.dtype(dtype)} of shape "
                f"{shape}, not {answer.dtype} of shape {answer.shape}."
            )
        if not np.isfinite(answer).all():
            raise VideoError(f"{self.title} gave a non-finite {estimator}")
        return np.array(answer, dtype, order="C")
