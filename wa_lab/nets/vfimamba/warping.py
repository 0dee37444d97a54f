"""Backward warping, in plain torch and compiled for the CPU."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wa_lab.nets import kernels
from wa_lab.nets.cpu.threads import in_parallel, kernel
from wa_lab.nets.cpu.vectors import LANES, load, store
from wa_lab.nets.layers import to_cells, to_maps

ROWS_PER_TASK = 32
#: Up to this many channels, as in a picture, single numbers are faster than a vector that is mostly empty.
FEW_CHANNELS = 4


def warp(maps: Tensor, flow: Tensor) -> Tensor:
    """Sample ``maps`` (N×C×H×W) bilinearly at each pixel plus its ``flow`` (N×2×H×W), clamped to the border.

    The arithmetic is float32 whatever the maps' type. The result is in channels-last memory.
    """
    sample = warp_for(maps.device)
    return sample(maps.float(), flow).to(maps.dtype, memory_format=torch.channels_last)


def warp_for(device: torch.device) -> Callable[[Tensor, Tensor], Tensor]:
    """The kernel on a CPU if it is switched on and right, and otherwise the plain warp."""
    usable = device.type == "cpu" and kernels.switched_on() and warp_works()
    return cpu_warp if usable else plain_warp


@cache
def warp_works() -> bool:
    """Try the kernel on sizes that end in a part task and a part vector, with flow that crosses every border."""

    def trial() -> tuple[Tensor, Tensor]:
        generator = torch.Generator().manual_seed(0)
        shape = (2, 2 + LANES + 3, ROWS_PER_TASK + 5, 13)
        values = torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")
        flow = 4 * values[:, :2]
        maps, pictures = values[:, 2:], values[:, -3:]
        results = [cpu_warp(maps, flow), cpu_warp(pictures, flow)]
        expected = [plain_warp(maps.double(), flow.double()), plain_warp(pictures.double(), flow.double())]
        return torch.cat(results, dim=1), torch.cat(expected, dim=1)

    return kernels.passes("The warp kernel", trial)


def plain_warp(maps: Tensor, flow: Tensor) -> Tensor:
    height, width = maps.shape[-2:]
    x = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / ((width - 1) / 2)
    y = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / ((height - 1) / 2)
    return F.grid_sample(maps, torch.stack([x, y], dim=-1), padding_mode="border", align_corners=True)


def cpu_warp(maps: Tensor, flow: Tensor) -> Tensor:
    """On a CPU, ``grid_sample`` gives each image one thread, and gathers each channel separately."""
    cells = to_cells(maps.detach()).contiguous().numpy()
    shifts = flow.detach().contiguous().numpy()
    warped = maps.new_empty(cells.shape)
    out = warped.numpy()
    tasks = list(product(range(len(cells)), range(0, cells.shape[1], ROWS_PER_TASK)))
    in_parallel(lambda task: _warp_rows(cells, shifts, out, *task), tasks)
    return to_maps(warped)


@kernel
def _mix(a: Any, b: Any, c: Any, d: Any, across: float, down: float) -> Any:
    """The bilinear mix of two upper and two lower corners, which are numbers or vectors."""
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)


@kernel
def _warp_rows(cells: np.ndarray, shifts: np.ndarray, out: np.ndarray, n: int, first: int) -> None:
    _, height, width, channels = cells.shape
    source, target = cells[n].ravel(), out[n].ravel()
    for row in range(first, min(first + ROWS_PER_TASK, height)):
        for column in range(width):
            x, y = column + shifts[n, 0, row, column], row + shifts[n, 1, row, column]
            x, y = min(x if x > 0 else 0.0, width - 1.0), min(y if y > 0 else 0.0, height - 1.0)  # NaN goes to 0
            left, top = int(x), int(y)
            across, down = np.float32(x - left), np.float32(y - top)
            right, below = channels * (left < width - 1), width * channels * (top < height - 1)
            corner, pixel = (top * width + left) * channels, (row * width + column) * channels
            if channels <= FEW_CHANNELS:
                for channel in range(channels):
                    at = corner + channel
                    a, b = source[np.uint64(at)], source[np.uint64(at + right)]
                    c, d = source[np.uint64(at + below)], source[np.uint64(at + below + right)]
                    target[np.uint64(pixel + channel)] = _mix(a, b, c, d, across, down)
                continue
            for channel in range(0, channels, LANES):
                at, count = corner + channel, channels - channel
                a, b = load(source, at, count), load(source, at + right, count)
                c, d = load(source, at + below, count), load(source, at + below + right, count)
                store(target, pixel + channel, count, _mix(a, b, c, d, across, down))
