"""Swap a network's layers for ones that are faster on a CPU, each fused with the activation after it."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from wa_lab.nets.cpu.winograd import WinogradConv

#: oneDNN wants an input shape to lay weights out for. Its choice is the same for all but tiny maps.
TYPICAL_MAP = (64, 64)


def fused(layer: nn.Module, activation: nn.Module | None, dtype: torch.dtype) -> nn.Module | None:
    """One fast module for ``layer`` and then ``activation`` (a ReLU or PReLU), or None if there is none."""
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and _suits_winograd(layer, dtype):
        slopes = activation.weight if isinstance(activation, nn.PReLU) else torch.tensor([float(activation is None)])
        return WinogradConv(layer, slopes)
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear) and _suits_onednn(dtype):
        packed = PackedLayer(layer.to(dtype), relu=isinstance(activation, nn.ReLU))
        return nn.Sequential(packed, activation) if isinstance(activation, nn.PReLU) else packed
    return None


def _suits_winograd(layer: nn.Conv2d | nn.ConvTranspose2d, dtype: torch.dtype) -> bool:
    strided, width = layer.stride[0] > 1, min(layer.in_channels, layer.out_channels)
    if dtype == torch.float32:
        gains = width >= (64 if strided else 32)
    else:  # Winograd needs float32, but on wide layers saves more than bfloat16, unless Intel's matrix units run that
        gains = width >= 64 and not strided and not torch.cpu._is_amx_tile_supported()
    return (
        gains
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")  # elsewhere, masked loads are not native
        and layer.groups == 1
        and layer.kernel_size == ((4, 4) if layer.transposed else (3, 3))
    )


def _suits_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


class PackedLayer(nn.Module):
    """A layer run by oneDNN on weights laid out once, through the operators that ``torch.compile`` emits.

    Plain torch lays convolution weights out again on every call, and gives linear layers to a slower library.
    """

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d | nn.Linear, *, relu: bool) -> None:
        super().__init__()
        ops = torch.ops.mkldnn
        geometry: tuple[object, ...]
        if isinstance(layer, nn.Linear):
            geometry, self.operator = (), ops._linear_pointwise
            self.weight = ops._reorder_linear_weight(layer.weight, TYPICAL_MAP[0] * TYPICAL_MAP[1])
        else:
            if layer.transposed:
                geometry = (layer.padding, layer.output_padding, layer.stride, layer.dilation, layer.groups)
                self.operator, reorder = ops._convolution_transpose_pointwise, ops._reorder_convolution_transpose_weight
            else:
                geometry = (layer.padding, layer.stride, layer.dilation, layer.groups)
                self.operator, reorder = ops._convolution_pointwise, ops._reorder_convolution_weight
            self.weight = reorder(layer.weight, *geometry, [1, layer.in_channels, *TYPICAL_MAP])
        self.layout = torch.channels_last if geometry else torch.contiguous_format
        self.arguments: tuple[object, ...] = (layer.bias, *geometry, "relu" if relu else "none", [], None)

    def forward(self, x: Tensor) -> Tensor:
        return self.operator(
            x.to(self.weight.dtype).contiguous(memory_format=self.layout), self.weight, *self.arguments
        )
