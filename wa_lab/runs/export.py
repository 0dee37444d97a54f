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
from wa_lab.files import PathLike, user_path, write_text
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.protocol import CORRECTED, MEASURED, Protocol
from wa_lab.runs.cells import to_csv, write_csv
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, MEASUREMENTS, video_names
from wa_lab.worldatlas import summaries
from wa_lab.worldatlas.reports import MANIFEST_FILE, MISSING, NAMES, ROWS_FILE

_SCORES = {"aepe": "aepe_error_ref", "magnitude": "magnitude_score", "smoothness": "smoothness_score"}


def export_csv(run: Run, path: PathLike) -> None:
    if run.videos.empty:
        raise WaLabError("There are no per-video rows to export: published summaries hold only means.")
    if Path(path).suffix.lower() in (".sqlite", ".json", ".jsonl"):  # even a new one would be read as part of a run
        raise WaLabError(f"{path} is named like a file of a run or a report, not a table: name a .csv file to write.")
    write_csv(run.videos.drop(columns=[f"{name}_source" for name in MEASUREMENTS]), path, run.sources)


def export_worldatlas(run: Run, out: PathLike) -> list[Path]:
    """Write a report folder for each model under ``out``. That format has no status but official."""
    out, statuses = user_path(out), run.videos[[f"{name}_status" for name in NAMES]]

    def models_with(*wanted: str) -> set[str]:
        return set(run.videos.model[statuses.isin(wanted).any(axis=1)])

    kept = models_with("official") | (models_with("failed", "missing") - models_with(*MEASURED))
    if not kept or (models_with(*MEASURED) and not models_with("official")):
        raise WaLabError("There are no official values to export, and a WorldAtlas report holds no others; use CSV.")
    videos = run.videos[run.videos.model.isin(kept)]
    refuse_samples(videos)
    folders = {model: out / re.sub(r"^\.|[^\w.+@() -]", "_", model) for model in videos.model.unique()}
    if len(set(folders.values())) < len(folders):
        raise WaLabError("Two models' names make the same folder name; rename one with --name.")
    if taken := [path for path in (out, *folders.values()) if (path.is_file() if path == out else path.exists())]:
        raise WaLabError(f"{taken[0]} already exists; export into a new folder.")
    _warn_of_losses(run, videos, int(statuses.isin(["proxy", "legacy"]).sum(axis=None)))
    for model, own in videos.groupby("model"):
        rows = [row for row in map(_row, records(own)) if row["metrics"] or row["error"]]
        _write_report(folders[model], model, rows, run)
    return list(folders.values())


def refuse_samples(videos: pd.DataFrame) -> None:
    if len(several := videos[videos.duplicated(["model", "case"], keep=False)]):
        raise WaLabError(
            f"A WorldAtlas report has one row a case, and there are several samples ({video_names(several, 2)}): "
            "export them as CSV, and keep the rows of one sample to export from."
        )


def _warn_of_losses(run: Run, videos: pd.DataFrame, unofficial: int) -> None:
    if unofficial:
        gone = listing(model for model in run.videos.model.unique() if model not in set(videos.model))
        warn(
            f"{unofficial:,} proxy or legacy values were left out: a WorldAtlas report would call them official."
            + (f" No report is written for {gone}." if gone else "")
        )
    if unnamed := [name for name in MEASUREMENTS if name not in NAMES and videos[f"{name}_score"].notna().any()]:
        warn(f"WorldAtlas has no name for {listing(unnamed)}, so those values were left out; use CSV.")
    if len(moved := videos[videos.case != videos.sample_id]):
        warn(
            f"{counted(len(moved), 'legacy id')} renumbered by input image, such as {moved.sample_id.iloc[0]} to "
            f"{moved.case.iloc[0]}. To keep a report's own ids, use --onto."
        )


def records(videos: pd.DataFrame) -> list[dict[str, Any]]:
    return videos.astype(object).where(videos.notna(), None).to_dict("records")


def _row(video: dict[str, Any]) -> dict[str, Any]:
    missing = all(video[f"{name}_status"] in ("missing", "not_run") for name in NAMES)
    results = {
        NAMES[name][0]: result_of(video, name) | {"protocol_name": "segment_random"}
        for name in NAMES
        if video[f"{name}_status"] in ("official", "failed")
    }
    return {
        "sample_id": video["case"],
        "suite": video["suite"] or summaries.UNKNOWN,
        "metrics": results,
        "path": video["image"],
        "prediction_path": video["path"],
        **{label: video[label] for label in LABELS},
        "error": MISSING if missing and any(video[f"{name}_status"] == "missing" for name in NAMES) else None,
        "input_fingerprint": None,
    }


def result_of(video: dict[str, Any], name: str) -> dict[str, Any]:
    """One measurement of one of ``records``, official or failed, as the current benchmark writes it."""
    details: dict[str, Any] = {}
    result = {"raw": None, "normalized": None, "backend": NAMES[name][1], "details": details}
    if video[f"{name}_status"] == "failed":
        return result | {"eligibility_status": "official", "error": video[f"{name}_error"] or "failed"}
    if video["frame_count"]:
        details["frame_count"] = int(video["frame_count"])
    details["frame_max_side"] = Protocol.parse(video[f"{name}_protocol"]).max_side
    if name == "smoothness":
        raw = {part: video[part] and round(video[part], 4) for part in METRICS[name].components}
        details |= {"motion_smoothness_scoring_version": CORRECTED, "native_components": raw}
        details["provisional"] = video["provisional"]
    else:
        raw = video[name]
        details["native_score"] = round(video[name], 4)
    if video["width"] and video["height"]:
        details["source_resolution"] = [int(video["width"]), int(video["height"])]
    return result | {"raw": raw, "normalized": video[_SCORES[name]], "eligibility_status": "official", "error": None}


def _write_report(folder: Path, model: str, rows: list[dict[str, Any]], run: Run) -> None:
    manifest = {
        "generated_at": datetime.now(UTC).isoformat(),
        "model_name": model,
        "predictions_root": next(
            (str(Path(row["prediction_path"]).parent) for row in rows if row["prediction_path"]), None
        ),
        "output_dir": str(folder.absolute()),
        "items": len(rows),
        "missing_predictions": sum(row["error"] == MISSING for row in rows),
        "suites": sorted({row["suite"] for row in rows}),
        **{f"reported_{kind}": {} for kind in ("metrics", "dimensions", "diagnostics", "failures", "not_applicable")},
        "evaluation_protocol": "segment_random",
        "metric_implementation_revisions": {},
        "exported_by": {"wa_lab": __version__, "bounds": run.bounds.name, "provisional": run.bounds.provisional},
    }
    files = summaries.updated(summaries.blank(model) | {MANIFEST_FILE: manifest}, [], rows, folder)
    write_text(folder / ROWS_FILE, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    board = to_csv(pd.DataFrame([files.pop(summaries.BOARD_FILE)]))
    write_text(folder / summaries.BOARD_FILE, board.replace("\n", "\r\n"))
    for name, content in files.items():
        write_text(folder / name, summaries.as_text(name, content))
