"""Reading the per-video values in the benchmark's report folders, current and legacy.

Warnings may be shown on a page that is passed on, so they name a report without the folders above it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.files import MIB, Schema, open_text, read_json
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import counted, listing, natural
from wa_lab.protocol import BENCHMARK_BACKEND, BENCHMARK_MAX_SIDE, FIRST, PUBLISHED, WRAPPED, Protocol
from wa_lab.table import LABELS, conform
from wa_lab.worldatlas.spec import (
    MANIFEST_FILE,
    MISSING,
    NAMES,
    ROWS_FILE,
    Case,
    Details,
    MetricResult,
    ReportRow,
    RunManifest,
)

#: The limit of a JSON Lines file. A whole benchmark for one model takes about 10 MB.
MAX_FILE_BYTES = 4096 * MIB


# The folder


def has_rows(folder: Path) -> bool:
    """Whether ``folder`` is a report with per-video rows, merged or in shards."""
    return bool(row_folders(folder))


def shards_of(folder: Path) -> list[Path]:
    """The folders of a report's shards, in the order of their numbers."""
    names = [file.parent.name for file in folder.glob(f"shard*/{ROWS_FILE}")]
    return [folder / name for name in sorted(names, key=natural) if re.fullmatch(r"shard\d+", name)]


def row_folders(folder: Path) -> list[Path]:
    """Where a report's rows are: in the merged file if there is one, since it repeats every row of the shards."""
    return [folder] if (folder / ROWS_FILE).is_file() else shards_of(folder)


def read_run_manifest(folder: Path) -> RunManifest:
    """A report's own manifest, or else the first of its shards', or else an empty one."""
    for place in (folder, *shards_of(folder)):
        if (place / MANIFEST_FILE).is_file():
            return read_json(place / MANIFEST_FILE, RunManifest, "a WorldAtlas run manifest")
    return RunManifest()


def model_of(folder: Path) -> str:
    """The model that a report is about. Its rows do not say."""
    return read_run_manifest(folder).model_name or folder.name


def _check_shards(folder: Path) -> None:
    """Warn of shards that the rows to be read may lack."""
    manifest = read_run_manifest(folder)
    shards = shards_of(folder)
    if not (folder / ROWS_FILE).is_file():
        expected = [folder / f"shard{number}" for number in range(manifest.num_shards or len(shards))]
        if absent := [shard.name for shard in expected if shard not in shards]:
            warn(f"{folder.name} lacks {listing(absent)}, so some of its videos are absent. Copy or run those shards.")
        if not manifest.num_shards:
            warn(
                f"{folder.name} was never merged and does not say how many shards ran. Check that {shards[-1].name} "
                "was the last, and that none before it is absent."
            )
    elif manifest.generated_at and (folder / MANIFEST_FILE).is_file():
        newer = [
            shard.name for shard in shards if (read_run_manifest(shard).generated_at or "") > manifest.generated_at
        ]
        if newer:
            warn(
                f"In {folder.name}, {listing(newer)} is newer than the merged {ROWS_FILE}. Only the merged file is "
                "read, so merge the shards again."
            )


# Its rows


def read_json_lines(path: Path, schema: type[Schema], what: str) -> Iterator[Schema]:
    """The record on each line of a JSON Lines file. Blank lines are skipped."""
    decoder = msgspec.json.Decoder(schema, strict=False)
    with open_text(path, MAX_FILE_BYTES) as file:
        for number, line in enumerate(file, start=1):
            try:
                if "NaN" in line or "Infinity" in line:  # Python programs write these, and only json reads them
                    yield msgspec.convert(json.loads(line), schema, strict=False)
                elif not line.isspace():
                    yield decoder.decode(line)
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise WaLabError(f"{path}, line {number}, is not {what}: {error}.") from None


