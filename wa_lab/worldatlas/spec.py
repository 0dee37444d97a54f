"""What the benchmark calls its files and its metrics, and the fields of those files that wa_lab reads."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from wa_lab.table import LABELS

# The files of a report folder.
ROWS_FILE = "per_sample_scores.jsonl"
MANIFEST_FILE = "run_manifest.json"
SUMMARY_FILE = "per_metric_summary.json"
DIMENSIONS_FILE = "per_dimension_summary.json"
BREAKDOWN_FILE = "domain_breakdown.json"
FAILURES_FILE = "metric_failures.json"
BOARD_FILE = "leaderboard.csv"

#: The error of a row whose video was not found.
MISSING = "missing prediction"
#: The benchmark's word for a part of an id that is missing.
UNKNOWN = "unknown"
#: The benchmark rounds summaries, and the components of smoothness, to this many decimals.
DECIMALS = 4


class BenchmarkNames(NamedTuple):
    """What the benchmark calls one of our measurements, and the backend that measures it."""

    metric: str
    backend: str


#: By our name for the measurement.
NAMES = {
    "aepe": BenchmarkNames("optical_flow_aepe", "sea_raft"),
    "magnitude": BenchmarkNames("motion_magnitude", "sea_raft"),
    "smoothness": BenchmarkNames("motion_smoothness", "vfi_mamba"),
}
#: The dimension whose mean each of those metrics enters.
DIMENSION_OF = {"optical_flow_aepe": "consistency_3d_4d", "motion_magnitude": "physics", "motion_smoothness": "physics"}

_PHYSICS = ("motion_magnitude", "motion_smoothness", "fvmd", "long_sequence_dynamic_degree")
_CONSISTENCY = (
    *("optical_flow_aepe", "met3r_consistency", "reprojection_error", "epipolar_error", "epipolar_inlier_rate"),
    *("feature_match_coverage", "reconstruction_consistency", "geometric_consistency", "photometric_consistency"),
)
#: The metrics that each of those dimensions averages, from the benchmark's ``metrics/catalog.py``.
CURRENT_MEMBERS = {
    "physics": (*_PHYSICS, "trajan", "physical_fps_error", "physical_fps_pct_error", "physical_fps_intra_video_cv"),
    "consistency_3d_4d": _CONSISTENCY,
}
#: The same from the legacy catalog, whose ``physics`` also has simulator metrics that are not listed here.
LEGACY_MEMBERS = {
    "physics": _PHYSICS,
    "consistency_3d_4d": (*_CONSISTENCY, "depth_accuracy", "depth_collision"),
}

Word = Annotated[str, StringConstraints(strip_whitespace=True)]


class _Part(BaseModel):
    """A part of the benchmark's files. Its validator is built on first use, which loading a run folder never makes."""

    model_config = ConfigDict(defer_build=True)


class Stamp(_Part):
    """What wa_lab says of itself in a result that it has changed."""

    bounds: str | None = None


class Details(_Part):
    """How one result was measured. Each field was added at some time, so any may be absent."""

    frame_count: float | None = None
    frame_max_side: Annotated[int, Field(ge=0)] | None = None
    source_resolution: tuple[float, float] | None = None
    motion_smoothness_scoring_version: Annotated[str, Field(pattern="^[^/]*$")] | None = None
    # Only wa_lab writes these two.
    provisional: bool | None = None
    rescored_with: Stamp | None = None


class Components(_Part):
    """The raw value of smoothness."""

    mse: float | None
    ssim: float | None
    lpips: float | None


class MetricResult(_Part):
    """One metric of one video. A failure has an ``error``, and still says that it is official."""

    raw: float | Components | None = None
    normalized: float | None = None
    backend: Word | None = None
    details: Details | None = None
    eligibility_status: Word | None = None
    error: str | None = None

    @property
    def eligibility(self) -> str:
        return self.eligibility_status or "official"


class MetricResults(_Part):
    """The results of one video that wa_lab knows. A full report holds some twenty others."""

    optical_flow_aepe: MetricResult | None = None
    motion_magnitude: MetricResult | None = None
    motion_smoothness: MetricResult | None = None


class CaseFields(_Part):
    """What a report's rows and the benchmark manifest's rows both say of a case, which they call a sample."""

    sample_id: str = Field(min_length=1)
    suite: Word | None = None
    path: str | None = None  # of the input, not of the video
    style: Word | None = None
    environment: Word | None = None
    scene: Word | None = None
    motion_category: Word | None = None

    def facts(self) -> dict[str, Any]:
        """These fields under the names of our columns."""
        labels = {label: getattr(self, label) for label in LABELS}
        return {"case": self.sample_id, "suite": self.suite, "image": self.path, **labels}


class ManifestRow(CaseFields):
    """A line of the benchmark manifest."""

    prompt_target: str | None = None
    prompt_current: str | None = None


class ReportRow(CaseFields):
    """A line of ``ROWS_FILE``: one video."""

    metrics: MetricResults
    prediction_path: str | None = None
    error: str | None = None

    def result(self, name: str) -> MetricResult | None:
        """The result of the measurement that we call ``name``, if the row has one."""
        return getattr(self.metrics, NAMES[name].metric)


class RunManifest(_Part):
    """A report's ``MANIFEST_FILE``."""

    model_name: str | None = None
    generated_at: str | None = None
    items: int | None = None
    num_shards: Annotated[int, Field(le=100_000)] | None = None
    integrity_version: str | None = None
    metric_implementation_revisions: dict[str, Any] | None = None

    @property
    def is_current(self) -> bool:
        """Whether the report is from the current code, which gives AEPE on the error_ref scale."""
        return self.integrity_version is not None or self.metric_implementation_revisions is not None


class SiteModel(_Part):
    sample_count: int | None = None
    scores: dict[str, float | None]


class SiteSuite(_Part):
    models: dict[str, SiteModel]


class SiteLeaderboard(_Part):
    """The benchmark site's ``leaderboard-results.json``."""

    suites: dict[str, SiteSuite]
