"""The table of raw values that every reader produces, and its scoring under a set of bounds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import warn
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, Key, listing, natural, together
from wa_lab.protocol import MEASURED, NO_WEIGHTS, Protocol
from wa_lab.video.describe import FACTS

#: The benchmark's labels of a case. Users may add any others.
LABELS = ["style", "environment", "scene", "motion_category"]
#: What is known of a case, whichever model made the video.
CASE_FACTS = ["suite", "image", "prompt", "prompt_source", *LABELS]
VIDEO_TEXT = ["sample_id", "path", "sha256", "warning", "codec", "pixel_format", "colour"]
VIDEO_NUMBERS = ["width", "height", "fps", "frame_count", "measured_width", "measured_height", "measured_fps"]
VIDEO_NUMBERS += ["pixel_aspect", "bits_per_pixel", *FACTS]

#: All that has a status, and the metric that measures it: each metric, and each raw value that is measured apart.
MEASURED_BY = {
    name: metric.name
    for metric in METRICS.values()
    for name in (metric.name, *(name for name, value in metric.raw.items() if value.apart))
}
#: The raw values under each of those statuses.
MEASUREMENTS = {
    name: [raw for raw, value in METRICS[name].raw.items() if not value.apart] if name in METRICS else [name]
    for name in MEASURED_BY
}
STATUSES = (*MEASURED, "failed", "missing", "not_run")
NO_SUITE = "no suite"

#: Median motion, in pixels a frame, below which a video counts as still. The benchmark states no threshold.
MIN_MOTION = 0.25
#: Share of steps that repeat the frame before, from which a video counts as frame-repeating.
MAX_REPEATED_SHARE = 0.15


def facts_of(measurement: str) -> list[str]:
    return [f"{measurement}_{fact}" for fact in ("status", "error", "protocol", "source")]


TEXT = [*KEY, *CASE_FACTS, *VIDEO_TEXT, *(column for name in MEASUREMENTS for column in facts_of(name))]
NUMBERS = [*VIDEO_NUMBERS, *RAW]
#: What ``scored`` adds. It is never read from a source.
DERIVED = [*(f"{name}_score" for name in MEASUREMENTS), "aepe_error_ref", "provisional", "still", "repeating"]
COLUMNS = frozenset([*TEXT, *NUMBERS, *DERIVED, "rescoring_failed"])


def own_labels(table: pd.DataFrame) -> list[str]:
    """The columns that a user brought."""
    return [column for column in table if column not in COLUMNS]


def conform(table: pd.DataFrame) -> pd.DataFrame:
    """Give a reader's table all the columns and their types, and keep a user's own. Empty text becomes missing."""
    defaults = {"sample": ""} | {f"{name}_status": "not_run" for name in MEASUREMENTS}
    absent = {value: pd.Series(value, table.index, dtype="str").array for value in (None, *defaults.values())}
    columns = {name: absent[defaults.get(name)].copy() for name in TEXT}
    for name in table.columns.intersection(TEXT):
        text = table[name].astype("str")
        if name in KEY and not text.str.isascii().all():  # macOS stores accents apart from their letters
            text = tidy_names(text, lambda names: names.str.normalize("NFC"))
        if (blank := text.array.isin(["", np.nan])).any():
            text = text.mask(blank, defaults.get(name))
        columns[name] = text.array
    texts, numbers = pd.DataFrame(columns, table.index, copy=False), table.reindex(columns=NUMBERS).astype(float)
    numbers["rescoring_failed"] = table.get("rescoring_failed", False)
    return pd.concat([texts, numbers, table[own_labels(table)]], axis=1)


def tidy_names(names: pd.Series, tidy: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """``tidy(names)``, with a warning where that makes two names one."""
    spellings = names.dropna().drop_duplicates()
    if (merged := spellings[tidy(spellings).duplicated(keep=False)]).size:
        warn(f"Names that differ only in spaces or Unicode form are read as one: {listing(map(ascii, merged))}.")
    return tidy(names)


def typed_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """A user's own columns of text as numbers, where no two values merge and none, like 007, looks like a name."""
    labels = labels.mask(labels == "")
    for name in own_labels(labels):
        text = labels[name].dropna()
        if len(text) and text.str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?").all():
            numbers = pd.to_numeric(labels[name])
            labels[name] = numbers if numbers.nunique() == text.nunique() else labels[name]
    return labels


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """Sorted by key, naturally."""

    def places(names: pd.Series) -> pd.Series:
        return names.map({name: place for place, name in enumerate(sorted(names.unique(), key=natural))})

    return table.sort_values(KEY, key=places, ignore_index=True)


