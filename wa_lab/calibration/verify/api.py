"""``wa.verify``: measure a sample of stored videos again, and set the values side by side."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from wa_lab.errors import VideoError, WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.metrics import RAW
from wa_lab.metrics.base import Scale
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, counted
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.runs.run import Run
from wa_lab.table import MEASURED_BY, MEASUREMENTS, video_names
from wa_lab.video.decode import probe, read_frames, read_picture
from wa_lab.video.source import exists, naming, video_hash
from wa_lab.worldatlas import reports as worldatlas
from wa_lab.worldatlas.case_ids import current_ids
from wa_lab.worldatlas.reports import Details

_ROUNDING = 5e-5  # reports store the smoothness components to four decimals
_FLOW = (2e-4 + 3 * 7e-4, 1e-3)  # float32's tolerance, and thrice the drift of the float16 that the benchmark uses
_OTHER = (5e-4, _ROUNDING)
#: A share of the stored value, plus an amount. docs/rescoring.md gives their sources.
TOLERANCES = {"aepe": _FLOW, "magnitude": _FLOW, "ssim": (0, 1e-4 + _ROUNDING)}
_NEAR = 20  # tolerances; TF32 moves SSIM by about 13
_FRAME_SUFFIXES = (".png", ".jpg", ".jpeg")

Video = dict[str, Any]  # a row of run.videos
_Measured = tuple[dict[str, float], int]  # the raw values, and the frame count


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
    reports = cache(_read_report)
    chosen = tqdm(sample.to_dict("records"), "Verifying", unit="video", disable=not progress)
    table = pd.DataFrame([row for video in chosen for row in _compared(video, settings, reports)])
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


def _details(video: Video, name: str, reports: Callable[[str], pd.DataFrame | None]) -> Details | None:
    """A report says more than ``run.videos``: whether there was a cap at all, and each metric's frame count."""
    if (report := reports(video[f"{name}_source"])) is None:
        return None
    own = (report.case == video["case"]).where(report.image.notna(), report.sample_id == video["sample_id"])
    return next((row.result(name).details or Details() for row in report.row[own] if row.result(name)), None)


def _read_report(source: str) -> pd.DataFrame | None:
    if not worldatlas.has_rows(folder := Path(source)):
        return None
    rows = worldatlas.read_rows(folder)
    table = worldatlas.table_of(rows, folder)
    return table.assign(sample_id=table.case, case=current_ids(table), row=pd.Series(rows, dtype=object))


def _compared(
    video: Video, settings: dict[str, Settings], reports: Callable[[str], pd.DataFrame | None]
) -> Iterator[dict[str, Any]]:
    passes: dict[_Pass, _Measured] = {}  # AEPE and motion share one if they share a size
    for name, values in MEASUREMENTS.items():
        if video[f"{name}_status"] not in MEASURED or (protocol := video[f"{name}_protocol"]) not in settings:
            continue
        meter, details = settings[protocol].meter(MEASURED_BY[name]), _details(video, name, reports)
        try:
            how = _Pass.of(Path(video["path"]), name, settings[protocol], details)
            ours, count = passes[how] = passes.get(how) or how.measure()
            cause = _other_video(video, details, how.size, count)
        except VideoError as error:
            ours, cause = {}, f"it cannot be measured: {error}"
        facts = {"weights": meter.weights, "device": meter.provenance["device"], "path": video["path"]}
        evidence = {"source": video[f"{name}_source"], "protocol": protocol, "width": video["width"]}
        for value in (value for value in values if pd.notna(video[value])):
            yield {part: video[part] for part in KEY} | _judged(value, video[value], ours, cause) | facts | evidence


def _judged(value: str, stored: float, ours: dict[str, float], cause: str | None) -> dict[str, Any]:
    share, amount = tolerance_of(value)
    tolerance, own = share * abs(stored) + amount, ours.get(value, np.nan)
    near = {name for name in ours if abs(ours[name] - stored) <= tolerance}
    if twins := [name for name in near if RAW[value].legacy == name or RAW[name].legacy == value]:
        cause = f"another scoring version: it equals our {twins[0]}"
    numbers = {"stored": stored, "ours": own, "difference": own - stored, "tolerance": tolerance}
    return {"value": value, **numbers, "matches": value in near, "cause": cause}


