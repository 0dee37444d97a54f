"""Each model's errors frame by frame and case by case, and the patterns in time on which its cases agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.errors import LackingDataError
from wa_lab.inspection.decompose import FEWEST_PLACES, TimePattern, aligned, find_patterns, testable
from wa_lab.inspection.judging import as_error, negligible
from wa_lab.inspection.order import name_of
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.base import Metric
from wa_lab.names import KEY
from wa_lab.protocol import Protocol
from wa_lab.runs.cases import CaseTable
from wa_lab.runs.intervals import MIN_CASES, Floats, mean_intervals
from wa_lab.runs.run import Run
from wa_lab.video.choice import Choice
from wa_lab.video.rates import frame_step

#: An error counts as at least this share of its video's mean, since a repeated frame has none and 0 has no logarithm.
_LEAST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class ErrorCourse:
    """One raw value of one model in one suite, over time."""

    suite: str
    model: str
    value: str
    #: The rows of ``run.videos`` behind it, which have one protocol.
    videos: pd.DataFrame
    #: Cases × places: the logarithm of each error over its video's level, and NaN after a case's end.
    logs: Floats

    @property
    def metric(self) -> Metric:
        return metric_of(self.value)

    @property
    def protocol(self) -> Protocol:
        return Protocol.parse(self.videos[f"{self.metric.name}_protocol"].iloc[0])

    @property
    def status(self) -> str:
        return self.videos[f"{self.metric.name}_status"].iloc[0]

    @cached_property
    def patterns(self) -> list[TimePattern]:
        return find_patterns(self.logs)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """By frame: the geometric ``mean`` over cases, and its 95 % interval ``low`` to ``high``."""
        means = mean_intervals(pd.DataFrame(self.logs))[["mean", "low", "high"]]
        return np.exp(means).rename(index=self.metric.frame_of)

    def period_of(self, pattern: TimePattern) -> int | None:
        """Return the period of a rhythm in frames."""
        return pattern.period * self.metric.stride if pattern.period else None

    def frames_of(self, pattern: TimePattern) -> list[int]:
        """Return the frame of a spike, or the worst frames of a rhythm. A drift has none."""
        if pattern.place is None:
            return []
        places = range(pattern.place, self.logs.shape[1], pattern.period) if pattern.period else [pattern.place]
        return [self.metric.frame_of(place) for place in places]

    def in_the_files(self, frames: Sequence[int]) -> list[int] | None:
        """Return the places of measured ``frames`` in the videos' files, or None if those differ between videos."""
        choice = Choice.of_protocol(self.protocol)
        start = choice.frames.start if choice.frames else 0
        steps = {frame_step(fps, choice.fps) for fps in self.videos.fps.unique()} if choice.fps else {1.0}
        if len(steps) > 1:
            return None
        step = steps.pop()
        return [start + round(frame * step) for frame in frames]


class Untested(NamedTuple):
    """A model of which nothing can be claimed, and why."""

    kind: Literal["no_frames", "no_error", "few_cases", "short"]
    suite: str
    model: str


def raw_value(given: str) -> str:
    """Return the name of the raw value that a user has given."""
    return name_of(given, {name: value.title for name, value in RAW.items()}, "raw value")


def metric_of(value: str) -> Metric:
    """Return the metric that measures a raw value."""
    return next(metric for metric in METRICS.values() if value in metric.raw)


def courses_of(run: Run, value: str) -> tuple[list[ErrorCourse], list[Untested]]:
    """Return the course of each model that has one, in the run's order, and the models that cannot be tested."""
    table = CaseTable.of(run.videos, metric_of(value).name)
    errors, row_of_video = _errors_by_video(run, value)
    rows = row_of_video.where(table.counts)

    courses = []
    untested = []
    for (suite, model), own in rows.groupby([table.videos.suite, table.videos.model], sort=False):
        own = own.dropna().astype(int)
        if own.empty:
            untested.append(Untested("no_frames", suite, model))
            continue
        own = own[np.nanmean(errors[own], axis=1) >= negligible(value)]
        if own.empty:
            untested.append(Untested("no_error", suite, model))
            continue
        videos = table.videos.loc[own.index]
        logs = _case_logs(errors[own], videos.case)
        courses.append(ErrorCourse(suite, model, value, videos, logs))
        if len(logs) < MIN_CASES:
            untested.append(Untested("few_cases", suite, model))
        elif testable(logs).shape[1] < FEWEST_PLACES:
            untested.append(Untested("short", suite, model))
    if all(each.kind == "no_frames" for each in untested) and not courses:
        raise LackingDataError(
            f"This run has no per-frame values of {RAW[value].title}. Imported reports and tables hold only means; "
            "wa.score stores every frame of what its backend measures."
        )
    return courses, untested


def _errors_by_video(run: Run, value: str) -> tuple[Floats, pd.Series]:
    """Return the errors as videos × places, with NaN after an end, and the row there of each of ``run.videos``."""
    metric = metric_of(value)
    frames = run.frames
    numbers = frames.frame.to_numpy()
    values = as_error(frames[value]).to_numpy()
    begins = numbers == 0
    has_value = np.isfinite(values)
    rows = (np.cumsum(begins) - 1)[has_value]
    places = (numbers[has_value] - metric.first) // metric.stride
    errors = np.full((begins.sum(), places.max(initial=0) + 1), np.nan)
    errors[rows, places] = values[has_value]

    keys = frames[KEY].take(np.flatnonzero(begins)).assign(row=np.arange(len(errors)))
    measured = keys[np.isfinite(errors[:, 0])]
    return errors, run.videos[KEY].merge(measured, how="left").row.set_axis(run.videos.index)


def _case_logs(errors: Floats, cases: pd.Series) -> Floats:
    """Return ``ErrorCourse.logs``, given the errors and the case of each video."""
    errors = errors[:, np.isfinite(errors).any(axis=0)]
    floors = _LEAST_SHARE * np.nanmean(errors, axis=1, keepdims=True)
    logs = aligned(np.log(np.maximum(errors, floors)))
    return pd.DataFrame(logs).groupby(cases.to_numpy(), sort=False).mean().to_numpy()
