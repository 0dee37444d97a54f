"""The selective scan in Triton, fused with its step size, softplus and orderings. See ``nets.scan``.

It is parallel along the sequence in the way ``nets.scan._recur`` is: sweep every chunk from a zero state, carry
the states across the chunks, and sweep again from those. Each direction writes its own output, so that the
sum needs no atomics and is the same on every run.
"""

# Triton reads annotations as types of its own, so only the compile-time constants have them.
# mypy: disable-error-code="no-untyped-def"

import torch
import triton
import triton.language as tl
from torch import Tensor

from wa_lab.nets.scan import STATES, ScanInputs

CHUNK = 128
BLOCK = 64
WARPS = 2


def triton_scan(inputs: ScanInputs, chunk: int = CHUNK) -> Tensor:
    count, length, channels = inputs.tokens.shape
    directions, rank, _ = inputs.step_weight.shape
    chunks, blocks = triton.cdiv(length, chunk), triton.cdiv(channels, BLOCK)
    states = inputs.tokens.new_empty(count, directions, chunks, STATES, channels)
    elapsed = inputs.tokens.new_empty(count, directions, chunks, channels)
    outputs = inputs.tokens.new_empty(count, directions, length, channels)

    shape = {"K": directions, "E": channels, "S": STATES, "BLOCK": BLOCK, "num_warps": WARPS}
    walk = {"R": rank, "R_BLOCK": triton.next_power_of_2(rank), "CHUNK": chunk}
    arguments = (*inputs, states, elapsed, outputs, length)
    with torch.cuda.device_of(inputs.tokens):
        sweep[chunks, blocks, count * directions](*arguments, EMIT=False, **walk, **shape)
        carry[blocks, count * directions](inputs.rates, states, elapsed, chunks, **shape)
        sweep[chunks, blocks, count * directions](*arguments, EMIT=True, **walk, **shape)
    return outputs.sum(dim=1)


@triton.jit
def softplus(x):
    """As in ``cpu_scan._softplus``: log(1 + t) taken directly would lose the digits of a small step."""
    t = tl.exp(-tl.abs(x))
    z = t / (2 + t)
    q = z * z
    series = 2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13)))
    return tl.where(x < 0, 0.0, x) + z * (2 + q * (2 / 3 + q * (2 / 5 + q * series)))


# Told that a pointer is aligned, Triton has each thread load four channels, and so spreads one channel's states over
# threads. Every sum over them then costs barriers. Without the hint, a thread owns a channel and waits for no other.
@triton.jit(do_not_specialize_on_alignment=range(11))
def sweep(
    tokens,
    selections,
    step_weight,
    step_bias,
    rates,
    skip,
    reads,
    writes,
    states,
    elapsed,
    outputs,
    length,
    EMIT: tl.constexpr,
    R: tl.constexpr,
    R_BLOCK: tl.constexpr,
    CHUNK: tl.constexpr,
    K: tl.constexpr,
    E: tl.constexpr,
    S: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """Walk one chunk of one direction for a block of channels.

    With ``EMIT``, start from ``states`` and write y. Without, start from zero and leave the last state in
    ``states`` and the sum of the steps in ``elapsed``.
    """
    chunk, row = tl.program_id(0), tl.program_id(2).to(tl.int64)
    n, k = row // K, row % K
    e, s, r = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, S), tl.arange(0, R_BLOCK)
    live = e < E
    slot = row * tl.num_programs(0) + chunk
    tile = s[:, None] * E + e[None, :]

    weight = tl.load(step_weight + (k * R + r[:, None]) * E + e[None, :], (r[:, None] < R) & live[None, :], 0.0)
    bias, d = tl.load(step_bias + k * E + e, live, 0.0), tl.load(skip + k * E + e, live, 0.0)
    a = tl.load(rates + k * S * E + tile, live[None, :], 0.0)
    state, steps = tl.zeros((S, BLOCK), tl.float32), tl.zeros((BLOCK,), tl.float32)
    if EMIT:
        state = tl.load(states + slot * S * E + tile, live[None, :], 0.0)

    for t in range(chunk * CHUNK, tl.minimum((chunk + 1) * CHUNK, length)):
        token = n * length + tl.load(reads + k * length + t)
        selection = selections + (token * K + k) * (R + 2 * S)
        u = tl.load(tokens + token * E + e, live, 0.0)
        step = softplus(tl.sum(tl.load(selection + r, r < R, 0.0)[:, None] * weight, axis=0) + bias)
        state = tl.exp(step[None, :] * a) * state + tl.load(selection + R + s)[:, None] * (step * u)[None, :]
        if EMIT:
            y = tl.sum(tl.load(selection + R + S + s)[:, None] * state, axis=0) + d * u
            tl.store(outputs + (row * length + tl.load(writes + k * length + t)) * E + e, y, live)
        else:
            steps += step

    if not EMIT:
        tl.store(states + slot * S * E + tile, state, live[None, :])
        tl.store(elapsed + slot * E + e, steps, live)


@triton.jit
def carry(rates, states, elapsed, chunks, K: tl.constexpr, E: tl.constexpr, S: tl.constexpr, BLOCK: tl.constexpr):
    """Replace what each chunk adds to the state by the state that it starts from."""
    row = tl.program_id(1).to(tl.int64)
    e = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = e < E
    tile = tl.arange(0, S)[:, None] * E + e[None, :]
    a = tl.load(rates + row % K * S * E + tile, live[None, :], 0.0)
    state = tl.zeros((S, BLOCK), tl.float32)
    for chunk in range(chunks):
        slot = row * chunks + chunk
        added = tl.load(states + slot * S * E + tile, live[None, :], 0.0)
        tl.debug_barrier()  # another thread may store the element that this one loads
        tl.store(states + slot * S * E + tile, state, live[None, :])
        state = tl.exp(tl.load(elapsed + slot * E + e, live, 0.0)[None, :] * a) * state + added
