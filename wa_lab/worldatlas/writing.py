"""Writing rows of ``run.videos`` as a new WorldAtlas report."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab import __version__
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.protocol import CORRECTED, Protocol
from wa_lab.table import LABELS, video_names
from wa_lab.worldatlas import held_bounds, summaries
from wa_lab.worldatlas.spec import DECIMALS, MISSING, NAMES, ROWS_FILE, UNKNOWN

#: The column that holds each measurement's score on the scale of current reports.
_SCORES = {"aepe": "aepe_error_ref", "magnitude": "magnitude_score", "smoothness": "smoothness_score"}
#: The current benchmark's name for its way of choosing frames, which has no effect on our metrics.
_PROTOCOL_NAME = "segment_random"

#: A row of ``run.videos``, with None where a value is missing.
_Video = dict[str, Any]


def refuse_samples(videos: pd.DataFrame) -> None:
    """Refuse several samples of one model and case, since a report cannot hold them."""
    several = videos[videos.duplicated(["model", "case"], keep=False)]
    if len(several):
        raise WaLabError(
            f"Some cases have several samples ({video_names(several, 2)}), but a WorldAtlas report has one row for "
            "each case. Export to CSV, keep the rows of one sample, and export from that file."
        )


def write_report(draft: Path, destination: Path, model: str, videos: pd.DataFrame, bounds: Bounds) -> None:
    """Write the official values and the failures among one model's ``videos``, which were scored under ``bounds``.

    They go into the new folder ``draft``, which is to become ``destination``.
    """
    rows = [row for row in map(_row_of, _as_dictionaries(videos)) if row["metrics"] or row["error"]]
    lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
    draft.mkdir()
    (draft / ROWS_FILE).write_bytes("".join(lines).encode())
    summaries.write_new(draft, model, rows, _manifest(destination, model, rows, bounds))
    held_bounds.write(draft, bounds)


def results_of(videos: pd.DataFrame, name: str) -> list[dict[str, Any]]:
    """One measurement of each video, official or failed, as the current benchmark writes it."""
    return [_result_of(video, name) for video in _as_dictionaries(videos)]


def _as_dictionaries(videos: pd.DataFrame) -> list[_Video]:
    return videos.astype(object).where(videos.notna(), None).to_dict("records")


def _row_of(video: _Video) -> dict[str, Any]:
    statuses = {name: video[f"{name}_status"] for name in NAMES}
    results = {}
    for name, status in statuses.items():
        if status in ("official", "failed"):
            results[NAMES[name].metric] = _result_of(video, name) | {"protocol_name": _PROTOCOL_NAME}
    is_missing = set(statuses.values()) - {"not_run"} == {"missing"}
    return {
        "sample_id": video["case"],
        "suite": video["suite"] or UNKNOWN,
        "metrics": results,
        "path": video["image"],
        "prediction_path": video["path"],
        **{label: video[label] for label in LABELS},
        "error": MISSING if is_missing else None,
        "input_fingerprint": None,
    }


def _result_of(video: _Video, name: str) -> dict[str, Any]:
    result: dict[str, Any] = {
        "raw": None,
        "normalized": None,
        "backend": NAMES[name].backend,
        "details": {},
        "eligibility_status": "official",  # of a failure too
        "error": None,
    }
    if video[f"{name}_status"] == "failed":
        return result | {"error": video[f"{name}_error"] or "failed"}

    details = result["details"]
    if video["frame_count"]:
        details["frame_count"] = int(video["frame_count"])
    details["frame_max_side"] = Protocol.parse(video[f"{name}_protocol"]).max_side
    if name == "smoothness":
        raw = {part: video[part] and round(video[part], DECIMALS) for part in METRICS[name].components}
        details.update(
            motion_smoothness_scoring_version=CORRECTED, native_components=raw, provisional=video["provisional"]
        )
    else:
        raw = video[name]
        details["native_score"] = round(video[name], DECIMALS)
    if video["width"] and video["height"]:
        details["source_resolution"] = [int(video["width"]), int(video["height"])]
    return result | {"raw": raw, "normalized": video[_SCORES[name]]}


def _manifest(folder: Path, model: str, rows: list[dict[str, Any]], bounds: Bounds) -> dict[str, Any]:
    """The manifest of a new report. ``summaries`` fills in its lists of what is reported."""
    paths = [row["prediction_path"] for row in rows if row["prediction_path"]]
    return {
        "generated_at": datetime.now(UTC).isoformat(),
        "model_name": model,
        "predictions_root": str(Path(paths[0]).parent) if paths else None,
        "output_dir": str(folder.absolute()),
        "items": len(rows),
        "missing_predictions": sum(row["error"] == MISSING for row in rows),
        "suites": sorted({row["suite"] for row in rows}),
        "reported_metrics": {},
        "reported_dimensions": {},
        "reported_diagnostics": {},
        "reported_failures": {},
        "reported_not_applicable": {},
        "evaluation_protocol": _PROTOCOL_NAME,
        "metric_implementation_revisions": {},
        "exported_by": {"wa_lab": __version__, "bounds": bounds.name, "provisional": bounds.provisional},
    }
