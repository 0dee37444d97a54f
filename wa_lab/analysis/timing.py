"""When each model's errors fall: their course over the frames, and the patterns on which its cases agree."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wa_lab.analysis.decompose import FEWEST_PLACES, Pattern, aligned, find_patterns
from wa_lab.analysis.intervals import MIN_CASES, Floats
from wa_lab.errors import LackingDataError, WaLabError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, listing, pick
from wa_lab.protocol import Protocol
from wa_lab.runs.cases import pooled
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE
from wa_lab.video.choice import Choice
from wa_lab.words import TITLES

#: An error counts as at least this share of its video's mean, since a repeated frame has none and 0 has no logarithm.
_LEAST_SHARE = 0.01
#: An error below this is rounding, as in a still video.
NEGLIGIBLE = {"aepe": 1e-3, "magnitude": 1e-3, "mse": 1e-2, "ssim": 1e-5, "lpips": 1e-5}
_COLUMNS = {
    **dict.fromkeys(["suite", "model", "kind"], "str"),
    **dict.fromkeys(["period", "frame", "last_frame"], "Int64"),
    **dict.fromkeys(["ratio", "low", "high"], "float"),
    **{"cases": "int", "status": "str", "message": "str"},
}


class Course(NamedTuple):
    """One value of one model in one suite, over time."""

    #: Its first video's ``suite``, ``model`` and ``status``.
    video: pd.Series
    #: Cases × frames: the logarithm of each error over its video's level, and NaN after a case's end.
    logs: pd.DataFrame
    #: Its rows of ``timing``, each with all the ``frames`` that it names. None if too few cases reach far enough.
    findings: list[Pattern] | None


def timing(run: Run | pd.DataFrame, value: str = "aepe") -> pd.DataFrame:
    """A row per finding: when each model's errors fall, where its cases agree.

    ``kind`` is "rhythm", with its ``period`` and its first worst ``frame``; "spike", from ``frame`` to ``last_frame``;
    or "drift". ``ratio`` is the error at those frames over the error elsewhere, and for drift at the end over the
    start. ``low`` to ``high`` is its 95 % interval over ``cases``. Frames are numbered as in ``run.frames``.

    Args:
        run: A run that wa_lab measured, or any table with the columns ``model``, ``case`` and ``frame``.
        value: A raw value, such as "aepe", "mse" or "ssim", or a column of the table. It may not be negative.

    >>> findings = wa.timing(run)
    >>> findings[findings.kind == "rhythm"].period.tolist()
    []
    """
    all_courses = courses(run, value)
    if untested := [course.video.model for course in all_courses if course.findings is None]:
        lack = (
            f"Timing was not tested for {listing(dict.fromkeys(untested))}: it needs {MIN_CASES} cases that are not "
            f"still, with {error_title(value)} at {FEWEST_PLACES} frames."
        )
        if len(untested) == len(all_courses):
            raise LackingDataError(lack)
        warn(lack)
    rows = [row for course in all_courses for row in course.findings or []]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def error_title(value: str) -> str:
    """The name of a value as an error, of which 0 is the best."""
    return "1 − SSIM" if value == "ssim" else TITLES.get(value, value)


def courses(source: Run | pd.DataFrame, value: str) -> list[Course]:
    """The course of each suite and model. One that has no errors to show has no cases."""
    if isinstance(source, Run):
        errors, videos, frames = _by_video(source.frames, value)
        videos = _counted(source, value).merge(videos, how="left")
    else:
        errors, videos, frames = _by_video(source, value)
        videos["status"] = "own"
    videos["suite"] = videos.suite.fillna(NO_SUITE) if "suite" in videos else NO_SUITE

    found = []
    for _, own in videos.groupby(["suite", "model"], sort=False):
        moving = own[own.level > NEGLIGIBLE.get(value, 0)]
        logs = _case_logs(errors[moving.row.astype(int)], moving).rename(columns=frames.__getitem__)
        found.append(Course(own.iloc[0], logs, _findings(logs, frames, own, value)))
    return found


def _by_video(table: pd.DataFrame, value: str) -> tuple[Floats, pd.DataFrame, range]:
    """The errors as videos × places; each video's names, ``row`` and mean ``level``; and the places' frames."""
    for column in ("model", "case", "frame", value):
        pick(column, map(str, table.columns), "column of frames")
    keys = [column for column in ("suite", *KEY) if column in table]
    table = table.loc[table[value].notna(), [*keys, "frame", value]]
    if table.empty:
        raise LackingDataError(f"There are no per-frame values of {value}. Imported reports and tables hold none.")
    numbers = table[["frame", value]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    frame, error = numbers.T
    error = 1 - np.minimum(error, 1) if value == "ssim" else error
    if not (np.isfinite(numbers).all() and (frame % 1 == 0).all() and (error >= 0).all()):
        raise WaLabError(f"Timing needs whole numbers as frame, and numbers of 0 or more as {value}.")
    distinct = pd.unique(frame).astype(int)
    frames = range(distinct.min(), distinct.max() + 1, np.gcd.reduce(distinct - distinct.min()) or 1)

    groups = table.groupby(keys, sort=False, dropna=False)
    errors = np.full((groups.ngroups, len(frames)), np.nan)
    errors[groups.ngroup(), (frame.astype(int) - frames.start) // frames.step] = error
    if np.isfinite(errors).sum() < len(table):
        raise WaLabError("Two rows have the same model, case and frame. Tell a case's videos apart by a column sample.")
    videos = groups.size().index.to_frame(index=False)
    return errors, videos.assign(row=videos.index, level=np.nanmean(errors, axis=1)), frames


def _counted(run: Run, value: str) -> pd.DataFrame:
    """The videos of a run that may share a mean, with the status and protocol of ``value``."""
    videos = run.videos
    for name, metric in METRICS.items():
        if value in metric.raw:
            marked = videos.assign(status=videos[f"{name}_status"], protocol=videos[f"{name}_protocol"])
            counts = pooled(videos.fillna({"suite": NO_SUITE}), name, ["suite", "model"])
            return marked.loc[counts, [*KEY, "suite", "status", "protocol", "fps"]]
    return videos[[*KEY, "suite"]].assign(status="own")


def _case_logs(errors: Floats, videos: pd.DataFrame) -> pd.DataFrame:
    """Cases × places of logarithms, given the errors of ``videos``. A gap within a video takes the next value."""
    if videos.empty:
        return pd.DataFrame()
    filled = pd.DataFrame(errors).bfill(axis=1).dropna(axis=1, how="all").to_numpy()
    floors = _LEAST_SHARE * videos.level.to_numpy()[:, None]
    logs = aligned(np.log(np.maximum(filled, floors)))
    return pd.DataFrame(logs).groupby(videos.case.to_numpy(), sort=False).mean()


def _findings(logs: pd.DataFrame, frames: range, videos: pd.DataFrame, value: str) -> list[Pattern] | None:
    """``Course.findings``, from as many frames as enough cases reach."""
    reached = logs.dropna(axis=1, thresh=MIN_CASES).to_numpy()
    frames = frames[: reached.shape[1]]
    if len(frames) < FEWEST_PLACES:
        return None
    rows = find_patterns(reached)
    for row in rows:
        places: slice = row["places"]
        named = frames[places]
        size = f"{error_title(value)} is {row['ratio']:.2f} times"
        advice = ""
        if row["kind"] == "rhythm":
            row.update(period=named.step, frame=named[0])
            claim = f"has a rhythm of {named.step} frames: at frames {listing(named[:3])}, … its {size} the usual"
            if frames.step == 2 and named.step % 4:
                advice = f"Only every other frame has a value, so the period may be {named.step // 2}."
        elif row["kind"] == "spike":
            row.update(frame=named[0], last_frame=named[-1])
            claim = f"has a spike at {_span(named[0], named[-1])}: its {size} the usual"
            advice = _trimming(named, frames) if "protocol" in videos else ""
        else:
            direction = "upward" if row["ratio"] > 1 else "downward"
            claim = f"drifts {direction}: at a video's end its {size} that at the start"
        evidence = "95 % interval {low:.2f} to {high:.2f}, {cases:,} cases".format_map(row)
        row.update(videos[["suite", "model", "status"]].iloc[0], frames=named)
        sentences = [f"{row['model']} {claim} ({evidence}).", advice, _in_the_files(videos, named[:3])]
        row["message"] = " ".join(filter(None, sentences))
    return rows


def _span(first: int, last: int) -> str:
    return f"frame {first}" if first == last else f"frames {first} to {last}"


def _trimming(spike: range, frames: range) -> str:
    """The frames to cut off, for a spike at either end. Value i is measured on frames i × step to (i + 1) × step."""
    if spike.start == frames.start:
        return f"To leave it out, trim {_span(0, len(spike) * frames.step - 1)}."
    if spike[-1] == frames[-1]:
        return f"To leave it out, trim from frame {spike.start - frames.start + 1} on."
    return ""


def _in_the_files(videos: pd.DataFrame, frames: range) -> str:
    """Where measured ``frames`` lie in the videos' files, if a choice of frames gave them other numbers."""
    if "protocol" not in videos:
        return ""
    protocol = videos.protocol.iloc[0]
    places = {listing(in_file(frame, protocol, fps) for frame in frames) for fps in videos.fps.unique()}
    if places == {listing(frames)}:
        return ""
    return f"Only the measured frames are counted: {listing(frames)} are {' or '.join(sorted(places))} in the files."


def in_file(frame: int, protocol: str, fps: float) -> int:
    """The number that a ``frame``, as measured under ``protocol``, has in a file of this rate."""
    choice = Choice.of_protocol(Protocol.parse(protocol))
    start = choice.frames.start if choice.frames else 0
    return start + round(frame * choice.step(fps))
