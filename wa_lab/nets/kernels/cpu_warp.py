"""Backward warping, compiled for the CPU. See ``layers.plain_warp``."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from torch import Tensor

from wa_lab.nets.kernels.threads import in_parallel, kernel
from wa_lab.nets.kernels.vectors import LANES, load, store
from wa_lab.nets.layers import to_cells, to_maps

ROWS_PER_TASK = 32
#: Up to this many channels, as in a picture, single numbers are faster than a vector that is mostly empty.
FEW_CHANNELS = 4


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
