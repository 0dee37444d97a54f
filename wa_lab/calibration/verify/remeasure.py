"""Measuring one stored video again, as its row says that it was measured."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.calibration.verify.recheck import LikelyCause, Recheck
from wa_lab.calibration.verify.repetition import Repeated, Repetition
from wa_lab.errors import VideoError
from wa_lab.metrics import RAW
from wa_lab.metrics.base import Meter, OutOfMemoryError
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.table import MEASURED_BY, MEASUREMENTS
from wa_lab.video.source import video_hash
from wa_lab.worldatlas import reports
from wa_lab.worldatlas.case_ids import current_ids
from wa_lab.worldatlas.spec import Details

#: A row of ``run.videos``.
_StoredRow = dict[str, Any]
#: The passes that were made over one video, by all that decides them. AEPE and motion may share one.
_Passes = dict[tuple[str, Settings, Repetition], Repeated]


class Remeasurer:
    """Measures stored videos again under ``settings``, which holds those of each protocol that can be followed."""

    def __init__(self, settings: dict[str, Settings]) -> None:
        self._settings = settings
        self._report = cache(_read_report)

    def rechecks(self, row: _StoredRow) -> list[Recheck]:
        """Return each of a video's stored values beside ours. A mismatch has a cause if the video itself shows one.

        A lack of memory is raised, since it says nothing about the stored values.
        """
        passes: _Passes = {}
        rechecks: list[Recheck] = []
        for measurement in MEASUREMENTS:
            if row[f"{measurement}_status"] in MEASURED and row[f"{measurement}_protocol"] in self._settings:
                rechecks += self._rechecks_of(row, measurement, passes)
        return rechecks

    def _rechecks_of(self, row: _StoredRow, measurement: str, passes: _Passes) -> Iterator[Recheck]:
        protocol = row[f"{measurement}_protocol"]
        meter = self._settings[protocol].meter(MEASURED_BY[measurement])
        ours, sign = self._measure(row, measurement, meter, passes)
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
        self, row: _StoredRow, measurement: str, meter: Meter, passes: _Passes
    ) -> tuple[dict[str, float], LikelyCause | None]:
        """Return our raw values, and any sign that they cannot equal the stored ones."""
        settings = self._settings[row[f"{measurement}_protocol"]]
        details = self._details(row, measurement)
        try:
            repetition = Repetition.of(Path(row["path"]), measurement, settings.choice, details)
            same_pass = (MEASURED_BY[measurement], replace(settings, choice=repetition.choice), repetition)
            if same_pass not in passes:
                passes[same_pass] = repetition.measure(meter)
            ours = passes[same_pass]
            return ours.values, _other_video(row, details, ours)
        except OutOfMemoryError:
            raise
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


def _other_video(row: _StoredRow, details: Details | None, ours: Repeated) -> LikelyCause | None:
    """Return the first sign that the video is not the one that was measured."""
    stored_count = details.frame_count if details else row["frame_count"]
    if pd.notna(stored_count) and stored_count != ours.frame_count:
        return LikelyCause("frame_count", stored_count, ours.frame_count)
    stored_size = (row["width"], row["height"])
    if pd.notna(row["width"]) and stored_size != ours.size:
        return LikelyCause("size", stored_size, ours.size)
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