def _other_video(video: Video, details: Details | None, size: tuple[int, int], count: int) -> str | None:
    """Any sign that the video is not the one that was measured."""
    stored = details.frame_count if details else video["frame_count"]
    if pd.notna(stored) and stored != count:
        return f"another frame count: {stored:.0f} stored, {count} here"
    if pd.notna(video["width"]) and (video["width"], video["height"]) != size:
        return f"another size: {video['width']:.0f}×{video['height']:.0f} stored, {size[0]}×{size[1]} here"
    if pd.notna(video["sha256"]) and video["sha256"] != video_hash(video["path"]):
        return "another file: its hash has changed"
    return None


@dataclass(frozen=True)
class _Pass:
    """One meter over one video, as a stored row was measured."""

    path: Path
    pictures: tuple[Path, ...]  # if it is a folder that the benchmark read: every picture, with 10 before 2
    size: tuple[int, int]
    fps: float | None
    metric: str
    settings: Settings
    scale: Scale

    @classmethod
    def of(cls, path: Path, name: str, settings: Settings, details: Details | None) -> _Pass:
        with naming(path):
            files = sorted(path.iterdir()) if details and path.is_dir() else []
        pictures = tuple(file for file in files if file.suffix.lower() in _FRAME_SUFFIXES)
        info = probe(pictures[0] if pictures else path)
        size = info.width, info.height
        # The benchmark never resizes a folder of frames, and a row without a cap is from before there was one.
        cap = settings.choice.max_side if details is None else None if pictures else details.frame_max_side
        choice = replace(settings.choice, max_side=min(cap or max(size), max(size)))
        # Motion was given in measured pixels until rows recorded the source's size.
        unscaled = details and name == "magnitude" and not details.source_resolution
        scale = (1.0, 1.0) if unscaled else choice.scale(*size)
        return cls(path, pictures, size, info.fps, MEASURED_BY[name], replace(settings, choice=choice), scale)

    def measure(self) -> _Measured:
        stored = map(read_picture, self.pictures) if self.pictures else read_frames(self.path)
        counter = itertools.count()
        frames = (frame for frame, _ in zip(self.settings.choice.apply(stored, self.fps), counter, strict=False))
        values = self.settings.meter(self.metric).measure(frames, scale=self.scale)
        return {name: column.mean() for name, column in values.items()}, next(counter)


def _with_causes(table: pd.DataFrame) -> pd.DataFrame:
    """Where the video itself shows no cause, the other videos tell: weights move them all, and a file only one."""
    unexplained = table[table.cause.isna() | table.matches]

    def cause(row: Any) -> str:
        peers = unexplained[unexplained.value == row.value]
        if (peers.source == row.source).sum() > 1:
            peers = peers[peers.source == row.source]
        unknown_size = "" if pd.notna(row.width) else ", or another size, which the row does not record"
        own = table.matches[(table[KEY] == [row.model, row.case, row.sample]).all(axis=1)]
        if peers.matches.any() and own.sum() == len(own) - 1 > 0:
            return "the stored value itself: the video's other values match, and so do other videos"
        if peers.matches.any():
            return f"another file{unknown_size}: other videos match"
        if row.weights != (stored := Protocol.parse(row.protocol).weights):
            return f"other weights: {stored} stored, {row.weights} here"
        near = (peers.difference.abs() < _NEAR * peers.tolerance).all()
        return f"other weights{unknown_size}" + (
            "; TF32 or another decoder also moves values this little" if near else ""
        )

    causes = [None if row.matches else row.cause if pd.notna(row.cause) else cause(row) for row in table.itertuples()]
    return table.assign(cause=pd.Series(causes, dtype="str")).loc[:, :"path"]
