"""The records that the audit's checks return."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import Key
from wa_lab.video.oddity import Oddity

COVERAGE_CHECKS = ("protocol", "failed", "missing", "duplicate", "clipped")
#: These need videos that were measured.
VIDEO_CHECKS = (
    *("blank", "motion", "still", "repeating", "border", "cut", "sharpness", "contrast"),
    *("size", "fps", "length", "encoding"),
)
#: In the order in which a model's findings are listed: what best explains an unearned score comes first.
CHECKS = (*COVERAGE_CHECKS, *VIDEO_CHECKS)

#: The check that draws each kind of finding, where their names differ.
_CHECK_OF = {
    "left_out": "protocol",
    "other_protocol": "protocol",
    "fewer_samples": "missing",
    "uneven_timing": "fps",
    "uneven_thinning": "fps",
    "codec": "encoding",
    "bits": "encoding",
    "unusual_pixels": "encoding",
}

#: What a flaw does to the scores of the model that has it. Videos that are "absent" have no score that counts.
Effect = Literal["flatters", "hurts", "unknown", "absent"]


@dataclass(frozen=True)
class Doubt:
    """Which scores a finding puts in doubt, and in which direction."""

    effect: Effect
    #: A row per case and a column per model: the share of its videos, from 0 to 1, that have this flaw. The rivals'
    #: columns are there because a flaw that two models share favours neither.
    shares: pd.DataFrame

    def share_of(self, model: str) -> np.ndarray:
        """One column of ``shares``, or zeros for a model that has none."""
        if model not in self.shares.columns:
            return np.zeros(len(self.shares))
        return self.shares.to_numpy()[:, self.shares.columns.get_loc(model)].astype(float)

    def on_every_metric(self) -> dict[str, Doubt]:
        return dict.fromkeys(METRICS, self)


@dataclass(frozen=True)
class Remedy:
    """Options that clear a finding: those of ``wa.score`` for a new run, of ``wa.leaderboard`` or ``wa.equalize``."""

    kind: Literal["score", "rank", "equalize"]
    options: Mapping[str, Any]
    #: The duration to which every video must first be trimmed, since no option can.
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One reason to distrust one model's scores. Each subclass adds the figures of some kinds."""

    kind: str
    model: str
    suite: str = ""
    #: None where no option helps.
    remedy: Remedy | None = None
    #: By metric.
    doubts: Mapping[str, Doubt] = field(default_factory=dict, repr=False, compare=False)
    #: Whether it could overturn a verdict.
    matters: bool = False

    @property
    def check(self) -> str:
        """Which of ``CHECKS`` drew it."""
        return _CHECK_OF.get(self.kind, self.kind)

    @property
    def made(self) -> bool:
        """Whether the check had the data that it needs."""
        return not isinstance(self, NotMade)

    @property
    def mutual(self) -> bool:
        """Whether it is as true of the other model, the other way round, and so needs saying only once."""
        return isinstance(self, Unequal)


@dataclass(frozen=True, kw_only=True)
class Affected(Finding):
    """``count`` of the model's ``total`` videos or cases have a flaw."""

    count: int
    total: int
    #: The first few of them.
    examples: tuple[Key, ...]


@dataclass(frozen=True, kw_only=True)
class Failed(Affected):
    metrics: tuple[str, ...]
    #: The first error that was stored.
    cause: str | None


@dataclass(frozen=True, kw_only=True)
class Excluded(Affected):
    """Videos whose values of ``metric`` do not enter the model's mean."""

    metric: str
    protocols: tuple[str, ...]
    #: Why the bounds do not score them, if that is the reason.
    cause: str | None


@dataclass(frozen=True, kw_only=True)
class AtZero(Affected):
    """Cases whose scores of ``metric`` are clipped to 0."""

    metric: str


@dataclass(frozen=True, kw_only=True)
class Copied(Affected):
    #: The video that is the same file as the first example.
    twin: Key


@dataclass(frozen=True, kw_only=True)
class Bordered(Affected):
    #: The median share of the frame that the borders cover.
    extent: float


@dataclass(frozen=True, kw_only=True)
class Irregular(Affected):
    #: What the decoder noticed in the first example.
    oddity: Oddity


@dataclass(frozen=True, kw_only=True)
class OtherProtocol(Finding):
    """The model's mean of ``metric`` is not measured as those of ``usual_models`` are."""

    metric: str
    #: None for a published mean.
    protocol: str | None
    usual: str
    usual_models: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Less(Finding):
    """The model has clearly less of a quantity than the others. Both values are means over ``cases``."""

    own: float
    others: float
    cases: int
    #: Whether it is of motion in videos whose travel is unknown, so that the others may only shake or flicker more.
    may_be_shake: bool = False

    @property
    def ratio(self) -> float:
        return self.own / self.others


@dataclass(frozen=True, kw_only=True)
class Unequal(Finding):
    """The model is measured on other terms than ``rival`` in some ``cases``."""

    rival: str
    cases: int
    #: The terms of each in the first such case, by their columns in ``run.videos``.
    own: Mapping[str, Any]
    theirs: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class NotMade(Finding):
    """The check ``kind`` lacked its data for ``models``."""

    model: str = ""
    reason: Literal["unknown", "few_cases", "only_published", "nothing_measured"]
    models: tuple[str, ...] = ()
    #: For how many videos the value that it reads is unknown.
    videos: int = 0
