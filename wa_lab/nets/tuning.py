"""Make a loaded network fast on one device, without changing the function that it computes."""

from __future__ import annotations

from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

Network = TypeVar("Network", bound=nn.Module)


def tune(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Rewrite ``network`` in place for inference. Unless ``dtype`` is float32, run it under autocast to that type.

    A batch norm or ReLU that a module declares right after a convolution is taken to be applied to its output.
    """
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        _fold_batch_norms(module)
    for module in network.modules():
        # Autocast would convert these weights again on every call.
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d | nn.Linear | nn.PReLU):
            module.to(dtype)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if device.type == "cpu" and torch.backends.mkldnn.is_available() and dtype != torch.float16:
        for module in list(network.modules()):
            _pack(module)
    return network


def _fold_batch_norms(module: nn.Module) -> None:
    for (name, layer), (next_name, following) in pairwise(list(module.named_children())):
        if isinstance(layer, nn.Conv2d) and isinstance(following, nn.BatchNorm2d):
            setattr(module, name, fuse_conv_bn_eval(layer, following))
            setattr(module, next_name, nn.Identity())


def _pack(module: nn.Module) -> None:
    layers = [(name, layer) for name, layer in module.named_children() if not isinstance(layer, nn.Identity)]
    for (name, layer), (next_name, following) in pairwise([*layers, ("", nn.Identity())]):
        if isinstance(layer, nn.Conv2d):
            setattr(module, name, PackedConv(layer, relu=isinstance(following, nn.ReLU)))
            if isinstance(following, nn.ReLU):
                setattr(module, next_name, nn.Identity())
        elif isinstance(layer, nn.ConvTranspose2d):
            setattr(module, name, PackedDeconv(layer))
        elif isinstance(layer, nn.Linear):
            setattr(module, name, PackedLinear(layer))


class PackedConv(nn.Module):
    def __init__(self, layer: nn.Conv2d, *, relu: bool) -> None:
        super().__init__()
        self.geometry = (layer.padding, layer.stride, layer.dilation, layer.groups)
        self.weight = torch.ops.mkldnn._reorder_convolution_weight(
            layer.weight, *self.geometry, [1, layer.in_channels, 64, 64]
        )
        self.bias, self.activation = layer.bias, "relu" if relu else "none"

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        return torch.ops.mkldnn._convolution_pointwise(
            x, self.weight, self.bias, *self.geometry, self.activation, [], None
        )


class PackedDeconv(nn.Module):
    def __init__(self, layer: nn.ConvTranspose2d) -> None:
        super().__init__()
        self.geometry = (layer.padding, layer.output_padding, layer.stride, layer.dilation, layer.groups)
        self.weight = torch.ops.mkldnn._reorder_convolution_transpose_weight(
            layer.weight, *self.geometry, [1, layer.in_channels, 64, 64]
        )
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype).contiguous(memory_format=torch.channels_last)
        return torch.ops.mkldnn._convolution_transpose_pointwise(
            x, self.weight, self.bias, *self.geometry, "none", [], None
        )


class PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 4096)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x.to(self.weight.dtype), self.weight, self.bias, "none", [], None)
