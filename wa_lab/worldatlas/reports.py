"""Reading the per-video values in the benchmark's report folders, current and legacy."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import RAW
from wa_lab.names import counted, listing
from wa_lab.protocol import BENCHMARK_BACKEND, BENCHMARK_MAX_SIDE, FIRST, PUBLISHED, WRAPPED, Protocol
from wa_lab.schema import read_json, read_json_lines
from wa_lab.table import conform
from wa_lab.worldatlas.spec import (
    MANIFEST_FILE,
    MISSING,
    NAMES,
    ROWS_FILE,
    SUMMARY_FILE,
    Components,
    Details,
    MetricResult,
    ReportRow,
    RunManifest,
)

#: A user who names one of these files means the report that holds it.
MAIN_FILES = (ROWS_FILE, SUMMARY_FILE)
#: The files of a copied report are this close in age, in any order.
_COPYING_SECONDS = 5


# The folder


def has_rows(folder: Path) -> bool:
    """Whether ``folder`` is a report with per-video rows, merged or in shards."""
    return _is_merged(folder) or bool(shards_of(folder))


def _is_merged(folder: Path) -> bool:
    return (folder / ROWS_FILE).is_file()


def shards_of(folder: Path) -> dict[int, Path]:
    """The folders of a report's shards, by their numbers and in that order."""
    shards = []
    for file in folder.glob(f"shard*/{ROWS_FILE}"):
        if named := re.fullmatch(r"shard(\d{1,5})", file.parent.name):
            shards.append((int(named.group(1)), file.parent))
    return dict(sorted(shards))


def row_folders(folder: Path) -> list[Path]:
    """Where a report's rows are: in the merged file if there is one, since it repeats every row of the shards."""
    return [folder] if _is_merged(folder) else list(shards_of(folder).values())


def read_run_manifest(folder: Path) -> RunManifest:
    """A report's own manifest, or else the first of its shards', or else an empty one."""
    for place in (folder, *shards_of(folder).values()):
        if (place / MANIFEST_FILE).is_file():
            return read_json(place / MANIFEST_FILE, RunManifest, "a WorldAtlas run manifest")
    return RunManifest()


def model_of(folder: Path) -> str:
    """The model that a report is about. Its rows do not say."""
    return read_run_manifest(folder).model_name or folder.name


def check_shards(folder: Path) -> None:
    """Warn of shards that the rows to be read may lack."""
    manifest = read_run_manifest(folder)
    shards = shards_of(folder)
    if _is_merged(folder):
        newer = [shard.name for shard in shards.values() if _is_newer(shard, folder)]
        if newer:
            warn(
                f"In {folder}, {listing(newer)} is newer than the merged {ROWS_FILE}. Only the merged file is read, so "
                "merge the shards again."
            )
        return
    last = max(shards)
    absent = [f"shard{number}" for number in range(manifest.num_shards or last) if number not in shards]
    if absent:
        warn(f"{folder} lacks {listing(absent)}, so some of its videos are absent. Copy or run those shards.")
    if not manifest.num_shards:
        warn(
            f"{folder} was never merged and does not say how many shards ran. Check that shard{last} was the last, "
            "since the videos of any later one are absent."
        )


def _is_newer(shard: Path, merged: Path) -> bool:
    """Whether a shard ran again after the merge, by the manifests or by the files' times."""
    if (merged / MANIFEST_FILE).is_file():
        ran_at = read_run_manifest(shard).generated_at
        merged_at = read_run_manifest(merged).generated_at
        if ran_at and merged_at and ran_at > merged_at:
            return True
    seconds_later = (shard / ROWS_FILE).stat().st_mtime - (merged / ROWS_FILE).stat().st_mtime
    return seconds_later > _COPYING_SECONDS


# Its rows


def read_report(folder: Path) -> pd.DataFrame:
    """The per-video raw values of one report folder, with a warning of whatever is absent or left out."""
    check_shards(folder)
    rows = read_rows(folder)
    table = table_of(rows, folder)
    for name in NAMES:
        reasons = table.loc[table[f"{name}_status"] == "not_run", f"{name}_error"].dropna()
        if len(reasons):
            warn(
                f"{folder} holds {name} values that cannot be used, so they are left out for "
                f"{counted(len(reasons), 'video')}: {listing(reasons.unique())}."
            )
    return table


