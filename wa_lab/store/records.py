"""What goes into a run folder and comes out of it. Workers import this, so it must not need pandas."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from wa_lab.names import KEY, Key

#: The columns of ``RunFolder.videos`` that hold each video's key as it is stored, before names are tidied or changed.
STORED_KEY = [f"_stored_{part}" for part in KEY]


class Record(NamedTuple):
    """Where a video is and what it holds: a row of the table ``videos``, without the time of writing."""

    key: Key
    suite: str | None
    labels: str | None  # JSON
    path: str | None  # absolute, or relative to the run folder; None once the video is pruned
    stamp: str
    sha256: str  # empty until the video has been read


class Result(NamedTuple):
    """One metric of one video: per-frame raw values by name, or an error, and what was learnt of the video."""

    metric: str
    provenance: dict[str, Any]
    values: dict[str, np.ndarray]
    error: str | None
    facts: dict[str, Any]  # columns of ``run.videos``

    def means(self) -> dict[str, float]:
        """Return the video's raw values, each the mean over its frames. A failed result has none."""
        return {name: float(values.mean()) for name, values in self.values.items()}


class Series(NamedTuple):
    """One metric's per-frame values, for frames ``first``, ``first + stride``, … of ``frame_count``."""

    key: Key
    metric: str
    frame_count: int
    first: int
    stride: int
    values: dict[str, np.ndarray]
