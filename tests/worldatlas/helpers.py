"""Copies of the sample reports with some fields changed."""

import json
import shutil

ROWS = "per_sample_scores.jsonl"
RIGID = "image_dynamic_photorealistic_rigid_0007"


def edited(source, folder, change=lambda row: None, **manifest):
    shutil.copytree(source, folder)
    rows = [json.loads(line) for line in (folder / ROWS).read_text().splitlines()]
    for row in rows:
        change(row)
    (folder / ROWS).write_text("".join(json.dumps(row) + "\n" for row in rows))
    stored = json.loads((folder / "run_manifest.json").read_text())
    (folder / "run_manifest.json").write_text(json.dumps(stored | manifest))
    return folder


def aepe_set(**fields):
    return lambda row: row["metrics"].get("optical_flow_aepe", {}).update(fields)
