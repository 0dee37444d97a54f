"""The official meters: the benchmark's procedure on SEA-RAFT, and on VFIMamba with LPIPS."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wa_lab.metrics.aepe import AEPE, FlowMaps, FlowMeter
from wa_lab.metrics.backends.official import batched
from wa_lab.metrics.backends.official.streaming import Encoded, NetworkMeter, inference
from wa_lab.metrics.base import Scale
from wa_lab.metrics.smoothness import SMOOTHNESS, SmoothnessMaps, SmoothnessMeter
from wa_lab.nets import lpips, sea_raft
from wa_lab.nets.layers import resize, to_cells, unpad
from wa_lab.nets.scan import scan_for
from wa_lab.nets.tuning import tune
from wa_lab.nets.vfimamba import VfiMamba
from wa_lab.nets.vfimamba.warping import warp_for
from wa_lab.nets.weights.checkpoints import ALEXNET, SEA_RAFT, VFIMAMBA


class OfficialFlowMeter(NetworkMeter, FlowMeter):
    """As in the benchmark, SEA-RAFT sees frames at half size, and its fields are doubled."""

    title = "SEA-RAFT"
    checkpoints = (SEA_RAFT,)
    min_side = 2 * sea_raft.MIN_SIDE

    def _adopt(self, *networks: Any) -> None:
        self.network: sea_raft.SeaRaft = tune(networks[0], self.device, self.dtype)

    def _bytes_per_step(self, pixels: int) -> int:
        cells = pixels // (2 * sea_raft.CELL) ** 2
        return 300 * pixels + 16 * cells**2

    def _encode(self, frames: Tensor) -> Encoded:
        halved = resize(frames.float(), 0.5)
        with self._precision():
            return self.network.encode(halved)

    def _flows(self, frames: Tensor, starts: Encoded, ends: Encoded) -> tuple[Tensor, ...]:
        """Return the forward and the backward fields. They are a pixel short on an odd side."""
        with self._precision():
            flows = self.network.both_ways(starts, ends)
        height, width = frames.shape[2:]
        halved = unpad(flows, height // 2, width // 2).contiguous()  # planes enlarge faster
        return resize(2 * halved, 2).chunk(2)

    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        forward, backward = self._flows(frames, starts, ends)
        aepe = batched.means(batched.round_trip_error(forward, backward))
        magnitude = batched.widened(batched.median_magnitude(forward, scale))
        return torch.stack([aepe, magnitude], dim=1)

    @inference
    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps:
        frames = self._upload(pair)
        forward, backward = self._flows(frames, *self._encode_ends(frames))
        error = batched.round_trip_error(forward, backward)
        return FlowMaps(
            flow=_first(to_cells(forward)),
            error=_first(error.float()),
            aepe=error.mean().item(),
            magnitude=batched.median_magnitude(forward, scale).item(),
        )

    @inference
    def _estimate(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Return the forward field at the frames' own size: on an odd side, its last row or column is repeated."""
        frames = self._upload([one, other])
        forward, _ = self._flows(frames, *self._encode_ends(frames))
        height, width = one.shape[:2]
        return np.pad(_first(to_cells(forward)), [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")


class OfficialSmoothnessMeter(NetworkMeter, SmoothnessMeter):
    """As in the benchmark, VFIMamba and LPIPS both see BGR in 0…1."""

    title = "VFIMamba with LPIPS"
    checkpoints = (VFIMAMBA, ALEXNET)
    min_side = lpips.MIN_SIDE

    def _adopt(self, *networks: Any) -> None:
        interpolator, alexnet = networks
        self.network: VfiMamba = tune(interpolator, self.device, self.dtype)
        self.lpips = tune(lpips.Lpips(alexnet), self.device, self.dtype)
        self.provenance["scan"] = scan_for(self.device).__name__
        self.provenance["warp"] = warp_for(self.device).__name__

    def _bytes_per_step(self, pixels: int) -> int:
        return 4000 * pixels

    def _encode(self, frames: Tensor) -> Encoded:
        with self._precision():
            return self.network.encode(frames.flip(1) / 255)

    def _rebuild(self, frames: Tensor, starts: Encoded, ends: Encoded) -> Tensor:
        """Return the middle frames in RGB, cut to whole levels as in the benchmark. Float, so that NaN shows."""
        with self._precision():
            predictions = self.network.between(starts, ends)
        height, width = frames.shape[2:]
        rgb = unpad(predictions, height, width).flip(1)
        return (rgb * 255).floor_()

    def _distances(self, rebuilt: Tensor, truth: Tensor) -> list[Tensor]:
        """Return the map of LPIPS distances at each layer."""
        with self._precision():
            return self.lpips(rebuilt.flip(1) / 255, truth.flip(1) / 255)

    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        rebuilt = self._rebuild(frames, starts, ends)
        before = frames[:-1:2]
        truth = frames[1::2].float()
        after = frames[2::2]
        squares = (rebuilt - truth).square()
        blend = (before.float() + after) / 2
        layers = [batched.means(layer) for layer in self._distances(rebuilt, truth)]
        values = {
            "mse": batched.means(squares),
            "mse_wrapped": batched.means(squares % 256),
            "mse_blend": batched.means((blend - truth).square()),
            "ssim": batched.means(batched.ssim_map(rebuilt, truth)),
            "lpips": torch.stack(layers).sum(dim=0),
        }
        return torch.stack([values[name] for name in self.names], dim=1)

    @inference
    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        frames = self._upload(window)
        rebuilt = self._rebuild(frames, *self._encode_ends(frames))
        truth = frames[1:2].float()
        distances = self._distances(rebuilt, truth)
        return SmoothnessMaps(
            rebuilt=_first(to_cells(rebuilt).to(torch.uint8)),
            squared_error=_first((rebuilt - truth).square().mean(dim=1)),
            ssim=_first(batched.ssim_map(rebuilt, truth).mean(dim=1)),
            lpips=_first(batched.lpips_map(distances, truth.shape[2:])),
        )

    @inference
    def _estimate(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        frames = self._upload([one, other])
        rebuilt = self._rebuild(frames, *self._encode_ends(frames))
        levels = _first(to_cells(rebuilt))
        self._require_finite("frame", levels)
        return levels.astype(np.uint8)


#: The meter of each of the benchmark's metrics.
NETWORK_METERS: dict[str, type[NetworkMeter]] = {
    AEPE.name: OfficialFlowMeter,
    SMOOTHNESS.name: OfficialSmoothnessMeter,
}


def _first(batch: Tensor) -> np.ndarray:
    """Return the first item of a batch as an array."""
    return batch[0].contiguous().cpu().numpy()
