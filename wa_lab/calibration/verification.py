"""``wa.verify``: measure a sample of stored videos again, and set the values side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab import host
from wa_lab.errors import LackingDataError, VideoError, WaLabError, require_whole, warn
from wa_lab.files import PathLike
from wa_lab.metrics.base import Scale
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, counted
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.runs.run import Run
from wa_lab.scoring.clip import Clip
from wa_lab.table import MEASURED_BY, MEASUREMENTS, video_names
from wa_lab.video.pictures import read_picture
from wa_lab.video.read import probe, read_frames
from wa_lab.video.source import VideoInfo, exists, video_hash
from wa_lab.worldatlas import reports
from wa_lab.worldatlas.case_ids import current_ids
from wa_lab.worldatlas.spec import Details

#: How far our value may lie from a stored one: a share of that, plus an amount in its unit. They allow for the
#: benchmark's float16 flow, and for reports that round to four decimals. docs/methods.md gives the sources.
TOLERANCES = {"aepe": (0.0023, 0.001), "magnitude": (0.0023, 0.001), "ssim": (0, 0.00015)}
OTHER_TOLERANCE = (0.0005, 0.00005)
#: The value that a stored one may be under another scoring version.
_OTHER_VERSION = {"mse": "mse_wrapped", "mse_wrapped": "mse"}


def verify(
    run: Run,
    videos: int = 20,
    *,
    seed: int = 0,
    weights: PathLike | None = None,
    device: object = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Measure a sample of a run's videos again, each as its row says, and compare the raw values.

    Args:
        run: WorldAtlas reports or any other run. Load it with ``root=`` if the videos have moved.
        videos: How many videos to measure, spread evenly over the models. A larger sample contains a smaller one.
        seed: The seed of the sample.
        weights: A weights folder, as for ``wa.score``.
        device: Where the networks run, such as "cuda:1".
        progress: False hides the progress bar.

    Returns a row for each video and raw ``value``: ``stored``, ``ours``, their ``difference``, its ``tolerance``,
    whether it ``matches`` and otherwise the likely ``cause``, with the ``weights`` and ``device`` that we used.
    Where a value cannot be measured here, ``ours`` is NaN and ``cause`` says why. If none can, that is an error.

    >>> bool(wa.verify(run, videos=1, progress=False).matches.all())
    True
    """
    require_whole("videos", videos, 1)
    require_whole("seed", seed, 0)
    protocols = pd.DataFrame(
        {
            name: run.videos[f"{name}_protocol"].where(run.videos[f"{name}_status"].isin(MEASURED))
            for name in MEASUREMENTS
        }
    )
    settings = {}
    for protocol in protocols.stack().dropna().unique():
        try:
            settings[protocol] = Settings.of_protocol(protocol, backend=run.backend, weights=weights, device=device)
        except LackingDataError:
            warn(f"Values of the protocol {protocol} cannot be measured again here, so they are not verified.")
    sample = _sample(run.videos[protocols.isin(list(settings)).any(axis=1)], videos, seed)

    read_report = cache(_read_report)
    rows: list[dict[str, Any]] = []
    for place, video in host.progress(sample.iterrows(), "Verifying", total=len(sample), disable=not progress):
        measure = cache(_measure)  # AEPE and motion share a pass, if they were measured alike
        for name, protocol in protocols.loc[place].items():
            if protocol in settings:
                details = _details(video, name, read_report(video[f"{name}_source"]))
                rows += _compared(video, name, settings[protocol], details, measure)
    table = pd.DataFrame(rows).astype({"cause": "str"})
    if table.ours.isna().all():
        raise WaLabError(f"Nothing was verified: {table.path[0]} is {table.cause[0]}.")
    return table


