"""Load, calibrate and rank 50 models × 5,000 cases of invented values, and weigh the reports.

python benchmarks/scale.py
"""

from __future__ import annotations

import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

MODELS, CASES = 50, 5000
SAMPLE = Path(__file__).parents[1] / "tests/data/made_up/reports/model_a_current"
MOTIONS = ("articulated", "deformable", "fluid", "rigid", "multi_motion")


def write_reports(folder: Path, models: int) -> None:
    """WorldAtlas report folders with rows of full size, the slowest source to read."""
    rng = np.random.default_rng(0)
    row = json.loads((SAMPLE / "per_sample_scores.jsonl").read_text(encoding="utf-8").splitlines()[0])
    metrics, hardness = row["metrics"], rng.lognormal(3, 1, CASES)
    for model in range(models):
        (report := folder / f"invented-{model:02d}").mkdir(parents=True)
        with (report / "per_sample_scores.jsonl").open("w", encoding="utf-8") as file:
            for case, mse in enumerate(hardness * rng.lognormal(model / MODELS, 0.5, CASES)):
                style, motion = ("photorealistic", "stylized")[case % 2], MOTIONS[case % 5]
                name = f"image_dynamic_{style}_{motion}_{case:04d}"
                row.update(sample_id=name, style=style, motion_category=motion)
                row.update(path=f"/data/dynamic/{style}/images/{motion}/{case}.jpg")
                row.update(prediction_path=f"/predictions/{report.name}/{name}.mp4")
                metrics["motion_smoothness"]["raw"] = {"mse": mse, "ssim": np.exp(-mse / 900), "lpips": mse / 4000}
                metrics["optical_flow_aepe"]["raw"], metrics["motion_magnitude"]["raw"] = mse / 100, mse / 20
                file.write(json.dumps(row) + "\n")


def analyse(folder: Path) -> tuple[dict[str, float], float]:
    """Seconds for each stage, and the peak memory of a fresh process in GB."""
    warnings.simplefilter("ignore")
    marks = [time.perf_counter()]
    import wa_lab as wa

    run = wa.load(folder)
    marks.append(time.perf_counter())
    result = wa.calibrate(run, resamples=1000)
    _ = result.clipped, result.kendall_tau
    marks.append(time.perf_counter())
    _ = result.old_leaderboard, result.new_leaderboard
    marks.append(time.perf_counter())
    stages = dict(zip(("load", "calibrate", "rank, old and new"), np.diff(marks), strict=True))
    return stages, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def command(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "wa_lab", *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - start


def show(name: str, value: float, target: float, unit: str) -> None:
    verdict = "met" if value < target else "MISSED"
    print(f"{name:<34}{value:7.2f} {unit:<3} {value / target:5.2f} of the target of {target:g} {unit}: {verdict}")


def main() -> None:
    from wa_lab.demo.showcase import score_demo

    with tempfile.TemporaryDirectory() as scratch:
        folder, totals = Path(scratch), {}
        for models in (MODELS // 10, MODELS):
            write_reports(folder / str(models), models)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                stages, peak = pool.submit(analyse, folder / str(models)).result()
            totals[models] = sum(stages.values())
        print(f"{MODELS} models × {CASES:,} cases: " + ", ".join(f"{name} {s:.1f} s" for name, s in stages.items()))
        show("in all", totals[MODELS], 30, "s")
        show("peak memory", peak, 2, "GB")
        show("time against a tenth of the models", totals[MODELS] / totals[MODELS // 10], 11, "×")
        for notebook in ("recalibrate", "leaderboard"):
            command("report", notebook, folder / str(MODELS), "--out", folder)
            show(f"{notebook} report", (folder / f"{notebook}.html").stat().st_size / 1e6, 15, "MB")
        score_demo(folder / "demo", "classical", progress=False)
        show("wa-lab --help, median of 5", np.median([command("--help") for _ in range(5)]), 0.5, "s")
        show(
            "wa-lab leaderboard on the demo",
            np.median([command("leaderboard", folder / "demo/run") for _ in range(5)]),
            2,
            "s",
        )


if __name__ == "__main__":
    main()
