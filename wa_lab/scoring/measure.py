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
from wa_lab.metrics.base import Metric
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import Protocol
from wa_lab.scoring.clip import Clip
from wa_lab.store.folder import frame_table, video_row
from wa_lab.store.records import Result, Series
from wa_lab.table import scored
from wa_lab.video.arrays import as_frames
from wa_lab.video.source import is_frames


@dataclass(frozen=True, eq=False, repr=False)
class Measurement:
    """What ``wa.measure`` returns: one clip's values, as a run would hold them."""

    _key: Key
    _results: list[Result]
    _protocols: dict[str, Protocol]  # by metric
    _bounds: Bounds

    @cached_property
    def values(self) -> pd.Series:
        """The clip's row of ``run.videos``: raw values, scores and their status."""
        row = video_row(self._key, self._results, self._protocols)
        return scored(row, self._bounds).iloc[0]

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The clip's rows of ``run.frames``."""
        series = [self._series(result) for result in self._results if result.values]
        return frame_table(series, list(RAW))

    def _series(self, result: Result) -> Series:
        metric = METRICS[result.metric]
        return Series(self._key, metric.name, result.facts["frame_count"], metric.first, metric.stride, result.values)

    def _summary(self) -> pd.DataFrame:
        return pd.DataFrame([_summary_row(self.values, METRICS[result.metric]) for result in self._results])

    def __repr__(self) -> str:
        return self._summary().to_string(index=False)

    def _repr_html_(self) -> str:
        video = self.values
        heading = f"{video['frame_count']:.0f} frames of {video['width']:.0f}×{video['height']:.0f}."
        return result_html(heading, self._summary())


def _summary_row(video: pd.Series, metric: Metric) -> dict[str, str]:
    """Return the cells that show one metric of a video: its score and main raw values, or why it has none."""
    main = [name for name, value in metric.raw.items() if value.scored or value.apart]
    raw_values = [f"{with_unit(name)} {video[name]:.4g}" for name in main if pd.notna(video[name])]
    return {
        "Metric": metric.title,
        "Score": number(100 * video[f"{metric.name}_score"]),
        "Status": standing(video, metric.name),
        "Raw values": ", ".join(raw_values) or video[f"{metric.name}_error"],
    }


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
        key = Key(model=path.parent.name, case=path.name if is_frames(path) else path.stem)
        source = Clip.of_path(path, settings.choice)
        source.facts["path"] = str(path)
    else:
        key = Key(model="frames", case="clip")
        source = Clip.of_frames(as_frames(clip, layout, value_range), settings.choice)

    meters = {metric: settings.meter(metric) for metric in settings.metrics}
    protocols = {metric: settings.protocol(metric, meter.weights) for metric, meter in meters.items()}
    results = [source.measure(metric, meter) for metric, meter in meters.items()]

    errors = [result.error for result in results if result.error]
    if len(errors) == len(results):
        raise VideoError("; ".join(dict.fromkeys(errors)))
    for error in errors:
        warn(error)
    return Measurement(key, results, protocols, bounds)