def scored(table: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
    """Add scores, the provisional mark and the motion flags to a table of raw values."""
    added = {"provisional": pd.Series(False, table.index)}
    for name, metric in METRICS.items():
        status, error = table[f"{name}_status"], table[f"{name}_error"]
        score = metric_scores(table, name, bounds)
        needed = together(metric.components)
        error = error.mask(status.isin(MEASURED) & score.isna(), f"no score: it needs all of {needed}")
        if required := bounds.protocol_of(name):
            other = status.isin(MEASURED) & (table[f"{name}_protocol"] != required)
            score = score.mask(other)
            error = error.mask(
                other & ~(table.rescoring_failed & (status == "legacy")),
                f"no score: the bounds '{bounds.name}' are for protocol {required}",
            )
        if metric.has_legacy and bounds.provisional:
            added["provisional"] |= score.notna() & (status != "legacy")
        added |= {f"{name}_score": score, f"{name}_error": error}
    videos = table.assign(
        **added,
        magnitude_score=bounds.magnitude.score(table.magnitude),
        aepe_error_ref=bounds.error_ref_score(table.aepe),
        still=table.magnitude.astype("Float64") < MIN_MOTION,
        repeating=table.repeated_share.astype("Float64") >= MAX_REPEATED_SHARE,
        # A source that does not say what was measured is taken to have measured all.
        **{f"measured_{fact}": table[f"measured_{fact}"].fillna(table[fact]) for fact in ("width", "height", "fps")},
    )
    marks = [f"{name}_{part}" for name in METRICS for part in ("score", "status")]
    first = [*KEY, "suite", *marks, "provisional", *RAW]
    return videos[first + [column for column in videos if column not in first]]


def metric_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.Series:
    """Each video's score, 0 to 1: the mean of its components' scores, whatever protocol the bounds are for."""
    scores, counts = _component_scores(videos, metric, bounds)
    return pd.Series(sum(scores.values()) / counts, videos.index)


def component_points(videos: pd.DataFrame, metric: str, bounds: Bounds) -> pd.DataFrame:
    """What each component adds to each video's score. One that none of the backends measures has no column."""
    scores, counts = _component_scores(videos, metric, bounds)
    measured = [name for name in scores if videos[name].notna().any() or not RAW[name].needs_weights]
    return pd.DataFrame({name: scores[name] / counts for name in measured}, videos.index)


def scored_value(videos: pd.DataFrame, component: str) -> pd.Series:
    """The raw value that enters each row's score: in legacy rows the wrapped MSE, as the benchmark published it."""
    if (legacy := RAW[component].legacy) is None:
        return videos[component]
    metric = next(name for name, values in MEASUREMENTS.items() if component in values)
    return videos[component].where(videos[f"{metric}_status"] != "legacy", videos[legacy])


def _component_scores(videos: pd.DataFrame, metric: str, bounds: Bounds) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """With 0 for a component that a row's backend does not measure, and how many it does."""
    protocols = videos[f"{metric}_protocol"]
    bare = [text for text in protocols.dropna().unique() if Protocol.parse(text).weights == NO_WEIGHTS]
    weightless = protocols.isin(bare).to_numpy()
    lacking = {name: weightless & RAW[name].needs_weights for name in METRICS[metric].components}
    scores = {
        name: np.where(lacking[name], 0, bounds.range_of(name).score(scored_value(videos, name))) for name in lacking
    }
    return scores, len(lacking) - np.sum(list(lacking.values()), axis=0)


def key_of(row: object) -> Key:
    """The key of a row of a table, as a Series or a named tuple."""
    return Key(*(row[part] if isinstance(row, pd.Series) else getattr(row, part) for part in KEY))


def video_names(videos: pd.DataFrame, most: int = 5) -> str:
    return listing(map(Key._make, videos[KEY].itertuples(index=False)), most)