def _sample(videos: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Return ``size`` random videos whose files are there. The models take turns."""
    if videos.empty:
        raise WaLabError("Nothing was verified: the run holds no per-video values that can be measured again.")
    found = np.array([pd.notna(path) and exists(path) for path in videos.path])
    if not found.all():
        lost = (
            f"{sum(~found):,} of {counted(len(videos), 'video')} cannot be found: {video_names(videos[~found], 3)}. "
            "Say where they are now with --root (root= in Python)."
        )
        if not found.any():
            raise WaLabError(f"Nothing was verified: {lost}")
        warn(lost)
    shuffled = videos[found].iloc[np.random.default_rng(seed).permutation(found.sum())]
    turn = shuffled.groupby("model").cumcount()
    return videos.loc[turn.sort_values(kind="stable").head(size).index].sort_index()


def _read_report(source: str) -> pd.DataFrame | None:
    """Return a report's table, with each ``row`` as it was read, or None if ``source`` is no report."""
    folder = Path(source)
    if not reports.has_rows(folder):
        return None
    table = reports.read_report(folder)
    return table.assign(sample_id=table.case, case=current_ids(table), row=reports.read_rows(folder))


def _details(video: pd.Series, name: str, report: pd.DataFrame | None) -> Details | None:
    """Return how the benchmark measured a value, which its report tells more fully than ``run.videos`` does."""
    if report is None:
        return None
    # Only a row that names its image has a current id.
    is_same = (report.case == video.case).where(report.image.notna(), report.sample_id == video.sample_id)
    results = filter(None, (row.result(name) for row in report.row[is_same]))
    return next((result.details or Details() for result in results), None)


def _compared(
    video: pd.Series, name: str, settings: Settings, details: Details | None, measure: Any
) -> Iterator[dict[str, Any]]:
    """Yield a row of the table for each stored value of the measurement ``name``."""
    metric = MEASURED_BY[name]
    meter = settings.meter(metric)
    path = Path(video.path)
    choice = settings.choice
    pictures: tuple[Path, ...] = ()
    if details is not None:
        # The benchmark takes a folder's pictures with 10 before 2, and unresized, as it once did all videos.
        pictures = tuple(file for file in sorted(path.glob("*")) if file.suffix.lower() in (".png", ".jpg", ".jpeg"))
        if pictures or not details.frame_max_side:
            choice = replace(choice, max_side=10**6)
    try:
        info = probe(pictures[0] if pictures else path)
        choice = replace(choice, max_side=min(choice.max_side, max(info.width, info.height)))
        scale = choice.scale(info.width, info.height)
        if name == "magnitude" and details is not None and not details.source_resolution:
            scale = (1.0, 1.0)  # motion was in measured pixels until rows recorded the source's size
        ours, frame_count = measure(replace(settings, choice=choice), metric, path, pictures, info, scale)
        cause = _likely_cause(
            ("frame count", video.frame_count if details is None else details.frame_count, frame_count),
            ("width", video.width, info.width),
            ("height", video.height, info.height),
            ("hash", video.sha256, pd.notna(video.sha256) and video_hash(path)),
            ("set of weights", Protocol.parse(video[f"{name}_protocol"]).weights, meter.weights),
        )
    except (VideoError, MemoryError) as error:
        ours, cause = {}, f"not measured: {str(error) or 'out of memory'}"

    for value, stored in video[MEASUREMENTS[name]].dropna().items():
        share, amount = TOLERANCES.get(value, OTHER_TOLERANCE)
        tolerance = share * abs(stored) + amount
        own = ours.get(value, np.nan)
        matches = abs(own - stored) <= tolerance
        other = _OTHER_VERSION.get(value)
        is_other = abs(ours.get(other, np.nan) - stored) <= tolerance
        reason = f"another scoring version: it equals our {other}" if is_other else cause
        yield dict(
            video[KEY],
            value=value,
            stored=stored,
            ours=own,
            difference=own - stored,
            tolerance=tolerance,
            matches=matches,
            cause=None if matches else reason,
            weights=meter.weights,
            device=meter.provenance["device"],
            path=video.path,
        )


def _measure(
    settings: Settings, metric: str, path: Path, pictures: tuple[Path, ...], info: VideoInfo, scale: Scale
) -> tuple[dict[str, float], Any]:
    """Return a video's raw values, and the number of frames that gave them."""
    clip = Clip(lambda: map(read_picture, pictures) if pictures else read_frames(path), info, settings.choice)
    columns = settings.meter(metric).measure(clip.frames(), scale=scale)
    return {name: column.mean() for name, column in columns.items()}, clip.facts["frame_count"]


def _likely_cause(*facts: tuple[str, Any, Any]) -> str:
    """Return the first of the facts, each a name with its stored value and ours, in which the two differ."""
    for fact, stored, ours in facts:
        if pd.notna(stored) and stored != ours:
            return f"another {fact}: {str(stored).removesuffix('.0'):.12} stored, {ours!s:.12} here"
    return "other weights, or another file. If the difference is slight, TF32 or another decoder"
