"""Time the official backend beside its floor, the original's schedule, or another checkout.

    python -m benchmarks.speed [--sizes 832x480 1280x720] [--metrics aepe smoothness] [--device cuda]
    python -m benchmarks.speed --against ../older_checkout --skip baseline fast

The ways take turns, each in a process of its own, on seeded weights, which take as long as the published ones.
Needs Linux. Exits with 1 if a target is missed. docs/methods.md explains the method.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import skimage.data
import torch

from benchmarks.speed_floor import ceiling, needed_gflop
from tests.seeded import write_seeded_checkpoints
from wa_lab.nets import devices
from wa_lab.scoring.jobs import WORKER_ENVIRONMENT
from wa_lab.video.preview import encode_mp4

ROOT = Path(__file__).parents[1]
METRICS = ("aepe", "smoothness")
#: The checkout that each way imports.
WAYS = {"reference": ROOT, "baseline": ROOT, "fast": ROOT}
FRAMES = 81
#: Pairs or windows in a turn, on a CPU and on a GPU.
STEPS = {"cpu": {"aepe": 6, "smoothness": 2}, "cuda": {"aepe": FRAMES - 1, "smoothness": FRAMES // 2}}


def write_clip(path: Path, width: int, height: int) -> None:
    scene = cv2.resize(skimage.data.astronaut(), (width + 2 * FRAMES, height + FRAMES))
    path.write_bytes(encode_mp4((scene[t : t + height, 2 * t : 2 * t + width].copy() for t in range(FRAMES)), fps=16))


def take_turns(folder: Path, device: torch.device, metric: str, ways: dict[str, Path], rounds: int) -> dict[str, Any]:
    """Each way's results, one for each round."""
    with ExitStack() as stack:
        processes = {}
        for way, checkout in ways.items():
            case = (folder, device, metric, way, STEPS[device.type][metric])
            command = [sys.executable, ROOT / "benchmarks" / "speed_case.py", *map(str, case)]
            environment = os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": str(checkout)}
            process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            processes[way] = stack.enter_context(process)
            answer(way, process)
        turns = [{way: answer(way, process, b"\n") for way, process in processes.items()} for _ in range(rounds)]
    return {way: [turn[way] for turn in turns] for way in ways}


def answer(way: str, process: Any, request: bytes = b"") -> Any:
    os.write(process.stdin.fileno(), request)
    return json.loads(process.stdout.readline() or sys.exit(f"The way {way!r} ended with the error above."))


def drift(values: dict[str, Any], reference: dict[str, Any]) -> float:
    """The largest difference of a raw value on any step: relative, and absolute for SSIM."""
    names = values.keys() - {"mse_blend", "mse_wrapped"}
    scales = {name: 1 if name == "ssim" else np.array(reference[name]) for name in names}
    return max(np.abs(np.subtract(values[name], reference[name]) / scales[name]).max() for name in names)


def summaries(results: dict[str, Any], floor: float) -> Iterator[dict[str, Any]]:
    reference = results["reference"]
    for way, turns in results.items():
        seconds, last = np.array([turn["seconds"] for turn in turns]), turns[-1]
        ratios = seconds / [turn["seconds"] for turn in reference]
        yield {
            "way": way,
            "seconds": np.median(seconds),
            "× floor": np.median(seconds) / floor,
            "× reference": np.median(ratios),
            "range": f"{ratios.min():.2f} to {ratios.max():.2f}",
            "CPU s": np.median([turn["cpu_seconds"] for turn in turns]),
            "peak GB": last["peak_gb"],
            "drift": drift(last["values"], reference[-1]["values"]),
            "busy": 1 - last["shares"].get("decoding and upload", np.nan),
            "scan": last["scan"] or "",
        }


def measure(
    device: torch.device, sizes: Sequence[str], metrics: Sequence[str], ways: dict[str, Path], rounds: int
) -> pd.DataFrame:
    """A row for each size, metric and way. ``seconds`` is for one pair or window."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_seeded_checkpoints(scratch)
        for size, metric in product(sizes, metrics):
            width, height = map(int, size.split("x"))
            write_clip(folder / "clip.mp4", width, height)
            with devices.exact_float32(device):
                rate = ceiling(device, devices.number_format(metric, device, "reference"))
            needed = needed_gflop(metric, width, height)
            print(f"{metric} at {size}: {needed:.0f} GFLOP needed, ceiling {rate:.0f} GFLOP/s", file=sys.stderr)
            results = take_turns(folder, device, metric, ways, rounds)
            shares = results["reference"][-1]["shares"]
            print("  " + ", ".join(f"{stage} {share:.0%}" for stage, share in shares.items()), file=sys.stderr)
            rows += [{"size": size, "metric": metric} | row for row in summaries(results, needed / rate)]
    return pd.DataFrame(rows)


def missed_targets(table: pd.DataFrame, device_type: str) -> list[str]:
    """A sentence for each target that the table has a figure for, and misses."""
    targets = [
        ("1920x1080", metric, "reference", "peak GB", 0, 10 if device_type == "cpu" else 16) for metric in METRICS
    ]
    if device_type == "cpu":
        targets += [("832x480", metric, "reference", "peak GB", 0, 3) for metric in METRICS]
    else:
        for metric, gain in zip(METRICS, (10, 3), strict=True):
            targets.append(("1280x720", metric, "baseline", "× reference", gain, np.inf))
            targets.append(("1280x720", metric, "reference", "busy", 0.85, 1))
    figures = table.set_index(["size", "metric", "way"]).to_dict("index")
    return [
        f"Missed: {' '.join(case)} has {column} {figure:.2f}, and the target is from {low} to {high}."
        for *case, column, low, high in targets
        if tuple(case) in figures and not low <= (figure := figures[tuple(case)][column]) <= high
    ]


def report(table: pd.DataFrame, device_type: str) -> bool:
    """Print the table and the targets that it misses. True if there are none."""
    missed = missed_targets(table, device_type)
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format), *missed, sep="\n")
    return not missed


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", default=["832x480"], metavar="WxH")
    parser.add_argument("--metrics", nargs="+", default=METRICS, choices=METRICS)
    parser.add_argument("--skip", nargs="+", default=[], choices=["baseline", "fast"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="time this checkout too, as the way 'other'")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device")
    options = parser.parse_args(arguments)
    ways = {way: checkout for way, checkout in WAYS.items() if way not in options.skip}
    if options.against:
        ways["other"] = options.against.expanduser().resolve()
        if not (ways["other"] / "wa_lab").is_dir():  # Python would quietly import the installed one
            parser.error(f"{options.against} is not a checkout of wa_lab")
    device = devices.choose_device(options.device)
    table = measure(device, options.sizes, options.metrics, ways, options.rounds)
    print(f"{devices.device_name(device)}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    return 0 if report(table, device.type) else 1


if __name__ == "__main__":
    sys.exit(main())
