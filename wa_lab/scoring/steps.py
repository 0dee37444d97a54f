"""``wa.flows`` and ``wa.rebuilds``: the frames and maps behind a clip's values, one step at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.files import PathLike, absolute
from wa_lab.metrics.aepe import FlowStep
from wa_lab.metrics.backend import Backend, backend_of
from wa_lab.metrics.settings import Settings
from wa_lab.metrics.smoothness import RebuildStep
from wa_lab.protocol import Protocol
from wa_lab.scoring.clip import Clip
from wa_lab.video.source import exists, video_hash, video_stamp


def flows(clip: Any, backend: str | Backend | None = None, **options: Any) -> Iterator[FlowStep]:
    """Yield each step from a frame to the next, with its flows and its round-trip error.

    Args:
        clip: Whatever ``wa.measure`` takes, or a row of ``run.videos``, which is measured as its protocol says.
        backend: "official" by default, "classical" or a ``wa.Backend``. A row needs it only for the last.
        options: Those of ``wa.measure``. A row takes only ``weights`` and ``device``.

    A step has ``frame``, the frames ``first`` and ``second``, the fields ``flow`` and ``backward``, the map ``error``,
    and the values ``aepe`` and ``magnitude``.

    >>> video = run.video("model_a", "boat")
    >>> errors = [step.aepe for step in wa.flows(video)]
    >>> bool(abs(sum(errors) / len(errors) - video.aepe) < 1e-6)
    True
    """
    return _steps("aepe", clip, backend, **options)


def rebuilds(clip: Any, backend: str | Backend | None = None, **options: Any) -> Iterator[RebuildStep]:
    """Yield each odd frame as it is rebuilt from its neighbours, with its errors pixel by pixel.

    Args:
        clip: Whatever ``wa.measure`` takes, or a row of ``run.videos``, which is measured as its protocol says.
        backend: "official" by default, "classical" or a ``wa.Backend``. A row needs it only for the last.
        options: Those of ``wa.measure``. A row takes only ``weights`` and ``device``.

    A step has ``frame``, the frames ``before``, ``truth``, ``after`` and ``rebuilt``, and the maps ``squared_error``,
    ``ssim`` and ``lpips``. Only the official backend has LPIPS; the others give None.

    >>> [step.frame for step in wa.rebuilds("videos/model_a/boat.mp4", "classical", frames="0:5")]
    [1, 3]
    """
    return _steps("smoothness", clip, backend, **options)


def meter_for(
    row: Any,
    metric: str,
    backend: str | Backend | None = None,
    weights: PathLike | None = None,
    device: object = None,
) -> tuple[Settings, Any]:
    """Return the settings and the meter that gave a stored row's ``metric``, with the very same weights."""
    protocol = getattr(row, f"{metric}_protocol")
    if pd.isna(protocol):
        raise LackingDataError(f"{row.model}/{row.case} was not measured for {metric}.")
    own = backend_of(backend) if backend else None
    settings = Settings.of_protocol(protocol, metrics=metric, backend=own, weights=weights, device=device)
    meter = settings.meter(metric)
    stored = Protocol.parse(protocol).weights
    if meter.weights != stored:
        raise LackingDataError(
            f"This run's {metric} was measured with the weights '{stored}', but those found are '{meter.weights}'. "
            "Pass weights= with the folder that it was scored with."
        )
    return settings, meter


def _steps(
    metric: str, clip: Any, backend: Any, layout: str | None = None, value_range: Any = None, **options: Any
) -> Any:
    if hasattr(clip, f"{metric}_protocol"):
        settings, meter = meter_for(clip, metric, backend, options.pop("weights", None), options.pop("device", None))
        if options or backend_of(backend or settings.backend) is not settings.backend:
            raise WaLabError(
                f"A row is measured as its protocol says, here by the {settings.backend.name} backend. To choose "
                f"{', '.join(options) or 'another'}, pass its path."
            )
        clip = scored_file(clip)
    else:
        settings = Settings.of(metrics=metric, backend=backend or "official", **options)
        meter = settings.meter(metric)
    source = Clip.of(clip, settings.choice, layout, value_range)
    return meter.steps(source.frames(), source.scale)


def scored_file(row: Any) -> Path:
    """Return the file of a row of ``run.videos``, if it is still the one that was scored."""
    if pd.isna(row.path):
        raise LackingDataError("The source names no video file. Load the run with root= to say where the videos are.")
    path = absolute(row.path)
    if not exists(path):
        raise LackingDataError(f"{path.name} is no longer at its place. Load the run with root= to say where it is.")
    if pd.notna(row.sha256) and _hash(path, video_stamp(path)) != row.sha256:
        raise LackingDataError(f"{path.name} has changed since it was scored. Score it again.")
    return path


@lru_cache
def _hash(path: Path, _stamp: str) -> str:
    """Return a video's hash, which is taken again only when its stamp has changed."""
    return video_hash(path)
