"""``wa.score``: measure videos into a run folder and load it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from wa_lab.errors import warn
from wa_lab.files import PathLike
from wa_lab.metrics.settings import Settings
from wa_lab.runs.run import Run
from wa_lab.scoring.fill import Scoring
from wa_lab.scoring.fill import temporary_folder as temporary_folder


def score(
    videos: Any,
    out: PathLike | None = None,
    *,
    model: str | None = None,
    case: str | None = None,
    sample: str | int | None = None,
    pattern: str | None = None,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
    shard: str | None = None,
    ray: str | None = None,
    replace: bool = False,
    prune: bool = False,
    dry_run: bool = False,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Score videos into a run folder, and return the ``Run``. Results that the folder already holds are kept.

    Args:
        videos: A video, a folder, a CSV file or DataFrame with the columns ``model``, ``case`` and ``path``, or a
            list of those; or one clip in any form that ``wa.measure`` takes, with its ``layout`` and ``value_range``.
        out: The run folder. Without it the run lasts until Python exits.
        model: The model's name, by default its folder's.
        case: The case's name, for one video or clip.
        sample: The sample's name, such as a seed, for one video or clip.
        pattern: Names the parts of each path, as in ``"{model}/*/{case}-{sample}.mp4"``.
        shard: "I/N" scores only share I of N, counting from 0.
        ray: "local", "auto" or a cluster's address spreads the work.
        replace: Let a video take the place of other content that the run holds under its name, from another path.
        prune: Remove the run's videos that were deleted or renamed, of the folders and models that ``videos`` holds.
        dry_run: Score nothing, and return a DataFrame of what would be scored, as what. With ``prune`` it also
            has the videos that would be removed, marked in the column ``would_prune``.
        progress: False hides the progress, but not the warnings.
        options: How to measure. ``backend`` is "official", "classical" or a ``wa.Backend``; ``metrics`` names some
            of "aepe" and "smoothness"; ``weights`` is a folder; ``device`` is such as "cuda:1"; ``precision`` is
            "reference" or "fast". ``max_side``, ``frames="A:B"``, ``fps`` and ``crop="W:H:X:Y"`` choose the frames
            and pixels. Anything but the defaults gives ``proxy`` values, ``metrics`` and ``device`` aside.

    A video that cannot be measured is ``failed``, with a warning that gives the cause.

    >>> wa.score("videos/model_a", out="runs/short", backend="classical", frames="0:3").videos.frame_count.tolist()
    [3.0, 3.0, 3.0, 3.0]
    """
    scoring = Scoring(
        videos,
        out,
        model=model,
        case=case,
        sample=sample,
        pattern=pattern,
        layout=layout,
        value_range=value_range,
        progress=progress,
        **options,
    )
    if dry_run:
        return scoring.dry_run(shard=shard, prune=prune)
    counts = scoring.fill(shard=shard, ray=ray, replace=replace, prune=prune)
    if counts.failed:
        warn(counts.failure_report())
    return scoring.load()


def score_table(videos: pd.DataFrame, out: PathLike, settings: Settings, progress: bool = True) -> Run:
    """Score a table of model, case, sample, path and labels into ``out``. Its videos replace stored ones."""
    scoring = Scoring(videos, out, progress=progress)
    scoring._settings = settings
    scoring.fill(replace=True)
    return scoring.load()
