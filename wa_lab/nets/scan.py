"""Mamba's selective scan (Gu and Dao, 2023) in plain torch: the definition that the kernels are tested against.

For each direction, channel and state, from s = 0, over the tokens u in that direction's order:

    Δ = softplus(step_weight · δ + step_bias)
    s = exp(Δ A) s + Δ B u
    y = Σ over the states of C s, plus D u

Axes: N sequences, L tokens, E channels, K directions, R the rank of the step size, S = 16 states.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

STATES = 16


class ScanInputs(NamedTuple):
    """Contiguous tensors on one device: float32, and int64 for the two orders."""

    tokens: Tensor  # N×L×E: u
    selections: Tensor  # N×L×K×(R + 2S): each token's δ, B and C, per direction
    step_weight: Tensor  # K×R×E
    step_bias: Tensor  # K×E
    rates: Tensor  # K×S×E: A, negative
    skip: Tensor  # K×E: D
    reads: Tensor  # K×L: the token that each step takes; each row is a permutation
    writes: Tensor  # K×L: where each step's y goes; likewise


def plain_scan(inputs: ScanInputs) -> Tensor:
    """The sum over the directions of y, N×L×E, on any device."""
    total = torch.zeros_like(inputs.tokens)
    for k, (reads, writes) in enumerate(zip(inputs.reads, inputs.writes, strict=True)):
        u = inputs.tokens[:, reads]
        low_rank, b, c = inputs.selections[:, reads, k].tensor_split([-2 * STATES, -STATES], dim=-1)
        step = F.softplus(low_rank @ inputs.step_weight[k] + inputs.step_bias[k])
        total[:, writes] += _recur(step, step * u, b, c, inputs.rates[k]) + inputs.skip[k] * u
    return total


def _recur(step: Tensor, drive: Tensor, b: Tensor, c: Tensor, rates: Tensor) -> Tensor:
    """Σ C s for one direction, in about 3√L steps of Python: the sequence is cut into chunks that advance together.

    A first sweep finds what each chunk adds to the state, which gives the state that each starts from.
    A second sweep from those states gives the outputs. Nothing is divided by a decay, which may underflow.
    """
    count, length, channels = step.shape
    size = math.isqrt(length)
    step, drive, b, c = (F.pad(x, (0, 0, 0, -length % size)).unflatten(1, (-1, size)) for x in (step, drive, b, c))

    def advance(state: Tensor, t: int) -> Tensor:
        return (step[:, :, t, None] * rates).exp() * state + b[:, :, t, :, None] * drive[:, :, t, None]

    added = step.new_zeros(count, step.shape[1], STATES, channels)
    for t in range(size):
        added = advance(added, t)

    decays = (step.sum(dim=2, keepdim=True) * rates).exp()
    state = torch.zeros_like(added)
    for chunk in range(1, state.shape[1]):
        state[:, chunk] = decays[:, chunk - 1] * state[:, chunk - 1] + added[:, chunk - 1]

    outputs = torch.empty_like(step)
    for t in range(size):
        state = advance(state, t)
        outputs[:, :, t] = (c[:, :, t, :, None] * state).sum(dim=2)
    return outputs.flatten(1, 2)[:, :length]
