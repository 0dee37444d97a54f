"""Large inputs that are quick to write: report folders, a run folder and videos. All their values are invented."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

import numpy as np

from tests.made_up import A, pan
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.protocol import NO_WEIGHTS
from wa_lab.runs.store import RunFolder
from wa_lab.runs.store_writer import open_writer
from wa_lab.table import VIDEO_NUMBERS
from wa_lab.video.encode import encode_mp4
from wa_lab.video.source import video_stamp

ROWS_FILE = "per_sample_scores.jsonl"
STYLES = ("photorealistic", "stylized")
MOTIONS = ("articulated", "deformable", "fluid", "rigid", "multi_motion")
STORED_MODELS = 10
STORED_FRAMES = 81


def write_reports(folder: Path, models: int, cases: int) -> None:
    """Write a WorldAtlas report for each model, with rows of full size. Each model is 2 % worse than the last."""
    rng = np.random.default_rng(0)
    sample_rows = (A / ROWS_FILE).read_text("utf-8").splitlines()
    row = json.loads(sample_rows[0])
    hardness = rng.lognormal(3, 1, cases)
    for number in range(models):
        report = folder / f"invented-{number:02d}"
        report.mkdir(parents=True)
        errors = hardness * rng.lognormal(0.02 * number, 0.5, cases)
        with (report / ROWS_FILE).open("w", encoding="utf-8") as file:
            for case, mse in enumerate(errors):
                _fill_row(row, report.name, case, mse)
                print(json.dumps(row), file=file)


def _fill_row(row: dict, model: str, case: int, mse: float) -> None:
    style = STYLES[case % len(STYLES)]
    motion = MOTIONS[case % len(MOTIONS)]
    name = f"image_dynamic_{style}_{motion}_{case:04d}"
    row.update(
        sample_id=name,
        style=style,
        motion_category=motion,
        path=f"/data/dynamic/{style}/images/{motion}/{case}.jpg",
        prediction_path=f"/predictions/{model}/{name}.mp4",
    )
    metrics = row["metrics"]
    metrics["motion_smoothness"]["raw"] = {"mse": mse, "ssim": np.exp(-mse / 900), "lpips": mse / 4000}
    metrics["optical_flow_aepe"]["raw"] = mse / 100
    metrics["motion_magnitude"]["raw"] = mse / 20


def write_run(folder: Path, count: int) -> None:
    """Write ``folder/run``, as if the ``count`` stand-in files under ``folder/videos`` had been scored."""
    rng = np.random.default_rng(0)
    settings = Settings.of(backend="classical")
    protocols = {name: str(settings.protocol(name, NO_WEIGHTS)) for name in METRICS}
    models = [f"model_{number}" for number in range(STORED_MODELS)]
    start = {"started": "", "models": models, "shard": 0, "shards": 1, "weights_folder": None, "meters": protocols}
    with open_writer(RunFolder(folder / "run"), protocols) as writer:
        writer.database.execute("PRAGMA synchronous = OFF")  # writing is not timed
        for number in range(count):
            case, model = divmod(number, STORED_MODELS)
            video = {"model": models[model], "case": f"image_dynamic_stylized_rigid_{case:04d}", "sample": ""}
            path = folder / "videos" / video["model"] / f"{video['case']}.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(number))
            video |= {"suite": "image_dynamic", "path": str(path), "stamp": video_stamp(path)}
            video["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
            writer.write([video], start, [video | _result(name, protocols[name], rng) for name in METRICS])


def _result(name: str, protocol: str, rng: np.random.Generator) -> dict:
    metric = METRICS[name]
    values = rng.random((len(metric.raw), (STORED_FRAMES - 1) // metric.stride))
    facts = dict.fromkeys(VIDEO_NUMBERS, 1.0) | {"frame_count": STORED_FRAMES, "codec": "h264"}
    series = {"names": " ".join(metric.raw), "first": metric.first, "stride": metric.stride, "raw": values.tobytes()}
    means = dict(zip(metric.raw, values.mean(axis=1), strict=True))
    return facts | series | means | {"metric": name, "protocol": protocol}


def write_videos(folder: Path, count: int, frame_count: int) -> None:
    """Write ``count`` copies of a small video that pans to and fro."""
    one_way = pan(frames=10, size=(192, 128))
    loop = [*one_way, *one_way[::-1]]
    video = encode_mp4((loop[t % len(loop)] for t in range(frame_count)), 16)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(video)
