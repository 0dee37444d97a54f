"""The frames and per-pixel maps behind one video's values, recomputed on demand as they were measured."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.inspection.order import worst_frames
from wa_lab.inspection.reel import MeasuredFrame, Reel
from wa_lab.metrics import METRICS
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.protocol import Protocol
from wa_lab.video.choice import Choice
from wa_lab.video.source import exists, video_hash

_MAPS_KEPT = 4
#: The share of a map's pixels that count as its worst.
WORST_PIXELS = 0.05


class Moment(NamedTuple):
    """The maps at one frame: the step to the next frame, and the nearest rebuilt frame. None without that metric."""

    flow: FlowMaps | None
    rebuilt_frame: int | None
    smoothness: SmoothnessMaps | None


def share_in_worst_pixels(errors: np.ndarray) -> float:
    """Return the share of a map's sum that lies in its ``WORST_PIXELS``. It is NaN for a map without any error."""
    total = errors.sum(dtype=float)
    if total == 0:
        return np.nan
    count = max(1, round(WORST_PIXELS * errors.size))
    worst = np.partition(errors.ravel(), -count)[-count:]
    return float(worst.sum(dtype=float) / total)


@dataclass(frozen=True)
class VideoProblem:
    """Why a video has no frames to show."""

    kind: Literal["no_path", "moved", "unreadable", "changed", "failed", "no_frames"]
    path: str | None = None
    #: What reading or measuring it raised, for the kinds "unreadable" and "failed".
    error: str | None = None


@dataclass(frozen=True)
class Remeasuring:
    """How a video's values were got, where they were measured for the inspector and are not the run's."""

    backend: str
    #: The run's own value of each component that both have.
    stored: dict[str, float]
    #: The file's contents differ from those that were scored.
    is_another_video: bool


@dataclass(frozen=True)
class Equipment:
    """What there is to compute maps with: the backends by name, and where their networks are and run."""

    backends: dict[str, Backend]
    weights: PathLike | None
    device: str | None

    def meter(self, metric: str, protocol: Protocol) -> Any:
        """Return the meter that gives the values of ``protocol``, with the very same weights."""
        backend = self.backends.get(protocol.backend)
        settings = Settings.of_protocol(str(protocol), backend=backend, weights=self.weights, device=self.device)
        if metric not in settings.metrics:
            raise WaLabError(
                f"The backend {protocol.backend!r} has no {METRICS[metric].needs}= function, which these maps need."
            )
        meter = settings.meter(metric)
        if meter.weights != protocol.weights:
            raise WaLabError(
                f"This run's {metric} was measured with the weights '{protocol.weights}', but those found are "
                f"'{meter.weights}'. Pass weights= with the folder that it was scored with."
            )
        return meter


