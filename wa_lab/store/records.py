"""What a writer is given. Workers import this, and start sooner for its not needing pandas."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from wa_lab.names import Key


class Record(NamedTuple):
    """A row of the table ``videos``, without the time at which it was written."""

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
