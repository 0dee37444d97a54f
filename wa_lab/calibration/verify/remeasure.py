"""Measuring one stored video again, as its row says that it was measured."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.calibration.verify.recheck import LikelyCause, Recheck
from wa_lab.errors import VideoError
from wa_lab.metrics import RAW
from wa_lab.metrics.base import Meter, Scale
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.scoring.clip import Clip
from wa_lab.store.records import Result
from wa_lab.table import MEASURED_BY, MEASUREMENTS
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.pictures import read_picture
from wa_lab.video.source import Pixels, VideoInfo, naming, video_hash
from wa_lab.worldatlas import reports
from wa_lab.worldatlas.case_ids import current_ids
from wa_lab.worldatlas.spec import Details

#: The pictures that the benchmark reads in a folder of frames.
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")

#: A row of ``run.videos``.
_StoredRow = dict[str, Any]


@dataclass(frozen=True)
class _Pass:
    """One meter's pass over one video, as a stored value was measured. Equal passes give equal results."""

    path: Path
    #: Of a folder that the benchmark read, every picture in its order: 10 before 2.
    pictures: tuple[Path, ...]
    info: VideoInfo
    metric: str
    settings: Settings
    scale: Scale

    @classmethod
    def of(cls, path: Path, measurement: str, settings: Settings, details: Details | None) -> _Pass:
        """Return the pass behind a stored value. ``details`` are those of its report, if it is from one."""
        pictures = _benchmark_pictures(path) if details else ()
        info = probe(pictures[0] if pictures else path)
        full_side = max(info.width, info.height)
        if details is None:
            cap = settings.choice.max_side
        elif pictures or not details.frame_max_side:
            # The benchmark never resizes a folder of frames, and a row without a cap is from before there was one.
            cap = full_side
        else:
            cap = details.frame_max_side
        choice = replace(settings.choice, max_side=min(cap, full_side))
        # Motion was given in measured pixels until rows recorded the source's size.
        in_measured_pixels = measurement == "magnitude" and details and not details.source_resolution
        scale = (1.0, 1.0) if in_measured_pixels else choice.scale(info.width, info.height)
        return cls(path, pictures, info, MEASURED_BY[measurement], replace(settings, choice=choice), scale)

    def measure(self, meter: Meter) -> Result:
        clip = Clip(self._stored_frames, self.info, self.settings.choice, describe=False)
        clip.scale = self.scale
        return clip.measure(self.metric, meter)

    def _stored_frames(self) -> Iterator[Pixels]:
        if self.pictures:
            return map(read_picture, self.pictures)
        return read_frames(self.path)


class Remeasurer:
    """Measures stored videos again under ``settings``, which holds those of each protocol that can be followed."""

    def __init__(self, settings: dict[str, Settings]) -> None:
        self._settings = settings
        self._report = cache(_read_report)

    def rechecks(self, row: _StoredRow) -> list[Recheck]:
        """Return each of a video's stored values beside ours. A mismatch has a cause if the video itself shows one."""
        results: dict[_Pass, Result] = {}  # AEPE and motion share a pass if they share a size
        rechecks: list[Recheck] = []
        for measurement in MEASUREMENTS:
            if row[f"{measurement}_status"] in MEASURED and row[f"{measurement}_protocol"] in self._settings:
                rechecks += self._rechecks_of(row, measurement, results)
        return rechecks

    def _rechecks_of(self, row: _StoredRow, measurement: str, results: dict[_Pass, Result]) -> Iterator[Recheck]:
        protocol = row[f"{measurement}_protocol"]
        meter = self._settings[protocol].meter(MEASURED_BY[measurement])
        ours, sign = self._measure(row, measurement, meter, results)
        for value in MEASUREMENTS[measurement]:
            if pd.isna(row[value]):
                continue
            recheck = Recheck(
                key=Key(row["model"], row["case"], row["sample"]),
                path=row["path"],
                value=value,
                stored=row[value],
                ours=ours.get(value, math.nan),
                weights=meter.weights,
                device=meter.provenance["device"],
                source=row[f"{measurement}_source"],
                stored_weights=Protocol.parse(protocol).weights,
                has_size=pd.notna(row["width"]),
            )
            if not recheck.matches:
                recheck = replace(recheck, cause=_other_version(recheck, ours) or sign)
            yield recheck

    def _measure(
        self, row: _StoredRow, measurement: str, meter: Meter, results: dict[_Pass, Result]
    ) -> tuple[dict[str, float], LikelyCause | None]:
        """Return our raw values, and any sign that they cannot equal the stored ones."""
        settings = self._settings[row[f"{measurement}_protocol"]]
        details = self._details(row, measurement)
        try:
            how = _Pass.of(Path(row["path"]), measurement, settings, details)
            if how not in results:
                results[how] = how.measure(meter)
            result = results[how]
            if result.error is not None:
                return {}, LikelyCause("unmeasurable", ours=result.error)
            return result.means(), _other_video(row, details, result.facts)
        except VideoError as error:
            return {}, LikelyCause("unmeasurable", ours=str(error))

    def _details(self, row: _StoredRow, measurement: str) -> Details | None:
        """Return the details of a value that came from a WorldAtlas report, or None for any other.

        A report says more than ``run.videos``: whether there was a cap at all, and each metric's frame count.
        """
        report = self._report(row[f"{measurement}_source"])
        if report is None:
            return None
        # Only a row that names its image has a current id.
        same_case = report.case == row["case"]
        same_id = report.sample_id == row["sample_id"]
        for report_row in report.row[same_case.where(report.image.notna(), same_id)]:
            if result := report_row.result(measurement):
                return result.details or Details()
        return None


def _read_report(source: str) -> pd.DataFrame | None:
    """Return a report's table, with each ``row`` as it was read, or None if ``source`` is no report."""
    folder = Path(source)
    if not reports.has_rows(folder):
        return None
    rows = reports.read_rows(folder)
    table = reports.table_of(rows, folder)
    return table.assign(sample_id=table.case, case=current_ids(table), row=pd.Series(rows, dtype=object))


def _benchmark_pictures(path: Path) -> tuple[Path, ...]:
    """Return the pictures of a folder of frames as the benchmark orders them. A file has none."""
    with naming(path):
        files = sorted(path.iterdir()) if path.is_dir() else []
    return tuple(file for file in files if file.suffix.lower() in _PICTURE_SUFFIXES)


def _other_video(row: _StoredRow, details: Details | None, facts: dict[str, Any]) -> LikelyCause | None:
    """Return the first sign that the video, of which we learnt ``facts``, is not the one that was measured."""
    stored_count = details.frame_count if details else row["frame_count"]
    if pd.notna(stored_count) and stored_count != facts["frame_count"]:
        return LikelyCause("frame_count", stored_count, facts["frame_count"])
    stored_size = (row["width"], row["height"])
    size = (facts["width"], facts["height"])
    if pd.notna(row["width"]) and stored_size != size:
        return LikelyCause("size", stored_size, size)
    if pd.notna(row["sha256"]) and row["sha256"] != video_hash(Path(row["path"])):
        return LikelyCause("hash")
    return None


def _other_version(recheck: Recheck, ours: dict[str, float]) -> LikelyCause | None:
    """Return a cause if the stored value matches our legacy form of it, or our corrected form of a legacy one."""
    for name, value in ours.items():
        is_other_form = RAW[recheck.value].legacy == name or RAW[name].legacy == recheck.value
        if is_other_form and replace(recheck, ours=value).matches:
            return LikelyCause("scoring_version", ours=name)
    return None
