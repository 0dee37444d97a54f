"""One timed meter in a process of its own: case.py FOLDER DEVICE METRIC WAY STEPS.

It measures FOLDER/clip.npy once for each line that it reads, and prints the result as JSON. The way "other" runs with
another checkout on its path, so this file's top imports only what release 1.2 has too.
"""

from __future__ import annotations

import json
import re
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from wa_lab.errors import WaLabWarning
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.nets import devices

#: A CPU warms up on a corner of the clip with this side.
WARM_UP_SIDE = {"aepe": 256, "smoothness": 64}
#: The memory that the way "capped" may take of a card.
CAP_BYTES = 16e9


def open_way(folder: Path, device: str, metric: str, way: str) -> Any:
    """Return the meter of a way, having changed this process as the way needs."""
    if way == "baseline":
        from benchmarks.speed.baseline import BASELINES

        return BASELINES[metric](folder, torch.device(device))
    if way == "capped":
        total = torch.cuda.mem_get_info(device)[1]
        torch.cuda.set_per_process_memory_fraction(min(1.0, CAP_BYTES / total), device)
    torch.backends.cudnn.benchmark = way == "cudnn.benchmark"
    if way.startswith("float32"):
        devices.number_format = lambda *_: torch.float32
    precision = "fast" if way == "fast" else "reference"
    meter = Settings.of(weights=folder, device=device, precision=precision).meter(metric)
    if way == "float32, planar":
        use_planar_convolutions(meter.networks)
    return meter


def use_planar_convolutions(networks: list[torch.nn.Module]) -> None:
    """Give every convolution its operands with the channels first. Turning an input over counts in the time."""
    for network in networks:
        network.to(memory_format=torch.contiguous_format)

    def planar(convolve: Any) -> Any:
        return lambda maps, *rest, **options: convolve(maps.contiguous(), *rest, **options)

    F.conv2d, F.conv_transpose2d = planar(F.conv2d), planar(F.conv_transpose2d)


def warm_up(meter: Any, frames: np.ndarray, device: str, metric: str) -> None:
    """Compile the kernels. A GPU gets the whole clip, since it chooses its algorithms by size."""
    if device == "cpu":
        side = WARM_UP_SIDE[metric]
        frames = frames[: METRICS[metric].stride + 1, :side, :side]
    meter.measure(frames)


def peak_bytes(device: str) -> int:
    """Return reserved memory on CUDA, and resident memory on a CPU, where getrusage would count the parent's too."""
    if device.startswith("cuda"):
        return torch.cuda.max_memory_reserved(device)
    status = Path("/proc/self/status").read_text()
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
    return 1024 * int(kibibytes)


def timed_turn(meter: Any, frames: np.ndarray, steps: int) -> dict[str, Any]:
    """Measure ``steps`` pairs or windows, and return the values and the time of one step."""
    start = time.perf_counter()
    cpu_start = time.process_time()
    values = meter.measure(frames)
    return {
        "seconds": (time.perf_counter() - start) / steps,
        "cpu_seconds": (time.process_time() - cpu_start) / steps,
        "values": {name: [float(value) for value in column] for name, column in values.items()},
    }


def answer(result: dict[str, Any]) -> None:
    torch.cuda.empty_cache()  # the other ways size their batches to the free memory
    print(json.dumps(result), flush=True)


def serve(folder: Path, device: str, metric: str, way: str, steps: int) -> None:
    frames = np.load(folder / "clip.npy", mmap_mode="r")[: steps * METRICS[metric].stride + 1]
    meter = open_way(folder, device, metric, way)
    warm_up(meter, frames, device, metric)
    stages = scan = None
    if way == "reference":
        from benchmarks.speed.stages import Stages
        from wa_lab.nets.kernels.checked import scan_for

        stages = Stages(meter)
        scan = scan_for(meter.device).__name__ if metric == "smoothness" else None
    answer({})

    for _ in sys.stdin:
        if stages:
            stages.restart()
        turn = timed_turn(meter, frames, steps)
        turn["shares"] = stages.shares() if stages else {}
        turn["scan"] = scan
        turn["peak_gb"] = peak_bytes(device) / 1e9
        answer(turn)


def main(folder: str, device: str, metric: str, way: str, steps: str) -> None:
    with devices.exact_float32(torch.device(device)):  # for the baseline, which cuDNN would otherwise give TF32
        serve(Path(folder), device, metric, way, int(steps))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*is not the published", WaLabWarning)
    main(*sys.argv[1:])
