"""Make a loaded network fast on one device, without changing the function that it computes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from wa_lab.nets.cpu.layers import fused
from wa_lab.nets.sea_raft import ConvNextBlock, FoldedConvNextBlock

Network = TypeVar("Network", bound=nn.Module)


def tune(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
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
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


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
        if (faster := fused(getattr(parent, name), activation, dtype)) is not None:
            setattr(parent, name, faster)
            if activation is not None:
                setattr(parent, next_name, nn.Identity())


def _neighbours(network: nn.Module) -> Iterator[tuple[nn.Module, str, str]]:
    """Each module's children by name, with the name of the next child that does anything ("" after the last)."""
    for parent in [module for module in network.modules() if any(True for _ in module.children())]:
        names = [name for name, child in parent.named_children() if not isinstance(child, nn.Identity)]
        for name, next_name in pairwise([*names, ""]):
            yield parent, name, next_name
