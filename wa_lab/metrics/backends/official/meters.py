"""The official backend: the benchmark's procedure on SEA-RAFT, VFIMamba and LPIPS, in batches on one device."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import wraps
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from wa_lab.errors import VideoError
from wa_lab.files import PathLike
from wa_lab.metrics.aepe import FlowMaps, FlowMeter
from wa_lab.metrics.backends.official import batched
from wa_lab.metrics.base import Meter, Scale
from wa_lab.metrics.smoothness import SmoothnessMaps, SmoothnessMeter
from wa_lab.nets import devices, lpips, sea_raft
from wa_lab.nets.cpu.winograd import WinogradConv
from wa_lab.nets.layers import resize, to_cells, to_maps, unpad
from wa_lab.nets.scan import scan_for
from wa_lab.nets.tuning import tune
from wa_lab.nets.vfimamba import VfiMamba
from wa_lab.nets.weights import load_network, weights_label
from wa_lab.nets.weights.checkpoints import ALEXNET, SEA_RAFT, VFIMAMBA, Checkpoint

#: What a network computes from single frames, batched along the first axis of each tensor.
Encoded = list[Tensor]

#: Batches beyond this many pixels add memory and waiting for the decoder, but little speed.
MAX_BATCH_PIXELS = 16 * 1280 * 720
NO_ROWS = torch.empty(0, device="cpu")


Method = TypeVar("Method", bound=Callable[..., Any])


def _inference(method: Method) -> Method:
    """Change torch's settings for this call only, since the code that makes the frames runs between batches."""

    @wraps(method)
    def wrapped(meter: NetworkMeter, *arguments: Any) -> Any:
        with devices.exact_float32(meter.device), torch.inference_mode():
            return method(meter, *arguments)

    return cast(Method, wrapped)