def read_rows(folder: Path) -> list[ReportRow]:
    """A report's rows, each once."""
    places = row_folders(folder)
    rows = []
    for place in places:
        file = place / ROWS_FILE
        own = list(read_json_lines(file, ReportRow, "a WorldAtlas result"))
        items = read_run_manifest(place).items or 0
        if 0 < len(own) < items:
            warn(
                f"{file} has {counted(len(own), 'row')}, but {MANIFEST_FILE} counts {items:,} items. Check that the "
                "file is complete."
            )
        rows += own
    if not rows:
        raise WaLabError(f"{places[0] / ROWS_FILE} holds no results.")
    return rows


def table_of(rows: list[ReportRow], folder: Path) -> pd.DataFrame:
    """The raw values of a report's rows, in their order. Stored scores are ignored: their scales vary."""
    videos = pd.DataFrame([_cells_of(row) for row in rows])
    table = conform(videos.assign(model=model_of(folder)))
    repeated = table.case[table.case.duplicated()]
    if len(repeated):
        raise WaLabError(f"{folder} lists a sample more than once: {listing(repeated)}. Keep one row for each.")
    return table


def _cells_of(row: ReportRow) -> dict[str, Any]:
    """One row under the names of our columns."""
    cells = row.facts()
    cells["path"] = row.prediction_path
    if row.path == row.prediction_path:  # old videos rescored: the input is unknown
        cells["image"] = None
    for name in NAMES:
        result = row.result(name)
        if result is not None:
            _add_result(cells, name, result)
        elif row.error:
            cells[f"{name}_status"] = "missing" if row.error == MISSING else "failed"
            cells[f"{name}_error"] = row.error
    return cells


def _add_result(cells: dict[str, Any], name: str, result: MetricResult) -> None:
    """Add what one result says of the video, and either its raw values or why it has none."""
    details = result.details or Details()
    if details.frame_count:
        cells["frame_count"] = details.frame_count
    if details.source_resolution:
        cells["width"], cells["height"] = details.source_resolution

    values = vars(result.raw).copy() if isinstance(result.raw, Components) else {name: result.raw}
    version = FIRST
    if name == "smoothness":
        version = details.motion_smoothness_scoring_version or WRAPPED
    if version == WRAPPED and "mse" in values:
        values["mse_wrapped"] = values.pop("mse")

    unusable = _why_unusable(name, result, values)
    if unusable:
        cells[f"{name}_status"] = unusable.status
        cells[f"{name}_error"] = unusable.reason
        return

    cells.update(values)
    max_side = details.frame_max_side or BENCHMARK_MAX_SIDE
    cells[f"{name}_status"], cells[f"{name}_protocol"] = _status_and_protocol(max_side, version)


class _Unusable(NamedTuple):
    status: str
    reason: str


def _why_unusable(name: str, result: MetricResult, values: dict[str, Any]) -> _Unusable | None:
    """The status and the reason of a result that holds no usable value, or None if it holds one."""
    eligibility = result.eligibility
    if eligibility == "missing":
        return _Unusable("missing", result.error or "marked missing")
    if result.error or eligibility == "failed":
        return _Unusable("failed", result.error or "marked failed")
    if eligibility != "official":
        return _Unusable("not_run", f"marked {eligibility}")
    if result.backend != NAMES[name].backend:
        return _Unusable("not_run", f"backend {result.backend} is a different measure from {NAMES[name].backend}")
    has_its_shape = isinstance(result.raw, Components) == (name == "smoothness")
    if not has_its_shape or not all(_is_possible(part, value) for part, value in values.items()):
        return _Unusable("failed", f"unusable raw value: {result.raw}")
    if result.normalized is not None and not 0 <= result.normalized <= 1:
        return _Unusable("failed", f"normalized value {result.normalized} is outside 0 to 1")
    return None


def _is_possible(name: str, value: float | None) -> bool:
    return value is not None and RAW[name].allows(value)


@cache
def _status_and_protocol(max_side: int, version: str) -> tuple[str, str]:
    protocol = Protocol(BENCHMARK_BACKEND, PUBLISHED, max_side, "reference", version)
    return protocol.status, str(protocol)
