"""The selective scan, and which of its three implementations a device gets."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from wa_lab.errors import warn
from wa_lab.nets.scan.plain import STATES, ScanInputs, plain_scan

Scan = Callable[[ScanInputs], Tensor]
TOLERANCE = 1e-4


def selective_scan(inputs: ScanInputs) -> Tensor:
    """``plain_scan``, by the fastest means on the inputs' device, and in float32 even under autocast."""
    device = inputs.tokens.device
    with torch.autocast(device.type, enabled=False):
        return scan_for(device)(inputs)


@cache
def scan_for(device: torch.device) -> Scan:
    """The device's kernel if it agrees with the plain scan there, and otherwise the plain scan, with a warning."""
    if device.type not in ("cpu", "cuda"):
        return plain_scan
    inputs = random_inputs(device)
    expected = plain_scan(inputs)
    try:
        kernel = _kernel(device)
        error = float((kernel(inputs) - expected).abs().max() / expected.abs().max())
        if error <= TOLERANCE:
            return kernel
        problem = f"differs from the plain scan by {error:.1e}"
    except Exception as failure:  # a missing compiler, an old card and a bad driver each raise something else
        problem = f"cannot run ({type(failure).__name__}: {failure})"
    warn(f"The scan kernel for {device} {problem}. Using the plain scan, which is right but slower.")
    return plain_scan


def _kernel(device: torch.device) -> Scan:
    if device.type == "cuda":
        from wa_lab.nets.scan.cuda import triton_scan

        return triton_scan

    from wa_lab.nets.scan.cpu import cpu_scan

    return cpu_scan


def random_inputs(
    device: torch.device, *, count: int = 2, length: int = 300, channels: int = 96, rank: int = 16, directions: int = 4
) -> ScanInputs:
    """Seeded inputs whose slower states outlast a chunk. The default sizes end in a part chunk and a part block."""
    generator = torch.Generator().manual_seed(0)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator).to(device)

    def orders() -> Tensor:
        return normal(directions, length).argsort(dim=1)

    return ScanInputs(
        tokens=normal(count, length, channels),
        selections=normal(count, length, directions, rank + 2 * STATES),
        step_weight=normal(directions, rank, channels) / rank**0.5,
        step_bias=normal(directions, channels) - 3,
        rates=-(2 * normal(directions, STATES, channels)).exp(),
        skip=normal(directions, channels),
        reads=orders(),
        writes=orders(),
    )
