"""Time the official backend against the machine's convolution ceiling and against the original's schedule.

    python -m benchmarks.speed [--sizes 832x480 1280x720] [--metrics aepe smoothness] [--device cuda]

Every case runs in a process of its own, on seeded weights, which take as long as the published ones.
Needs Linux. Exits with 1 if a target is missed. docs/performance.md explains the method.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import skimage.data
import torch

from benchmarks.speed_baseline import FlowBaseline, SmoothnessBaseline
from benchmarks.speed_stages import Stages
from tests.seeded import write_seeded_checkpoints
from wa_lab.errors import WaLabWarning
from wa_lab.metrics.backends import open_meter
from wa_lab.nets.cpu.memory import reusing_memory
from wa_lab.nets.devices import choose_device, device_name
from wa_lab.nets.layers import conv
from wa_lab.scoring.jobs import WORKER_ENVIRONMENT
from wa_lab.video.decode import read_frames
from wa_lab.video.preview import encode_mp4

WAYS = ("baseline", "reference", "fast")
#: GFLOP of direct convolutions and matrix products that one pair or window needs, per pixel of the frame.
NEEDED = {"aepe": 204 / (832 * 480), "smoothness": 1545 / (832 * 480)}
FRAMES = 81
#: Pairs or windows timed on a CPU, by the baseline and by the product. A GPU gets the whole clip.
CPU_STEPS = {"aepe": (4, 16), "smoothness": (2, 6)}


@dataclass
class Timing:
    seconds: float  # per pair or window
    peak_gb: float  # resident memory on a CPU; reserved memory on CUDA
    values: dict[str, Any]
    shares: dict[str, float]


@reusing_memory()
def ceiling(device: torch.device, dtype: torch.dtype) -> float:
    """The best GFLOP/s that one of torch's own 3 × 3 convolutions reaches, on shapes that suit it."""
    rates = []
    for channels, height, width in ((128, 120, 208), (128, 60, 104), (256, 30, 52)):
        layer = conv(channels, channels).requires_grad_(False).to(device, dtype)
        maps = torch.randn(2 if device.type == "cpu" else 128, channels, height, width).to(device, dtype)
        maps = maps.contiguous(memory_format=torch.channels_last)
        for _ in range(30):
            start = time.perf_counter()
            layer(maps)[0, 0, 0, 0].item()
            rates.append(2 * 9 * channels * maps.numel() / (time.perf_counter() - start) / 1e9)
    return max(rates)


def write_clip(path: Path, size: tuple[int, int]) -> None:
    width, height = size
    scene = cv2.resize(skimage.data.astronaut(), (width + 2 * FRAMES, height + FRAMES))
    path.write_bytes(encode_mp4((scene[t : t + height, 2 * t : 2 * t + width].copy() for t in range(FRAMES)), fps=16))


def time_case(folder: Path, device: torch.device, size: tuple[int, int], metric: str, way: str) -> Timing:
    warnings.simplefilter("ignore", WaLabWarning)  # that seeded weights are not the published ones
    stride, on_cpu = 1 if metric == "aepe" else 2, device.type == "cpu"
    steps = CPU_STEPS[metric][way != "baseline"] if on_cpu else (FRAMES - 1) // stride
    clip = folder / "clip.mp4"
    meter: Any
    if way == "baseline":
        meter = (FlowBaseline if metric == "aepe" else SmoothnessBaseline)(folder, device)
    else:
        meter = open_meter(metric, weights=folder, device=str(device), precision=way)
    side = 256 if metric == "aepe" else 64
    meter.measure(np.zeros((stride + 1, side, side, 3), np.uint8) if on_cpu else read_frames(clip))

    stages = None if way == "baseline" else Stages(meter)
    start = time.perf_counter()
    values = meter.measure(islice(read_frames(clip), steps * stride + 1))
    seconds = (time.perf_counter() - start) / steps
    return Timing(seconds, peak_memory(device) / 1e9, values, stages.shares() if stages else {})


