"""The selective scan compiled for the CPU, fused with its step size, softplus and orderings. See ``nets.scan``.

A block is one vector of channels. Each task owns some neighbouring blocks and walks all directions, so sums need no
lock and do not depend on the number of threads. Its blocks take turns on each chunk of tokens, whose pages they share.
"""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wa_lab.nets.kernels.threads import in_parallel, kernel
from wa_lab.nets.kernels.vectors import LANES, add_to_exponent, aligned, load, prefetch, store, where_less
from wa_lab.nets.scan import STATES, ScanInputs

LOG2_E = math.log2(math.e)
#: Tokens whose step sizes are computed together, a multiple of four. Unlike states, they do not wait for each other.
CHUNK = 8


def cpu_scan(inputs: ScanInputs) -> Tensor:
    count, _, channels = inputs.tokens.shape
    rows = [inputs.rates * LOG2_E, inputs.skip[:, None], inputs.step_bias[:, None], inputs.step_weight]
    padded = F.pad(torch.cat(rows, dim=1), (0, -channels % LANES))
    parameters = padded.unflatten(2, (-1, LANES)).permute(2, 0, 1, 3).contiguous()
    total = torch.zeros_like(inputs.tokens)
    tensors = (inputs.tokens, inputs.selections, parameters, inputs.reads, inputs.writes, total)
    arrays = [tensor.detach().numpy() for tensor in tensors]
    runs = np.array_split(np.arange(len(parameters)), min(len(parameters), torch.get_num_threads()))
    in_parallel(lambda task: _scan_blocks(*arrays, *task), list(product(range(count), runs)))
    return total


@kernel
def _exp2(x: Any) -> Any:
    """2ˣ for x ≤ 0, within 2e-7: a polynomial for the fraction, with the whole part added to its exponent bits."""
    x = where_less(x, -60, -60, x)  # as good as zero, and its products stay clear of slow denormals
    shifted = x + 1.5 * 2**23  # rounds x, and leaves the whole number in the low bits
    r = x - (shifted - 1.5 * 2**23)
    tail = 5.55073375e-2 + r * (9.67151297e-3 + r * 1.32647274e-3)
    return add_to_exponent(1 + r * (6.93146978e-1 + r * (2.40222421e-1 + r * tail)), shifted)


@kernel
def _softplus(x: Any) -> Any:
    """max(x, 0) + log(1 + t) with t = exp(−|x|), by the series of log(1 + t) = 2 artanh(t / (2 + t))."""
    t = _exp2(x * where_less(x, 0, LOG2_E, -LOG2_E))
    z = t / (2 + t)
    q = z * z
    series = 2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13)))
    return where_less(x, 0, 0, x) + z * (2 + q * (2 / 3 + q * (2 / 5 + q * series)))


@kernel
def _step_sizes(selected: np.ndarray, reads: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
    """Write Δ of the first ``CHUNK`` tokens of ``reads`` to ``steps``. Four tokens share each load of a weight."""
    rank, last = selected.shape[1] - 2 * STATES, len(reads) - 1
    for t in range(0, CHUNK, 4):
        t0, t1 = np.uint64(reads[min(t, last)]), np.uint64(reads[min(t + 1, last)])
        t2, t3 = np.uint64(reads[min(t + 2, last)]), np.uint64(reads[min(t + 3, last)])
        s0 = s1 = s2 = s3 = load(rows, (STATES + 1) * LANES, LANES)
        for r in range(rank):
            weights, column = load(rows, (STATES + 2 + r) * LANES, LANES), np.uint64(r)
            s0 = s0 + weights * selected[t0, column]
            s1 = s1 + weights * selected[t1, column]
            s2 = s2 + weights * selected[t2, column]
            s3 = s3 + weights * selected[t3, column]
        for offset, total in enumerate((s0, s1, s2, s3)):
            store(steps, (t + offset) * LANES, LANES, total)
    for at in range(0, CHUNK * LANES, LANES):
        store(steps, at, LANES, _softplus(load(steps, at, LANES)))


@kernel
def _scan_blocks(
    tokens: np.ndarray,
    selections: np.ndarray,
    parameters: np.ndarray,
    reads: np.ndarray,
    writes: np.ndarray,
    total: np.ndarray,
    n: int,
    blocks: np.ndarray,
) -> None:
    """Add some blocks of channels of sequence ``n``'s result to ``total``.

    ``parameters`` is blocks × K × rows × LANES. The rows are A · log₂ e, D, the step's bias and its weights.
    """
    _, length, channels = tokens.shape
    _, _, directions, width = selections.shape
    rank = width - 2 * STATES
    states = aligned(len(blocks) * STATES * LANES)
    steps = aligned(CHUNK * LANES)
    decays = aligned(STATES * LANES)
    for k in range(directions):
        selected = selections[n, :, k]
        states[:] = 0
        for first in range(0, length, CHUNK):
            chunk = range(first, min(first + CHUNK, length))
            for place, block in enumerate(blocks):
                rows, own = parameters[block, k], place * STATES * LANES
                origin, count = n * length * channels + block * LANES, channels - block * LANES
                _step_sizes(selected, reads[k, first:], rows, steps)
                for t in chunk:
                    later, token = min(t + CHUNK, length - 1), np.uint64(reads[k, t])
                    prefetch(tokens, origin + reads[k, later] * channels, LANES)
                    prefetch(total, origin + writes[k, later] * channels, LANES)
                    prefetch(selected, reads[k, later] * directions * width, width if place == 0 else 0)
                    u = load(tokens, origin + reads[k, t] * channels, count)
                    step, out = load(steps, (t - first) * LANES, LANES), origin + writes[k, t] * channels
                    drive, y = step * u, load(rows, STATES * LANES, LANES) * u
                    for s in range(STATES):  # in a loop of their own, more of these long chains overlap
                        store(decays, s * LANES, LANES, _exp2(step * load(rows, s * LANES, LANES)))
                    for s in range(STATES):
                        b, c = selected[token, np.uint64(rank + s)], selected[token, np.uint64(rank + STATES + s)]
                        state = load(decays, s * LANES, LANES) * load(states, own + s * LANES, LANES) + b * drive
                        store(states, own + s * LANES, LANES, state)
                        y = y + c * state
                    store(total, out, count, load(total, out, count) + y)
