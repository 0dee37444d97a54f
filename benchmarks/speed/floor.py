"""The least time that a step could take: the multiplications that it needs, at the best rate that the device has."""

from __future__ import annotations

import math
import time
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from wa_lab.nets import mixing
from wa_lab.nets.layers import conv
from wa_lab.nets.lpips import Lpips
from wa_lab.nets.scan import STATES, ScanInputs
from wa_lab.nets.sea_raft import SeaRaft
from wa_lab.nets.tuning import tune
from wa_lab.nets.vfimamba import VfiMamba

#: Winograd's multiplications for each output and input channel, by the filter's side and the stride.
WINOGRAD = {(3, 1): 36 / 16, (3, 2): 121 / 25, (4, 2): 36 / 25}


def ceiling(device: torch.device, dtype: torch.dtype) -> float:
    """Return the best GFLOP/s that one of torch's own 3 × 3 convolutions reaches, on shapes that suit it."""
    rates = []
    for channels, height, width in ((128, 60, 104), (256, 30, 52)):
        layer = conv(channels, channels).requires_grad_(False).to(device, dtype, memory_format=torch.channels_last)
        batch = 2 if device.type == "cpu" else 128
        maps = torch.randn(batch, channels, height, width).to(device, dtype)
        maps = maps.contiguous(memory_format=torch.channels_last)
        gflop = 2 * 9 * channels * maps.numel() / 1e9
        for _ in range(30):
            start = time.perf_counter()
            layer(maps)[0, 0, 0, 0].item()  # waits for a GPU
            rates.append(gflop / (time.perf_counter() - start))
    return max(rates)


def convolution_flop(x: Any, weight: Any, bias: Any, stride: Any, *options: Any, out_shape: Any, **_: Any) -> float:
    """Return the operations of a convolution, given the shapes of the arguments of ``aten.convolution``."""
    groups = options[-1]
    side = weight[-1]
    each = WINOGRAD.get((side, stride[0]), side**2) if groups == 1 else side**2
    return 2 * math.prod(out_shape) * x[1] // groups * each


def needed_gflop(metric: str, width: int, height: int) -> float:
    """Count two operations for each multiplication in a step's convolutions, matrix products and scans."""
    scans = []

    def count_scan(inputs: ScanInputs) -> Tensor:
        directions, rank, _ = inputs.step_weight.shape
        scans.append(2 * inputs.tokens.numel() * directions * (rank + 4 * STATES))
        return inputs.tokens

    counter = FlopCounterMode(display=False, custom_mapping={torch.ops.aten.convolution: convolution_flop})
    with torch.device("meta") as meta, torch.no_grad(), patch.object(mixing, "selective_scan", count_scan):
        flow = tune(SeaRaft(), meta, torch.float32)
        interpolator = VfiMamba()
        alexnet = Lpips().features
        with counter:
            if metric == "aepe":
                encoded = flow.encode(torch.empty(1, 3, height // 2, width // 2))
                flow(encoded, encoded)
                flow(encoded, encoded)  # and back
            else:
                encoded = interpolator.encode(torch.empty(1, 3, height, width))
                interpolator(encoded, encoded)
                alexnet(torch.empty(2, 3, height, width))
    return (counter.get_total_flops() + sum(scans)) / 1e9
