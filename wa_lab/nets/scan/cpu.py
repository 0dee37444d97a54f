"""The selective scan compiled for the CPU, fused with its step size, softplus and orderings. See ``plain``.

Each thread owns a block of channels and walks all directions, so sums need no lock and do not depend on the
number of threads. Every innermost loop runs over channels and vectorizes, which calls to libm would prevent.
"""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from wa_lab.nets.cpu.threads import KERNEL, in_parallel
from wa_lab.nets.scan.plain import STATES, ScanInputs

f32 = np.float32
LOG2_E = f32(math.log2(math.e))
MAX_BLOCK, MIN_BLOCK = 256, 32


def cpu_scan(inputs: ScanInputs) -> Tensor:
    count, _, channels = inputs.tokens.shape
    threads = torch.get_num_threads()
    block = min(MAX_BLOCK, max(MIN_BLOCK, count * channels // threads // MIN_BLOCK * MIN_BLOCK))
    total = torch.zeros_like(inputs.tokens)
    arrays = [tensor.detach().numpy() for tensor in (*inputs, total)]

    def scan_block(task: tuple[int, int]) -> None:
        n, start = task
        _scan_block(*arrays, n, start, min(start + block, channels))

    in_parallel(scan_block, list(product(range(count), range(0, channels, block))))
    return total


@numba.njit(inline="always", **KERNEL)
def _exp2(x: Any) -> Any:
    """2ˣ for x ≤ 0, within 2e-7: a polynomial for the fraction, with the whole part added to its exponent bits."""
    x = f32(-60) if x < f32(-60) else x  # as good as zero, and its products stay clear of slow denormals
    shifted = f32(x + f32(1.5 * 2**23))  # rounds x, and leaves the whole number in the low bits
    r = x - (shifted - f32(1.5 * 2**23))
    tail = f32(5.55073375e-2) + r * (f32(9.67151297e-3) + r * f32(1.32647274e-3))
    power = f32(f32(1) + r * (f32(6.93146978e-1) + r * (f32(2.40222421e-1) + r * tail)))
    return np.int32(power.view(np.int32) + np.int32(shifted.view(np.int32) << 23)).view(f32)


@numba.njit(inline="always", **KERNEL)
def _softplus(x: Any) -> Any:
    """max(x, 0) + log(1 + t) with t = exp(−|x|), by the series of log(1 + t) = 2 artanh(t / (2 + t))."""
    t = _exp2(-abs(x) * LOG2_E)
    z = t / (f32(2) + t)
    q = z * z
    series = f32(2 / 7) + q * (f32(2 / 9) + q * (f32(2 / 11) + q * f32(2 / 13)))
    return (f32(0) if x < f32(0) else x) + z * (f32(2) + q * (f32(2 / 3) + q * (f32(2 / 5) + q * series)))


@numba.njit(**KERNEL)
def _scan_block(
    tokens: np.ndarray,
    selections: np.ndarray,
    step_weight: np.ndarray,
    step_bias: np.ndarray,
    rates: np.ndarray,
    skip: np.ndarray,
    reads: np.ndarray,
    writes: np.ndarray,
    total: np.ndarray,
    n: int,
    start: int,
    stop: int,
) -> None:
    """Add channels ``start:stop`` of sequence ``n``'s result to ``total``."""
    width, rank = stop - start, step_weight.shape[1]
    step, drive, y = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    for k in range(len(reads)):
        weight, rates2 = step_weight[k, :, start:stop].copy(), rates[k, :, start:stop] * LOG2_E
        bias, d = step_bias[k, start:stop], skip[k, start:stop]
        state = np.zeros((STATES, width), f32)
        for t in range(reads.shape[1]):
            u, selection = tokens[n, reads[k, t], start:stop], selections[n, reads[k, t], k]
            for e in range(width):
                step[e] = bias[e]
            for r in range(rank):
                delta = selection[r]
                for e in range(width):
                    step[e] += delta * weight[r, e]
            for e in range(width):
                step[e] = _softplus(step[e])
            for e in range(width):
                drive[e] = step[e] * u[e]
                y[e] = d[e] * u[e]
            for s in range(STATES):
                b, c = selection[rank + s], selection[rank + STATES + s]
                for e in range(width):
                    value = _exp2(step[e] * rates2[s, e]) * state[s, e] + b * drive[e]
                    state[s, e] = value
                    y[e] += c * value
            out = total[n, writes[k, t], start:stop]
            for e in range(width):
                out[e] += y[e]
