"""The benchmark's ``curated_same_case_manifest.json``, version 5, with our additions marked."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from wa_lab.formats.worldatlas import NAMES
from wa_lab.schema import check_version
from wa_lab.video.decode import video_hash
from wa_lab.video.match import MIN_INLIERS

FILE_NAME = "curated_same_case_manifest.json"
VERSION = 5

#: A metric, a case, and both models with their videos' hashes: what a decision is about.
Identity = tuple[str, str, tuple[tuple[str, str], ...]]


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

    def video(self) -> Path | None:
        """The video that was scored, if it is still there and unchanged."""
        if self.prediction_path and (path := Path(self.prediction_path)).exists():
            return path if self.prediction_sha256 in (None, video_hash(path)) else None
        return None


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


class Pair(_OfCase):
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

    @property
    def identity(self) -> Identity:
        sides = sorted((side.model, side.prediction_sha256 or "") for side in (self.high, self.low))
        return self.metric, self.sample_id, tuple(sides)

    @property
    def our_metric(self) -> str:
        return next((ours for ours, (theirs, _) in NAMES.items() if theirs == self.metric), self.metric)

    def image(self) -> Path | None:
        return Path(self.source_path) if self.source_path and Path(self.source_path).is_file() else None


class Refusal(_Entry):
    """A pair of models that was turned down. The reason never names them, so that names can be hidden."""

    metric: str
    suite: str | None
    case: str
    high: str
    low: str
    gap: float
    reason: str


class Decision(_Entry):
    pair: Identity
    verdict: Literal["accepted", "rejected"] | None = None
    observation: str = ""
    reason: str = ""
    date: str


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
