"""``wa.measure``: one clip, in this process, with nothing stored."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import VideoError, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.runs.store import frame_table, series_of, video_columns
from wa_lab.scoring.clip import Clip, Result, reasons_of
from wa_lab.table import conform, scored
from wa_lab.video.source import is_frames
from wa_lab.words import as_html, number, standing, with_unit


class Measurement:
    """What ``wa.measure`` returns: one clip's values, as a run would hold them."""

    def __init__(self, facts: dict[str, Any], results: list[Result], bounds: Bounds) -> None:
        self._facts = facts
        self._results = results
        self._bounds = bounds

    @cached_property
    def values(self) -> pd.Series:
        """The clip's row of ``run.videos``: raw values, scores and their status."""
        row = dict(self._facts)
        for result in self._results:
            row |= video_columns(result["metric"], result)
        return scored(conform(pd.DataFrame([row])), self._bounds).iloc[0]

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The clip's rows of ``run.frames``."""
        series: dict[str, Any] = {}
        for result in self._results:
            if not result["error"]:
                series |= series_of(result)
        return frame_table(pd.DataFrame([self._facts]), [series])

    def _summary(self) -> pd.DataFrame:
        """A row for each metric: its score and main raw values, or why it has none."""
        rows = []
        for result in self._results:
            metric = METRICS[result["metric"]]
            main = [name for name, value in metric.raw.items() if (value.scored or value.apart) and name in result]
            raw_values = ", ".join(f"{with_unit(name)} {result[name]:.4g}" for name in main)
            score = number(100 * self.values[f"{metric.name}_score"])
            rows.append((metric.title, score, standing(self.values, metric.name), raw_values or result["error"]))
        return pd.DataFrame(rows, columns=["Metric", "Score", "Status", "Raw values"])

    def __repr__(self) -> str:
        return self._summary().to_string(index=False)

    def _repr_html_(self) -> str:
        return as_html("{frame_count} frames of {width}×{height}.".format_map(self._facts), self._summary())


def measure(
    clip: Any,
    backend: str | Backend = "official",
    *,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
    bounds: PathLike | Bounds | None = None,
    **options: Any,
) -> Measurement:
    """Score one clip in this process, and store nothing. Networks stay loaded until ``wa.release()``.

    Args:
        clip: A video or a folder of frames; a NumPy array or a torch tensor on any device, uint8 or float in 0…1,
            T×H×W×C, T×C×H×W or C×T×H×W, with or without a batch of one; or a list of PIL images or frames.
        backend: "official", "classical", or a ``wa.Backend``.
        layout: "THWC", "TCHW" or "CTHW", where the shape does not tell, as with three frames of three channels.
        value_range: The values of black and white, such as ``(-1, 1)``, where they are not 0 and 1.
        bounds: A bounds file, or ``Bounds``, in place of the benchmark's.
        options: ``metrics``, ``weights``, ``device``, ``precision``, ``max_side``, ``frames``, ``fps`` and
            ``crop``, as for ``wa.score``.

    A metric that the clip is too short or too small for is ``failed``, with a warning. If all are, that is an error.

    >>> import numpy as np
    >>> still = np.full((5, 3, 64, 64), 0.5)
    >>> result = wa.measure(still, backend="classical")
    >>> float(result.values["aepe"]), len(result.frames)
    (0.0, 5)
    """
    settings = Settings.of(backend=backend, **options)
    bounds = Bounds.of(bounds)
    source = Clip.of(clip, settings.choice, layout, value_range)
    source.facts |= {"model": "frames", "case": "clip", "sample": ""}
    if isinstance(clip, str | os.PathLike):
        path = absolute(clip)
        case = path.name if is_frames(path) else path.stem
        source.facts |= {"model": path.parent.name, "case": case, "path": str(path)}

    meters = [settings.meter(metric) for metric in settings.metrics]
    results = source.measure(meters, source.frames(describe=True))
    if reasons := reasons_of(results):
        if all(result["error"] for result in results):
            raise VideoError(reasons)
        warn(reasons)
    for meter, result in zip(meters, results, strict=True):
        protocol = settings.protocol(result["metric"], meter.weights)
        result |= {"protocol": str(protocol), "status": "failed" if result["error"] else protocol.status}
    return Measurement(source.facts, results, bounds)
