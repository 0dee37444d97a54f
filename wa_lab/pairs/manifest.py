"""The schema of the benchmark's ``curated_same_case_manifest.json``, version 5, with our additions marked.

The benchmark calls a case a ``sample_id``, and has names of its own for the metrics.
"""

from __future__ import annotations

import hashlib
import os
import uuid
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

from wa_lab.pairs.recognition import Fingerprint, RawValues, scored_video
from wa_lab.schema import check_version
from wa_lab.table import MIN_MOTION
from wa_lab.video.match import MIN_INLIERS
from wa_lab.worldatlas.spec import NAMES

FILE_NAME = "curated_same_case_manifest.json"
VERSION = 5

#: Which side of a pair: the higher or the lower scoring.
Role = Literal["high", "low"]

ObjectionKind = Literal[
    # The benchmark's gates, with scores from 0 to 1:
    "equal_scores",
    "high_too_low",
    "low_too_high",
    "narrow_gap",
    # The checks of the videos:
    "same_file",
    "still",  # in pixels a frame
    "other_start",  # in inliers between the first frame and the input image
    "unreadable",
    # A person's rejection:
    "reviewer",
    # A sentence that no release of ours wrote:
    "unknown",
]


def our_name(metric: str) -> str:
    """The name that a manifest's metric has in wa_lab."""
    ours = {manifest_name(name): name for name in NAMES}
    return ours.get(metric, metric)


def manifest_name(metric: str) -> str:
    """The name that one of our metrics has in a manifest."""
    return NAMES[metric].metric if metric in NAMES else metric


class Identity(NamedTuple):
    """Which pair a decision is about."""

    metric: str
    case: str
    #: Each side's model and the hash of its video, sorted. An unknown hash is empty.
    videos: tuple[tuple[str, str], tuple[str, str]]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)  # fields that we do not know are kept


class CaseEntry(_Entry):
    """What a pair, and each of its sides again, says of the case."""

    suite: str | None = None
    source_path: str | None = None  # of the input image
    style: str | None = None
    environment: str | None = None
    scene: str | None = None
    motion_category: str | None = None


class Side(CaseEntry):
    """One model's video in a pair."""

    metric: str | None = None
    model: str = "unnamed"
    sample_id: str | None = None
    normalized: float  # the score, from 0 to 1
    raw: RawValues = None
    details: dict[str, Any] = {}
    backend: str = ""
    prediction_path: str | None = None
    report_dir: str | None = None
    report_generated_at: str | None = None
    model_aggregate_score: float | None = None
    # Ours:
    status: str = "published"
    provisional: bool = False
    magnitude: float | None = None
    prediction_sha256: str | None = None
    per_frame: dict[int, float] = {}  # AEPE, or for smoothness the MSE
    frame_asset: str | None = None  # a picture of the worst of those frames
    sample: str = ""  # the one shown; ``normalized`` is the mean over all
    samples: int = 1
    sample_score: float | None = None
    flags: list[str] = []  # the audit's checks that this video trips

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.model, self.prediction_sha256, self.sample, self.raw)

    @property
    def worst_frame(self) -> int | None:
        return max(self.per_frame, key=lambda frame: self.per_frame[frame], default=None)

    def video(self) -> Path | None:
        """The original video, if it is still there and unchanged."""
        return scored_video(self.prediction_path, self.prediction_sha256)


class StartCheck(_Entry):
    """How well one video's first frame matched its input image. It stands in for the files once they are gone."""

    case: str
    model: str
    sample: str = ""
    sha256: str | None = None
    image_sha256: str | None = None
    inliers: int | None = None
    error: str = ""  # why there is no count

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.model, self.sha256, self.sample)


