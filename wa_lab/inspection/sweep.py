"""One clip, measured under every defect at several strengths."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.base import Meter, Metric
from wa_lab.metrics.settings import Settings
from wa_lab.table import conform, scored
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.source import Pixels

STRENGTHS = (0.25, 0.5, 0.75, 1.0)


class Dose(NamedTuple):
    """A defect at a strength from 0 to 1."""

    defect: str
    strength: float


CLEAN = Dose("none", 0.0)


class Trial(NamedTuple):
    """The clip under one dose: per-frame raw values, and a row like those of ``run.videos``."""

    values: dict[str, np.ndarray]
    video: pd.Series


class Experiment:
    """A clip, and the meters to try it with. Each dose is measured once."""

    def __init__(self, name: str, clip: Pixels, settings: Settings, bounds: Bounds) -> None:
        self.name = name
        self.clip = clip
        self.meters = {metric: settings.meter(metric) for metric in settings.metrics}
        self._settings = settings
        self._bounds = bounds
        self._memories = {metric: _WindowMemory(METRICS[metric], meter) for metric, meter in self.meters.items()}
        self._trials: dict[Dose, Trial] = {}
        self.clean = self.trial(*CLEAN)
        if not self.clean.values:
            error = self.clean.video[f"{settings.metrics[0]}_error"]
            raise WaLabError(f"{name} cannot be explored: {error}.")

    def frames(self, dose: Dose) -> Pixels:
        """Return the clip under ``dose``."""
        return apply_defect(self.clip, *dose) if dose.strength else self.clip

    def trial(self, defect: str, strength: float) -> Trial:
        """Return the clip's values under one defect. At strength 0 they are the clean clip's."""
        dose = Dose(defect, strength) if strength else CLEAN
        self._try([dose])
        return self._trials[dose]

    def sweep(self) -> pd.DataFrame:
        """Return a row for the clean clip, and then one for each defect and strength."""
        amounts = {CLEAN: "none"}
        for name, defect in DEFECTS.items():
            for strength in STRENGTHS:
                amounts[Dose(name, strength)] = defect.describe(strength)
        self._try(list(amounts))
        rows = []
        for dose, amount in amounts.items():
            rows.append({**dose._asdict(), "amount": amount, **self._trials[dose].video})
        return pd.DataFrame(rows).assign(clip=self.name, backend=self._settings.backend.name)

    def _try(self, doses: Sequence[Dose]) -> None:
        """Measure the doses that are new. They are scored in one table, which is much faster than one by one."""
        new = [dose for dose in doses if dose not in self._trials]
        if not new:
            return
        measured = [self._measure(self.frames(dose)) for dose in new]
        table = conform(pd.DataFrame([row for _, row in measured]))
        videos = scored(table, self._bounds)[_columns()]
        for place, (values, _) in enumerate(measured):
            self._trials[new[place]] = Trial(values, videos.iloc[place])

    def _measure(self, frames: Pixels) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the per-frame values of ``frames``, and their row with means and statuses but no scores."""
        values: dict[str, np.ndarray] = {}
        row: dict[str, Any] = {}
        prints = [(frame.shape, hash(frame.tobytes())) for frame in frames]
        for metric, meter in self.meters.items():
            try:
                values |= self._memories[metric].measure(frames, prints)
            except VideoError as error:
                row |= {f"{metric}_status": "failed", f"{metric}_error": str(error)}
            else:
                protocol = self._settings.protocol(metric, meter.weights)
                row |= {f"{metric}_status": protocol.status, f"{metric}_protocol": str(protocol)}
        means = {name: series.mean() for name, series in values.items()}
        return values, row | means


class _WindowMemory:
    """Measures with a meter, but never the same window of frames twice: many defects leave most windows alike."""

    def __init__(self, metric: Metric, meter: Meter) -> None:
        self._metric = metric
        self._meter = meter
        self._rows: dict[Hashable, np.ndarray] = {}

    def measure(self, frames: Pixels, prints: Sequence[Hashable]) -> dict[str, np.ndarray]:
        """Return what the meter would for ``frames``. Equal frames have equal ``prints``."""
        size = self._metric.window
        stride = self._metric.stride
        if size is None or len(frames) < size:
            return self._meter.measure(frames)
        starts = range(0, len(frames) - size + 1, stride)
        windows = [tuple(prints[start : start + size]) for start in starts]
        for places in self._new_stretches(windows):
            stretch = frames[starts[places[0]] : starts[places[-1]] + size]
            rows = np.column_stack(list(self._meter.measure(stretch).values()))
            for place, row in zip(places, rows, strict=True):
                self._rows[windows[place]] = row
        columns = np.column_stack([self._rows[window] for window in windows])
        return dict(zip(self._meter.names, columns, strict=True))

    def _new_stretches(self, windows: Sequence[Hashable]) -> Iterator[list[int]]:
        """Yield the places of each stretch of consecutive new windows, which a meter can take in one batch."""
        seen = set()
        stretch: list[int] = []
        for place, window in enumerate(windows):
            if window not in self._rows and window not in seen:
                seen.add(window)
                stretch.append(place)
            elif stretch:
                yield stretch
                stretch = []
        if stretch:
            yield stretch


def _columns() -> list[str]:
    """Return the columns of ``run.videos`` that a trial keeps."""
    facts = [f"{metric}_{fact}" for metric in METRICS for fact in ("score", "status", "error", "protocol")]
    return [*RAW, *facts, "provisional"]
