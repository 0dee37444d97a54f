"""Reading the benchmark's report folders, current and legacy, and its published summaries."""

from __future__ import annotations

import math
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, Field, RootModel, StringConstraints

from wa_lab.errors import WaLabError, warn
from wa_lab.names import counted, listing
from wa_lab.protocol import BENCHMARK_MAX_SIDE, FIRST, PUBLISHED, WRAPPED, Protocol
from wa_lab.schema import read_json, read_json_lines
from wa_lab.table import LABELS, conform

ROWS_FILE = "per_sample_scores.jsonl"
SUMMARY_FILE = "per_metric_summary.json"
MANIFEST_FILE = "run_manifest.json"
MISSING = "missing prediction"
#: Our measurements under the benchmark's metric and backend names.
NAMES = {
    "aepe": ("optical_flow_aepe", "sea_raft"),
    "magnitude": ("motion_magnitude", "sea_raft"),
    "smoothness": ("motion_smoothness", "vfi_mamba"),
}
PUBLISHED_COLUMNS = ["suite", "model", "measure", "value", "count"]
_COPYING_SECONDS = 5  # the files of a copied report are this close in age, in any order

Word = Annotated[str, StringConstraints(strip_whitespace=True)]


class Details(BaseModel):
    frame_count: float | None = None
    frame_max_side: Annotated[int, Field(ge=0)] | None = None
    source_resolution: tuple[float, float] | None = None
    motion_smoothness_scoring_version: Annotated[str, Field(pattern="^[^/]*$")] | None = None


class Components(BaseModel):
    mse: float | None
    ssim: float | None
    lpips: float | None


class MetricResult(BaseModel):
    raw: float | Components | None = None
    normalized: float | None = None
    backend: Word | None = None
    details: Details | None = None
    eligibility_status: Word | None = None
    error: str | None = None


class MetricResults(BaseModel):
    optical_flow_aepe: MetricResult | None = None
    motion_magnitude: MetricResult | None = None
    motion_smoothness: MetricResult | None = None


class Sample(BaseModel):
    """What a report's rows and the benchmark manifest's rows have in common."""

    sample_id: str = Field(min_length=1)
    suite: Word | None = None
    path: str | None = None  # of the input, not of the video
    style: Word | None = None
    environment: Word | None = None
    scene: Word | None = None
    motion_category: Word | None = None

    def facts(self) -> dict[str, Any]:
        labels = {label: getattr(self, label) for label in LABELS}
        return {"case": self.sample_id, "suite": self.suite, "image": self.path, **labels}


class Row(Sample):
    metrics: MetricResults
    prediction_path: str | None = None
    error: str | None = None

    def result(self, name: str) -> MetricResult | None:
        """By our name for the measurement."""
        return getattr(self.metrics, NAMES[name][0])


class RunManifest(BaseModel):
    model_name: str | None = None
    generated_at: str | None = None
    items: int | None = None
    num_shards: Annotated[int, Field(le=100_000)] | None = None
    integrity_version: str | None = None
    metric_implementation_revisions: dict[str, Any] | None = None

    @property
    def is_current(self) -> bool:
        """From the current code, whose reports hold AEPE on the error_ref scale."""
        return self.integrity_version is not None or self.metric_implementation_revisions is not None


class SiteModel(BaseModel):
    sample_count: int | None = None
    scores: dict[str, float | None]


class SiteSuite(BaseModel):
    models: dict[str, SiteModel]


class SiteLeaderboard(BaseModel):
    suites: dict[str, SiteSuite]


def shards_of(folder: Path) -> dict[int, Path]:
    found = (file.parent for file in folder.glob(f"shard*/{ROWS_FILE}"))
    return dict(sorted((int(shard.name[5:]), shard) for shard in found if re.fullmatch(r"shard\d{1,5}", shard.name)))


def has_rows(folder: Path) -> bool:
    return (folder / ROWS_FILE).is_file() or bool(shards_of(folder))


def is_report(folder: Path) -> bool:
    return has_rows(folder) or (folder / SUMMARY_FILE).is_file()


def read_run_manifest(folder: Path) -> RunManifest:
    for place in (folder, *shards_of(folder).values()):
        if (place / MANIFEST_FILE).is_file():
            return read_json(place / MANIFEST_FILE, RunManifest, "a WorldAtlas run manifest")
    return RunManifest()


def row_folders(folder: Path) -> list[Path]:
    """Where a report's rows are: in the merged file if there is one, since it repeats every row of the shards."""
    return [folder] if (folder / ROWS_FILE).is_file() else list(shards_of(folder).values())


def read_rows(folder: Path) -> list[Row]:
    rows = []
    for place in row_folders(folder):
        own = list(read_json_lines(place / ROWS_FILE, Row, "a WorldAtlas result"))
        if 0 < len(own) < (items := read_run_manifest(place).items or 0):
            warn(f"{place / ROWS_FILE} has {counted(len(own), 'row')}, but {MANIFEST_FILE} counts {items:,} items.")
        rows += own
    if not rows:
        raise WaLabError(f"{row_folders(folder)[0] / ROWS_FILE} holds no results.")
    return rows


def table_of(rows: list[Row], folder: Path) -> pd.DataFrame:
    """The raw values of a report's rows, in their order. Stored scores are ignored: their scales vary."""
    model = read_run_manifest(folder).model_name or folder.name
    table = conform(pd.DataFrame(map(_flatten, rows)).assign(model=model))
    if (twice := table.case[table.case.duplicated()]).size:
        raise WaLabError(f"{folder} lists a sample more than once: {listing(twice)}.")
    return table


