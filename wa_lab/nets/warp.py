"""Backward warping."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor


def warp(maps: Tensor, flow: Tensor) -> Tensor:
    """Sample ``maps`` (N×C×H×W) bilinearly at each pixel plus its ``flow`` (N×2×H×W), clamped to the border."""
    height, width = maps.shape[-2:]
    x = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / ((width - 1) / 2)
    y = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / ((height - 1) / 2)
    warped = F.grid_sample(maps.float(), torch.stack([x, y], dim=-1), padding_mode="border", align_corners=True)
    return warped.to(maps.dtype).contiguous(memory_format=torch.channels_last)