class VideoMaps:
    """A row of ``run.videos`` with its rows of ``run.frames``. ``RunMaps`` makes them."""

    def __init__(
        self, row: pd.Series, frames: pd.DataFrame, equipment: Equipment, remeasuring: Remeasuring | None = None
    ) -> None:
        self.row = row
        self.values = frames.set_index("frame")
        self.remeasuring = remeasuring
        #: The metrics that have per-frame values.
        self.metrics = [name for name in METRICS if self.curve(name).notna().any()]
        self.protocols = {
            name: Protocol.parse(row[f"{name}_protocol"]) for name in METRICS if pd.notna(row[f"{name}_protocol"])
        }
        self.flow = lru_cache(_MAPS_KEPT)(self._flow)
        self.rebuilt = lru_cache(_MAPS_KEPT)(self._rebuilt)
        self._equipment = equipment
        self._reels: dict[Choice, Reel] = {}

    @property
    def protocol(self) -> Protocol | None:
        """The protocol of its first metric that has one."""
        return next(iter(self.protocols.values()), None)

    @property
    def backend_name(self) -> str | None:
        return self.protocol.backend if self.protocol else None

    @property
    def steps(self) -> range:
        """The frames that have a next one."""
        return range(len(self.values) - 1)

    @cached_property
    def problem(self) -> VideoProblem | None:
        """Why there are no frames to show, or None if there are."""
        path = self.row.path
        if pd.isna(path):
            return VideoProblem("no_path")
        if not exists(path):
            return VideoProblem("moved", path)
        try:
            if pd.notna(self.row.sha256) and video_hash(path) != self.row.sha256:
                return VideoProblem("changed", path)
        except WaLabError as error:
            return VideoProblem("unreadable", path, str(error))
        if self.metrics:
            return None
        errors = self.row[[f"{metric}_error" for metric in METRICS]].dropna()
        if len(errors):
            return VideoProblem("failed", path, errors.iloc[0])
        return VideoProblem("no_frames", path)

    def curve(self, metric: str) -> pd.Series:
        """Return the per-frame values of the component by which ``metric`` orders frames."""
        return self.values[METRICS[metric].components[0]]

    def worst_frames(self, metric: str, bounds: Bounds) -> list[int]:
        """Return its frames, worst first under ``metric``, or under another if it lacks that."""
        return worst_frames(self._ordering_curve(metric), bounds)

    def worst_steps(self, metric: str, bounds: Bounds) -> list[int]:
        """Return the steps that show ``worst_frames``."""
        return self._steps_showing(self.worst_frames(metric, bounds))

    def bad_steps(self, metric: str, bounds: Bounds) -> list[int]:
        """Return the first of ``worst_steps``: those that are worse than the video's mean."""
        curve = self._ordering_curve(metric)
        higher_is_better = bounds.range_of(str(curve.name)).higher_is_better
        is_bad = curve < curve.mean() if higher_is_better else curve > curve.mean()
        return self._steps_showing(worst_frames(curve[is_bad], bounds))

    def _ordering_curve(self, metric: str) -> pd.Series:
        if self.metrics and metric not in self.metrics:
            metric = self.metrics[0]
        return self.curve(metric)

    def _steps_showing(self, frames: list[int]) -> list[int]:
        """Return the step of each frame, once. The last frame is shown by the step that ends there."""
        last_step = len(self.steps) - 1
        steps = [min(frame, last_step) for frame in frames]
        return list(dict.fromkeys(steps))

    def choice(self, metric: str) -> Choice:
        """Return the frames and pixels that ``metric`` was measured on."""
        return Choice.of_protocol(self.protocols[metric])

    def frame(self, index: int, metric: str) -> MeasuredFrame:
        """Return a frame as ``metric`` measured it."""
        choice = self.choice(metric)
        if choice not in self._reels:
            fps = self.row.fps if pd.notna(self.row.fps) else None
            self._reels[choice] = Reel(self.row.path, fps, choice)
        return self._reels[choice].frame(index)

    def rebuilt_near(self, index: int) -> int:
        """Return the rebuilt frame that the step from frame ``index`` touches, or else the last one."""
        odd = index if index % 2 else index + 1
        return min(odd, int(self.curve("smoothness").last_valid_index()))

    def moment(self, index: int) -> Moment:
        """Return all the maps at frame ``index``."""
        flow = self.flow(index) if "aepe" in self.metrics else None
        if "smoothness" not in self.metrics:
            return Moment(flow, None, None)
        rebuilt_frame = self.rebuilt_near(index)
        return Moment(flow, rebuilt_frame, self.rebuilt(rebuilt_frame))

    def _flow(self, index: int) -> FlowMaps:
        """Return the maps of the step from frame ``index`` to the next."""
        meter = self._equipment.meter("aepe", self.protocols["aepe"])
        pair = [self.frame(place, "aepe").pixels for place in (index, index + 1)]
        scale = self.choice("aepe").scale(int(self.row.width), int(self.row.height))
        return meter.maps(*pair, scale=scale)

    def _rebuilt(self, index: int) -> SmoothnessMaps:
        """Return the maps of the odd frame ``index``, rebuilt from its neighbours."""
        meter = self._equipment.meter("smoothness", self.protocols["smoothness"])
        window = [self.frame(place, "smoothness").pixels for place in (index - 1, index, index + 1)]
        return meter.maps(*window)
