"""The original's schedule with our layers, which the product is timed against.

One pair or window at a time, features recomputed for every flow, a third flow for magnitude, batch norm as a layer,
torch's default memory layout and kernels, and scoring on the host. It keeps our scan kernel and upsamples each flow
once, so it is somewhat faster than the original code.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from wa_lab.metrics.aepe import median_magnitude, round_trip_error
from wa_lab.metrics.smoothness import squared_error, ssim_map
from wa_lab.nets import vfimamba
from wa_lab.nets.layers import plain_warp, resize, unpad
from wa_lab.nets.weights import ALEXNET, SEA_RAFT, VFIMAMBA, load_network


def upload(picture: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(picture.transpose(2, 0, 1), np.float32))[None].to(device)


def download(maps: Tensor) -> np.ndarray:
    return maps[0].cpu().numpy().transpose(1, 2, 0)


def whole(network: Any, first: Tensor, second: Tensor) -> Tensor:
    """Return a network's answer for two batches of images, of which it has encoded nothing before."""
    return unpad(network(network.encode(first), network.encode(second)), *first.shape[2:])


class FlowBaseline:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self.device = device
        self.network = load_network(SEA_RAFT, weights)[0].to(device)

    def flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        halved = [resize(upload(frame, self.device), 0.5) for frame in (first, second)]
        with torch.autocast("cuda", enabled=self.device.type == "cuda"):
            flow = whole(self.network, *halved)
        return download(2 * resize(flow, 2))

    @torch.inference_mode()
    def measure(self, frames: Iterable[np.ndarray]) -> dict[str, list[float]]:
        pairs = list(pairwise(frames))
        return {
            "aepe": [round_trip_error(self.flow(a, b), self.flow(b, a)).mean() for a, b in pairs],
            "magnitude": [median_magnitude(self.flow(a, b), (1, 1)) for a, b in pairs],
        }


class SmoothnessBaseline:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self.device = device
        self.network = load_network(VFIMAMBA, weights)[0].to(device)
        self.lpips = load_network(ALEXNET, weights)[0].to(device)

    @torch.inference_mode()
    @patch.object(vfimamba, "warp", plain_warp)
    def measure(self, frames: Iterable[np.ndarray]) -> dict[str, list[float]]:
        bgr = [frame[..., ::-1] for frame in frames]
        values: dict[str, list[float]] = {"mse": [], "ssim": [], "lpips": []}
        for before, truth, after in zip(bgr[::2], bgr[1::2], bgr[2::2], strict=False):
            prediction = whole(self.network, *(upload(frame, self.device) / 255 for frame in (before, after)))
            rebuilt = (download(prediction) * 255).astype(np.uint8)
            distances = self.lpips(*(upload(frame, self.device) / 255 for frame in (rebuilt, truth)))
            values["mse"].append(squared_error(rebuilt, truth).mean(dtype=np.float64))
            values["ssim"].append(ssim_map(rebuilt, truth).mean(dtype=np.float64))
            values["lpips"].append(sum(layer.mean().item() for layer in distances))
        return values


BASELINES = {"aepe": FlowBaseline, "smoothness": SmoothnessBaseline}
