"""The table of raw values that every reader produces, and its scoring under a set of bounds."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.protocol import MEASURED, METRICS, RAW_VALUES

KEY = ["model", "case"]
LABELS = ["style", "environment", "scene", "motion_category"]
#: What is known of a case, whichever model made the video.
CASE_FACTS = ["suite", "image", "prompt", "prompt_source", *LABELS]
VIDEO_TEXT = ["sample_id", "path", "sha256", "warning"]
VIDEO_NUMBERS = ["width", "height", "fps", "frame_count", "repeated_share"]

#: Magnitude comes free with our AEPE, but the benchmark measures it apart, so it has a status of its own.
MEASUREMENTS = {"aepe": ["aepe"], "magnitude": ["magnitude"], "smoothness": list(RAW_VALUES["smoothness"])}
RAW = [name for names in MEASUREMENTS.values() for name in names]
STATUSES = (*MEASURED, "failed", "missing", "not_run")

#: Median motion, in pixels a frame, below which a video counts as still. The benchmark states no threshold.
MIN_MOTION = 0.25
#: Share of steps that repeat the frame before, from which a video counts as frame-repeating.
MAX_REPEATED_SHARE = 0.15


def facts_of(measurement: str) -> list[str]:
    return [f"{measurement}_{fact}" for fact in ("status", "error", "protocol", "source")]


TEXT = [*KEY, *CASE_FACTS, *VIDEO_TEXT, *(column for name in MEASUREMENTS for column in facts_of(name))]
NUMBERS = [*VIDEO_NUMBERS, *RAW]


def conform(table: pd.DataFrame) -> pd.DataFrame:
    """Give a reader's table all the columns and their types. Empty text becomes missing."""
    table = table.reindex(columns=TEXT + NUMBERS).astype(dict.fromkeys(TEXT, "str") | dict.fromkeys(NUMBERS, float))
    table[TEXT] = table[TEXT].mask(table[TEXT] == "")
    for column in KEY:  # macOS stores accents apart from their letters
        table[column] = table[column].str.normalize("NFC")
    return table.fillna({f"{name}_status": "not_run" for name in MEASUREMENTS})


def scored(table: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
    """Add scores, the provisional mark and the motion flags to a table of raw values."""
    videos = table.copy()
    legacy = videos.smoothness_status == "legacy"
    videos["aepe_score"] = bounds.aepe.score(videos.aepe)
    videos["smoothness_score"] = bounds.smoothness(
        scored_mse(videos), videos.ssim, videos.lpips, has_lpips=has_lpips(videos)
    )
    incomplete = videos.smoothness_status.isin(MEASURED) & videos.smoothness_score.isna()
    videos.loc[incomplete, "smoothness_error"] = "no score: it needs all of mse, ssim and lpips"
    for metric in METRICS:
        if required := bounds.protocol_of(metric):
            other = videos[f"{metric}_status"].isin(MEASURED) & (videos[f"{metric}_protocol"] != required)
            videos.loc[other, f"{metric}_score"] = np.nan
            videos.loc[other, f"{metric}_error"] = f"no score: the bounds '{bounds.name}' are for protocol {required}"
    videos["magnitude_score"] = bounds.magnitude.score(videos.magnitude)
    videos["aepe_error_ref"] = bounds.error_ref_score(videos.aepe)
    videos["provisional"] = videos.smoothness_score.notna() & ~legacy & bounds.provisional
    videos["still"] = videos.magnitude.astype("Float64") < MIN_MOTION
    videos["repeating"] = videos.repeated_share.astype("Float64") >= MAX_REPEATED_SHARE
    first = [*KEY, "suite", "aepe_score", "aepe_status", "smoothness_score", "smoothness_status", "provisional", *RAW]
    return videos[first + [column for column in videos if column not in first]]


def scored_mse(videos: pd.DataFrame) -> pd.Series:
    """The MSE that enters each row's score: the wrapped one for legacy rows, as the benchmark published them."""
    return videos.mse.where(videos.smoothness_status != "legacy", videos.mse_wrapped)


def has_lpips(videos: pd.DataFrame) -> pd.Series:
    return ~videos.smoothness_protocol.str.startswith("classical/")


def listing(names: Iterable[object], most: int = 5) -> str:
    """``a, b, c and 4 more``, for messages."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def video_names(videos: pd.DataFrame, most: int = 5) -> str:
    return listing(videos.model + "/" + videos.case, most)
