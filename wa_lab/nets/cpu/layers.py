"""Which of a network's layers are replaced on a CPU, and the Winograd kernel's check of itself."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from wa_lab.nets import kernels
from wa_lab.nets.cpu.narrow import NarrowConv
from wa_lab.nets.cpu.winograd import BLOCK, WinogradConv


def fused(layer: nn.Module, activation: nn.Module | None, dtype: torch.dtype) -> nn.Module | None:
    """One fast module for ``layer`` and then ``activation`` (a ReLU or PReLU), or None if there is none."""
    if not isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        return None
    if layer.groups > 1 or layer.kernel_size != ((4, 4) if layer.transposed else (3, 3)):
        return None
    if _suits_narrow(layer, dtype):
        return nn.Sequential(NarrowConv(layer), activation or nn.Identity())
    if _suits_winograd(layer, dtype):
        slopes = activation.weight if isinstance(activation, nn.PReLU) else torch.tensor([float(activation is None)])
        return WinogradConv(layer, slopes)
    return None


def _suits_narrow(layer: nn.Conv2d | nn.ConvTranspose2d, dtype: torch.dtype) -> bool:
    shrinks = layer.stride[0] > 1 and not layer.transposed
    return dtype == torch.float32 and layer.out_channels <= 8 and layer.in_channels >= 32 and not shrinks


def _suits_winograd(layer: nn.Conv2d | nn.ConvTranspose2d, dtype: torch.dtype) -> bool:
    strided, width = layer.stride[0] > 1, min(layer.in_channels, layer.out_channels)
    if dtype == torch.float32:
        gains = width >= (64 if strided else 32)
    else:  # Winograd needs float32, but on wide layers saves more than bfloat16, unless Intel's matrix units run that
        gains = width >= 64 and not strided and not torch.cpu._is_amx_tile_supported()
    return (
        gains
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")  # elsewhere, masked loads are not native
        and kernels.switched_on()
        and winograd_works()
    )


@cache
def winograd_works() -> bool:
    """Try each kind of layer, with filters that are evaluated once and by each task, on sizes that leave remainders."""

    def trial() -> tuple[Tensor, Tensor]:
        generator = torch.Generator().manual_seed(0)
        inputs, outputs = BLOCK + 3, 67
        x = torch.randn(2, inputs, 11, 13, generator=generator)
        slopes = torch.randn(outputs, generator=generator)
        parts = list(x.split(BLOCK, dim=1))
        results, expected = [], []
        for kind, size, stride in ((nn.Conv2d, 3, 1), (nn.Conv2d, 3, 2), (nn.ConvTranspose2d, 4, 2)):
            layer: Any = nn.utils.skip_init(kind, inputs, outputs, size, stride, padding=1).requires_grad_(False)
            for parameter in layer.parameters():
                parameter.normal_(generator=generator)
            results += [WinogradConv(layer, slopes, room)(parts).flatten() for room in (0, sys.maxsize)]
            expected += 2 * [layer.double()(x.double()).prelu(slopes.double()).flatten()]
        return torch.cat(results), torch.cat(expected)

    return kernels.passes("The Winograd kernel", trial)
