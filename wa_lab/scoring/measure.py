"""``wa.measure``: one clip, in this process, with nothing stored."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.display.html import result_html
from wa_lab.display.words import number, standing, with_unit
from wa_lab.errors import VideoError, warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import Protocol
from wa_lab.scoring.clip import Clip
from wa_lab.store.folder import frame_table
from wa_lab.store.records import Result, Series
from wa_lab.table import MEASURED_BY, conform, scored
from wa_lab.video.arrays import as_frames
from wa_lab.video.source import is_frames


@dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """What ``wa.measure`` returns."""

    _key: Key
    _results: list[Result]
    _protocols: dict[str, Protocol]
    _bounds: Bounds

    @cached_property
    def values(self) -> pd.Series:
        """The clip's row of ``run.videos``: raw values, scores and their status."""
        row: dict[str, Any] = self._key._asdict()
        for result in self._results:
            protocol = self._protocols[result.metric]
            row |= result.facts | {name: values.mean() for name, values in result.values.items()}
            facts = {"status": "failed" if result.error else protocol.status, "error": result.error}
            for name in (name for name, metric in MEASURED_BY.items() if metric == result.metric):
                row |= {f"{name}_{fact}": value for fact, value in (facts | {"protocol": str(protocol)}).items()}
        return scored(conform(pd.DataFrame([row])), self._bounds).iloc[0]

    @cached_property
    def frames(self) -> pd.DataFrame:
        """Its rows of ``run.frames``."""
        series = [
            Series(self._key, name, facts["frame_count"], METRICS[name].first, METRICS[name].stride, values)
            for name, _, values, _, facts in self._results
            if values
        ]
        return frame_table(series, list(RAW))

    def _summary(self) -> pd.DataFrame:
        values, rows = self.values, []
        for metric in (METRICS[result.metric] for result in self._results):
            shown = [name for name, value in metric.raw.items() if value.scored or value.apart]
            raw = ", ".join(f"{with_unit(name)} {values[name]:.4g}" for name in shown if pd.notna(values[name]))
            score, error = values[[f"{metric.name}_score", f"{metric.name}_error"]]
            rows.append((metric.title, number(100 * score), standing(values, metric.name), raw or error))
        return pd.DataFrame(rows, columns=["Metric", "Score", "Status", "Raw values"])

    def __repr__(self) -> str:
        return self._summary().to_string(index=False)

    def _repr_html_(self) -> str:
        return result_html(
            "{frame_count:.0f} frames of {width:.0f}×{height:.0f}.".format(**self.values), self._summary()
        )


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
    if isinstance(clip, str | os.PathLike):
        path = absolute(clip)
        key, source = Key(path.parent.name, path.name if is_frames(path) else path.stem), Clip(path, settings.choice)
        source.facts["path"] = str(path)
    else:
        key, source = Key("frames", "clip"), Clip(as_frames(clip, layout, value_range), settings.choice)
    meters = {metric: settings.meter(metric) for metric in settings.metrics}
    protocols = {metric: settings.protocol(metric, meter.weights) for metric, meter in meters.items()}
    results = [source.measure(metric, meter, source.frames(), {}) for metric, meter in meters.items()]
    errors = [result.error for result in results if result.error]
    if len(errors) == len(results):
        raise VideoError("; ".join(dict.fromkeys(errors)))
    for error in errors:
        warn(error)
    return Measurement(key, results, protocols, bounds)