def read_rows(folder: Path) -> list[ReportRow]:
    """A report's rows, each once."""
    rows = []
    for place in row_folders(folder):
        own = list(read_json_lines(place / ROWS_FILE, ReportRow, "a WorldAtlas result"))
        items = read_run_manifest(place).items or 0
        if 0 < len(own) < items:
            warn(
                f"{place.relative_to(folder.parent)} has {counted(len(own), 'row')}, but {MANIFEST_FILE} counts "
                f"{items:,} items. Check that {ROWS_FILE} is complete."
            )
        rows += own
    if not rows:
        raise WaLabError(f"{folder / ROWS_FILE} holds no results.")
    return rows


def case_table(rows: Sequence[Case]) -> pd.DataFrame:
    """The stored id, input image, suite and labels of each row."""
    fields = {"case": "sample_id", "image": "path"} | {name: name for name in ("suite", *LABELS)}
    table = pd.DataFrame({ours: [getattr(row, theirs) for row in rows] for ours, theirs in fields.items()}, dtype="str")
    return table.apply(lambda column: column.str.strip())


def read_report(folder: Path) -> pd.DataFrame:
    """The raw values of a report's rows, in their order. Stored scores are ignored, since their scales vary."""
    _check_shards(folder)
    rows = read_rows(folder)
    table = case_table(rows).join(pd.DataFrame(map(_cells_of, rows)))
    table["image"] = table.image.mask(table.image == table.path)  # old videos were rescored: the input is unknown
    table = conform(table.assign(model=model_of(folder)))
    repeated = table.case[table.case.duplicated()]
    if len(repeated):
        raise WaLabError(f"{folder} lists a sample more than once: {listing(repeated)}. Keep one row for each.")
    for name in NAMES:
        reasons = table.loc[table[f"{name}_status"] == "not_run", f"{name}_error"].dropna()
        if len(reasons):
            warn(
                f"{folder.name} holds {name} values that cannot be used, so they are left out for "
                f"{counted(len(reasons), 'video')}: {listing(reasons.unique())}."
            )
    return table


def _cells_of(row: ReportRow) -> dict[str, Any]:
    """What one row says of its video, under the names of our columns."""
    cells: dict[str, Any] = {"path": row.prediction_path}
    for name in NAMES:
        if result := row.result(name):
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

    values: dict[str, Any] = {name: result.raw}
    version = FIRST
    if name == "smoothness":
        components = result.raw if isinstance(result.raw, dict) else {}
        values = {component: components.get(component) for component in METRICS[name].components}
        version = details.motion_smoothness_scoring_version or WRAPPED
    if version == WRAPPED:
        values["mse_wrapped"] = values.pop("mse")

    if fault := _fault(name, result, values):
        cells[f"{name}_status"], cells[f"{name}_error"] = fault
    else:
        cells.update(values)
        cells[f"{name}_status"], cells[f"{name}_protocol"] = _status_and_protocol(details.frame_max_side, version)


def _fault(name: str, result: MetricResult, values: dict[str, Any]) -> tuple[str, str] | None:
    """The status and the reason of a result that holds no usable value, or None if it holds one."""
    eligibility = (result.eligibility_status or "official").strip()
    backend = str(result.backend).strip()
    if eligibility == "missing":
        return "missing", result.error or "marked missing"
    if result.error or eligibility == "failed":
        return "failed", result.error or "marked failed"
    if eligibility != "official":
        return "not_run", f"marked {eligibility}"
    if backend != NAMES[name].backend:
        return "not_run", f"backend {backend} is a different measure from {NAMES[name].backend}"
    for part, value in values.items():
        if not isinstance(value, float) or not RAW[part].allows(value):
            return "failed", f"unusable raw value: {result.raw}"
    if not 0 <= (result.normalized or 0) <= 1:
        return "failed", f"normalized value {result.normalized} is outside 0 to 1"
    return None


@cache
def _status_and_protocol(max_side: int | None, version: str) -> tuple[str, str]:
    protocol = Protocol(BENCHMARK_BACKEND, PUBLISHED, max_side or BENCHMARK_MAX_SIDE, "reference", version)
    return protocol.status, str(protocol)