class InputCheck(_Entry):
    """Whether both videos start from the input image. A count of None means that the side could not be checked."""

    method: str = "SIFT first-frame matching with RANSAC homography"
    minimum_required_inliers: int = MIN_INLIERS
    high_inliers: int | None = None
    low_inliers: int | None = None
    source_sha256: str | None = None
    published_input_sha256: str | None = None
    prompt_sha256: str | None = None

    @property
    def outcome(self) -> Literal["verified", "failed", "unverified"]:
        """One side is enough to fail, and it takes both to be verified."""
        counts = [count for count in (self.high_inliers, self.low_inliers) if count is not None]
        if any(count < self.minimum_required_inliers for count in counts):
            return "failed"
        return "verified" if len(counts) == 2 else "unverified"

    @property
    def verified(self) -> bool:
        return self.outcome == "verified"

    @property
    def failed(self) -> bool:
        return self.outcome == "failed"


class Pair(CaseEntry):
    """One case, with the video of a ``high`` and of a ``low`` scoring model."""

    metric: str
    sample_id: str
    prompt: str | None = None
    prompt_source: str | None = None
    gap: float
    rank_score: float | None = None
    distribution: dict[str, float] | None = None
    high: Side
    low: Side
    selection_source: str | None = None
    selection_rank: int | None = None
    input_asset: str | None = None
    high_asset: str | None = None
    low_asset: str | None = None
    input_verification: InputCheck = InputCheck()
    # Ours:
    review_status: Literal["proposed", "accepted"] = "accepted"  # the benchmark lists only pairs that it reviewed
    observation: str = ""
    motion_screen: Literal["passed", "unscreened", "off"] = "unscreened"
    alternate: bool = False  # the sides are not the case's highest and lowest model
    contrasts: list[str] = []  # the audit's phrases for how the higher side differs

    @property
    def subject(self) -> tuple[str, str]:
        """The metric and the case."""
        return self.metric, self.sample_id

    @property
    def sides(self) -> dict[Role, Side]:
        return {"high": self.high, "low": self.low}

    @property
    def models(self) -> set[str]:
        return {self.high.model, self.low.model}

    @property
    def videos(self) -> list[Fingerprint]:
        return [self.high.fingerprint, self.low.fingerprint]

    @property
    def identity(self) -> Identity:
        first, second = sorted((video.model, video.sha256 or "") for video in self.videos)
        return Identity(self.metric, self.sample_id, (first, second))

    @property
    def key(self) -> str:
        """A short text that tells this pair from any other, and names no model."""
        description = repr((self.identity, self.high.sample, self.low.sample))
        return hashlib.sha256(description.encode()).hexdigest()[:16]

    @property
    def our_metric(self) -> str:
        """The name that the pair's metric has in wa_lab."""
        return our_name(self.metric)

    def image(self) -> Path | None:
        """The original input image, if it is still there."""
        if self.source_path and os.path.isfile(self.source_path):
            return Path(self.source_path)
        return None


class PairObjection(_Entry):
    """One ground for turning a pair down: as a rule, that a ``value`` lies on the wrong side of a ``limit``."""

    model_config = ConfigDict(allow_inf_nan=True)  # a limit may be the user's own

    kind: ObjectionKind
    side: Role | None = None
    value: float | None = None
    limit: float | None = None
    detail: str = ""  # the reviewer's own words, or the error that made a side unreadable


class Refusal(_Entry):
    """A pair of models that was turned down."""

    metric: str
    suite: str | None
    case: str
    high: str
    low: str
    gap: float
    reason: str = ""  # the objections in words, filled in when a manifest is written
    objections: list[PairObjection] = []

    @property
    def kinds(self) -> list[ObjectionKind]:
        return [objection.kind for objection in self.objections]


class Step(_Entry):
    """One thing that a reviewer did. ``text`` is the note, the reason for rejecting, or the id of the step undone."""

    what: Literal["accepted", "rejected", "note", "undo"]
    text: str = ""
    date: str = Field(default_factory=lambda: date.today().isoformat())
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)