class NetworkMeter(Meter):
    """Streams a video through a network that reads two frames ``stride`` apart: one step of the metric.

    Each step begins on the frame where the last one ended, so every frame is encoded once.
    """

    metric: str
    stride: int
    checkpoints: tuple[Checkpoint, ...]
    network: torch.nn.Module

    def __init__(self, *, weights: PathLike | None, device: str | None, precision: str) -> None:
        self.device = devices.choose_device(device)
        self.dtype = devices.number_format(self.metric, self.device, precision)
        with devices.exact_float32(self.device), torch.device("cpu"):
            self._open(weights)

    def _open(self, weights: PathLike | None) -> None:
        networks, files = zip(*(load_network(checkpoint, weights) for checkpoint in self.checkpoints), strict=True)
        self.weights = weights_label(list(files))
        self.provenance = {
            "device": devices.device_name(self.device),
            "number_format": str(self.dtype).removeprefix("torch."),
            "weights": [asdict(file) | {"path": str(file.path)} for file in files],
            "versions": {name: version(name) for name in ("numpy", "numba", "torch")} | {"cuda": torch.version.cuda},
        }
        self._adopt(*networks)
        self.provenance["winograd"] = any(isinstance(module, WinogradConv) for module in self.network.modules())

    @abstractmethod
    def _adopt(self, *networks: Any) -> None:
        """Take over the networks of ``checkpoints``."""

    @abstractmethod
    def _bytes_per_step(self, pixels: int) -> int:
        """A generous guess at one step's memory."""

    @abstractmethod
    def _encode(self, frames: Tensor) -> Encoded: ...

    @abstractmethod
    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        """Steps × ``names``, for a run of frames and the encodings of each step's first and last frame."""

    def batch_size(self, pixels: int) -> int:
        fitting = int(0.8 * devices.free_memory(self.device)) // self._bytes_per_step(pixels)
        return max(1, min(fitting, MAX_BATCH_PIXELS // pixels))

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        held = [next(frames)]
        height, width = held[0].shape[:2]
        size = self.batch_size(height * width)
        last: Encoded | None = None
        pending = NO_ROWS
        while True:
            held += islice(frames, max(0, size * self.stride + 1 - len(held)))
            steps = min(size, (len(held) - 1) // self.stride)
            if steps == 0:
                break
            try:
                uploaded = self._upload(held[: steps * self.stride + 1])
                # Only now wait for the previous batch, so that the device works while this one is prepared.
                yield from pending.tolist()
                pending = NO_ROWS
                pending, last = self._batch(uploaded, last, scale)
                del held[: steps * self.stride]
            except (RuntimeError, MemoryError) as error:
                if not devices.is_out_of_memory(error):
                    raise
                size = steps // 2
            if size == 0:  # raised out here, so that no traceback keeps the batch's tensors alive
                raise VideoError(f"out of memory on {self.device} for {self.title} at {width}×{height}")
        yield from pending.tolist()

    def _upload(self, frames: list[np.ndarray]) -> Tensor:
        """N×3×H×W uint8 on the device, in channels-last memory."""
        shape = (len(frames), *frames[0].shape)
        staged = torch.empty(shape, dtype=torch.uint8, device="cpu", pin_memory=self.device.type == "cuda")
        np.stack(frames, out=staged.numpy())
        return to_maps(staged.to(self.device, non_blocking=staged.is_pinned()))

    @_inference
    def _batch(self, frames: Tensor, last: Encoded | None, scale: Scale) -> tuple[Tensor, Encoded]:
        """The batch's values, and the encoding of its last frame. ``last`` is that of its first, if known."""
        starts = last or self._encode(frames[:1])
        ends = self._encode(frames[self.stride :: self.stride])
        if len(ends[0]) == 1:
            return self._values(frames, starts, ends, scale), ends
        starts = [torch.cat([start, end[:-1]]) for start, end in zip(starts, ends, strict=True)]
        return self._values(frames, starts, ends, scale), [end[-1:].clone() for end in ends]

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


class OfficialFlowMeter(NetworkMeter, FlowMeter):
    title = "SEA-RAFT"
    metric = "aepe"
    stride = 1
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
        """Forward and backward fields. The benchmark estimates them at half size and doubles them."""
        with self._precision():
            flows = self.network.both_ways(starts, ends)
        halved = unpad(flows, frames.shape[2] // 2, frames.shape[3] // 2).contiguous()  # planes enlarge faster
        return resize(2 * halved, 2).chunk(2)

    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        forward, backward = self._flows(frames, starts, ends)
        aepe = batched.means(batched.round_trip_error(forward, backward))
        return torch.stack([aepe, batched.widened(batched.median_magnitude(forward, scale))], dim=1)

    @_inference
    def _maps(self, pair: list[np.ndarray], scale: Scale) -> FlowMaps:
        frames = self._upload(pair)
        forward, backward = self._flows(frames, self._encode(frames[:1]), self._encode(frames[1:]))
        error = batched.round_trip_error(forward, backward)
        magnitude = batched.median_magnitude(forward, scale)
        return FlowMaps(_first(to_cells(forward)), _first(error.float()), error.mean().item(), magnitude.item())


class OfficialSmoothnessMeter(NetworkMeter, SmoothnessMeter):
    """As in the benchmark, VFIMamba and LPIPS both see BGR in 0…1."""

    title = "VFIMamba with LPIPS"
    metric = "smoothness"
    stride = 2
    checkpoints = (VFIMAMBA, ALEXNET)
    min_side = lpips.MIN_SIDE

    def _adopt(self, *networks: Any) -> None:
        self.network: VfiMamba = tune(networks[0], self.device, self.dtype)
        self.lpips = tune(lpips.Lpips(networks[1]), self.device, self.dtype)
        self.provenance["scan"] = scan_for(self.device).__name__

    def _bytes_per_step(self, pixels: int) -> int:
        return 4000 * pixels

    def _encode(self, frames: Tensor) -> Encoded:
        with self._precision():
            return self.network.encode(frames.flip(1) / 255)

    def _rebuild(self, frames: Tensor, starts: Encoded, ends: Encoded) -> Tensor:
        """The middle frames in RGB, truncated to whole levels as the benchmark does. Float, so that NaN shows."""
        with self._precision():
            predictions = self.network.between(starts, ends)
        return (unpad(predictions, *frames.shape[2:]).flip(1) * 255).floor_()

    def _distances(self, rebuilt: Tensor, truth: Tensor) -> list[Tensor]:
        with self._precision():
            return self.lpips(rebuilt.flip(1) / 255, truth.flip(1) / 255)

    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        rebuilt, truth = self._rebuild(frames, starts, ends), frames[1::2].float()
        squares = (rebuilt - truth).square()
        blend = (frames[:-1:2].float() + frames[2::2]) / 2
        maps = (squares, squares % 256, (blend - truth).square(), batched.ssim_map(rebuilt, truth))
        distance = torch.stack([batched.means(layer) for layer in self._distances(rebuilt, truth)]).sum(dim=0)
        return torch.stack([*map(batched.means, maps), distance], dim=1)

    @_inference
    def _maps(self, window: list[np.ndarray]) -> SmoothnessMaps:
        frames = self._upload(window)
        rebuilt = self._rebuild(frames, self._encode(frames[:1]), self._encode(frames[2:]))
        truth = frames[1:2].float()
        return SmoothnessMaps(
            rebuilt=_first(to_cells(rebuilt).to(torch.uint8)),
            squared_error=_first((rebuilt - truth).square().mean(dim=1)),
            ssim=_first(batched.ssim_map(rebuilt, truth).mean(dim=1)),
            lpips=_first(batched.lpips_map(self._distances(rebuilt, truth), truth.shape[2:])),
        )


NETWORK_METERS: dict[str, type[NetworkMeter]] = {"aepe": OfficialFlowMeter, "smoothness": OfficialSmoothnessMeter}


def _first(batch: Tensor) -> np.ndarray:
    return batch[0].contiguous().cpu().numpy()
