"""Videos that earn their scores by showing little, whatever the other models did."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from wa_lab.names import KEY
from wa_lab.ranking.audit.finding import (
    DESCRIPTION,
    MOTION,
    Finding,
    examples,
    options_of,
    out_of,
    percent,
    rescore,
    unknown,
)
from wa_lab.table import MAX_REPEATED_SHARE, MIN_MOTION
from wa_lab.video.describe import BORDERS

MIN_CONTRAST = 2.0  # levels of 255
MAX_BORDER_SHARE = 0.15
_SMALLEST_CROP = 32

#: For each check: the column that it needs, what a flagged model does, and what follows from that.
_CHECKS = {
    "blank": ("contrast", "is blank", "A frame of one colour scores perfectly. Generate these videos again."),
    "still": (
        "magnitude",
        "is nearly still",
        f"They move under {MIN_MOTION} px a frame, and both metrics reward standing still. "
        f"Rank on the cases in which all models move, with --min-motion {MIN_MOTION}.",
    ),
    "repeating": (
        "repeated_share",
        "repeats frames",
        f"At least {percent(MAX_REPEATED_SHARE)} of their steps change nothing, and such steps have no error. "
        "If the frame rate was padded, score at the true rate with --fps.",
    ),
    "border": (BORDERS[0], "has bars or a still picture", "What never changes has no error."),
    "cut": (
        "cuts",
        "has cuts",
        "Both metrics assume one shot, so a cut outweighs the rest. Choose a shot with --frames.",
    ),
}


def tripped(videos: pd.DataFrame) -> pd.DataFrame:
    """A Boolean column for each check. A blank video trips no other."""
    blank = videos.contrast < MIN_CONTRAST
    others = {
        "still": videos.still.eq(True).fillna(False).astype(bool),
        "repeating": videos.repeating.eq(True).fillna(False).astype(bool),
        "border": _border_share(videos) >= MAX_BORDER_SHARE,
        "cut": videos.cuts > 0,
    }
    return pd.DataFrame({"blank": blank} | {check: trips & ~blank for check, trips in others.items()})


def findings(videos: pd.DataFrame) -> Iterator[Finding]:
    trips, totals = tripped(videos), videos.model.value_counts()
    for check, (column, does, advice) in _CHECKS.items():
        yield from unknown(check, videos, videos[column].notna(), MOTION if column == "magnitude" else DESCRIPTION)
        for model, rows in videos.loc[trips[check], KEY].groupby("model"):
            brief = f"{does} in {out_of(len(rows), totals[model], 'video')}"
            remedy = _uncover(videos.loc[rows.index], videos) if check == "border" else ""
            yield Finding.of(model, check, brief, f" ({examples(rows)})", advice + remedy)


def _border_share(videos: pd.DataFrame) -> np.ndarray:
    left, right, top, bottom = videos[list(BORDERS)].to_numpy(float).T
    return 1 - (1 - left - right).clip(0) * (1 - top - bottom).clip(0)


def _uncover(bordered: pd.DataFrame, videos: pd.DataFrame) -> str:
    """The crop that removes all of a model's borders, in stored pixels and within any crop that was already made."""
    extent = f" These strips cover {percent(float(np.median(_border_share(bordered))))} of the frame."
    if (first := bordered.iloc[0])[["width", "height"]].isna().any():
        return extent
    width, height, x, y = map(
        int, options_of(first).get("crop", f"{first.width:.0f}:{first.height:.0f}:0:0").split(":")
    )
    reach = bordered[list(BORDERS)].max() * [width, width, height, height]
    left, right, top, bottom = (math.ceil(round(pixels, 3)) for pixels in reach)
    width, height, x, y = width - left - right, height - top - bottom, x + left, y + top
    if min(width, height) < _SMALLEST_CROP:
        return f"{extent} No one --crop removes them all."
    box = f"{width}:{height}:{x}:{y}"
    if videos.width.min() < x + width or videos.height.min() < y + height:
        return f"{extent} Scoring with --crop {box} removes them, but other videos are too small for it."
    return f"{extent} {rescore(first, 'crop', box)}"
