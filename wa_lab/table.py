"""The table of raw values that every reader produces, and its scoring under a set of bounds.

A *measurement* is whatever has a status of its own: a metric, or a raw value that is measured apart, as motion is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import warn
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.names import KEY, Key, composed, listing, natural, together
from wa_lab.protocol import MEASURED, NO_WEIGHTS, Protocol
from wa_lab.video.facts import FACTS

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
    MEASUREMENTS[_metric.name] = []
    MEASURED_BY[_metric.name] = _metric.name
    for _name, _value in _metric.raw.items():
        if _value.apart:
            MEASUREMENTS[_name] = [_name]
            MEASURED_BY[_name] = _metric.name
        else:
            MEASUREMENTS[_metric.name].append(_name)

STATUSES = (*MEASURED, "failed", "missing", "not_run")
NO_SUITE = "no suite"

#: Median motion, in pixels a frame, below which a video counts as still. The benchmark states no threshold.
MIN_MOTION = 0.25
#: Share of steps that repeat the frame before, from which a video counts as frame-repeating.
MAX_REPEATED_SHARE = 0.15


def facts_of(measurement: str) -> list[str]:
    """The columns of text that go with a measurement's raw values."""
    return [f"{measurement}_{fact}" for fact in ("status", "error", "protocol", "source")]


TEXT = [*KEY, *CASE_FACTS, *VIDEO_TEXT, *(column for name in MEASUREMENTS for column in facts_of(name))]
#: ``legacy_score`` is the smoothness score that was published for a video whose legacy value has been corrected.
NUMBERS = [*VIDEO_NUMBERS, *RAW, "legacy_score"]
#: What ``scored`` adds. It is never read from a source.
DERIVED = [*(f"{name}_score" for name in MEASUREMENTS), "aepe_error_ref", "provisional", "still", "repeating"]
#: All of ours. ``rescoring_failed`` is Boolean, and marks a legacy value whose rescoring failed.
COLUMNS = frozenset([*TEXT, *NUMBERS, "rescoring_failed", *DERIVED])

#: What stands for empty text in the columns that are never missing.
_DEFAULTS = {"sample": ""} | {f"{name}_status": "not_run" for name in MEASUREMENTS}
#: A number that floats hold exactly enough, and that does not look like a name, as 007 does.
_LABEL_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"


def own_labels(table: pd.DataFrame) -> list[str]:
    """The columns that a user brought."""
    return [column for column in table if column not in COLUMNS]


def key_of(row: object) -> Key:
    """The key of a row of a table, which is a Series or a named tuple."""
    if isinstance(row, pd.Series):
        return Key._make(row[part] for part in KEY)
    return Key._make(getattr(row, part) for part in KEY)


def video_names(videos: pd.DataFrame, most: int = 5) -> str:
    """The names of the first ``most`` videos, for a message."""
    keys = map(Key._make, videos[KEY].itertuples(index=False))
    return listing(keys, most)


def mapped(text: pd.Series, mapping: Mapping[str, object] | pd.Series) -> pd.Series:
    """``text.map(mapping)``, which for a long column of few distinct texts is several times quicker this way."""
    codes, distinct = pd.factorize(text)
    values = pd.Series(distinct).map(mapping).array
    return pd.Series(values.take(codes, allow_fill=True), text.index)


# From a reader's table to ours


def conform(table: pd.DataFrame) -> pd.DataFrame:
    """A reader's table with all our columns in their types, and a user's own. Empty text becomes missing."""
    # Copying a column of text is much quicker than making one, so there is one of each default to copy.
    blanks = {default: pd.Series(default, table.index, dtype="str").array for default in {None, *_DEFAULTS.values()}}
    columns = {}
    for name in TEXT:
        if name in table:
            columns[name] = _as_text(table[name]).array
        else:
            columns[name] = blanks[_DEFAULTS.get(name)].copy()
    texts = pd.DataFrame(columns, table.index, copy=False)
    numbers = table.reindex(columns=NUMBERS).astype(float)
    flags = pd.DataFrame({"rescoring_failed": table.get("rescoring_failed", False)}, table.index)
    return pd.concat([texts, numbers, flags, table[own_labels(table)]], axis=1)


def _as_text(column: pd.Series) -> pd.Series:
    """One of our columns of text, with names in one Unicode form and the column's default in its empty cells."""
    text = column.astype("str")
    if column.name in KEY and not text.str.isascii().all():
        text = tidy_names(text, lambda names: names.map(composed, na_action="ignore").astype("str"))
    empty = text.array.isin(["", np.nan])
    if empty.any():
        text = text.mask(empty, _DEFAULTS.get(column.name))
    return text


