"""One clip under every defect: what each metric catches, and what fools it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError, WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.backends import open_meter
from wa_lab.protocol import BENCHMARK_MAX_SIDE, Protocol
from wa_lab.table import conform, scored
from wa_lab.video.decode import capped_size, read_frames, resize
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.source import Pixels

STRENGTHS = (0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Trial:
    """The clip under one defect: per-frame raw values, and a row like those of ``run.videos``."""

    values: dict[str, np.ndarray]
    video: pd.Series


class Experiment:
    """The first ``frames`` frames of a clip, shrunk to ``max_side``, and the meters to try it with."""

    def __init__(
        self,
        clip: PathLike | Pixels,
        *,
        backend: str,
        weights: PathLike | None,
        device: str | None,
        bounds: Bounds,
        frames: int,
        max_side: int,
    ) -> None:
        if frames < 3 or max_side < 32:
            raise WaLabError("Exploring needs at least 3 frames, of at least 32 pixels a side.")
        # At strength 0 a defect changes nothing, but checks the array's type and shape.
        source = apply_defect(clip[:frames], "blur", 0) if isinstance(clip, np.ndarray) else read_frames(clip)
        shrunk = []
        for frame in islice(source, frames):
            shrunk.append(resize(frame, *capped_size(frame.shape[1], frame.shape[0], max_side)))
        if len(shrunk) < 3:
            raise WaLabError(f"{clip} has {len(shrunk)} frames, and exploring needs at least 3.")
        self.clip = np.stack(shrunk)
        # The cap is part of the protocol only where it treats these frames otherwise than the benchmark's.
        self._cap = max_side if max(frame.shape) > min(max_side, BENCHMARK_MAX_SIDE) else BENCHMARK_MAX_SIDE
        self.flow_meter = open_meter("aepe", backend=backend, weights=weights, device=device)
        self.smoothness_meter = open_meter("smoothness", backend=backend, weights=weights, device=device)
        self.bounds, self._backend = bounds, backend
        self.clean = self._measure(self.clip)
        self._trials: dict[tuple[str, float], Trial] = {}

    def trial(self, defect: str, strength: float) -> Trial:
        if strength and (defect, strength) not in self._trials:
            self._trials[defect, strength] = self._measure(apply_defect(self.clip, defect, strength))
        return self._trials[defect, strength] if strength else self.clean

    def sweep(self) -> pd.DataFrame:
        """A row per defect and strength, after one for the clean clip."""
        rows = [{"defect": "none", "strength": 0.0, "amount": "none", **self.clean.video}]
        rows += [
            {
                "defect": name,
                "strength": strength,
                "amount": defect.describe(strength),
                **self.trial(name, strength).video,
            }
            for name, defect in DEFECTS.items()
            for strength in STRENGTHS
        ]
        return pd.DataFrame(rows)

    def _measure(self, frames: Pixels) -> Trial:
        values: dict[str, np.ndarray] = {}
        row: dict[str, object] = {}
        for metric, meter in (("aepe", self.flow_meter), ("smoothness", self.smoothness_meter)):
            protocol = Protocol(self._backend, meter.weights, self._cap, "reference", METRICS[metric].version)
            try:
                values |= meter.measure(frames)
                row |= {f"{metric}_status": protocol.status, f"{metric}_protocol": str(protocol)}
            except VideoError as error:
                row |= {f"{metric}_status": "failed", f"{metric}_error": str(error)}
        row |= {name: series.mean() for name, series in values.items()}
        facts = [f"{metric}_{fact}" for metric in METRICS for fact in ("score", "status", "error")]
        return Trial(values, scored(conform(pd.DataFrame([row])), self.bounds).iloc[0][[*RAW, *facts, "provisional"]])
