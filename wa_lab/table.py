"""The table of raw values that every reader produces, and its scoring under a set of bounds.

A *measurement* is whatever has a status of its own: a metric, or a raw value that is measured apart, as motion is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.names import KEY, Key, listing, natural, together
from wa_lab.protocol import MEASURED, NO_WEIGHTS, Protocol
from wa_lab.video.source import FACTS

# The columns

#: The benchmark's labels of a case. Users may add any others.
LABELS = ["style", "environment", "scene", "motion_category"]
#: What is known of a case, whichever model made the video.
CASE_FACTS = ["suite", "image", "prompt", "prompt_source", *LABELS]
VIDEO_TEXT = ["sample_id", "path", "sha256", "warning", "codec", "pixel_format", "colour"]
VIDEO_NUMBERS = [
    *("width", "height", "fps", "frame_count"),
    *("measured_width", "measured_height", "measured_fps"),
    *("pixel_aspect", "bits_per_pixel"),
    *FACTS,
]

#: The raw values of each measurement.
MEASUREMENTS: dict[str, list[str]] = {}
#: The metric that takes each measurement.
MEASURED_BY: dict[str, str] = {}
for _metric in METRICS.values():
    for _name, _value in _metric.raw.items():
        _measurement = _name if _value.apart else _metric.name
        MEASUREMENTS.setdefault(_measurement, []).append(_name)
        MEASURED_BY[_measurement] = _metric.name

STATUSES = (*MEASURED, "failed", "missing", "not_run")
NO_SUITE = "no suite"

#: Median motion, in pixels a frame, below which a video counts as still. The benchmark states no threshold.
MIN_MOTION = 0.25
#: Share of steps that repeat the frame before, from which a video counts as frame-repeating.
MAX_REPEATED_SHARE = 0.15


def facts_of(measurement: str) -> list[str]:
    """The columns of text that go with a measurement's raw values."""
    return [f"{measurement}_{fact}" for fact in ("status", "error", "protocol", "source")]


#: The columns that name where each measurement's values came from.
SOURCES = [f"{name}_source" for name in MEASUREMENTS]
TEXT = [*KEY, *CASE_FACTS, *VIDEO_TEXT, *(column for name in MEASUREMENTS for column in facts_of(name))]
#: ``legacy_score`` is the smoothness score that was published for a video whose legacy value has been corrected.
NUMBERS = [*VIDEO_NUMBERS, *RAW, "legacy_score"]
#: What ``scored`` adds. It is never read from a source.
DERIVED = [*(f"{name}_score" for name in MEASUREMENTS), "aepe_error_ref", "provisional", "still", "repeating"]
#: All of ours. ``rescoring_failed`` is Boolean, and marks a legacy value whose rescoring failed.
COLUMNS = frozenset([*TEXT, *NUMBERS, "rescoring_failed", *DERIVED])

#: What stands for empty text in the columns that are never missing.
_DEFAULTS = {"sample": ""} | {f"{name}_status": "not_run" for name in MEASUREMENTS}
#: The first columns of ``run.videos``.
_FIRST = [*KEY, "suite", *(f"{name}_{part}" for name in METRICS for part in ("score", "status")), "provisional", *RAW]
#: A number that floats hold exactly enough, and that does not look like a name, as 007 does.
_LABEL_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"


def own_labels(table: pd.DataFrame) -> list[str]:
    """The columns that a user brought."""
    return [column for column in table if column not in COLUMNS]


def key_of(row: Any) -> Key:
    """The key of a row of a table, which is a Series or a named tuple."""
    sample = row["sample"] if isinstance(row, pd.Series) else row.sample
    return Key(row.model, row.case, sample)


def video_names(videos: pd.DataFrame, most: int = 5) -> str:
    """The names of the first ``most`` videos, for a message."""
    return listing(map(key_of, videos[KEY].itertuples()), most)


