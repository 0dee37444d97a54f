"""``wa.score``: measure videos into a run folder and load it."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from typing import Any

from wa_lab.files import PathLike
from wa_lab.protocol import BENCHMARK_MAX_SIDE, METRICS
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.runs.scoring import score_into


def score(
    videos: Any,
    out: PathLike | None = None,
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
) -> Run:
    """Score a video, a folder, a list of those, or uint8 RGB frames (T×H×W×3).

    Results that ``out`` already holds are kept. Without ``out`` the run lasts until Python exits.
    The options are those of ``wa-lab score``.
    """
    if out is None:
        out = tempfile.mkdtemp(prefix="wa_lab-")
        atexit.register(shutil.rmtree, out, ignore_errors=True)
    score_into(
        videos,
        out,
        model=model,
        metrics=metrics,
        backend=backend,
        weights=weights,
        device=device,
        precision=precision,
        max_side=max_side,
        shard=shard,
        ray=ray,
        progress=progress,
    )
    return load(out)
