"""Size, frame rate, length and encoding, which move the scores without any model being better."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import KEY, counted
from wa_lab.ranking.audit.finding import Finding, options_of, out_of, rescore, unknown
from wa_lab.table import video_names

_SLOWEST_RATE = 4  # a common divisor of the frame rates is no remedy below this
_TIMING = re.compile("frames last|frame numbers|unevenly spaced")


@dataclass(frozen=True)
class Condition:
    what: str
    #: A value that is equal on equal terms. Between two that are as common, the higher is taken as the usual one.
    level: Callable[[pd.DataFrame], pd.Series]
    verb: str
    form: str  # of a row of ``run.videos``
    advice: Callable[[pd.DataFrame], str]

    def phrase(self, video: pd.Series, other: pd.Series) -> str:
        return f"{self.verb} {self.form.format_map(video)} rather than {self.form.format_map(other)}"


def _longer_side(videos: pd.DataFrame) -> pd.Series:
    return np.maximum(videos.measured_width, videos.measured_height)


def _size(videos: pd.DataFrame) -> pd.Series:
    """Frames that --max-side has brought to one scale count as equal, though their shapes may differ."""
    if (videos.measured_width < videos.width).any():
        return _longer_side(videos)
    return videos.measured_width * videos.measured_height + videos.measured_width / 1e5  # the area, and then the shape


def _equal_size(videos: pd.DataFrame) -> str:
    sides, first = _longer_side(videos), videos.iloc[0]
    if sides.nunique() > 1 or (videos.measured_width < videos.width).any():
        return f"Smaller frames score higher. {rescore(first, 'max-side', int(sides.min()))}"
    box = f"{videos.width.min():.0f}:{videos.height.min():.0f}:0:0"
    return f"Both metrics depend on the size. {rescore(first, 'crop', box)}"


def _equal_rate(videos: pd.DataFrame) -> str:
    """The highest rate that keeps every video's frames evenly spaced, unless that is very low."""
    rates = videos.fps.fillna(videos.measured_fps).dropna().unique()
    rate: float = math.gcd(*map(round, rates))
    if not _SLOWEST_RATE <= rate <= 1.005 * rates.min():
        rate = math.floor(100 * rates.min()) / 100
    return f"A higher rate has smaller steps, and scores higher. {rescore(videos.iloc[0], 'fps', f'{rate:g}')}"


def _equal_length(videos: pd.DataFrame) -> str:
    """--frames counts stored frames, of which --fps may have kept a different share for each model."""
    reason, first, shortest = "Errors often change as a video goes on.", videos.iloc[0], videos.frame_count.min()
    steps = (videos.fps / videos.measured_fps).fillna(1).round(1)
    if steps[videos.frame_count > shortest].min() < steps.max():
        return f"{reason} After --fps, no one choice of --frames makes these lengths equal; trim the files."
    start = int(options_of(first).get("frames", "0:").partition(":")[0])
    return f"{reason} {rescore(first, 'frames', f'{start}:{start + round(shortest * steps.max())}')}"


CONDITIONS = {
    "size": Condition("the size", _size, "is measured at", "{measured_width:.0f}×{measured_height:.0f}", _equal_size),
    "fps": Condition(
        "a frame rate", lambda videos: -videos.measured_fps.round(), "runs at", "{measured_fps:.3g} fps", _equal_rate
    ),
    "length": Condition(
        "the length", lambda videos: videos.frame_count, "has", "{frame_count:.0f} frames", _equal_length
    ),
    "encoding": Condition(
        "the codec",
        lambda videos: videos.codec + " " + videos.pixel_format,
        "is stored as",
        "{codec} ({pixel_format})",
        lambda videos: "Each format smooths or adds noise in its own way. Save every model's frames alike, or as PNG.",
    ),
}


def findings(videos: pd.DataFrame) -> Iterator[Finding]:
    for check, condition in CONDITIONS.items():
        levels = condition.level(videos)
        yield from unknown(check, videos, levels.notna(), condition.what)
        if (odd := _odd_ones(videos, levels)).empty:
            continue
        # A video that was too short or too small for a metric must not set the terms for all.
        sound = levels.notna() & (videos[[f"{metric}_status" for metric in METRICS]] != "failed").all(axis=1)
        advice = condition.advice(videos[sound if sound.any() else levels.notna()])
        for model, rows in odd.groupby("model"):
            video, other = videos.loc[rows.row.iloc[0]], videos.loc[rows.usual_row.iloc[0]]
            figures = (
                f", which {other.model} has for {other.case}; it differs in {counted(rows.case.nunique(), 'case')}"
            )
            yield Finding.of(model, check, condition.phrase(video, other), figures, advice)
    yield from _warned(videos)


def phrases(videos: pd.DataFrame, model: str) -> list[str]:
    """How ``model`` differs from the one other model among ``videos``."""
    found = []
    for condition in CONDITIONS.values():
        if len(odd := _odd_ones(videos, condition.level(videos))):
            pair = videos.loc[odd.row.iloc[0]], videos.loc[odd.usual_row.iloc[0]]
            found.append(condition.phrase(*sorted(pair, key=lambda video: video.model != model)))
    return found


def _odd_ones(videos: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    """Each ``row`` that departs from what most models have for its case, and a ``usual_row`` of another model."""
    table = videos[["model", "case"]].assign(level=levels, row=videos.index)
    table = table[levels.notna() & (levels.nunique() > 1)].drop_duplicates(["model", "case", "level"])
    if not table.drop_duplicates(["model", "case"]).case.duplicated().any():  # no case is shared: take any of each
        table = table.drop_duplicates("model").assign(case="")
    table["votes"] = table.groupby(["case", "level"]).model.transform("size")
    usual = table.sort_values(["votes", "level"], ascending=False, kind="stable").drop_duplicates("case")
    table = table.join(usual.set_index("case").add_prefix("usual_"), on="case")
    return table[(table.level != table.usual_level) & (table.model != table.usual_model)]


def _warned(videos: pd.DataFrame) -> Iterator[Finding]:
    """What the decoder said of single videos. One text may hold several warnings."""
    totals, warned = videos.model.value_counts(), videos.loc[videos.warning.notna(), [*KEY, "warning"]]
    parts = warned.warning.str.replace("; scored as stored", "").str.split("; ").explode()
    warned = warned.loc[parts.index].assign(warning=parts.to_numpy(str))
    timing = warned.warning.str.contains(_TIMING.pattern)
    for check, rows, does, advice in (
        ("fps", warned[timing], "has uneven timing", "Both metrics assume equal steps. Save them at a constant rate."),
        ("encoding", warned[~timing], "has unusual pixels", "Save them with square pixels and standard colour."),
    ):
        for model, own in rows.drop_duplicates(KEY).groupby("model"):
            brief = f"{does} in {out_of(len(own), totals[model], 'video')}"
            yield Finding.of(model, check, brief, f" ({video_names(own[:1])}: {own.warning.iloc[0]})", advice)
