"""One timed meter in a process of its own: case.py FOLDER DEVICE METRIC WAY STEPS.

It measures FOLDER/clip.mp4 once for each line that it reads, and prints the result as JSON. The way "other" runs with
another checkout on its path, so this file's top imports only what release 1.1 has too.
"""

from __future__ import annotations

import json
import re
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from wa_lab.errors import WaLabWarning
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.video.decode import read_frames

#: A CPU warms up on a corner of the clip with this side.
WARM_UP_SIDE = {"aepe": 256, "smoothness": 64}


def open_way(folder: Path, device: str, metric: str, way: str) -> Any:
    if way == "baseline":
        from benchmarks.speed.baseline import BASELINES

        return BASELINES[metric](folder, torch.device(device))
    precision = "fast" if way == "fast" else "reference"
    return Settings.of(weights=folder, device=device, precision=precision).meter(metric)


def warm_up(meter: Any, clip: Path, device: str, metric: str) -> None:
    """Compile the kernels. A GPU gets the whole clip, since it chooses its algorithms by size."""
    frames = read_frames(clip)
    if device == "cpu":
        side = WARM_UP_SIDE[metric]
        one_step = islice(frames, METRICS[metric].stride + 1)
        frames = (frame[:side, :side].copy() for frame in one_step)
    meter.measure(frames)


def peak_bytes(device: str) -> int:
    """Return reserved memory on CUDA, and resident memory on a CPU, where getrusage would count the parent's too."""
    if device.startswith("cuda"):
        return torch.cuda.max_memory_reserved(device)
    status = Path("/proc/self/status").read_text()
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
    return 1024 * int(kibibytes)


def timed_turn(meter: Any, clip: Path, metric: str, steps: int) -> dict[str, Any]:
    """Measure the first ``steps`` pairs or windows, and return the values and the time of one step."""
    frames = islice(read_frames(clip), steps * METRICS[metric].stride + 1)
    start = time.perf_counter()
    cpu_start = time.process_time()
    values = meter.measure(frames)
    return {
        "seconds": (time.perf_counter() - start) / steps,
        "cpu_seconds": (time.process_time() - cpu_start) / steps,
        "values": {name: [float(value) for value in column] for name, column in values.items()},
        "scan": getattr(meter, "provenance", {}).get("scan"),
    }


def answer(result: dict[str, Any]) -> None:
    torch.cuda.empty_cache()  # the other ways size their batches to the free memory
    print(json.dumps(result), flush=True)


def serve(folder: Path, device: str, metric: str, way: str, steps: int) -> None:
    clip = folder / "clip.mp4"
    meter = open_way(folder, device, metric, way)
    warm_up(meter, clip, device, metric)
    stages = None
    if way == "reference":
        from benchmarks.speed.stages import Stages

        stages = Stages(meter)
    answer({})

    for _ in sys.stdin:
        if stages:
            stages.restart()
        turn = timed_turn(meter, clip, metric, steps)
        turn["shares"] = stages.shares() if stages else {}
        turn["peak_gb"] = peak_bytes(device) / 1e9
        answer(turn)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*is not the published", WaLabWarning)
    folder, device, metric, way, steps = sys.argv[1:]
    with ThreadPoolExecutor(1) as thread:  # as in scoring; the allocator treats the main thread differently
        thread.submit(serve, Path(folder), device, metric, way, int(steps)).result()
