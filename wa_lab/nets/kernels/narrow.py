"""Convolutions with only a few outputs, which would leave most of a CPU's vector empty. Plain torch."""

from __future__ import annotations

from itertools import product

import torch
from torch import Tensor, nn


class NarrowConv(nn.Module):
    """A 3 × 3 convolution of stride 1, or a 4 × 4 transposed one of stride 2, each with padding 1.

    One matrix product gives what each pixel contributes through each tap. The contributions are then shifted and added.
    """

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        assert layer.bias is not None
        self.side, self.stride = layer.kernel_size[0], layer.stride[0]
        weight = layer.weight if layer.transposed else layer.weight.flip(2, 3).transpose(0, 1)
        self.taps = nn.Buffer(weight.permute(2, 3, 1, 0).flatten(0, 2))  # (side · side · outputs) × inputs
        self.bias = nn.Buffer(layer.bias.view(-1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        contributions = torch.bmm(self.taps.expand(count, -1, -1), x.flatten(2))
        contributions = contributions.view(count, self.side, self.side, -1, height, width)
        rows, columns = self.stride * height, self.stride * width
        padded = self.bias.repeat(count, 1, rows + 2, columns + 2)
        for top, left in product(range(self.side), repeat=2):
            reached = padded[..., top : top + rows : self.stride, left : left + columns : self.stride]
            reached.add_(contributions[:, top, left])
        return padded[..., 1:-1, 1:-1]