def peak_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    # getrusage would count the parent's memory too.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def time_in_thread(*case: Any) -> Timing:
    """Scoring measures on a thread other than the main one, which matters to the allocator."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(time_case, *case).result()


def targets(
    device: torch.device, size: tuple[int, int], metric: str, timings: dict[str, Timing], floor: float
) -> Iterator[tuple[str, float, str, float]]:
    """Each ratio that has a target at this size: its name, its value, and what it should be at least or at most."""
    product = timings["reference"]
    speedups = {"cpu": ((832, 480), 3), "cuda": ((1280, 720), 10 if metric == "aepe" else 3)}
    target_size, speedup = speedups.get(device.type, (None, 0))
    if size == target_size and "baseline" in timings:
        yield "baseline / reference", timings["baseline"].seconds / product.seconds, "≥", speedup
    if size == target_size and device.type == "cuda":
        yield "share of time inside batches", 1 - product.shares["decoding and upload"], "≥", 0.85
    if size == target_size and device.type == "cpu":
        yield "reference / floor", product.seconds / floor, "≤", 1.35 if metric == "aepe" else 2
        yield "peak GB", product.peak_gb, "≤", 3
        if "fast" in timings:
            yield "reference / fast", product.seconds / timings["fast"].seconds, "≥", 1.5
    if size == (1920, 1080):
        yield "peak GB", product.peak_gb, "≤", 10 if device.type == "cpu" else 16


def differences(timing: Timing, reference: Timing) -> str:
    """The largest difference of each raw value on the steps that both measured: relative, and absolute for SSIM."""
    parts = []
    for name in sorted(timing.values.keys() - {"mse_blend", "mse_wrapped"}):
        pairs = zip(timing.values[name], reference.values[name], strict=False)
        parts.append(f"{name} {max(abs(a - b) / (1 if name == 'ssim' else b) for a, b in pairs):.0e}")
    return ", ".join(parts)


def report(device: torch.device, size: tuple[int, int], metric: str, timings: dict[str, Timing], rate: float) -> bool:
    floor, product = NEEDED[metric] * size[0] * size[1] / rate, timings["reference"]
    print(f"\n{metric} at {size[0]}×{size[1]}: floor {floor:.3g} s")
    for way, timing in timings.items():
        line = f"  {way:9} {timing.seconds:7.3g} s  {timing.seconds / floor:5.2f} × floor"
        line += f"  {timing.seconds / product.seconds:5.2f} × reference  {timing.peak_gb:5.2f} GB"
        print(line if timing is product else f"{line}  differs by {differences(timing, product)}")
    print("  stages: " + ", ".join(f"{stage} {share:.0%}" for stage, share in product.shares.items()))
    verdicts = []
    for name, value, sign, target in targets(device, size, metric, timings, floor):
        verdicts.append(value >= target if sign == "≥" else value <= target)
        print(f"  {'met' if verdicts[-1] else 'MISSED'}: {name} = {value:.2f}, target {sign} {target}")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", default=["832x480", "1280x720"], metavar="WxH")
    parser.add_argument("--metrics", nargs="+", default=list(NEEDED), choices=list(NEEDED))
    parser.add_argument("--skip", nargs="+", default=[], choices=["baseline", "fast"])
    parser.add_argument("--device")
    options = parser.parse_args()
    device = choose_device(options.device)
    sizes = [(int(width), int(height)) for width, height in (size.split("x") for size in options.sizes)]

    os.environ.update(WORKER_ENVIRONMENT)
    results, rates = {}, []
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, pool:
        folder = write_seeded_checkpoints(scratch)
        for size, metric in ((size, metric) for size in sizes for metric in options.metrics):
            write_clip(folder / "clip.mp4", size)
            timings = results[size, metric] = {}
            for way in (way for way in WAYS if way not in options.skip):
                print(f"timing {way} {metric} at {size[0]}×{size[1]}", file=sys.stderr)
                timings[way] = pool.submit(time_in_thread, folder, device, size, metric, way).result()
                rates.append(ceiling(device, torch.float32))

    print(f"{device_name(device)}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"float32 ceiling {max(rates):.0f} GFLOP/s (the slowest of {len(rates)} probes reached {min(rates):.0f})")
    print(f"bfloat16 ceiling {ceiling(device, torch.bfloat16):.0f} GFLOP/s")
    verdicts = [report(device, size, metric, timings, max(rates)) for (size, metric), timings in results.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
