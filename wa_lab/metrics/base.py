"""What every meter offers, whatever its backend, and the checks on what goes in and comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wa_lab.errors import VideoError
from wa_lab.metrics.arithmetic import CROP
from wa_lab.protocol import RAW_VALUES

#: Source size over measured size, along x and y.
Scale = tuple[float, float]


@dataclass(frozen=True)
class FlowMaps:
    """One step between two frames, pixel by pixel. SEA-RAFT's fields are a pixel short on an odd side."""

    flow: np.ndarray  # H×W×2 float32, forward; x then y, in pixels of the measured frame
    error: np.ndarray  # (H − 2·crop)×(W − 2·crop) float32 round-trip error; its mean is ``aepe``
    aepe: float
    magnitude: float  # in source pixels
    crop: int = CROP


@dataclass(frozen=True)
class SmoothnessMaps:
    """One rebuilt frame, pixel by pixel. Each map is H×W float32, and its mean is the frame's raw value."""

    rebuilt: np.ndarray  # H×W×3 uint8 RGB
    squared_error: np.ndarray
    ssim: np.ndarray
    lpips: np.ndarray | None  # None for the classical backend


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


class FlowMeter(Meter):
    """AEPE and motion magnitude for each of the N − 1 steps. ``scale`` puts magnitude in source pixels."""

    names = RAW_VALUES["aepe"]
    min_frames = 2

    def maps(self, first: np.ndarray, second: np.ndarray, *, scale: Scale = (1.0, 1.0)) -> FlowMaps:
        return self._maps(list(self._checked([first, second])), scale)

    @abstractmethod
    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps: ...


class SmoothnessMeter(Meter):
    """The errors of each of the ⌊(N − 1)/2⌋ odd frames when it is rebuilt from its neighbours."""

    names = RAW_VALUES["smoothness"]
    min_frames = 3

    def maps(self, before: np.ndarray, truth: np.ndarray, after: np.ndarray) -> SmoothnessMaps:
        return self._maps(list(self._checked([before, truth, after])))

    @abstractmethod
    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps: ...
