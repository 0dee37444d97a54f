"""The sentences of the inspector, the explorer and timing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.words import TITLES, mark_of, number
from wa_lab.errors import quoted
from wa_lab.inspection.decompose import FEWEST_PLACES, TimePattern
from wa_lab.inspection.judging import Effect, SweepVerdict
from wa_lab.inspection.maps import WORST_PIXELS, VideoMaps, VideoProblem, share_in_worst_pixels
from wa_lab.inspection.sweep import Experiment
from wa_lab.inspection.timing import ErrorCourse, Untested, metric_of
from wa_lab.names import Key, counted, listing
from wa_lab.ranking.text.sentences import in_suite
from wa_lab.runs.intervals import MIN_CASES
from wa_lab.table import key_of
from wa_lab.video.defects import DEFECTS

INSPECTOR_IN_REPORT = (
    "This page holds the worst moments of the worst videos. Its pictures are compressed, and its maps hold means of "
    "small blocks, to two digits. The notebook shows every frame and pixel."
)
EXPLORER_IN_REPORT = "In this page the video is compressed, and maps hold means of small blocks."

#: Why a video has no frames to show, and what to do about it wherever that is met.
_CAUSES = {
    "no_path": "This row's source names no video file.",
    "moved": "{path} is no longer at its place. Load the run with root= set to where the videos are now.",
    "unreadable": "{error}",
    "changed": "{path} has changed since it was scored. Run wa-lab score again.",
    "failed": "This video has no per-frame values: {error}",
    "no_frames": "This row has no per-frame values (imported reports store none). Score the video.",
}
#: What else can be done with an inspector in code.
_OFFERS = {
    "no_path": " Pass its path to inspector.compute().",
    "moved": " Or pass this one's path to inspector.compute().",
    "changed": " Or call inspector.compute() to measure it as it is now.",
    "no_frames": " Or call inspector.compute() to measure only this one.",
}
#: The raw values that are errors, and so have a sum of which a frame has a share.
_ERRORS = ("aepe", "mse", "lpips")

_UNTESTED = {
    "no_frames": "there are no per-frame values of {title}. Score the videos with wa.score",
    "no_error": "no video has any error in {title}, as when they are still",
    "few_cases": "the test needs at least {cases} cases, not counting still ones. wa.plot.timing still draws the curve",
    "short": "the test needs videos of at least {frames} frames. wa.plot.timing still draws the curve",
}
#: So many of a rhythm's worst frames are named.
_BEATS_NAMED = 3


def error_title(value: str) -> str:
    """Return the title of a raw value as an error."""
    return "1 − SSIM" if value == "ssim" else TITLES[value]


# One video


def maker(key: Key) -> str:
    """Return what tells a video from the others of its case: its model, and its sample if it has one."""
    return f"{key.model} (sample {key.sample})" if key.sample else key.model


def score(row: pd.Series, metric: str) -> Markup:
    """Return a video's score in words, with the badges of its mark."""
    points = number(100 * row[f"{metric}_score"])
    return html.join([f"{TITLES[metric]} score {points} ", html.status_badges(*mark_of(row, metric))])


def summary(video: VideoMaps, metrics: Sequence[str], worst: Mapping[str, int]) -> Markup:
    """Return a paragraph of a video's scores in ``metrics``, and of its ``worst`` frame in those that have one."""
    key = key_of(video.row)
    scores = html.join([score(video.row, metric) for metric in metrics], " and ")
    peaks = " and ".join(_peak(video.curve(metric), frame) for metric, frame in worst.items())
    ending = f": {peaks}." if peaks else "."
    sentence = html.lead(tag("b", maker(key)), f" on {key.case} has ", scores, ending)
    return sentence + html.synthetic_note([key.model])


def _peak(curve: pd.Series, frame: int) -> str:
    return f"its {TITLES[curve.name]} is worst at frame {frame} ({curve[frame]:.4g}; mean {curve.mean():.4g})"


def means(videos: Sequence[VideoMaps]) -> Markup:
    """Return a table of how the frames of each video make up its errors, or nothing if it has no frames."""
    rows = []
    for video in videos:
        for name in _ERRORS:
            errors = video.values[name].dropna()
            if len(errors):
                rows.append(_mean_row(video, errors))
    return html.table(pd.DataFrame(rows)) if rows else Markup()


def _mean_row(video: VideoMaps, errors: pd.Series) -> dict[str, str]:
    name = maker(key_of(video.row))
    if another_video(video):
        name = f"{Path(video.row.path).name}, given for {name}"
    return {
        "Video": name,
        "Error": TITLES[str(errors.name)],
        "Mean of frames": f"{errors.mean():.4g}",
        "Median": f"{errors.median():.4g}",
        "Worst frame": str(errors.idxmax()),
        "Its share": f"{errors.max() / errors.sum():.0%}" if errors.any() else "–",
    }


