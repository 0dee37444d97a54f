"""Rounds in which several ways of measuring one clip take turns."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import skimage.data
import torch

from benchmarks.harness import ROOT, FrameSize, environment_of
from benchmarks.speed.floor import ceiling, needed_gflop
from benchmarks.speed.summary import Turn, summarize
from tests.seeded import write_seeded_checkpoints
from wa_lab.nets import devices
from wa_lab.scoring.workers import WORKER_ENVIRONMENT

METRICS = ("aepe", "smoothness")
#: The checkout that each way imports.
WAYS = {"reference": ROOT, "baseline": ROOT, "fast": ROOT}
#: Further ways on a GPU: within 16 GB of the card, with cuDNN's search for algorithms, and in either memory layout.
GPU_WAYS = dict.fromkeys(["capped", "cudnn.benchmark", "float32, channels last", "float32, planar"], ROOT)
FRAMES = 81
#: Pairs or windows in a turn, on a CPU and on a GPU.
STEPS = {"cpu": {"aepe": 6, "smoothness": 2}, "cuda": {"aepe": FRAMES - 1, "smoothness": FRAMES // 2}}
CASE = Path(__file__).with_name("case.py")


def measure(
    device: torch.device, sizes: Sequence[FrameSize], metrics: Sequence[str], ways: dict[str, Path], rounds: int
) -> pd.DataFrame:
    """Return a row of ``summarize`` for each size, metric and way. The shares of the stages go to standard error."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_seeded_checkpoints(scratch)
        for size, metric in product(sizes, metrics):
            write_clip(folder / "clip.npy", size)
            with devices.exact_float32(device):
                rate = ceiling(device, devices.number_format(metric, device, "reference"))
            needed = needed_gflop(metric, size.width, size.height)
            print(f"{metric} at {size}: {needed:.0f} GFLOP needed, ceiling {rate:.0f} GFLOP/s", file=sys.stderr)

            turns = take_turns(folder, device, metric, ways, rounds)
            shares = turns["reference"][-1]["shares"]
            print("  " + ", ".join(f"{stage} {share:.0%}" for stage, share in shares.items()), file=sys.stderr)
            for way, own in turns.items():
                figures = summarize(own, turns["reference"], floor=needed / rate)
                rows.append({"size": str(size), "metric": metric, "way": way} | figures)
    return pd.DataFrame(rows)


def write_clip(path: Path, size: FrameSize) -> None:
    """Write the frames of a pan over a photograph. Decoding has benchmarks of its own."""
    width, height = size
    scene = cv2.resize(skimage.data.astronaut(), (width + 2 * FRAMES, height + FRAMES))
    np.save(path, [scene[t : t + height, 2 * t : 2 * t + width] for t in range(FRAMES)])


def take_turns(
    folder: Path, device: torch.device, metric: str, ways: dict[str, Path], rounds: int
) -> dict[str, list[Turn]]:
    """Return each way's results, one for each round."""
    steps = STEPS[device.type][metric]
    turns: dict[str, list[Turn]] = {way: [] for way in ways}
    with ExitStack() as stack:
        processes = {}
        for way, checkout in ways.items():
            command = [sys.executable, "-P", str(CASE), str(folder), str(device), metric, way, str(steps)]
            environment = environment_of(checkout) | WORKER_ENVIRONMENT
            process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            processes[way] = stack.enter_context(process)
            _answer(way, process)  # it has warmed up
        for _ in range(rounds):
            for way, process in processes.items():
                os.write(process.stdin.fileno(), b"\n")
                turns[way].append(_answer(way, process))
    return turns


def _answer(way: str, process: Any) -> Turn:
    line = process.stdout.readline()
    if not line:
        sys.exit(f"The way {way!r} ended with the error above.")
    return json.loads(line)
