"""Make a loaded network fast on one device, without changing the function that it computes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from wa_lab.nets.kernels.checked import has_winograd
from wa_lab.nets.kernels.winograd import WinogradConv
from wa_lab.nets.sea_raft import ConvNextBlock, FoldedConvNextBlock


def tune(network: Any, device: torch.device, dtype: torch.dtype) -> Any:
    """Rewrite ``network`` in place for inference. Unless ``dtype`` is float32, run it under autocast to that type.

    A batch norm, ReLU or PReLU that a module declares right after a layer is taken to act on that layer's output.
    """
    network.eval().requires_grad_(False)
    _fold(network)
    if device.type == "cpu":
        _use_cpu_layers(network, dtype)
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear | nn.PReLU):
            module.to(dtype)  # autocast would convert these weights again on every call
    return network.to(device, memory_format=torch.channels_last)


def _fold(network: nn.Module) -> None:
    """Multiply out linear steps that follow each other."""
    for parent, name, next_name in _neighbours(network):
        layer, following = getattr(parent, name), getattr(parent, next_name, None)
        if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            setattr(parent, name, fuse_conv_bn_eval(layer, following))
            setattr(parent, next_name, nn.Identity())
        elif isinstance(layer, ConvNextBlock):
            setattr(parent, name, FoldedConvNextBlock(layer))


def _use_cpu_layers(network: nn.Module, dtype: torch.dtype) -> None:
    for parent, name, next_name in _neighbours(network):
        following = getattr(parent, next_name, None)
        activation = following if isinstance(following, nn.ReLU | nn.PReLU) else None
        if faster := _fused(getattr(parent, name), activation, dtype):
            setattr(parent, name, faster)
            if activation:
                setattr(parent, next_name, nn.Identity())


def _fused(layer: nn.Module, activation: nn.Module | None, dtype: torch.dtype) -> nn.Module | None:
    """One fast module for ``layer`` and then ``activation``, or None if there is none."""
    if not isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        return None
    if layer.groups > 1 or layer.kernel_size != ((4, 4) if layer.transposed else (3, 3)):
        return None
    strided, width = layer.stride[0] > 1, min(layer.in_channels, layer.out_channels)
    if dtype == torch.float32:
        gains = width >= (64 if strided else 32)
    else:  # Winograd needs float32, but on wide layers saves more than bfloat16, unless Intel's matrix units run that
        gains = width >= 64 and not strided and not torch.cpu._is_amx_tile_supported()
    slopes = activation.weight if isinstance(activation, nn.PReLU) else torch.tensor([float(activation is None)])
    return WinogradConv(layer, slopes) if gains and has_winograd() else None


def _neighbours(network: nn.Module) -> Iterator[tuple[nn.Module, str, str]]:
    """Each module's children by name, with the name of the next child that does anything ("" after the last)."""
    for parent in [module for module in network.modules() if list(module.children())]:
        names = [name for name, child in parent.named_children() if not isinstance(child, nn.Identity)]
        for name, next_name in pairwise([*names, ""]):
            yield parent, name, next_name