def value_at(curve: pd.Series, frame: int) -> str:
    """Return one point of the timeline in words."""
    return f"{TITLES[str(curve.name)]} is {curve[frame]:.4g} at frame {frame}."


def spread(errors: np.ndarray) -> str:
    """Return how much of a map's error lies in its worst pixels."""
    share = share_in_worst_pixels(errors)
    if np.isnan(share):
        return "No pixel has any error."
    return f"The worst {WORST_PIXELS:.0%} of pixels hold {share:.0%} of it."


def no_such_frame(video: VideoMaps, frame: object) -> str:
    """Return the error for a frame that has no maps."""
    return f"{key_of(video.row)} has no maps at frame {quoted(frame)}. Choose from frames 0 to {video.steps[-1]}."


def cause(found: VideoProblem) -> str:
    """Return why a video has no frames to show, and what to do."""
    return _CAUSES[found.kind].format(path=found.path, error=found.error)


def problem(found: VideoProblem) -> str:
    """Return the ``cause``, with what the inspector offers."""
    return cause(found) + _OFFERS.get(found.kind, "")


def another_video(video: VideoMaps) -> str | None:
    """Return a warning if the file is not the one that was scored."""
    if video.remeasuring and video.remeasuring.is_another_video:
        return (
            f"{video.row.path} is not the video that was scored as {key_of(video.row)}, so these values are not that "
            "model's. Give the path of the video that was scored."
        )
    return None


def not_the_runs(video: VideoMaps) -> list[str]:
    """Return what must stand beside values that were not taken from the run."""
    return [sentence for sentence in (another_video(video), _computed_here(video)) if sentence]


def notes(videos: Sequence[VideoMaps], folders: bool) -> list[str]:
    """Return all that a viewer should know of the videos on show. Without ``folders``, their files go by name alone."""
    sentences = []
    for video in videos:
        own = _notes_on(video)
        if not folders and pd.notna(video.row.path):
            own = [sentence.replace(video.row.path, Path(video.row.path).name) for sentence in own]
        if len(videos) > 1:
            own = [f"{maker(key_of(video.row))}: {sentence}" for sentence in own]
        sentences += own
    if rates := _unequal_rates(videos):
        sentences.append(rates)
    return sentences


def _notes_on(video: VideoMaps) -> list[str]:
    """Return the notes on one video, each once."""
    sentences: list[str | None] = [*not_the_runs(video)]
    if video.problem:
        sentences.append(cause(video.problem))
    else:
        sentences.extend(_measured_on(video, metric) for metric in video.metrics)
    if pd.notna(video.row.warning):
        sentences.append(video.row.warning)
    return [sentence for sentence in dict.fromkeys(sentences) if sentence]


def _computed_here(video: VideoMaps) -> str | None:
    if not video.remeasuring:
        return None
    backend = video.remeasuring.backend
    sentence = f"These values were computed here, by the {backend} backend, and are not stored in the run."
    stored = [
        f"{TITLES[name]} {value:.4g} (here {video.row[name]:.4g})" for name, value in video.remeasuring.stored.items()
    ]
    if stored:
        sentence += f" The run has {', '.join(stored)}."
    return sentence


def _measured_on(video: VideoMaps, metric: str) -> str | None:
    """Return the options that chose the frames and pixels of ``metric``, if any did."""
    choice = video.choice(metric)
    options = [f"--{name} {value}" for name, value in choice.options_in(video.protocols[metric]).items()]
    stored_size = (int(video.row.width), int(video.row.height))
    width, height = choice.size(*stored_size)
    was_shrunk = choice.scale(*stored_size) != (1, 1)
    if was_shrunk:
        options.append(f"--max-side {choice.max_side}")
    if not options:
        return None
    return (
        f"This video was measured with {' '.join(options)}. These are the frames that were "
        f"measured, at {width}×{height}, counted from 0."
    )


def _unequal_rates(videos: Sequence[VideoMaps]) -> str | None:
    rates = {f"{video.row.measured_fps:.3g}" for video in videos if pd.notna(video.row.measured_fps)}
    if len(rates) < 2:
        return None
    return f"The videos run at {' and '.join(sorted(rates, key=float))} fps, so equal frames are not equal times."


# Timing


