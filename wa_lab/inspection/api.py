"""``wa.inspect``, ``wa.timing`` and ``wa.explore``."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab import names
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, quoted, warn
from wa_lab.files import PathLike, absolute
from wa_lab.inspection import text
from wa_lab.inspection.decompose import TimePattern
from wa_lab.inspection.explorer import Explorer
from wa_lab.inspection.inspector import Inspector
from wa_lab.inspection.order import Beside, name_of, partner, to_stand_first, worst_first
from wa_lab.inspection.picker import Pick
from wa_lab.inspection.run_maps import RunMaps
from wa_lab.inspection.sweep import Experiment
from wa_lab.inspection.timing import ErrorCourse, courses_of, raw_value
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.protocol import BENCHMARK_MAX_SIDE
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.video.arrays import as_frames
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.defects import DEFECTS
from wa_lab.video.preview import DEFAULT_FPS
from wa_lab.video.source import Pixels

_FEWEST_FRAMES = 3
#: The columns of ``wa.timing``.
_TIMING_TYPES = {
    **dict.fromkeys(["suite", "model", "kind"], "str"),
    **dict.fromkeys(["period", "frame"], "Int64"),
    **dict.fromkeys(["ratio", "low", "high"], "float"),
    "cases": "int",
    "status": "str",
    "message": "str",
}


def inspect(
    run: Run,
    model: str | None = None,
    case: str | None = None,
    *,
    sample: str | None = None,
    beside: Beside = None,
    metric: str = "smoothness",
    backend: str | Backend | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
) -> Inspector:
    """Inspect a run's videos frame by frame. Maps are computed when shown, with each video's own protocol.

    Args:
        run: What ``wa.score`` or ``wa.load`` returned.
        model: With ``case`` and ``sample``, the video to open first. Of several that fit, it is the worst.
        case: A case's name.
        sample: A sample's name, where a case has several.
        beside: A second model to show on the same case, or a model and its sample. Another video stands first.
        metric: "smoothness" or "aepe": the one that decides which videos and frames are worst.
        backend: The ``wa.Backend`` that a loaded run was scored with. Any other measures each video anew, here only.
        weights: The run's weights folder, if it has moved.
        device: Where the official networks run, such as "cuda:1".

    >>> inspector = wa.inspect(run, "model_a", "boat", beside="model_b")
    >>> bool(inspector.worst_frame == inspector.frames.mse.idxmax())
    True
    """
    metric = name_of(metric, {name: each.title for name, each in METRICS.items()}, "metric")
    videos = worst_first(run, metric)
    if videos.empty:
        raise WaLabError(
            "There are no videos to inspect: published summaries hold only means. Load a run or a report folder."
        )
    videos = _named(videos, "model", model, "model with videos")
    videos = _named(videos, "case", case, f"case of {model}" if model else "case")
    videos = _named(videos, "sample", sample, "sample")
    if beside:
        videos = to_stand_first(videos, run, beside)
    key = key_of(videos.iloc[0])
    pick = Pick(key, partner(run, key, beside), metric)
    return Inspector(run, pick, RunMaps(run, backend, weights, device))


def _named(videos: pd.DataFrame, column: str, name: str | None, what: str) -> pd.DataFrame:
    """Return the videos that have ``name`` in ``column``, or all if no name is given. An error calls it ``what``."""
    if name in (None, ""):
        return videos
    choices = sorted((choice for choice in videos[column].unique() if choice), key=names.natural)
    return videos[videos[column] == names.pick(str(name), choices, what)]


def timing(run: Run, value: str = "aepe") -> pd.DataFrame:
    """A row per finding: when each model's errors fall, where its cases agree.

    ``kind`` is "rhythm", with its ``period`` and its first worst ``frame``; "spike", with its ``frame``; or "drift".
    ``ratio`` is the error at those frames over the error elsewhere, and for drift at the end over the start. ``low``
    to ``high`` is its 95 % interval over ``cases``. Frames are numbered as in ``run.frames``. A model that cannot be
    tested, as with fewer than three cases, is named in a warning. docs/methods.md has the method.

    Args:
        run: A run that wa_lab measured; imported reports have no per-frame values.
        value: A raw value, such as "aepe", "mse" or "ssim". Those of smoothness exist only for odd frames.

    >>> findings = wa.timing(run)
    >>> findings[findings.kind == "rhythm"].period.tolist()
    []
    """
    value = raw_value(value)
    courses, untested = courses_of(run, value)
    for sentence in text.untested(untested, value, name_suites=run.videos.suite.nunique(dropna=False) > 1):
        warn(sentence)
    rows = [_timing_row(course, found) for course in courses for found in course.patterns]
    return pd.DataFrame(rows, columns=list(_TIMING_TYPES)).astype(_TIMING_TYPES)


def _timing_row(course: ErrorCourse, found: TimePattern) -> dict[str, Any]:
    frames = course.frames_of(found)
    return found._asdict() | {
        "suite": course.suite,
        "model": course.model,
        "period": course.period_of(found),
        "frame": frames[0] if frames else None,
        "status": course.status,
        "message": text.pattern(course, found),
    }


def explore(
    clip: Any,
    defect: str = "flicker",
    *,
    backend: str | Backend = "classical",
    weights: PathLike | None = None,
    device: str | None = None,
    bounds: PathLike | Bounds | None = None,
    frames: int = 17,
    max_side: int = 720,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
) -> Explorer:
    """Try controlled defects on one clip, to see what each metric catches and what fools it.

    Args:
        clip: A path, an array, a tensor or a list of pictures, as ``wa.measure`` takes them.
        defect: The one to show first, such as "blur".
        backend: "classical", "official" or a ``wa.Backend``.
        weights: The official backend's weights folder.
        device: Where its networks run.
        bounds: A bounds file, or ``Bounds``, in place of the benchmark's.
        frames: How many of the first frames to use.
        max_side: Larger frames are shrunk to this.
        layout: "THWC", "TCHW" or "CTHW", where the shape of an array does not tell.
        value_range: The values of black and white, such as ``(-1, 1)``, where they are not 0 and 1.

    >>> sweep = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> float(sweep.set_index(["defect", "strength"]).mse["freeze", 1.0])
    0.0
    """
    defect = name_of(defect, {name: each.label for name, each in DEFECTS.items()}, "defect")
    settings = Settings.of(backend=backend, weights=weights, device=device or None, max_side=max_side)
    if not isinstance(frames, Integral) or frames < _FEWEST_FRAMES:
        raise WaLabError(f"Exploring needs at least {_FEWEST_FRAMES} frames, not {quoted(frames)}.")
    source = _open_clip(clip, layout, value_range)
    shrunk = list(chosen_frames(settings.choice, islice(source.frames, frames)))
    if len(shrunk) < _FEWEST_FRAMES:
        raise WaLabError(
            f"Exploring needs at least {_FEWEST_FRAMES} frames, and the clip ({source.name}) has {len(shrunk)}."
        )
    if source.longer_side <= min(max_side, BENCHMARK_MAX_SIDE):  # a cap that shrinks nothing is no part of the protocol
        settings = replace(settings, choice=Choice())
    experiment = Experiment(source.name, np.stack(shrunk), settings, Bounds.of(bounds))
    return Explorer(experiment, source.fps or DEFAULT_FPS, defect)


class _Source(NamedTuple):
    """A clip to explore, from a file or from memory."""

    name: str
    frames: Iterator[Pixels]
    fps: float | None
    longer_side: int


def _open_clip(clip: Any, layout: str | None, value_range: Sequence[float] | None) -> _Source:
    if isinstance(clip, str | os.PathLike):
        path = absolute(clip)
        info = probe(path)
        folder_and_file = "/".join(path.parts[-2:])
        return _Source(folder_and_file, read_frames(path), info.fps, max(info.width, info.height))
    pixels = as_frames(clip, layout, value_range)
    height, width = pixels.shape[1:3]
    return _Source("frames", iter(pixels), None, max(width, height))
