"""The benchmark's ``curated_same_case_manifest.json``, version 5, with our additions marked."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wa_lab.errors import VideoError
from wa_lab.schema import check_version, read_json
from wa_lab.video.match import MIN_INLIERS
from wa_lab.video.source import exists, video_hash
from wa_lab.worldatlas.reports import NAMES

FILE_NAME = "curated_same_case_manifest.json"
VERSION = 5

#: A metric, a case, and both models with their videos' hashes: what a decision is about.
Identity = tuple[str, str, tuple[tuple[str, str], tuple[str, str]]]
Verdict = Literal["accepted", "rejected"]


class Video(NamedTuple):
    """What a video is recognized by when it is met again."""

    model: str
    sha256: str | None
    sample: str = ""
    raw: object = None

    def is_now(self, other: Video, models: Collection[str]) -> bool:
        """By hash; without one by name, or by the raw values if only the other's name is among today's ``models``."""
        if self.sha256 and other.sha256:
            return self.sha256 == other.sha256
        renamed = other.model in models and self.model not in models and self.raw is not None and self.raw == other.raw
        return self.sample == other.sample and (self.model == other.model or renamed)


def same_videos(old: Sequence[Video], new: Sequence[Video], models: Collection[str]) -> bool:
    """In either order: other bounds can turn the higher side into the lower."""
    return any(old[0].is_now(first, models) and old[1].is_now(second, models) for first, second in (new, new[::-1]))


def scored_video(path: str | None, sha256: str | None) -> Path | None:
    """The video that was scored, if it is still there and unchanged."""
    with suppress(VideoError):
        if path and exists(path) and (sha256 is None or sha256 == video_hash(path)):
            return Path(path)
    return None


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)  # fields we do not know are kept


class _OfCase(_Entry):
    suite: str | None = None
    source_path: str | None = None
    style: str | None = None
    environment: str | None = None
    scene: str | None = None
    motion_category: str | None = None


class Side(_OfCase):
    metric: str | None = None
    model: str = "unnamed"
    sample_id: str | None = None
    normalized: float
    raw: float | dict[str, float | None] | None = None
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
    sample: str = ""  # the one shown; ``normalized`` is the mean over all
    samples: int = 1
    sample_score: float | None = None
    flags: list[str] = []  # the audit's checks that this video trips

    @property
    def known_by(self) -> Video:
        return Video(self.model, self.prediction_sha256, self.sample, self.raw)

    def video(self) -> Path | None:
        return scored_video(self.prediction_path, self.prediction_sha256)


class Verification(_Entry):
    method: str = "SIFT first-frame matching with RANSAC homography"
    minimum_required_inliers: int = MIN_INLIERS
    high_inliers: int | None = None
    low_inliers: int | None = None
    source_sha256: str | None = None
    published_input_sha256: str | None = None
    prompt_sha256: str | None = None

    @property
    def verified(self) -> bool:
        return min(self.high_inliers or 0, self.low_inliers or 0) >= self.minimum_required_inliers

    @property
    def failed(self) -> bool:
        counts = self.high_inliers, self.low_inliers
        return any(count is not None and count < self.minimum_required_inliers for count in counts)

    @property
    def outcome(self) -> str:
        return "verified" if self.verified else "failed" if self.failed else "unverified"


class Pair(_OfCase):
    """One case, with the ``high`` and ``low`` scoring model's video."""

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
    input_verification: Verification = Verification()
    # Ours:
    review_status: Literal["proposed", "accepted"] = "accepted"  # the benchmark lists only pairs that it reviewed
    observation: str = ""
    motion_screen: Literal["passed", "unscreened", "off"] = "unscreened"
    alternate: bool = False  # not the case's highest and lowest model
    contrasts: list[str] = []  # the audit's phrases for how the higher side differs

    @property
    def subject(self) -> tuple[str, str]:
        return self.metric, self.sample_id

    @property
    def videos(self) -> list[Video]:
        return [self.high.known_by, self.low.known_by]

    @property
    def key(self) -> str:
        """Tells this pair from any other, and names no model."""
        return hashlib.sha256(repr((self.identity, self.high.sample, self.low.sample)).encode()).hexdigest()[:16]

    @property
    def identity(self) -> Identity:
        first, second = sorted((side.model, side.prediction_sha256 or "") for side in (self.high, self.low))
        return self.metric, self.sample_id, (first, second)

    @property
    def our_metric(self) -> str:
        return next((ours for ours, (theirs, _) in NAMES.items() if theirs == self.metric), self.metric)

    def image(self) -> Path | None:
        return Path(self.source_path) if self.source_path and os.path.isfile(self.source_path) else None

    def inherit(self, old: Pair, models: Collection[str], *, recheck: bool) -> None:
        """Take from an earlier record of these videos whatever is not known today.

        Its input check stands if ours could not be made, or if there was no ``recheck`` since it was saved.
        """
        in_order = old.high.known_by.is_now(self.high.known_by, models)
        before = dict(zip(("high", "low"), ("high", "low") if in_order else ("low", "high"), strict=True))
        ours, theirs = self.input_verification, old.input_verification
        if theirs.outcome != "unverified" and (ours.outcome == "unverified" or not recheck):
            counts = {f"{role}_inliers": getattr(theirs, f"{was}_inliers") for role, was in before.items()}
            self.input_verification = theirs.model_copy(update=counts)
            self.source_path, self.input_asset = old.source_path, old.input_asset
        elif ours.source_sha256 in (None, theirs.source_sha256):
            self.input_asset = self.input_asset or old.input_asset
        for role, was in before.items():
            setattr(self, f"{role}_asset", getattr(self, f"{role}_asset") or getattr(old, f"{was}_asset"))
            side, earlier = getattr(self, role), getattr(old, was)
            _fill(side, earlier, "prediction_sha256", "magnitude", "flags")
            if side.raw == earlier.raw:
                _fill(side, earlier, "per_frame")
        _fill(self, old, "prompt", "prompt_source", *_OfCase.model_fields, *["contrasts"] * in_order)
        _fill(self.input_verification, theirs, "source_sha256", "prompt_sha256")