def pattern(course: ErrorCourse, found: TimePattern) -> str:
    """Return a pattern of a model's errors in words."""
    size = f"{error_title(course.value)} is {found.ratio:.2f} times"
    frames = course.frames_of(found)[:_BEATS_NAMED]
    if found.kind == "rhythm":
        beats = f"at {_frames(frames)} its {size} that at the other frames"
        claim = f"has a rhythm of {course.period_of(found)} frames: {beats}"
    elif found.kind == "spike":
        claim = f"has a spike at {_frames(frames)}: its {size} the usual"
    else:
        direction = "upward" if found.ratio > 1 else "downward"
        claim = f"drifts {direction}: at a video's end its {size} that at the start"
    evidence = counted(found.cases, "case")
    if pd.notna(found.low):
        evidence = f"95 % interval {found.low:.2f} to {found.high:.2f}, {evidence}"
    sentences = [f"{course.model} {claim} ({evidence})."]
    if found.period and found.period % 2 and course.metric.stride == 2:
        sentences.append(f"{course.metric.title} sees only odd frames, so the period may be {found.period}.")
    if frames:
        sentences.append(_in_the_files(course, frames))
    return " ".join(filter(None, sentences))


def _frames(frames: Sequence[int]) -> str:
    """Return the name of one frame, or of the first few of a rhythm."""
    if len(frames) == 1:
        return f"frame {frames[0]}"
    return f"frames {listing(frames)}, …"


def _in_the_files(course: ErrorCourse, frames: Sequence[int]) -> str:
    """Return where ``frames`` are in the files, if a choice of frames gave them other numbers."""
    places = course.in_the_files(frames)
    if places == frames:
        return ""
    if places is None:
        return "Only the measured frames are counted, and the files differ in frame rate."
    return f"Only the measured frames are counted; in the files that is {_frames(places)}."


def untested(models: Sequence[Untested], value: str, name_suites: bool) -> list[str]:
    """Return a sentence for each reason why models were not tested."""
    metric = metric_of(value)
    frames = metric.min_frames + metric.stride * (FEWEST_PLACES - 1)
    sentences = []
    for kind, reason in _UNTESTED.items():
        names = [each.model + in_suite(each.suite, name_suites) for each in models if each.kind == kind]
        if names:
            why = reason.format(title=TITLES[value], cases=MIN_CASES, frames=frames)
            sentences.append(f"Timing was not tested for {listing(names)}: {why}.")
    return sentences


# A sweep


def sweep_verdict(verdict: SweepVerdict) -> Markup:
    """Return a paragraph for each error: the defects that it catches, and those that lower it."""
    if verdict.kind == "still":
        why = (
            " Dropping, repeating, shuffling or freezing its frames changes little, so it cannot show what the "
            "metrics catch or what fools them. Explore a clip that moves."
        )
        return html.lead(tag("b", "This clip is nearly still."), why)
    paragraphs = []
    for component in dict.fromkeys(effect.component for effect in verdict.effects):
        effects = [effect for effect in verdict.effects if effect.component == component]
        caught = f" catches {_defects(effects, 'caught')}. It can be "
        fooled = f" by {_defects(effects, 'fooled')}."
        paragraphs.append(html.lead(tag("b", TITLES[component]), caught, tag("b", "lowered"), fooled))
    return html.join(paragraphs)


def _defects(effects: Sequence[Effect], kind: str) -> str:
    """Return the defects that have an effect of this ``kind`` at any strength."""
    labels = []
    for effect in effects:
        label = DEFECTS[effect.defect].label.lower()
        if effect.kind == kind:
            labels.append(label)
        elif effect.kind == "mixed":
            labels.append(f"{label} (at some strengths)")
    return ", ".join(labels) or "none"


def clean_clip(experiment: Experiment) -> Markup:
    """Return small print that names the clip of a sweep, with its size and its scores."""
    length, height, width = experiment.clip.shape[:3]
    scores = html.join([score(experiment.clean.video, metric) for metric in experiment.meters], "; ")
    return html.small(f"{experiment.name}: {length} frames of {width}×{height}. ", scores)


def change(error: float, ratio: float | None) -> str:
    """Return a cell of the sweep's figure: the ``ratio`` to the clean clip's error, or without one the error."""
    if pd.isna(error):
        return "failed"
    if error == 0:
        return "none"
    if ratio is None:
        return f"{error:.2g}" if error < 10 else f"{error:.0f}"
    sign = "×" if ratio > 1 / 1.05 else "÷"  # what rounds to 1.0 is never shown as a fall
    factor = max(ratio, 1 / ratio)
    return f"{sign}{factor:.1f}" if factor < 10 else f"{sign}{factor:.0f}"
