"""Writing a run as CSV or as WorldAtlas report folders."""

from __future__ import annotations

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab import __version__
from wa_lab.errors import WaLabError, warn
from wa_lab.files import write_text
from wa_lab.formats.cells import to_csv, write_csv
from wa_lab.formats.worldatlas import MANIFEST_FILE, MISSING, NAMES, ROWS_FILE, SUMMARY_FILE
from wa_lab.protocol import CORRECTED, Protocol
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, MEASUREMENTS

_DIMENSIONS = {"optical_flow_aepe": "consistency_3d_4d", "motion_magnitude": "physics", "motion_smoothness": "physics"}
_SCORES = {"aepe": "aepe_error_ref", "magnitude": "magnitude_score", "smoothness": "smoothness_score"}


def export_csv(run: Run, path: Path) -> None:
    if run.videos.empty:
        raise WaLabError("There are no per-video rows to export: published summaries hold only means.")
    write_csv(run.videos.drop(columns=[f"{name}_source" for name in MEASUREMENTS]), path, run.sources)


def export_worldatlas(run: Run, out: Path) -> list[Path]:
    """Write a report folder for each model under ``out``. That format has no status but official."""
    statuses = run.videos[[f"{name}_status" for name in NAMES]]
    if not (statuses == "official").any(axis=None):
        raise WaLabError("There are no official values to export, and a WorldAtlas report holds no others; use CSV.")
    official = run.videos.groupby("model").filter(lambda own: (statuses.loc[own.index] == "official").any(axis=None))
    folders = {model: out / re.sub(r"^\.|[^\w.+@() -]", "_", model) for model in official.model.unique()}
    if len(set(folders.values())) < len(folders):
        raise WaLabError("Two models' names make the same folder name; rename one with --name.")
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise WaLabError(f"{taken[0]} already exists; export into a new folder.")
    if left_out := int(statuses.isin(["proxy", "legacy"]).sum(axis=None)):
        warn(f"{left_out:,} proxy or legacy values were left out: a WorldAtlas report would call them official.")
    for model, videos in official.groupby("model"):
        records = videos.astype(object).where(videos.notna(), None).to_dict("records")
        rows = [row for row in map(_row, records) if row["metrics"] or row["error"]]
        _write_report(folders[model], model, rows, run)
    return list(folders.values())


def _row(video: dict[str, Any]) -> dict[str, Any]:
    missing = all(video[f"{name}_status"] in ("missing", "not_run") for name in NAMES)
    results = {
        NAMES[name][0]: _result(video, name) for name in NAMES if video[f"{name}_status"] in ("official", "failed")
    }
    return {
        "sample_id": video["case"],
        "suite": video["suite"],
        "metrics": results,
        "path": video["image"],
        "prediction_path": video["path"],
        **{label: video[label] for label in LABELS},
        "error": MISSING if missing and any(video[f"{name}_status"] == "missing" for name in NAMES) else None,
        "input_fingerprint": None,
    }


def _result(video: dict[str, Any], name: str) -> dict[str, Any]:
    result: dict[str, Any] = {
        "raw": None,
        "normalized": None,
        "backend": NAMES[name][1],
        "details": {},
        "protocol_name": "segment_random",
    }
    if video[f"{name}_status"] == "failed":
        return result | {"eligibility_status": "official", "error": video[f"{name}_error"] or "failed"}
    details: dict[str, Any] = {
        "frame_count": video["frame_count"] and int(video["frame_count"]),
        "frame_max_side": Protocol.parse(video[f"{name}_protocol"]).max_side,
    }
    if name == "smoothness":
        raw = {part: video[part] and round(video[part], 4) for part in ("mse", "ssim", "lpips")}
        details |= {"motion_smoothness_scoring_version": CORRECTED, "native_components": raw}
        details["provisional"] = video["provisional"]
    else:
        raw = video[name]
        details["native_score"] = round(video[name], 4)
    if video["width"] and video["height"]:
        details["source_resolution"] = [int(video["width"]), int(video["height"])]
    measured = {"raw": raw, "normalized": video[_SCORES[name]], "details": details}
    return result | measured | {"eligibility_status": "official", "error": None}


def _write_report(folder: Path, model: str, rows: list[dict[str, Any]], run: Run) -> None:
    results = pd.DataFrame(
        {
            "suite": row["suite"] or "unknown",
            "metric": metric,
            **{key: row[key] for key in ("sample_id", *LABELS)},
            **result,
        }
        for row in rows
        for metric, result in row["metrics"].items()
    )
    valid = results.dropna(subset="normalized").astype({"normalized": float})
    means = valid.groupby(["suite", "metric"], as_index=False).normalized.mean().round(4)
    dimensions = means.assign(dimension=means.metric.map(_DIMENSIONS))
    failures = {
        suite: {metric: _failure(group) for metric, group in failed.groupby("metric")}
        for suite, failed in results.dropna(subset="error").groupby("suite")
    }
    summary, by_dimension = _means(means, ["suite", "metric"]), _means(dimensions, ["suite", "dimension"])
    manifest = {
        "generated_at": datetime.now(UTC).isoformat(),
        "model_name": model,
        "predictions_root": next(
            (str(Path(row["prediction_path"]).parent) for row in rows if row["prediction_path"]), None
        ),
        "output_dir": str(folder.absolute()),
        "items": len(rows),
        "missing_predictions": sum(row["error"] == MISSING for row in rows),
        "suites": sorted(results.suite.unique()),
        "reported_metrics": {suite: list(metrics) for suite, metrics in summary.items()},
        "reported_dimensions": {suite: list(names) for suite, names in by_dimension.items()},
        "reported_diagnostics": {},
        "reported_failures": {suite: list(metrics) for suite, metrics in failures.items()},
        "reported_not_applicable": {},
        "evaluation_protocol": "segment_random",
        "metric_implementation_revisions": {},
        "exported_by": {"wa_lab": __version__, "bounds": run.bounds.name, "provisional": run.bounds.provisional},
    }
    files = {
        MANIFEST_FILE: manifest,
        SUMMARY_FILE: summary,
        "per_dimension_summary.json": by_dimension,
        "domain_breakdown.json": {label: _means(valid, [label, "suite", "metric"]) for label in LABELS},
        **({"metric_failures.json": failures} if failures else {}),
    }
    write_text(folder / ROWS_FILE, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    for name, content in files.items():
        write_text(folder / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    board = {"model_name": model} | dict(zip(means.suite + "__" + means.metric, means.normalized, strict=True))
    write_text(folder / "leaderboard.csv", to_csv(pd.DataFrame([board])).replace("\n", "\r\n"))


def _means(results: pd.DataFrame, levels: list[str]) -> Any:
    """Mean scores, nested by the values of ``levels``."""
    if not levels:
        return round(float(results.normalized.mean()), 4)
    return {value: _means(group, levels[1:]) for value, group in results.groupby(levels[0])}


def _failure(results: pd.DataFrame) -> dict[str, Any]:
    return {
        "failed_samples": len(results),
        "eligibility_statuses": ["official"],
        "sample_ids": list(results.sample_id[:5]),
        "errors": [{"message": message, "count": count} for message, count in results.error.value_counts().items()],
    }
