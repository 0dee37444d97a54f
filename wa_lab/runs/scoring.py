"""Scoring a corpus into a run folder. Running it again does only what is missing, failed or changed."""

from __future__ import annotations

import hashlib
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from wa_lab.errors import WaLabError, require
from wa_lab.files import PathLike, replacing
from wa_lab.protocol import BACKENDS, BENCHMARK_MAX_SIDE, METRICS, PRECISIONS, VERSIONS, Protocol
from wa_lab.runs.crew import Crew
from wa_lab.runs.jobs import Job, Result, Settings
from wa_lab.runs.plan import parse_shard, plan, shard_of
from wa_lab.runs.progress import Progress
from wa_lab.runs.store_writer import check_destination, open_writer, writing
from wa_lab.runs.table import listing
from wa_lab.runs.worker import LocalWorker
from wa_lab.video.find import Video, distinct, find_videos
from wa_lab.video.source import Pixels

_FAILURES_KEPT = 10
_MODELS_NAMED = 12
_MOST_LOCAL_WORKERS = 8


@dataclass
class Summary:
    """Counts of videos. One that fails on either metric counts as failed."""

    scored: int = 0
    kept: int = 0  # had every value already
    failed: int = 0
    failures: list[str] = field(default_factory=list)  # the first few, as "model/case: reason"

    def add(self, job: Job, results: list[Result]) -> None:
        reasons = dict.fromkeys(result.error for result in results if result.error is not None)
        self.scored += not reasons
        self.failed += bool(reasons)
        if reasons and len(self.failures) < _FAILURES_KEPT:
            self.failures.append(f"{job.video.model}/{job.video.case}: {'; '.join(reasons)}")


def score_into(
    videos: PathLike | Iterable[PathLike | Video] | Pixels,
    out: PathLike,
    *,
    model: str | None = None,
    metrics: str | Sequence[str] = METRICS,
    backend: str = "official",
    weights: PathLike | None = None,
    device: str | None = None,
    precision: str = "reference",
    max_side: int = BENCHMARK_MAX_SIDE,
    shard: str | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Summary:
    """Measure ``videos`` (paths, ``Video`` records, or uint8 RGB frames T×H×W×3) into the run folder ``out``.

    ``shard`` is "I/N", with I from 0. ``ray`` is "local" or a cluster's address. ``progress=False`` silences
    standard error. Nothing is created in ``out`` until a worker has loaded its weights.
    """

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr, flush=True)

    settings = _settings(metrics, backend, weights, device, precision, max_side)
    index, count = parse_shard(shard)
    summary = Summary()
    folder = Path(os.path.abspath(os.path.expanduser(out)))
    check_destination(folder)
    try:
        found, frames = _gather(videos, model, folder)
        models = Counter(video.model for video in found)
        say(_describe(models))
        if count > 1:
            found = [video for video in found if shard_of(video, count) == index]
            say(f"Shard {index}/{count} takes {len(found):,} of them.")

        with _crew(settings, ray) as crew:
            identity = crew.start()
            protocols = {
                metric: str(Protocol(backend, name, settings.max_side, precision, VERSIONS[metric]))
                for metric, name in identity.weights.items()
            }
            with open_writer(folder, protocols, (index, count), sorted(models)) as writer:
                if frames is not None and found:
                    _keep_frames(frames, found[0].path)
                jobs, out_of_date = plan(found, settings.metrics, writer, say)
                writer.begin(identity.provenance, out_of_date)
                summary.kept = len(found) - len(jobs)
                if summary.kept:
                    say(f"{summary.kept:,} already scored, {len(jobs):,} to do.")
                with closing(Progress(len(jobs), shown=progress)) as shown:
                    for job, results in crew.measure(jobs):
                        writer.write(job, results)
                        summary.add(job, results)
                        shown.advance(failed=summary.failed > shown.failed)
    except KeyboardInterrupt:
        print(f"Stopped. Finished videos are kept in {out}: run the same command again to go on.", file=sys.stderr)
        raise
    return summary


