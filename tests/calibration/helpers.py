import json

from wa_lab.protocol import CORRECTED
from wa_lab.worldatlas.spec import ROWS_FILE

SMOOTHNESS = "motion_smoothness"


def rows_of(folder):
    return [json.loads(line) for line in (folder / ROWS_FILE).read_text("utf-8-sig").splitlines() if line]


def write_rows(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ROWS_FILE).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def row_of(id, path, values, *, legacy=False, cap=1920):
    """A report's row for a video's values, as the current or the legacy benchmark writes it."""

    def result(raw, backend, normalized=None, **details):
        details |= {"frame_count": int(values["frame_count"]), "frame_max_side": cap}
        return {"raw": raw, "normalized": normalized, "backend": backend, "details": details, "error": None}

    size = {} if legacy else {"source_resolution": [int(values["width"]), int(values["height"])]}
    version = {} if legacy else {"motion_smoothness_scoring_version": CORRECTED}
    raw = {"mse": values["mse_wrapped" if legacy else "mse"], "ssim": values["ssim"], "lpips": values["lpips"]}
    metrics = {
        "optical_flow_aepe": result(values["aepe"], "sea_raft", max(0, 1 - values["aepe"] / 1.192)),
        "motion_magnitude": result(values["magnitude"], "sea_raft", **size),
        SMOOTHNESS: result({name: round(value, 4) for name, value in raw.items()}, "vfi_mamba", **version),
    }
    return {"sample_id": id, "suite": "image_dynamic", "metrics": metrics, "prediction_path": str(path), "error": None}


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
