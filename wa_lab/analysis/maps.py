"""The per-pixel maps behind a stored video's values, recomputed on demand with the run's own protocol."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS
from wa_lab.metrics.aepe import FlowMaps
from wa_lab.metrics.backends import open_meter
from wa_lab.metrics.smoothness import SmoothnessMaps
from wa_lab.protocol import Protocol
from wa_lab.runs.run import Run
from wa_lab.video.decode import read_frames, video_hash
from wa_lab.video.source import Pixels

_FRAMES_KEPT = 4
_MAPS_KEPT = 8


@lru_cache(maxsize=4)
def _meter(metric: str, backend: str, weights: str | None, device: str | None, precision: str) -> Any:
    return open_meter(metric, backend=backend, weights=weights, device=device, precision=precision)


class VideoMaps:
    """One video of a run. ``problem`` says why its maps cannot be computed, and what to do."""

    def __init__(
        self, run: Run, model: str, case: str, weights: PathLike | None = None, device: str | None = None
    ) -> None:
        self.video = run.video(model, case)
        self.values = run.frames_of(model, case).set_index("frame")
        #: The metrics that have per-frame values.
        self.metrics = [
            metric for metric in METRICS if self.values["aepe" if metric == "aepe" else "mse"].notna().any()
        ]
        self.problem = self._problem()
        folders = (entry["weights_folder"] for entry in reversed(run.provenance))
        self.weights = weights or next((folder for folder in folders if folder and Path(folder).is_dir()), None)
        self._device = device
        self._streams: dict[int, tuple[Iterator[tuple[int, Pixels]], dict[int, Pixels]]] = {}
        self.flow = lru_cache(_MAPS_KEPT)(self._flow)
        self.rebuilt = lru_cache(_MAPS_KEPT)(self._rebuilt)

    def frame(self, index: int, metric: str) -> Pixels:
        """A frame at the size that ``metric`` measured. Decoding goes on from the last frame asked for."""
        if self.problem:
            raise WaLabError(self.problem)
        cap = self._protocol(metric).max_side
        if cap not in self._streams or index < min(self._streams[cap][1], default=0):
            self._streams[cap] = enumerate(read_frames(self.video.path, max_side=cap)), {}
        stream, recent = self._streams[cap]
        while index not in recent:
            if (decoded := next(stream, None)) is None:
                raise WaLabError(f"{self.video.path} has no frame {index}.")
            recent[decoded[0]] = decoded[1]
            recent.pop(decoded[0] - _FRAMES_KEPT, None)
        return recent[index]

    def _flow(self, index: int) -> FlowMaps:
        """The step from frame ``index`` to the next."""
        first, second = (self.frame(i, "aepe") for i in (index, index + 1))
        scale = self.video.width / first.shape[1], self.video.height / first.shape[0]
        return self._meter("aepe").maps(first, second, scale=scale)

    def _rebuilt(self, index: int) -> SmoothnessMaps:
        """The odd frame ``index``, rebuilt from its neighbours."""
        window = [self.frame(i, "smoothness") for i in (index - 1, index, index + 1)]
        return self._meter("smoothness").maps(*window)

    def _protocol(self, metric: str) -> Protocol:
        return Protocol.parse(self.video[f"{metric}_protocol"])

    def _meter(self, metric: str) -> Any:
        protocol = self._protocol(metric)
        device = self._device if protocol.backend == "official" else None
        meter = _meter(
            metric, protocol.backend, str(self.weights) if self.weights else None, device, protocol.precision
        )
        if meter.weights != protocol.weights:
            raise WaLabError(
                f"This run's {metric} was measured with the weights '{protocol.weights}', but those found are "
                f"'{meter.weights}'. Pass weights= with the folder that it was scored with."
            )
        return meter

    def _problem(self) -> str | None:
        video = self.video
        if pd.isna(video.path):
            return "No video is known for this row. Give its location to compute per-frame values."
        if not Path(video.path).exists():
            return (
                f"The video is no longer at {video.path}. Load the run with root= set to where the videos are now, "
                "or give this one's location."
            )
        if pd.notna(video.sha256) and video_hash(video.path) != video.sha256:
            return f"{video.path} has changed since it was scored. Run wa-lab score again, or compute its values here."
        if not self.metrics:
            if errors := video[[f"{metric}_error" for metric in METRICS]].dropna().tolist():
                return f"This video has no per-frame values: {errors[0]}"
            return (
                "This row has no per-frame values (imported reports store none). Score the video, or compute them here."
            )
        return None
