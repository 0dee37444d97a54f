"""The selective scan, and which of its three implementations a device gets."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from wa_lab.nets import kernels
from wa_lab.nets.scan.plain import STATES, ScanInputs, plain_scan

Scan = Callable[[ScanInputs], Tensor]
TRITON_NEEDS = (
    "Triton needs a C compiler (gcc or clang, or CC set) and Python's headers, "
    "such as Debian's gcc and python3-dev packages."
)


def selective_scan(inputs: ScanInputs) -> Tensor:
    """``plain_scan``, by the fastest means on the inputs' device, and in float32 even under autocast."""
    device = inputs.tokens.device
    with torch.autocast(device.type, enabled=False):
        return scan_for(device)(inputs)


def scan_for(device: torch.device) -> Scan:
    """The device's kernel if it has one that is switched on and right, and otherwise the plain scan."""
    usable = device.type in ("cpu", "cuda") and kernels.switched_on() and kernel_works(device)
    return _kernel(device) if usable else plain_scan


@cache
def kernel_works(device: torch.device) -> bool:
    def trial() -> tuple[Tensor, Tensor]:
        inputs = random_inputs(device)
        exact = ScanInputs(*(part.cpu().double() if part.is_floating_point() else part.cpu() for part in inputs))
        return _kernel(device)(inputs), plain_scan(exact)

    return kernels.passes(f"The scan kernel for {device}", trial, TRITON_NEEDS if device.type == "cuda" else "")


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
        return torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu").to(device)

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
