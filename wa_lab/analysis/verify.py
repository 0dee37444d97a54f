"""``wa.verify``: measure a sample of stored videos again, and set the values side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from wa_lab.errors import VideoError, WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.formats import worldatlas
from wa_lab.metrics import RAW
from wa_lab.metrics.base import Scale
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, counted
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.runs.run import Run
from wa_lab.table import MEASURED_BY, MEASUREMENTS, video_names
from wa_lab.video.decode import probe, read_frames, read_picture
from wa_lab.video.source import Pixels, exists, video_hash

_ROUNDING = 5e-5  # reports store the smoothness components to four decimals
_FLOW = (2e-4 + 3 * 7e-4, 1e-3)  # float32's tolerance, and thrice the drift of the float16 that the benchmark uses
_OTHER = (5e-4, _ROUNDING)
#: A share of the stored value, plus an amount. docs/rescoring.md gives their sources.
TOLERANCES = {"aepe": _FLOW, "magnitude": _FLOW, "ssim": (0, 1e-4 + _ROUNDING)}
_NEAR = 20  # tolerances; TF32 moves SSIM by about 13
_FRAME_SUFFIXES = (".png", ".jpg", ".jpeg")


@dataclass
class _Ours:
    """One pass of one meter over a video."""

    values: dict[str, float] = field(default_factory=dict)
    frame_count: int = 0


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
        videos: How many, spread evenly over the models. A larger sample contains a smaller one.
        seed: Of the sample.
        weights: A weights folder, as for ``wa.score``.
        device: Such as "cuda:1".
        progress: False hides the progress bar.

    Returns a row for each video and raw ``value``: ``stored``, ``ours``, their ``difference``, its ``tolerance``,
    whether it ``matches`` and otherwise the likely ``cause``, with the ``weights`` and ``device`` that we used.
    Videos that cannot be found are warned of. If none can be compared, that is an error.

    >>> bool(wa.verify(run, videos=1, progress=False).matches.all())
    True
    """
    if not isinstance(videos, Integral) or not isinstance(seed, Integral) or videos < 1 or seed < 0:
        raise WaLabError(f"videos is a whole number from 1, and seed from 0; not {videos!r} and {seed!r}.")
    settings = _settings(run, weights, device)
    found = _found(run.videos, settings)
    shuffled = found.iloc[np.random.default_rng(seed).permutation(len(found))]
    sample = shuffled.iloc[shuffled.groupby("model").cumcount().argsort(kind="stable")[:videos]].sort_index()
    reports = cache(_report_rows)
    chosen = tqdm(sample.to_dict("records"), "Verifying", unit="video", disable=not progress)
    table = pd.DataFrame([row for video in chosen for row in _compared(video, settings, reports)])
    table.insert(6, "difference", table.ours - table.stored)
    return _with_causes(table)


def tolerance_of(value: str) -> tuple[float, float]:
    return TOLERANCES.get(value, _OTHER)


def _settings(run: Run, weights: PathLike | None, device: object) -> dict[str, Settings]:
    """For each of the run's protocols that we can follow."""
    stored = (run.videos[f"{name}_protocol"][run.videos[f"{name}_status"].isin(MEASURED)] for name in MEASUREMENTS)
    settings = {}
    for protocol in pd.concat(stored).unique():
        try:
            settings[protocol] = Settings.of_protocol(protocol, backend=run.backend, weights=weights, device=device)
        except WaLabError:
            warn(f"Values of the protocol {protocol} cannot be measured again here, so they are not verified.")
    return settings


def _found(videos: pd.DataFrame, settings: dict[str, Settings]) -> pd.DataFrame:
    usable = [videos[f"{n}_status"].isin(MEASURED) & videos[f"{n}_protocol"].isin(settings) for n in MEASUREMENTS]
    if (videos := videos[np.any(usable, axis=0)]).empty:
        raise WaLabError("Nothing was verified: the run holds no per-video values that can be measured again.")
    lost = videos[[not (isinstance(path, str) and exists(path)) for path in videos.path]]
    if len(lost):
        example = next(iter(lost.path.dropna()), video_names(lost, 1) + ", which has no path")
        message = f"{len(lost):,} of {counted(len(videos), 'video')} cannot be found, such as {example}"
        if len(lost) == len(videos):
            raise WaLabError(f"Nothing was verified: {message}. Say where they are now with --root.")
        warn(f"{message}. The sample is drawn from the others.")
    return videos.drop(lost.index)


def _report_rows(source: str) -> dict[str, worldatlas.Row]:
    """A report says more than ``run.videos``: whether there was a cap at all, and each metric's frame count."""
    rows = worldatlas.read_rows(Path(source)) if worldatlas.has_rows(Path(source)) else []
    return {row.sample_id: row for row in rows}


