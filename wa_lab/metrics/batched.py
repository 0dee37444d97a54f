"""The metrics' arithmetic on batches of tensors, on any device. ``aepe`` and ``smoothness`` have it in NumPy.

Flows are N×2×H×W float32. Pictures are N×3×H×W float32 holding whole numbers 0…255. Nothing here waits for the device.
"""

from __future__ import annotations

from typing import Any

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from wa_lab.metrics.aepe import CROP
from wa_lab.metrics.base import Scale
from wa_lab.metrics.smoothness import SSIM_RADIUS, SSIM_SIGMA, similarity

_TAPS = cv2.getGaussianKernel(2 * SSIM_RADIUS + 1, SSIM_SIGMA).ravel().tolist()


def widened(values: Tensor) -> Tensor:
    """In float64, except on Apple's GPUs, which lack it."""
    return values if values.device.type == "mps" else values.double()


def means(maps: Tensor) -> Tensor:
    """The mean of each item of a batch."""
    return widened(maps).mean(dim=tuple(range(1, maps.ndim)))


def round_trip_error(forward: Tensor, backward: Tensor) -> Tensor:
    """N × (H − 30) × (W − 30) errors in pixels."""
    there = widened(forward[..., CROP:-CROP, CROP:-CROP])
    height, width = there.shape[-2:]
    # Clamping comes after the conversion, so that even NaN gives a valid index.
    column = (there[:, 0] + torch.arange(width, device=there.device)).round_().long().clamp_(0, width - 1)
    row = (there[:, 1] + torch.arange(height, device=there.device)[:, None]).round_().long().clamp_(0, height - 1)
    targets = column.add_(row, alpha=width).flatten(1)[:, None].expand(-1, 2, -1)
    back = backward[..., CROP:-CROP, CROP:-CROP].flatten(2).gather(2, targets).view(there.shape)
    return torch.hypot(there[:, 0] + back[:, 0], there[:, 1] + back[:, 1])


def median_magnitude(flow: Tensor, scale: Scale) -> Tensor:
    """N medians; of two middle values, torch takes the lower.

    Each is taken alone, since ``median(dim=…)`` also returns a place, which deterministic CUDA refuses to choose.
    """
    lengths = torch.hypot(flow[:, 0] * scale[0], flow[:, 1] * scale[1])
    return torch.stack([each.median() for each in lengths])


def ssim_map(one: Tensor, other: Tensor) -> Tensor:
    """N×3×H×W. Each item has its own data range, so batching changes nothing."""
    axes = (1, 2, 3)
    widest = torch.maximum(*(x.amax(axes, keepdim=True) - x.amin(axes, keepdim=True) for x in (one, other)))
    centres = [x.mean(axes, keepdim=True).round() for x in (one, other)]
    return similarity(one, other, centres, widest.where(widest > 0, 255), _blur)


def _blur(pictures: Tensor) -> Tensor:
    """A Gaussian filter as sums of shifted views. Unlike a convolution, they are float32 under any settings."""
    blurred = F.pad(pictures, [SSIM_RADIUS] * 4, mode="reflect")
    for axis in (2, 3):
        views = blurred.unfold(axis, len(_TAPS), 1).unbind(-1)
        blurred = torch.zeros_like(views[0])
        for view, weight in zip(views, _TAPS, strict=True):
            blurred.add_(view, alpha=weight)
    return blurred


def lpips_map(distances: list[Tensor], size: tuple[int, ...]) -> Tensor:
    """The layers' distances enlarged to ``size`` and summed, N×H×W.

    Bilinear enlargement weighs a coarse map's cells unevenly, so each layer is rescaled to the mean it had.
    """
    total: Any = 0
    for layer in distances:
        enlarged = F.interpolate(layer, size, mode="bilinear")
        total += enlarged * layer.mean((2, 3), keepdim=True) / enlarged.mean((2, 3), keepdim=True).clamp(min=1e-30)
    return total[:, 0]
