"""One clip under every defect: what each metric catches, and what fools it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.metrics.settings import Settings
from wa_lab.table import MIN_MOTION, conform, scored
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.source import Pixels

STRENGTHS = (0.25, 0.5, 0.75, 1.0)
CLEAN = ("none", 0.0)
_NEGLIGIBLE = {"aepe": 1e-3, "mse": 1e-2}
_STILL_BLEND = 1.0  # levels²; it stands in for motion where a backend has no flow


class Trial(NamedTuple):
    """The clip under one defect: per-frame raw values, and a row like those of ``run.videos``."""

    values: dict[str, np.ndarray]
    video: pd.Series


class Experiment:
    """A clip, and the meters to try it with. A step that several defects leave alike is measured once."""

    def __init__(self, name: str, clip: Pixels, settings: Settings, bounds: Bounds) -> None:
        self.name, self.clip, self._settings, self._bounds = name, clip, settings, bounds
        self.meters = {metric: settings.meter(metric) for metric in settings.metrics}
        self._steps: dict[tuple[Any, ...], tuple[float, ...]] = {}
        self._trials: dict[tuple[str, float], Trial] = {}
        self.clean = self.trial(*CLEAN)
        if not self.clean.values:
            raise WaLabError(f"{name} cannot be explored: {self.clean.video[f'{settings.metrics[0]}_error']}.")

    def trial(self, defect: str, strength: float) -> Trial:
        return self._tried([(defect, strength) if strength else CLEAN])[0]

    def sweep(self) -> pd.DataFrame:
        """A row per defect and strength, after one for the clean clip."""
        tries = [CLEAN, *((name, strength) for name in DEFECTS for strength in STRENGTHS)]
        table = pd.DataFrame(tries, columns=["defect", "strength"])
        table["amount"] = ["none", *(DEFECTS[name].describe(strength) for name, strength in tries[1:])]
        videos = pd.DataFrame([trial.video.to_dict() for trial in self._tried(tries)])
        backend = self._settings.backend.name
        return table.join(videos).assign(clip=self.name, backend=backend)

    def _tried(self, tries: Sequence[tuple[str, float]]) -> list[Trial]:
        if new := [key for key in tries if key not in self._trials]:
            clips = (self.clip if key == CLEAN else apply_defect(self.clip, *key) for key in new)
            values, rows = zip(*map(self._measure, clips), strict=True)
            facts = [f"{metric}_{fact}" for metric in METRICS for fact in ("score", "status", "error", "protocol")]
            videos = scored(conform(pd.DataFrame(rows)), self._bounds)[[*RAW, *facts, "provisional"]]
            self._trials |= {key: Trial(values[i], videos.iloc[i]) for i, key in enumerate(new)}
        return [self._trials[key] for key in tries]

    def _measure(self, frames: Pixels) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        values: dict[str, np.ndarray] = {}
        row: dict[str, Any] = {}
        hashes = [(frame.shape, hash(frame.tobytes())) for frame in frames]
        for metric, meter in self.meters.items():
            protocol = self._settings.protocol(metric, meter.weights)
            try:
                values |= self._values(metric, frames, hashes)
                row |= {f"{metric}_status": protocol.status, f"{metric}_protocol": str(protocol)}
            except VideoError as error:
                row |= {f"{metric}_status": "failed", f"{metric}_error": str(error)}
        return values, row | {name: series.mean() for name, series in values.items()}

    def _values(self, metric: str, frames: Pixels, hashes: list[Any]) -> dict[str, np.ndarray]:
        meter, stride = self.meters[metric], METRICS[metric].stride
        if len(frames) <= stride:
            return meter.measure(frames)  # which says that it is too short
        steps = {
            start: (metric, *hashes[start : start + stride + 1]) for start in range(0, len(frames) - stride, stride)
        }
        new = {
            start for step, start in {step: start for start, step in steps.items()}.items() if step not in self._steps
        }
        for starts in (list(run) for is_new, run in groupby(steps, new.__contains__) if is_new):
            measured = meter.measure(frames[starts[0] : starts[-1] + stride + 1])
            self._steps.update(zip(map(steps.__getitem__, starts), zip(*measured.values(), strict=True), strict=True))
        return dict(zip(meter.names, np.transpose([self._steps[step] for step in steps.values()]), strict=True))


def errors_of(sweep: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each component as an error, 0 where it is negligible; and as a multiple of the clean clip's."""
    bounds, errors = Bounds.read(), sweep.filter(list(METRIC_OF)).astype(float).dropna(axis=1, how="all")
    for name in errors:
        errors[name] = span.upper - errors[name] if (span := bounds.range_of(name)).higher_is_better else errors[name]
    floors = pd.Series({name: _NEGLIGIBLE.get(name, 1e-5) for name in errors})
    floored = errors.clip(lower=floors, axis=1)
    return errors.mask(errors < floors, 0), floored / floored[sweep.defect == CLEAN[0]].iloc[0]


def is_still(clean: pd.Series) -> bool:
    """Then dropping, repeating, shuffling and freezing frames change nothing, and errors have no room to fall."""
    return bool(clean.magnitude < MIN_MOTION if pd.notna(clean.magnitude) else clean.mse_blend < _STILL_BLEND)
