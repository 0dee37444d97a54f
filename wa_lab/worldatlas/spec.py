"""What the benchmark calls its files and its metrics, and the fields of those files that wa_lab reads."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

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


class Details(Struct, frozen=True):
    """How one result was measured. Each field was added at some time, so any may be absent."""

    frame_count: float | None = None
    frame_max_side: Annotated[int, Meta(ge=0)] | None = None
    source_resolution: tuple[float, float] | None = None
    motion_smoothness_scoring_version: Annotated[str, Meta(pattern="^[^/]*$")] | None = None


class MetricResult(Struct):
    """One metric of one video. A failure has an ``error``, and still says that it is official."""

    #: For smoothness, its components by name.
    raw: float | dict[str, float | None] | None = None
    normalized: float | None = None
    backend: str | None = None
    details: Details | None = None
    eligibility_status: str | None = None
    error: str | None = None


class MetricResults(Struct):
    """The results of one video that wa_lab knows. A full report holds some twenty others."""

    optical_flow_aepe: MetricResult | None = None
    motion_magnitude: MetricResult | None = None
    motion_smoothness: MetricResult | None = None


class Case(Struct):
    """A line of the benchmark manifest, which calls a case a sample."""

    sample_id: Annotated[str, Meta(min_length=1)]
    suite: str | None = None
    path: str | None = None  # of the input, not of the video
    style: str | None = None
    environment: str | None = None
    scene: str | None = None
    motion_category: str | None = None
    prompt_target: str | None = None
    prompt_current: str | None = None


class ReportRow(Case, kw_only=True):
    """A line of ``ROWS_FILE``: one video."""

    metrics: MetricResults
    prediction_path: str | None = None
    error: str | None = None

    def result(self, name: str) -> MetricResult | None:
        """The result of the measurement that we call ``name``, if the row has one."""
        return getattr(self.metrics, NAMES[name].metric)


class RunManifest(Struct):
    """A report's ``MANIFEST_FILE``."""

    model_name: str | None = None
    generated_at: str | None = None
    items: int | None = None
    num_shards: Annotated[int, Meta(le=100_000)] | None = None
    integrity_version: str | None = None
    metric_implementation_revisions: dict[str, Any] | None = None

    @property
    def is_current(self) -> bool:
        """Whether the report is from the current code, which gives AEPE on the error_ref scale."""
        return self.integrity_version is not None or self.metric_implementation_revisions is not None
