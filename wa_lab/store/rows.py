"""From results to the tables that users see: a row for each video, and a row for each frame."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key
from wa_lab.protocol import Protocol
from wa_lab.store.records import Result, Series
from wa_lab.table import MEASURED_BY, MEASUREMENTS, VIDEO_NUMBERS, VIDEO_TEXT, conform, typed_labels


def with_status(results: pd.DataFrame) -> pd.DataFrame:
    """Return ``results``, a row for each video and metric, with a ``status`` in place of the column ``tried``."""
    of_protocol = {text: Protocol.parse(text).status for text in results.protocol.unique()}
    status = results.protocol.map(of_protocol).astype("str")
    status = status.mask(results.error.notna(), "failed")
    status = status.where(results.tried, "not_run")
    return results.drop(columns="tried").assign(status=status)


def by_video(results: pd.DataFrame) -> pd.DataFrame:
    """Turn a row for each video and metric into a row for each video, with the column names of ``run.videos``."""
    facts = results.columns.intersection(["suite", *VIDEO_TEXT, *VIDEO_NUMBERS])
    videos = results.groupby(KEY)[facts].last()
    labels = results.drop_duplicates(KEY).set_index(KEY).labels
    label_columns = pd.DataFrame(labels.tolist(), labels.index, dtype="str")
    videos = videos.join(typed_labels(label_columns))
    for metric in METRICS:
        sources = _columns_filled_by(metric)
        of_metric = results[results.metric == metric].set_index(KEY)
        columns = {name: of_metric[source] for name, source in sources.items() if source in of_metric}
        videos = videos.join(pd.DataFrame(columns))
    return videos.reset_index()


def video_row(key: Key, results: list[Result], protocols: dict[str, Protocol]) -> pd.DataFrame:
    """Return the table of one row that ``RunFolder.videos`` would give if these results were stored.

    It does for one video what ``with_status`` and ``by_video`` do for many, in a fraction of their time.
    """
    row: dict[str, Any] = key._asdict()
    for result in results:
        protocol = protocols[result.metric]
        status = protocol.status if result.error is None else "failed"
        cells = result.means() | {"status": status, "error": result.error, "protocol": str(protocol)}
        row |= result.facts
        row |= {name: cells.get(source) for name, source in _columns_filled_by(result.metric).items()}
    return conform(pd.DataFrame([row]))


def _columns_filled_by(metric: str) -> dict[str, str]:
    """Return the columns of a video's row that a metric's result fills, each with the result's own name for it."""
    columns: dict[str, str] = {}
    for measurement, raw_names in MEASUREMENTS.items():
        if MEASURED_BY[measurement] == metric:
            columns |= {name: name for name in raw_names}
            columns |= {f"{measurement}_{part}": part for part in ("status", "error", "protocol")}
    return columns


def frame_table(series: list[Series], names: list[str]) -> pd.DataFrame:
    """Return a row for each frame of these videos, in their order. A frame without such a value has NaN."""
    frame_counts: dict[Key, int] = {}
    for item in series:
        frame_counts[item.key] = max(item.frame_count, frame_counts.get(item.key, 0))
    lengths = np.array(list(frame_counts.values()), dtype=np.int64)
    first_rows = np.cumsum(lengths) - lengths
    first_row_of = dict(zip(frame_counts, first_rows.tolist(), strict=True))

    raw_columns = {name: np.full(lengths.sum(), np.nan) for name in names}
    for item in series:
        start = first_row_of[item.key] + item.first
        for name in raw_columns.keys() & item.values.keys():
            values = item.values[name]
            stop = start + len(values) * item.stride
            raw_columns[name][start : stop : item.stride] = values

    video_of_row = np.repeat(np.arange(len(lengths)), lengths)
    columns = {}
    for part in KEY:
        per_video = pd.array([getattr(key, part) for key in frame_counts], dtype="str")
        columns[part] = per_video.take(video_of_row)
    columns["frame"] = np.arange(len(video_of_row)) - first_rows[video_of_row]
    return pd.DataFrame(columns | raw_columns, copy=False)
