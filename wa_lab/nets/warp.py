"""Backward warping, in plain torch and compiled for the CPU."""

from __future__ import annotations

from itertools import product

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wa_lab.nets.cpu.threads import KERNEL, in_parallel
from wa_lab.nets.layers import to_cells, to_maps

ROWS_PER_TASK = 32


def warp(maps: Tensor, flow: Tensor) -> Tensor:
    """Sample ``maps`` (N×C×H×W) bilinearly at each pixel plus its ``flow`` (N×2×H×W), clamped to the border.

    The arithmetic is float32 whatever the maps' type. The result is in channels-last memory.
    """
    sample = cpu_warp if maps.device.type == "cpu" else plain_warp
    return sample(maps.float(), flow).to(maps.dtype, memory_format=torch.channels_last)


def plain_warp(maps: Tensor, flow: Tensor) -> Tensor:
    height, width = maps.shape[-2:]
    x = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / ((width - 1) / 2)
    y = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / ((height - 1) / 2)
    return F.grid_sample(maps, torch.stack([x, y], dim=-1), padding_mode="border", align_corners=True)


def cpu_warp(maps: Tensor, flow: Tensor) -> Tensor:
    """On a CPU, ``grid_sample`` gives each image one thread, and gathers each channel separately."""
    cells, shifts = (to_cells(tensor.detach()).contiguous().numpy() for tensor in (maps, flow))
    warped = torch.empty(cells.shape)
    out = warped.numpy()
    tasks = list(product(range(len(cells)), range(0, cells.shape[1], ROWS_PER_TASK)))
    in_parallel(lambda task: _warp_rows(cells, shifts, out, *task), tasks)
    return to_maps(warped)


@numba.njit(**KERNEL)
def _warp_rows(cells: np.ndarray, shifts: np.ndarray, out: np.ndarray, n: int, first: int) -> None:
    _, height, width, channels = cells.shape
    for row in range(first, min(first + ROWS_PER_TASK, height)):
        for column in range(width):
            x, y = column + shifts[n, row, column, 0], row + shifts[n, row, column, 1]
            x, y = min(x if x > 0 else 0.0, width - 1.0), min(y if y > 0 else 0.0, height - 1.0)  # NaN goes to 0
            left, top = int(x), int(y)
            right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
            across, down = np.float32(x - left), np.float32(y - top)
            a, b, c, d = cells[n, top, left], cells[n, top, right], cells[n, bottom, left], cells[n, bottom, right]
            pixel = out[n, row, column]
            for e in range(channels):
                upper, lower = a[e] + across * (b[e] - a[e]), c[e] + across * (d[e] - c[e])
                pixel[e] = upper + down * (lower - upper)