def read_report(folder: Path) -> pd.DataFrame:
    """The per-video raw values of one report folder."""
    check_shards(folder)
    table = table_of(read_rows(folder), folder)
    for name in NAMES:
        left_out = table[f"{name}_error"][table[f"{name}_status"] == "not_run"].dropna()
        if left_out.size:
            warn(f"{folder}: {left_out.size} {name} values are left out ({listing(left_out.unique())}).")
    return table


def check_shards(folder: Path) -> None:
    """Warn of shards that the rows to be read may lack."""
    manifest, shards = read_run_manifest(folder), shards_of(folder)
    if (folder / ROWS_FILE).is_file():
        if newer := [shard.name for shard in shards.values() if _is_newer(shard, folder)]:
            warn(f"{folder}: {listing(newer)} is newer than the merged {ROWS_FILE}, which is read; merge it again.")
        return
    if absent := [f"shard{i}" for i in range(manifest.num_shards or max(shards)) if i not in shards]:
        warn(f"{folder} lacks {listing(absent)}.")
    if not manifest.num_shards:
        warn(
            f"{folder} was never merged and does not say how many shards ran: any after shard{max(shards)} are absent."
        )


def _is_newer(shard: Path, merged: Path) -> bool:
    made, joined = (read_run_manifest(place).generated_at for place in (shard, merged))
    if made and joined and (merged / MANIFEST_FILE).is_file() and made > joined:
        return True
    return (shard / ROWS_FILE).stat().st_mtime > (merged / ROWS_FILE).stat().st_mtime + _COPYING_SECONDS


def _flatten(row: Row) -> dict[str, Any]:
    flat = row.facts() | {"path": row.prediction_path}
    if row.path == row.prediction_path:  # old videos rescored: the input is unknown
        flat["image"] = None
    for name in NAMES:
        if (result := row.result(name)) is not None:
            _add_result(flat, name, result)
        elif row.error:
            flat[f"{name}_status"] = "missing" if row.error == MISSING else "failed"
            flat[f"{name}_error"] = row.error
    return flat


def _add_result(flat: dict[str, Any], name: str, result: MetricResult) -> None:
    details = result.details or Details()
    if details.frame_count:
        flat["frame_count"] = details.frame_count
    if details.source_resolution:
        flat["width"], flat["height"] = details.source_resolution
    values = vars(result.raw).copy() if isinstance(result.raw, Components) else {name: result.raw}
    if refusal := _refusal(name, result, values):
        flat[f"{name}_status"], flat[f"{name}_error"] = refusal
        return
    version = (details.motion_smoothness_scoring_version or WRAPPED) if name == "smoothness" else FIRST
    if version == WRAPPED:
        values["mse_wrapped"] = values.pop("mse")
    flat.update(values)
    flat[f"{name}_status"], flat[f"{name}_protocol"] = _protocol(details.frame_max_side or BENCHMARK_MAX_SIDE, version)


def _refusal(name: str, result: MetricResult, values: dict[str, Any]) -> tuple[str, str] | None:
    """The status and reason of a result that holds no usable value. Failures, too, say ``official``."""
    eligibility = result.eligibility_status or "official"
    if result.error or eligibility in ("failed", "missing"):
        return "missing" if eligibility == "missing" else "failed", result.error or f"marked {eligibility}"
    if eligibility != "official":
        return "not_run", f"marked {eligibility}"
    if result.backend != NAMES[name][1]:
        return "not_run", f"backend {result.backend} is a different measure from {NAMES[name][1]}"
    if ("mse" in values) != (name == "smoothness") or not all(_usable(*item) for item in values.items()):
        return "failed", f"unusable raw value: {result.raw}"
    if result.normalized is not None and not 0 <= result.normalized <= 1:
        return "failed", f"normalized value {result.normalized} is outside 0 to 1"
    return None


def _usable(name: str, value: float | None) -> bool:
    return value is not None and math.isfinite(value) and (value >= 0 or name == "ssim")


@cache
def _protocol(max_side: int, version: str) -> tuple[str, str]:
    protocol = Protocol("official", PUBLISHED, max_side, "reference", version)
    return protocol.status, str(protocol)


def read_summary(folder: Path) -> pd.DataFrame:
    """The means of a report folder that has no per-video rows."""
    manifest = read_run_manifest(folder)
    schema = RootModel[dict[str, dict[str, float | None]]]
    suites = read_json(folder / SUMMARY_FILE, schema, "a WorldAtlas summary").root
    means = [(suite, manifest.model_name or folder.name, scores, None) for suite, scores in suites.items()]
    published = _published(means)
    return published.replace({"measure": {"aepe": "aepe_error_ref"}}) if manifest.is_current else published


def read_site_leaderboard(path: Path) -> pd.DataFrame:
    """The benchmark site's ``leaderboard-results.json``."""
    suites = read_json(path, SiteLeaderboard, "a WorldAtlas leaderboard").suites
    return _published(
        [
            (suite, name, model.scores, model.sample_count)
            for suite in suites
            for name, model in suites[suite].models.items()
        ]
    )


def _published(means: list[tuple[str, str, dict[str, float | None], Any]]) -> pd.DataFrame:
    rows = [
        (suite, model, ours, scores[theirs], count)
        for suite, model, scores, count in means
        for ours, (theirs, _) in NAMES.items()
        if scores.get(theirs) is not None
    ]
    return pd.DataFrame(rows, columns=PUBLISHED_COLUMNS)
