"""One clip, measured under controlled defects, and how far each defect moves each error."""

import os
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby, product
from typing import Any

import pandas as pd

from wa_lab.analysis.timing import NEGLIGIBLE
from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError
from wa_lab.host import progress
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.metrics.backend import CLASSICAL
from wa_lab.metrics.settings import Settings
from wa_lab.table import MIN_MOTION, conform, scored
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.source import Pixels

#: A defect, and its strength from 0 to 1.
Dose = tuple[str, float]
CLEAN = ("none", 0.0)
DOSES = (CLEAN, *product(DEFECTS, (0.25, 0.5, 0.75, 1.0)))

#: Where a backend has no flow, a clip is still if the MSE of its plain blend, in levels², is below this.
_STILL_BLEND = 1.0
_MOST_THREADS = 8
_FACTS = [f"{metric}_{fact}" for metric in METRICS for fact in ("score", "status", "error", "protocol")]


class Experiment:
    """A clip, and the meters to try it with. Each dose is measured once."""

    def __init__(self, name: str, clip: Pixels, settings: Settings, bounds: Bounds) -> None:
        self.name = name
        self.clip = clip
        self.meters = {metric: settings.meter(metric) for metric in settings.metrics}
        self.trial = cache(self._trial)
        self.table = cache(self._table)
        self._settings = settings
        self._bounds = bounds
        self._known: dict[Hashable, list[float]] = {}

    def frames(self, dose: Dose) -> Pixels:
        """Return the clip under ``dose``."""
        return self.clip if dose == CLEAN else apply_defect(self.clip, *dose)

    def for_each_dose(self, work: Callable[[Dose], Any], title: str) -> None:
        """Call ``work`` with each of ``DOSES``, in threads if the backend is the one that is known to bear them."""
        threads = min(os.cpu_count() or 1, _MOST_THREADS) if self._settings.backend == CLASSICAL else 1
        with ThreadPoolExecutor(threads) as pool:
            list(progress(pool.map(work, DOSES), title, total=len(DOSES)))

    def _table(self, *doses: Dose) -> pd.DataFrame:
        """Return a row of raw values and scores for each dose."""
        rows = [self.trial(dose)[1] for dose in doses]
        videos = scored(conform(pd.DataFrame(rows)), self._bounds)
        table = videos[["defect", "strength", "amount", *RAW, *_FACTS, "provisional"]]
        return table.assign(clip=self.name, backend=self._settings.backend.name)

    def _trial(self, dose: Dose) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return the clip's per-frame values under ``dose``, and its row, which has no scores yet."""
        defect, strength = dose
        frames = self.frames(dose)
        row = {"defect": defect, "strength": strength}
        row["amount"] = DEFECTS[defect].describe(strength) if strength else "none"
        curves = [pd.DataFrame()]
        for metric, meter in self.meters.items():
            try:
                values = pd.DataFrame(self._rows(meter, frames), columns=meter.names)
            except VideoError as error:
                row |= {f"{metric}_status": "failed", f"{metric}_error": str(error)}
            else:
                protocol = self._settings.protocol(metric, meter.weights)
                row |= {f"{metric}_status": protocol.status, f"{metric}_protocol": str(protocol), **values.mean()}
                curves.append(values.rename(meter.metric.frame_of))
        return pd.concat(curves, axis=1).reindex(columns=list(RAW)), row

    def _rows(self, meter: Any, frames: Pixels) -> list[list[float]]:
        """Return the meter's rows, and spare it the windows that it has seen: many defects leave most of them alike."""
        size = meter.metric.window
        if size is None or len(frames) < size:
            return list(meter.rows(frames))
        prints = [(frame.shape, hash(frame.tobytes())) for frame in frames]
        starts = range(0, len(frames) - size + 1, meter.metric.stride)
        windows = {start: (meter.metric.name, *prints[start : start + size]) for start in starts}
        for is_known, neighbours in groupby(starts, lambda start: windows[start] in self._known):
            stretch = list(neighbours)  # which a meter takes as one batch
            if not is_known:
                rows = meter.rows(frames[stretch[0] : stretch[-1] + size])
                self._known.update(zip(map(windows.get, stretch), list(rows), strict=True))
        return [self._known[window] for window in windows.values()]


def errors_and_ratios(sweep: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each component as an error, such as 1 − SSIM, and as a multiple of the clean clip's.

    A negligible error is 0 in the first table, and all such errors are equal in the second.
    """
    values = sweep.filter(METRIC_OF).astype(float).dropna(axis=1, how="all")
    errors = values.apply(lambda column: abs(column - Bounds.read().range_of(column.name).best))
    floored = errors.clip([NEGLIGIBLE.get(name, NEGLIGIBLE["ssim"]) for name in errors], axis=1)
    return errors.mask(errors < floored, 0), floored / floored[sweep.defect == "none"].iloc[0]


def is_still(clean: pd.Series) -> bool:
    """Return whether the clean clip hardly moves. Dropping or freezing its frames then changes nothing."""
    motion = clean.reindex(["magnitude", "mse_blend"])
    return bool(motion.mse_blend < _STILL_BLEND if pd.isna(motion.magnitude) else motion.magnitude < MIN_MOTION)
