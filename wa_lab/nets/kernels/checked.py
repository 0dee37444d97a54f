"""Which kernels a device gets. One stands in for plain torch only if it is switched on, and gives a known answer."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wa_lab.errors import require, warn
from wa_lab.nets.kernels.cpu_scan import cpu_scan
from wa_lab.nets.kernels.cpu_warp import ROWS_PER_TASK, cpu_warp
from wa_lab.nets.kernels.vectors import LANES
from wa_lab.nets.kernels.winograd import BLOCK, WinogradConv
from wa_lab.nets.layers import plain_warp
from wa_lab.nets.scan import STATES, ScanInputs, plain_scan

TOLERANCE = 1e-4
#: A kernel's results, each with the right one. That is float64 on the CPU, where no setting of torch can change it.
Trial = Iterator[tuple[Tensor, Tensor]]


def selective_scan(inputs: ScanInputs) -> Tensor:
    """``plain_scan``, by the fastest means on the inputs' device, and in float32 even under autocast."""
    device = inputs.tokens.device
    with torch.autocast(device.type, enabled=False):
        return scan_for(device)(inputs)


def warp(maps: Tensor, flow: Tensor) -> Tensor:
    """``plain_warp``, by the fastest means, in float32 whatever the maps' type, and into channels-last memory."""
    return warp_for(maps.device)(maps.float(), flow).to(maps.dtype, memory_format=torch.channels_last)


def scan_for(device: torch.device) -> Any:
    usable = device.type in ("cpu", "cuda") and _is_usable("scan", _scan_trial, device)
    return _scan_kernel(device) if usable else plain_scan


def warp_for(device: torch.device) -> Any:
    return cpu_warp if device.type == "cpu" and _is_usable("warp", _warp_trial) else plain_warp


def has_winograd() -> bool:
    has_masked_loads = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_masked_loads and _is_usable("Winograd", _winograd_trial)


def _is_usable(*trial: Any) -> bool:
    setting = os.environ.get("WA_LAB_KERNELS") or "on"
    require("WA_LAB_KERNELS", setting, ("on", "off"))
    return setting == "on" and _passes(*trial)


@cache
def _passes(name: str, trial: Callable[..., Trial], *arguments: object) -> bool:
    try:
        for result, expected in trial(*arguments):
            error = (result.cpu() - expected).abs().max() / expected.abs().max()
            if not error <= TOLERANCE:
                raise ArithmeticError(f"it differs from plain torch by {error:.1e}")
    except Exception as failure:  # a missing compiler, an old card and a bad driver each raise something else
        warn(
            f"The {name} kernel cannot be used ({type(failure).__name__}: {failure}). Plain torch gives the same "
            "values, more slowly. docs/reference/networks.md says what the kernels need."
        )
        return False
    return True


def _scan_kernel(device: torch.device) -> Any:
    if device.type == "cpu":
        return cpu_scan
    from wa_lab.nets.kernels.cuda_scan import triton_scan

    return triton_scan


def _noise(*shape: int) -> Tensor:
    """Normal numbers that depend on ``shape`` alone, and leave the caller's generators as they are."""
    return torch.from_numpy(np.random.default_rng(shape).standard_normal(shape, np.float32))


def random_inputs(count: int = 2, length: int = 300, channels: int = 96, rank: int = 16) -> ScanInputs:
    """Inputs whose slower states outlast a chunk. The default sizes end in a part chunk and a part block."""
    skip, bias = _noise(2, 4, channels)
    reads, writes = _noise(2, 4, length).argsort()
    return ScanInputs(
        tokens=_noise(count, length, channels),
        selections=_noise(count, length, 4, rank + 2 * STATES),
        step_weight=_noise(4 * rank, channels).view(4, rank, -1) / rank**0.5,
        step_bias=bias - 3,
        rates=-(2 * _noise(4, STATES, channels)).exp(),
        skip=skip,
        reads=reads,
        writes=writes,
    )


def _scan_trial(device: torch.device) -> Trial:
    inputs = random_inputs()
    exact = ScanInputs._make(part.double() if part.is_floating_point() else part for part in inputs)
    scan = _scan_kernel(device)
    yield scan(ScanInputs._make(part.to(device) for part in inputs)), plain_scan(exact)


def _warp_trial() -> Trial:
    """The sizes end in a part task and a part vector, and the flow crosses every border."""
    flow = 4 * _noise(2, 2, ROWS_PER_TASK + 5, 13)
    for channels in (3, LANES + 3):
        maps = _noise(2, channels, *flow.shape[2:])
        yield cpu_warp(maps, flow), plain_warp(maps.double(), flow.double())


def _winograd_trial() -> Trial:
    """Each kind of layer, with filters that are evaluated once and by each task, on sizes that leave remainders."""
    inputs, outputs = BLOCK + 3, 67
    x, slopes = _noise(2, inputs, 11, 13), _noise(outputs)
    for kind, size, stride in ((nn.Conv2d, 3, 1), (nn.Conv2d, 3, 2), (nn.ConvTranspose2d, 4, 2)):
        layer: Any = nn.utils.skip_init(kind, inputs, outputs, size, stride, padding=1).requires_grad_(False)
        layer.load_state_dict({"weight": _noise(*layer.weight.shape), "bias": slopes.flip(0)})
        results = [WinogradConv(layer, slopes, room)(x.split(BLOCK, dim=1)) for room in (0, sys.maxsize)]
        yield torch.stack(results), layer.double()(x.double()).prelu(slopes.double())
