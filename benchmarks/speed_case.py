"""One timed meter in a process of its own: speed_case.py FOLDER DEVICE METRIC WAY STEPS.

It measures FOLDER/clip.mp4 once for each line that it reads, and prints the result as JSON. The way "other" uses
only what every release of wa_lab has, so that PYTHONPATH may name another checkout.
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
from wa_lab.metrics.backends.official.meters import OfficialFlowMeter, OfficialSmoothnessMeter
from wa_lab.video.decode import read_frames


def open_way(folder: Path, device: str, metric: str, way: str) -> Any:
    if way == "baseline":
        from benchmarks.speed_baseline import FlowBaseline, SmoothnessBaseline

        return (FlowBaseline if metric == "aepe" else SmoothnessBaseline)(folder, torch.device(device))
    official = OfficialFlowMeter if metric == "aepe" else OfficialSmoothnessMeter
    return official(weights=folder, device=device, precision="fast" if way == "fast" else "reference")


def peak_bytes(device: str) -> int:
    """Reserved memory on CUDA, and resident memory on a CPU, where getrusage would count the parent's too."""
    if device.startswith("cuda"):
        return torch.cuda.max_memory_reserved(device)
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def serve(folder: Path, device: str, metric: str, way: str, steps: int) -> None:
    meter, stride, clip = open_way(folder, device, metric, way), 1 if metric == "aepe" else 2, folder / "clip.mp4"
    side = 256 if metric == "aepe" else 64
    small = (frame[:side, :side].copy() for frame in islice(read_frames(clip), stride + 1))
    meter.measure(small if device == "cpu" else read_frames(clip))
    stages = None
    if way == "reference":
        from benchmarks.speed_stages import Stages

        stages = Stages(meter)
    result: dict[str, Any] = {}
    while True:
        torch.cuda.empty_cache()  # the other ways size their batches to the free memory
        print(json.dumps(result), flush=True)
        if not sys.stdin.readline():
            return
        if stages:
            stages.restart()
        start, cpu_start = time.perf_counter(), time.process_time()
        values = meter.measure(islice(read_frames(clip), steps * stride + 1))
        result = {
            "seconds": (time.perf_counter() - start) / steps,
            "cpu_seconds": (time.process_time() - cpu_start) / steps,
            "peak_gb": peak_bytes(device) / 1e9,
            "values": {name: [float(value) for value in column] for name, column in values.items()},
            "shares": stages.shares() if stages else {},
            "scan": getattr(meter, "provenance", {}).get("scan"),
        }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*is not the published", WaLabWarning)
    with ThreadPoolExecutor(1) as thread:  # as in scoring; the allocator treats the main thread differently
        thread.submit(serve, Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4], int(sys.argv[5])).result()