def _fill(new: _Entry, old: _Entry, *names: str) -> None:
    for name in (*names, *(old.model_extra or ())):
        if getattr(new, name, None) in (None, [], {}):
            setattr(new, name, getattr(old, name))


class Refusal(_Entry):
    """A pair of models that was turned down. The reason never names them, so that names can be hidden."""

    metric: str
    suite: str | None
    case: str
    high: str
    low: str
    gap: float
    reason: str


class Step(_Entry):
    """One thing that a reviewer did. ``text`` is the note, the reason for rejecting, or the id of the step undone."""

    what: Literal[Verdict, "note", "undo"]
    text: str = ""
    date: str = Field(default_factory=lambda: date.today().isoformat())
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)


class Decision(_Entry):
    """The review of one pair. Its steps are only ever added to, so that two copies merge without loss."""

    pair: Identity
    verdict: Verdict | None = None
    observation: str = ""
    reason: str = ""
    date: str = ""
    steps: list[Step] = []
    lapsed: bool = False  # one of the videos has been replaced
    example: Pair | None = None  # the pair with its evidence, whether or not it is published

    @model_validator(mode="after")
    def _with_steps(self) -> Self:
        """The benchmark and release 1.0 stored only the outcome. Its steps get the same ids at every reading."""
        if not self.steps:
            outcome: list[Any] = [(self.observation and "note", self.observation), (self.verdict, self.reason)]
            self.steps = [
                Step(what=what, text=text, date=self.date, id=uuid.uuid5(uuid.NAMESPACE_OID, f"{what} {text}").hex)
                for what, text in outcome
                if what
            ]
        return self

    @property
    def subject(self) -> tuple[str, str]:
        return self.pair[:2]

    @property
    def videos(self) -> list[Video]:
        return self.example.videos if self.example else [Video(*side) for side in self.pair[2]]

    @property
    def in_force(self) -> list[Step]:
        undone = {step.text for step in self.steps if step.what == "undo"}
        return [step for step in self.steps if step.what != "undo" and step.id not in undone]

    def add(self, *steps: Step) -> None:
        self.steps = list({step.id: step for step in (*self.steps, *steps)}.values())
        self.verdict, self.reason, self.observation = None, "", ""
        for step in self.in_force:
            if step.what == "note":
                self.observation = step.text
            elif step.what != "undo":
                self.verdict, self.reason = step.what, step.text
            self.date = step.date


class Manifest(_Entry):
    version: Annotated[int, AfterValidator(lambda version: check_version(version, VERSION))]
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


def read_manifest(file: Path) -> Manifest:
    """With a decision for every accepted example, and with each decision's example where there is one."""
    manifest = read_json(file, Manifest, "a gap pair manifest")
    for pair in manifest.examples:
        about = [old for old in manifest.decisions if old.pair == pair.identity]
        if not about and pair.review_status == "accepted":
            day = manifest.reviewed_at or ""
            about = [Decision(pair=pair.identity, verdict="accepted", observation=pair.observation, date=day)]
            manifest.decisions += about
        for decision in about:
            decision.example = decision.example or pair
    return manifest
