"""The selective scan compiled for the CPU, fused with its step size, softplus and orderings. See ``plain``.

Each task owns one vector of channels and walks all directions, so sums need no lock and do not depend on the
number of threads.
"""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wa_lab.nets.cpu.threads import in_parallel, kernel
from wa_lab.nets.cpu.vectors import LANES, add_to_exponent, aligned, load, prefetch, store, where_less
from wa_lab.nets.scan.plain import STATES, ScanInputs

LOG2_E = math.log2(math.e)
#: Tokens whose step sizes are computed together. They do not wait for each other, as the states do.
CHUNK = 8


def cpu_scan(inputs: ScanInputs) -> Tensor:
    count, _, channels = inputs.tokens.shape
    rows = [inputs.rates * LOG2_E, inputs.skip[:, None], inputs.step_bias[:, None], inputs.step_weight]
    padded = F.pad(torch.cat(rows, dim=1), (0, -channels % LANES))
    parameters = padded.unflatten(2, (-1, LANES)).permute(2, 0, 1, 3).contiguous()
    total = torch.zeros_like(inputs.tokens)
    tensors = (inputs.tokens, inputs.selections, parameters, inputs.reads, inputs.writes, total)
    arrays = [tensor.detach().numpy() for tensor in tensors]
    in_parallel(lambda task: _scan_block(*arrays, *task), list(product(range(count), range(len(parameters)))))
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
def _scan_block(
    tokens: np.ndarray,
    selections: np.ndarray,
    parameters: np.ndarray,
    reads: np.ndarray,
    writes: np.ndarray,
    total: np.ndarray,
    n: int,
    block: int,
) -> None:
    """Add one vector of channels of sequence ``n``'s result to ``total``.

    ``parameters`` is blocks × K × rows × LANES. The rows are A · log₂ e, D, the step's bias and its weights.
    """
    _, length, channels = tokens.shape
    _, _, directions, width = selections.shape
    origin, count, rank = n * length * channels + block * LANES, channels - block * LANES, width - 2 * STATES
    scratch = aligned((STATES + CHUNK) * LANES)  # the states, and then the steps
    for k in range(directions):
        rows, selected = parameters[block, k], selections[n, :, k]
        scratch[:] = 0
        for first in range(0, length, CHUNK):
            chunk = range(first, min(first + CHUNK, length))
            for t in chunk:
                step, token = load(rows, (STATES + 1) * LANES, LANES), np.uint64(reads[k, t])
                for r in range(rank):
                    step = step + selected[token, np.uint64(r)] * load(rows, (STATES + 2 + r) * LANES, LANES)
                store(scratch, (STATES + t - first) * LANES, LANES, _softplus(step))
            for t in chunk:
                later, token = min(t + 2 * CHUNK, length - 1), np.uint64(reads[k, t])
                prefetch(tokens, origin + reads[k, later] * channels, LANES)
                prefetch(total, origin + writes[k, later] * channels, LANES)
                prefetch(selected, reads[k, later] * directions * width, width)
                u = load(tokens, origin + reads[k, t] * channels, count)
                step, out = load(scratch, (STATES + t - first) * LANES, LANES), origin + writes[k, t] * channels
                drive, y = step * u, load(rows, STATES * LANES, LANES) * u
                for s in range(STATES):
                    b, c = selected[token, np.uint64(rank + s)], selected[token, np.uint64(rank + STATES + s)]
                    state = _exp2(step * load(rows, s * LANES, LANES)) * load(scratch, s * LANES, LANES) + b * drive
                    store(scratch, s * LANES, LANES, state)
                    y = y + c * state
                store(total, out, count, load(total, out, count) + y)