def tidy_names(names: pd.Series, tidy: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Return ``tidy(names)``, with a warning where that makes two names one."""
    spellings = names.dropna().drop_duplicates()
    merged = spellings[tidy(spellings).duplicated(keep=False)]
    if len(merged):
        warn(f"Names that differ only in spaces or Unicode form are read as one: {listing(map(ascii, merged))}.")
    return tidy(names)


def typed_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """A table of text in which a user's own columns have become numbers, where they plainly are numbers."""
    labels = labels.mask(labels == "")
    for name in own_labels(labels):
        text = labels[name].dropna()
        if text.empty or not text.str.fullmatch(_LABEL_NUMBER).all():
            continue
        numbers = pd.to_numeric(labels[name])
        if numbers.nunique() == text.nunique():  # versions 1.1 and 1.10 must stay apart
            labels[name] = numbers
    return labels


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The table in the natural order of its keys."""

    def places(names: pd.Series) -> pd.Series:
        ordered = sorted(names.unique(), key=natural)
        return mapped(names, {name: place for place, name in enumerate(ordered)})

    return table.sort_values(KEY, key=places, ignore_index=True)


# From raw values to scores


def scored(table: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
    """A table of raw values with its scores, the provisional mark and the motion flags added."""
    added = {}
    provisional = pd.Series(False, table.index)
    for name, metric in METRICS.items():
        score, error = _score_and_error(table, name, bounds)
        added[f"{name}_score"] = score
        added[f"{name}_error"] = error
        if metric.has_legacy and bounds.provisional:
            provisional |= score.notna() & (table[f"{name}_status"] != "legacy")
    # A source that does not say what was measured is taken to have measured all.
    for fact in ("width", "height", "fps"):
        added[f"measured_{fact}"] = table[f"measured_{fact}"].fillna(table[fact])
    videos = table.assign(
        **added,
        provisional=provisional,
        magnitude_score=bounds.magnitude.score(table.magnitude),
        aepe_error_ref=bounds.error_ref_score(table.aepe),
        still=table.magnitude.astype("Float64") < MIN_MOTION,
        repeating=table.repeated_share.astype("Float64") >= MAX_REPEATED_SHARE,
    )
    results = [f"{name}_{part}" for name in METRICS for part in ("score", "status")]
    first = [*KEY, "suite", *results, "provisional", *RAW]
    rest = [column for column in videos if column not in first]
    return videos[first + rest]


def _score_and_error(table: pd.DataFrame, metric: str, bounds: Bounds) -> tuple[pd.Series, pd.Series]:
    """Each video's score, and its error, which now also says why a measured video has no score."""
    status = table[f"{metric}_status"]
    measured = status.isin(MEASURED)
    score = metric_scores(table, metric, bounds)
    needed = together(METRICS[metric].components)
    error = table[f"{metric}_error"].mask(measured & score.isna(), f"no score: it needs all of {needed}")
    required = bounds.protocol_of(metric)
    if required:
        of_another_protocol = measured & (table[f"{metric}_protocol"] != required)
        keeps_its_error = table.rescoring_failed & (status == "legacy")
        reason = f"no score: the bounds '{bounds.name}' are for protocol {required}"
        score = score.mask(of_another_protocol)
        error = error.mask(of_another_protocol & ~keeps_its_error, reason)
    return score, error


def metric_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.Series:
    """Each video's score, 0 to 1: the mean of its components' scores, whatever protocol the bounds are for."""
    components = _component_scores(videos, metric, bounds)
    return pd.Series(sum(components.scores.values()) / components.measured, videos.index)


def component_points(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.DataFrame:
    """What each component adds to each video's score. One that none of the backends measures has no column."""
    components = _component_scores(videos, metric, bounds)
    points = {}
    for name, scores in components.scores.items():
        if videos[name].notna().any() or not RAW[name].needs_weights:
            points[name] = scores / components.measured
    return pd.DataFrame(points, videos.index)


def scored_value(videos: pd.DataFrame, component: str) -> pd.Series:
    """The raw value that enters each row's score: in legacy rows the wrapped MSE, as the benchmark published it."""
    legacy = RAW[component].legacy
    if legacy is None:
        return videos[component]
    is_legacy = videos[f"{METRIC_OF[component]}_status"] == "legacy"
    return videos[component].mask(is_legacy, videos[legacy])


class _ComponentScores(NamedTuple):
    #: For each component, every video's score. It is 0 where the video's backend does not measure the component.
    scores: dict[str, np.ndarray]
    #: For every video, how many of the components its backend measures.
    measured: np.ndarray


def _component_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> _ComponentScores:
    protocols = videos[f"{metric}_protocol"]
    weightless = [text for text in protocols.dropna().unique() if Protocol.parse(text).weights == NO_WEIGHTS]
    has_no_weights = protocols.isin(weightless).to_numpy()
    scores = {}
    measured = np.zeros(len(videos), dtype=int)
    for name in METRICS[metric].components:
        left_out = has_no_weights & RAW[name].needs_weights
        own = bounds.range_of(name).score(scored_value(videos, name))
        scores[name] = np.where(left_out, 0, own)
        measured += ~left_out
    return _ComponentScores(scores, measured)