def mapped(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """``column.map(function)`` with one call for each distinct value, and none for a missing one."""
    codes, distinct = pd.factorize(column)
    results = distinct.map(function).array
    return pd.Series(results.take(codes, allow_fill=True), column.index)


# From a reader's table to ours


def conform(table: pd.DataFrame) -> pd.DataFrame:
    """A reader's table with all our columns in their types, and a user's own. Empty text becomes missing."""
    # Absent columns share their memory until one is written to.
    no_text = pd.Series(np.nan, table.index, dtype="str")
    no_numbers = pd.Series(np.nan, table.index)
    columns = {}
    for name in TEXT:
        text = _as_text(table[name]) if name in table else no_text
        columns[name] = text.fillna(_DEFAULTS[name]) if name in _DEFAULTS else text
    for name in NUMBERS:
        columns[name] = table[name].astype(float) if name in table else no_numbers
    columns["rescoring_failed"] = table.get("rescoring_failed", False)
    return pd.DataFrame(columns | dict(table[own_labels(table)]), copy=False)


def _as_text(column: pd.Series) -> pd.Series:
    """One of our columns of text, in which nothing is empty."""
    text = column.astype("str")
    if column.name in KEY:
        text = composed_names(text)
    empty = text.array == ""
    return text.mask(empty) if empty.any() else text


def composed_names(names: pd.Series) -> pd.Series:
    """``names`` in the one Unicode form that keys have."""
    return names if names.str.isascii().all() else names.str.normalize("NFC")


def typed_labels(table: pd.DataFrame) -> pd.DataFrame:
    """A table of text in which a user's own columns have become numbers, where they plainly are numbers."""
    labels = {}
    for name in own_labels(table):
        labels[name] = text = _as_text(table[name])
        if text.count() and text.dropna().str.fullmatch(_LABEL_NUMBER).all():
            numbers = text.astype(int if text.str.fullmatch("-?[0-9]+").all() else float)
            if numbers.nunique() == text.nunique():  # versions 1.1 and 1.10 must stay apart
                labels[name] = numbers
    return pd.DataFrame(dict(table) | labels, table.index, copy=False)


def in_order(table: pd.DataFrame, ignore_index: bool = True) -> pd.DataFrame:
    """The table in the natural order of its keys."""

    def places(names: pd.Series) -> pd.Series:
        ordered = sorted(names.dropna().unique(), key=lambda name: natural(str(name)))
        return mapped(names, {name: place for place, name in enumerate(ordered)}.get)

    return table.sort_values([part for part in KEY if part in table], key=places, ignore_index=ignore_index)


# From raw values to scores


def scored(table: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
    """A table of raw values with its scores, the provisional mark and the motion flags added."""
    columns: dict[Any, Any] = dict.fromkeys(_FIRST) | dict(table) | {"provisional": False}
    for name, metric in METRICS.items():
        score, columns[f"{name}_error"] = _score_and_error(table, name, bounds)
        columns[f"{name}_score"] = score
        if metric.has_legacy and bounds.provisional:
            columns["provisional"] |= score.notna() & (table[f"{name}_status"] != "legacy")
    # A source that does not say what was measured is taken to have measured all.
    for fact in ("width", "height", "fps"):
        columns[f"measured_{fact}"] = table[f"measured_{fact}"].fillna(table[fact])
    columns.update(
        magnitude_score=bounds.magnitude.score(table.magnitude),
        aepe_error_ref=bounds.error_ref_score(table.aepe),
        still=table.magnitude.astype("Float64") < MIN_MOTION,
        repeating=table.repeated_share.astype("Float64") >= MAX_REPEATED_SHARE,
    )
    return pd.DataFrame(columns, copy=False)


def _score_and_error(table: pd.DataFrame, metric: str, bounds: Bounds) -> tuple[pd.Series, pd.Series]:
    """Each video's score, and its error, which now also says why a measured video has no score."""
    measured = table[f"{metric}_status"].isin(MEASURED)
    score = metric_scores(table, metric, bounds)
    reason = f"no score: it needs all of {together(METRICS[metric].components)}"
    error = table[f"{metric}_error"].mask(measured & score.isna(), reason)
    if required := bounds.protocols.get(metric):
        of_another_protocol = measured & (table[f"{metric}_protocol"] != required)
        keeps_its_error = table.rescoring_failed & METRICS[metric].has_legacy
        reason = f"no score: the bounds '{bounds.name}' are for protocol {required}"
        score = score.mask(of_another_protocol)
        error = error.mask(of_another_protocol & ~keeps_its_error, reason)
    return score, error


def metric_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.Series:
    """Each video's score, 0 to 1: the mean of its components' scores, whatever protocol the bounds are for."""
    scores, count = _component_scores(videos, metric, bounds)
    return pd.Series(sum(scores.values()) / count, videos.index)


def component_points(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.DataFrame:
    """What each component adds to each video's score. One that none of the backends measures has no column."""
    scores, count = _component_scores(videos, metric, bounds)
    shown = [name for name in scores if videos[name].count() or not RAW[name].needs_weights]
    return pd.DataFrame(scores, videos.index)[shown].div(count, axis="index")


def scored_value(videos: pd.DataFrame, component: str) -> pd.Series:
    """The raw value that enters each row's score: in legacy rows the wrapped MSE, as the benchmark published it."""
    legacy = RAW[component].legacy
    if legacy is None:
        return videos[component]
    is_legacy = videos[f"{METRIC_OF[component]}_status"] == "legacy"
    return videos[component].mask(is_legacy, videos[legacy])


def _component_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> tuple[dict[str, np.ndarray], Any]:
    """Each component's scores, which are 0 where the backend does not measure it, and how many each one measures."""
    protocols = videos[f"{metric}_protocol"]
    weightless = [text for text in protocols.dropna().unique() if Protocol.parse(text).weights == NO_WEIGHTS]
    has_no_weights = protocols.isin(weightless).to_numpy()
    scores = {}
    count = 0
    for name in METRICS[metric].components:
        left_out = has_no_weights & RAW[name].needs_weights
        scores[name] = np.where(left_out, 0, bounds.range_of(name).score(scored_value(videos, name)))
        count += ~left_out
    return scores, count