def _compared(video: dict[str, Any], settings: dict[str, Settings], reports: Any) -> Iterator[dict[str, Any]]:
    measure = cache(partial(_measure, Path(video["path"])))  # AEPE and motion share a pass if they share a size
    for name, values in MEASUREMENTS.items():
        if video[f"{name}_status"] not in MEASURED or (protocol := video[f"{name}_protocol"]) not in settings:
            continue
        row = reports(video[f"{name}_source"]).get(video["sample_id"])
        details = (row.result(name).details or worldatlas.Details()) if row else None
        meter = settings[protocol].meter(MEASURED_BY[name])
        try:
            ours, cause = _again(video, name, settings[protocol], details, measure)
        except VideoError as error:
            ours, cause = _Ours(), f"it cannot be measured: {error}"
        for value in (value for value in values if pd.notna(video[value])):
            share, amount = tolerance_of(value)
            stored, tolerance = video[value], share * abs(video[value]) + amount
            near = {other for other in values if abs(ours.values.get(other, np.nan) - stored) <= tolerance}
            twins = {other for other in near if RAW[value].legacy == other or RAW[other].legacy == value}
            yield {part: video[part] for part in KEY} | {
                "value": value,
                "stored": stored,
                "ours": ours.values.get(value, np.nan),
                "tolerance": tolerance,
                "matches": value in near,
                "cause": f"another scoring version: it equals our {min(twins)}" if twins else cause,
                "weights": meter.weights,
                "device": meter.provenance["device"],
                "path": video["path"],
                "measurement": name,
                "source": video[f"{name}_source"],
                "stored_weights": Protocol.parse(protocol).weights,
                "sized": pd.notna(video["width"]),
            }


def _again(
    video: dict[str, Any], name: str, settings: Settings, details: worldatlas.Details | None, measure: Any
) -> tuple[_Ours, str | None]:
    """Our values, and any way in which the video is not the one that was measured."""
    path = Path(video["path"])
    plain = details is not None and path.is_dir()
    info = None if plain else probe(path)
    width, height = (info.width, info.height) if info else next(_plain_frames(path)).shape[1::-1]
    # The benchmark never resizes a folder of frames, and a row without a cap is from before there was one.
    cap = settings.choice.max_side if details is None else None if plain else details.frame_max_side
    choice = replace(settings.choice, max_side=min(cap or max(width, height), max(width, height)))
    # Motion was given in measured pixels until rows recorded the source's size.
    unscaled = details is not None and name == "magnitude" and not details.source_resolution
    scale = (1.0, 1.0) if unscaled else choice.scale(width, height)
    ours = measure(replace(settings, choice=choice), MEASURED_BY[name], scale, plain, info and info.fps)
    count = details.frame_count if details else video["frame_count"]
    if count and pd.notna(count) and count != ours.frame_count:
        return ours, f"another frame count: {count:.0f} stored, {ours.frame_count} here"
    if pd.notna(video["width"]) and (video["width"], video["height"]) != (width, height):
        return ours, f"another size: {video['width']:.0f}×{video['height']:.0f} stored, {width}×{height} here"
    if pd.notna(video["sha256"]) and video["sha256"] != video_hash(path):
        return ours, "another file: its hash has changed"
    return ours, None


def _plain_frames(folder: Path) -> Iterator[Pixels]:
    """As the benchmark reads a folder: every picture, with 10 before 2."""
    if not (files := sorted(file for file in folder.iterdir() if file.suffix.lower() in _FRAME_SUFFIXES)):
        raise VideoError(f"{folder}: holds no PNG or JPEG frames")
    return map(read_picture, files)


def _measure(path: Path, settings: Settings, metric: str, scale: Scale, plain: bool, fps: float | None) -> _Ours:
    ours = _Ours()

    def frames() -> Iterator[Pixels]:
        for frame in settings.choice.apply(_plain_frames(path) if plain else read_frames(path), fps):
            ours.frame_count += 1
            yield frame

    ours.values = {
        name: values.mean() for name, values in settings.meter(metric).measure(frames(), scale=scale).items()
    }
    return ours


def _with_causes(table: pd.DataFrame) -> pd.DataFrame:
    """Where the video itself shows no cause, the other videos tell: weights move them all, and a file only one."""
    unexplained = table[table.cause.isna() | table.matches]

    def cause(row: Any) -> str:
        peers = unexplained[unexplained.value == row.value]
        if (peers.source == row.source).sum() > 1:
            peers = peers[peers.source == row.source]
        unknown_size = "" if row.sized else ", or another size, which the row does not record"
        if peers.matches.any():
            return f"another file{unknown_size}: other videos match"
        if row.weights != row.stored_weights:
            return f"other weights: {row.stored_weights} stored, {row.weights} here"
        near = (peers.difference.abs() < _NEAR * peers.tolerance).all()
        return f"other weights{unknown_size}" + (
            "; TF32 or another decoder also moves values this little" if near else ""
        )

    causes = [None if row.matches else row.cause if pd.notna(row.cause) else cause(row) for row in table.itertuples()]
    return table.assign(cause=pd.Series(causes, dtype="str")).loc[:, :"path"]