def _settings(
    metrics: str | Sequence[str],
    backend: str,
    weights: PathLike | None,
    device: str | None,
    precision: str,
    max_side: int,
) -> Settings:
    names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else list(metrics)
    for name in names or [""]:
        require("metric", name, METRICS)
    require("backend", backend, BACKENDS)
    require("precision", precision, PRECISIONS)
    if not isinstance(max_side, Integral) or max_side < 32:
        raise WaLabError(f"The size cap (max side) is a whole number of pixels, at least 32; not {max_side!r}.")
    # Settled here, because workers on other machines have another working folder and environment.
    weights = (weights or os.environ.get("WA_LAB_WEIGHTS")) if backend == "official" else None
    return Settings(
        tuple(metric for metric in METRICS if metric in names),
        backend,
        os.path.abspath(os.path.expanduser(weights)) if weights else None,
        None if device is None else str(device),
        precision,
        int(max_side),
    )


def _gather(videos: Any, model: str | None, folder: Path) -> tuple[list[Video], Pixels | None]:
    """The videos meant; and their frames, if those were given as an array and are still to be written."""
    if model is not None and not model.strip():
        raise WaLabError("A model's name cannot be empty.")
    if isinstance(videos, np.ndarray) and videos.dtype.kind in "buif":
        return [_name_frames(videos, model, folder)], videos
    items: list[Any] = list(videos) if isinstance(videos, Iterable) and not isinstance(videos, str) else [videos]
    if not items:
        raise WaLabError("No videos were given.")
    if all(isinstance(item, np.ndarray) for item in items) and len({item.shape for item in items}) == 1:
        return _gather(np.stack(items), model, folder)
    for item in items:
        if not isinstance(item, str | os.PathLike | Video):
            raise WaLabError(f"Videos are paths, or one uint8 array of frames, T×H×W×3; not {type(item).__name__}.")
    named = [
        replace(item, model=model or item.model, path=Path(os.path.abspath(item.path)))
        for item in items
        if isinstance(item, Video)
    ]
    return distinct(named + find_videos([item for item in items if not isinstance(item, Video)], model)), None


def _name_frames(frames: Pixels, model: str | None, folder: Path) -> Video:
    if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or frames.size == 0:
        raise WaLabError(f"Frames are uint8 RGB (0 to 255), T×H×W×3; not {frames.dtype} of shape {frames.shape}.")
    digest = hashlib.sha256(str(frames.shape).encode())
    for frame in frames:
        digest.update(frame.tobytes())
    case = f"clip_{digest.hexdigest()[:12]}"
    return Video(model or "frames", case, None, folder / "frames" / case)


def _keep_frames(frames: Pixels, folder: Path) -> None:
    """As PNG files, which lose nothing, so that the clip can be inspected later."""
    with writing(folder):
        for index, frame in enumerate(frames):
            if not (file := folder / f"{index:06d}.png").exists():
                with replacing(file) as scratch:
                    Image.fromarray(frame).save(scratch, compress_level=1)


def _describe(models: Counter[str]) -> str:
    listed = listing((f"{model} ({count:,})" for model, count in sorted(models.items())), _MODELS_NAMED)
    videos, kinds = (f"{n:,} {noun}{'s' * (n != 1)}" for n, noun in ((models.total(), "video"), (len(models), "model")))
    return f"Found {videos} of {kinds}: {listed}."


@contextmanager
def _crew(settings: Settings, ray: str | None) -> Iterator[Crew]:
    if ray is None:
        # The networks use every core, or a GPU. The classical meters keep little more than one busy.
        size = min(cv2.getNumThreads(), _MOST_LOCAL_WORKERS) if settings.backend == "classical" else 1
        with closing(Crew(lambda: LocalWorker(settings), size)) as crew:
            yield crew
    else:
        from wa_lab.runs.cluster import ray_crew

        with ray_crew(settings, ray) as crew:
            yield crew