class Decision(_Entry):
    """The review of one pair. Its steps are only ever added to, so that two copies merge without loss."""

    pair: Identity
    # The outcome of the steps:
    verdict: Literal["accepted", "rejected"] | None = None
    observation: str = ""
    reason: str = ""
    date: str = ""

    steps: list[Step] = []
    lapsed: bool = False  # the run has another video in the place of one of the two
    elsewhere: bool = False  # the run lacks one of the videos: the decision is stored, but no part of the review
    example: Pair | None = None  # the pair with its evidence, whether or not it is published

    @property
    def subject(self) -> tuple[str, str]:
        """The metric and the case."""
        return self.pair.metric, self.pair.case

    @property
    def videos(self) -> list[Fingerprint]:
        if self.example:
            return self.example.videos
        return [Fingerprint(model, sha256) for model, sha256 in self.pair.videos]

    @property
    def in_force(self) -> list[Step]:
        """The verdicts and notes that have not been undone, the earliest first."""
        undone = {step.text for step in self.steps if step.what == "undo"}
        return [step for step in self.steps if step.what != "undo" and step.id not in undone]

    def is_changed_by(self, step: Step) -> bool:
        """Whether ``step`` does more than repeat the present note or verdict. A verdict keeps its reason."""
        if step.what == "note":
            return step.text != self.observation
        return step.what != self.verdict or step.text not in ("", self.reason)

    def add(self, *steps: Step) -> None:
        """Append those of ``steps`` that are new, and work out the outcome again."""
        by_id = {step.id: step for step in [*self.steps, *steps]}
        self.steps = list(by_id.values())

        self.verdict = None
        self.reason = ""
        self.observation = ""
        for step in self.in_force:
            self.date = step.date
            if step.what == "note":
                self.observation = step.text
            elif step.what in ("accepted", "rejected"):
                self.verdict = step.what
                self.reason = step.text


class SearchOptions(_Entry):
    """The arguments of ``wa.gap_pairs`` that decide what it finds."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")  # min_motion is the user's own

    inputs: str | None = None
    models: list[str] = []
    shortlist: bool = True
    min_motion: float = MIN_MOTION
    screen_aepe: bool = False

    @property
    def has_gates(self) -> bool:
        """Whether the benchmark's quantile gates apply."""
        return self.shortlist and len(self.models) != 2

    def least_motion(self, metric: str) -> float:
        """The pixels a frame that the higher side must move in one of our metrics."""
        return 0 if metric == "aepe" and not self.screen_aepe else self.min_motion


class SavedSearch(_Entry):
    """How one metric was searched and what was found, so that a review needs neither its run nor its videos."""

    options: SearchOptions
    models: list[str]  # all of the run's
    candidates: list[Pair] = []
    near_misses: list[Refusal] = []


class Manifest(_Entry):
    """The whole file. Its ``examples`` are the pairs to publish."""

    version: int
    reviewed_at: str | None = None
    source_reports_root: str | None = None
    sources: list[dict[str, Any]] = []
    selection: str = (
        "up to three cases per suite and metric, proposed by wa_lab; review_status says which were accepted"
    )
    same_case_fields: list[str] = [
        "suite",
        "sample_id",
        "input_verification.source_sha256",
        "input_verification.prompt_sha256",
    ]
    visible_model_names: bool = False
    examples: list[Pair]
    # Ours:
    decisions: list[Decision] = []
    rejected: list[Refusal] = []
    searches: dict[str, SavedSearch] = {}  # by metric, and the one that was saved last comes last
    input_checks: list[StartCheck] = []

    @property
    def metrics(self) -> set[str]:
        """The metrics of which anything is stored."""
        metrics = set(self.searches)
        metrics |= {pair.metric for pair in self.examples}
        metrics |= {refusal.metric for refusal in self.rejected}
        return metrics | {decision.pair.metric for decision in self.decisions}

    @property
    def pairs(self) -> list[Pair]:
        """The candidates of every search. The benchmark and earlier releases store only the examples."""
        candidates = [pair for saved in self.searches.values() for pair in saved.candidates]
        by_key = {pair.key: pair for pair in [*candidates, *self.examples]}
        return list(by_key.values())

    @property
    def evidence(self) -> list[Pair]:
        """Every record of a pair, the decided ones first."""
        return [decision.example for decision in self.decisions if decision.example] + self.pairs

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        return check_version(version, VERSION)
