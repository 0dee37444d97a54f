"""Small parts that the networks share. Maps are N×C×H×W."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class JoiningConv(nn.Conv2d):
    """A convolution of several maps, concatenated along their channels. A kernel can read them where they lie."""

    def forward(self, parts: list[Tensor]) -> Tensor:  # type: ignore[override]
        return super().forward(join(parts))


class JoiningDeconv(nn.ConvTranspose2d):
    """The transposed counterpart of ``JoiningConv``."""

    def forward(self, parts: list[Tensor]) -> Tensor:  # type: ignore[override]
        return super().forward(join(parts))


def join(parts: Sequence[Tensor]) -> Tensor:
    """Concatenate maps along their channels, into the channels-last memory that convolutions read.

    ``torch.cat`` gives channels first unless all parts are channels-last, and turning that over is slow.
    """
    return to_maps(torch.cat([to_cells(part) for part in parts], dim=3))


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, *, groups: int = 1) -> nn.Conv2d:
    """A convolution with a bias, zero-padded so that stride 1 keeps the map's size."""
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, groups=groups)


def pointwise(weight: Tensor, bias: Tensor) -> nn.Conv2d:
    """The fixed 1 × 1 convolution that applies ``weight`` (outputs × inputs) and ``bias`` at each position."""
    layer = nn.Conv2d(weight.shape[1], len(weight), 1, device="meta").requires_grad_(False)
    layer.load_state_dict({"weight": weight[..., None, None], "bias": bias}, assign=True)
    return layer


def resize(maps: Tensor, factor: float) -> Tensor:
    """Bilinear, without antialiasing, and by a factor: a target size would give other values on odd sides."""
    return maps if factor == 1 else F.interpolate(maps, scale_factor=factor, mode="bilinear", align_corners=False)


def pad(images: Tensor, multiple: int) -> Tensor:
    """Repeat the edges until both sides are multiples of ``multiple``. An odd pixel goes right or below."""
    rows, columns = (-side % multiple for side in images.shape[-2:])
    return F.pad(images, (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2), mode="replicate")


def unpad(maps: Tensor, height: int, width: int) -> Tensor:
    """The inverse of ``pad``, for images that were ``height`` × ``width``."""
    top, left = (maps.shape[-2] - height) // 2, (maps.shape[-1] - width) // 2
    return maps[..., top : top + height, left : left + width]


def plain_warp(maps: Tensor, flow: Tensor) -> Tensor:
    """Sample ``maps`` bilinearly at each pixel plus its ``flow`` (N×2×H×W), clamped to the border."""
    height, width = maps.shape[-2:]
    x = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / ((width - 1) / 2)
    y = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / ((height - 1) / 2)
    return F.grid_sample(maps, torch.stack([x, y], dim=-1), padding_mode="border", align_corners=True)


def to_cells(maps: Tensor) -> Tensor:
    """View N×C×H×W as N×H×W×C, for layers that act on each position. Free in channels-last memory."""
    return maps.permute(0, 2, 3, 1)


def to_maps(cells: Tensor) -> Tensor:
    return cells.permute(0, 3, 1, 2)
