"""The official meters: the benchmark's procedure on SEA-RAFT, and on VFIMamba with LPIPS, in batches on a device."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import batched
from wa_lab.metrics.aepe import AEPE, FlowStep
from wa_lab.metrics.base import UNSCALED, Frames, Meter, MeterError, Rows, Scale, folder_of_weights, kept
from wa_lab.metrics.smoothness import SMOOTHNESS, RebuildStep, require_pictures
from wa_lab.nets import devices, sea_raft
from wa_lab.nets.layers import resize, to_cells, to_maps, unpad
from wa_lab.nets.lpips import MIN_SIDE
from wa_lab.nets.tuning import tune
from wa_lab.nets.weights import ALEXNET, SEA_RAFT, VFIMAMBA, Checkpoint, load_network, weights_label
from wa_lab.protocol import BENCHMARK_BACKEND

#: Tensors whose first axis runs over the frames or the steps of a batch.
Batch = list[Tensor]

#: Batches beyond this many pixels add memory and waiting for the decoder, but little speed.
MAX_BATCH_PIXELS = 16 * 1280 * 720


class NetworkMeter(Meter):
    """Streams a video through a network that reads two frames ``stride`` apart: one step of the metric.

    Each step begins on the frame where the last one ended, so every frame is encoded once.
    """

    name = BENCHMARK_BACKEND
    checkpoints: tuple[Checkpoint, ...]
    #: A step's memory is generously guessed as so many bytes for each pixel, and for each pair of pixels.
    footprint: tuple[float, float]
    #: Returns what the network computes from each frame alone.
    _encode: Callable[..., Batch]
    #: Returns the steps' pictures and maps, and last their raw values. It takes the frames, the encodings of each
    #: step's first and last frame, and the scale.
    _measure: Callable[..., Batch]

    def __init__(self, weights: str | None, device: str | None, precision: str) -> None:
        self.device = devices.choose_device(device)
        self.dtype = devices.number_format(self.metric.name, self.device, precision)
        self.networks, files = _load(self.checkpoints, weights, self.device, self.dtype)
        self.network = self.networks[0]
        self.weights = weights_label(files)
        self.provenance = {
            "device": devices.device_name(self.device),
            "number_format": str(self.dtype).removeprefix("torch."),
            "weights": files,
            "versions": {name: version(name) for name in ("numpy", "numba", "torch")} | {"cuda": torch.version.cuda},
        }

    def batch_size(self, pixels: int) -> int:
        """Return how many steps to take at once, for frames of so many pixels."""
        linear, quadratic = self.footprint
        fitting = int(0.8 * devices.free_memory(self.device) / (linear * pixels + quadratic * pixels**2))
        return max(1, min(fitting, MAX_BATCH_PIXELS // pixels))

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Rows:
        return (values for [values] in self._stream(frames, scale, slice(-1, None)))

    def _stream(self, frames: Iterator[np.ndarray], scale: Scale, wanted: slice = slice(None)) -> Iterator[list[Any]]:
        """Yield each step's part of what ``_measure`` returns. Only what is ``wanted`` of it leaves the device.

        A batch that does not fit is halved and tried again.
        """
        stride = self.metric.stride
        held = [next(frames)]
        height, width, _ = held[0].shape
        size = self.batch_size(height * width)
        last: Batch = []
        pending: Batch = []
        while size:
            lacking = size * stride + 1 - len(held)
            held += islice(frames, max(0, lacking))
            steps = min(size, (len(held) - 1) // stride)
            if not steps:
                yield from self._fetch(pending)
                return
            try:
                uploaded = _upload(held[: steps * stride + 1], self.device)
                # Only now wait for the previous batch, so that the device works while this one is prepared.
                yield from self._fetch(pending)
                pending = []  # so that it is not yielded again if this batch fails
                pending, last = self._batch(uploaded, last, scale)
                pending = pending[wanted]
                del held[: steps * stride]
            except Exception as error:
                if not devices.is_out_of_memory(error):
                    raise
                size = steps // 2
        raise MeterError(
            f"out of memory on {self.device} for {self.title} at {width}×{height}; lower max_side or change device"
        )

    def _batch(self, frames: Tensor, last: Batch, scale: Scale) -> tuple[Batch, Batch]:
        """Return a batch's results, and the encoding of its last frame. ``last`` is that of its first, if known.

        torch's settings change for this call only, since the user's code runs between batches.
        """
        stride = self.metric.stride
        with devices.exact_float32(self.device), torch.inference_mode():
            starts = last or self._encode(frames[:1])
            ends = self._encode(frames[stride::stride])
            if len(ends[0]) == 1:
                return self._measure(frames, starts, ends, scale), ends
            starts = [torch.cat([start, end[:-1]]) for start, end in zip(starts, ends, strict=True)]
            return self._measure(frames, starts, ends, scale), [end[-1:].clone() for end in ends]

    def _fetch(self, batch: Batch) -> Iterator[list[np.ndarray]]:
        """Wait for the device, and yield each step's arrays."""
        for parts in zip(*[tensor.cpu().numpy() for tensor in batch], strict=True):
            self._require_finite(parts[-1])
            yield [part.copy() for part in parts]

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


class OfficialFlowMeter(NetworkMeter):
    """As in the benchmark, SEA-RAFT sees frames at half size, and its fields are doubled."""

    metric = AEPE
    title = "SEA-RAFT"
    checkpoints = (SEA_RAFT,)
    min_side = 2 * sea_raft.MIN_SIDE
    footprint = (300, 16 / (2 * sea_raft.CELL) ** 4)

    def steps(self, frames: Frames, scale: Scale = UNSCALED) -> Iterator[FlowStep]:
        """Yield the N − 1 steps. ``scale`` puts magnitude in source pixels."""
        for frame, (*maps, values) in enumerate(self._stream(self._checked(frames), scale)):
            yield FlowStep(frame, *maps, *values.tolist())

    def flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the flow as a backend does. On an odd side, the field's last row or column is repeated."""
        height, width, _ = first.shape
        [step] = self.steps([first, second])
        return np.pad(step.flow, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")

    def _encode(self, frames: Tensor) -> Batch:
        halved = resize(frames.float(), 0.5)
        with self._precision():
            return self.network.encode(halved)

    def _measure(self, frames: Tensor, starts: Batch, ends: Batch, scale: Scale) -> Batch:
        sources = [torch.cat(both) for both in zip(starts, ends, strict=True)]  # forward, and then backward
        targets = [torch.cat(both) for both in zip(ends, starts, strict=True)]
        with self._precision():
            flows = self.network(sources, targets)
        height, width = frames.shape[2:]
        halved = unpad(flows, height // 2, width // 2).contiguous()  # planes enlarge faster
        forward, backward = resize(2 * halved, 2).chunk(2)
        error = batched.round_trip_error(forward, backward)
        values = torch.stack([batched.means(error), batched.median_magnitude(forward, scale)], dim=1)
        return [*map(to_cells, (frames[:-1], frames[1:], forward, backward)), error.float(), values]


class OfficialRebuildMeter(NetworkMeter):
    """As in the benchmark, VFIMamba and LPIPS both see BGR in 0…1."""

    metric = SMOOTHNESS
    title = "VFIMamba with LPIPS"
    checkpoints = (VFIMAMBA, ALEXNET)
    min_side = MIN_SIDE
    footprint = (4000, 0)

    def steps(self, frames: Frames, scale: Scale = UNSCALED) -> Iterator[RebuildStep]:
        """Yield the ⌊(N − 1)/2⌋ odd frames that have two neighbours. ``scale`` plays no part."""
        for place, (*maps, _) in enumerate(self._stream(self._checked(frames), scale)):
            yield RebuildStep(self.metric.frame_of(place), *maps)

    def interpolate(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the frame between two others, as a backend does."""
        [step] = self.steps([before, before, after])
        return step.rebuilt

    def _encode(self, frames: Tensor) -> Batch:
        with self._precision():
            return self.network.encode(frames.flip(1) / 255)

    def _measure(self, frames: Tensor, starts: Batch, ends: Batch, scale: Scale) -> Batch:
        before, truth, after = frames[:-1:2], frames[1::2], frames[2::2]
        with self._precision():
            predictions = unpad(self.network(starts, ends), *frames.shape[2:])
            levels = (predictions * 255).floor_()  # whole, as in the benchmark, but float, so that NaN shows
            distances = self.networks[1](levels / 255, truth.flip(1) / 255)
        rebuilt = levels.flip(1)
        squares = (rebuilt - truth).square()
        blend = (before.float() + after) / 2
        ssim = batched.ssim_map(rebuilt, truth.float())
        values = [batched.means(each) for each in (squares, squares % 256, (blend - truth).square(), ssim)]
        values.append(torch.stack([batched.means(layer) for layer in distances]).sum(dim=0))
        maps = squares.mean(dim=1), ssim.mean(dim=1), batched.lpips_map(distances, truth.shape[2:])
        return [*map(to_cells, (before, truth, after, rebuilt.byte())), *maps, torch.stack(values, dim=1)]


#: The meter that holds each estimator's network.
METERS = {"flow": OfficialFlowMeter, "interpolate": OfficialRebuildMeter}


def lpips(
    one: np.ndarray,
    other: np.ndarray,
    weights: PathLike | None = None,
    device: str | None = None,
    *,
    signed: bool = False,
) -> float:
    """Return LPIPS 0.1 on AlexNet, which is 0 for equal pictures. The network stays loaded until ``wa.release()``.

    Args:
        one: A picture, H×W×3 uint8. Its channels go in as they are: the network was made for RGB, and the benchmark
            gives it BGR.
        other: A picture of the same size.
        weights: A weights folder, as for ``wa.score``.
        device: Where the network runs, such as "cuda:1".
        signed: True scales the levels to −1…1, as LPIPS's authors do. The benchmark scales them to 0…1.

    >>> step = next(wa.flows("videos/model_a/boat.mp4", backend="classical"))
    >>> wa.metrics.lpips(step.first, step.first)  # doctest: +SKIP
    0.0
    """
    require_pictures(one, other, MIN_SIDE)
    chosen = devices.choose_device(device)
    [network], _ = kept(_load, (ALEXNET,), folder_of_weights(weights), chosen, torch.float32)
    with devices.exact_float32(chosen), torch.inference_mode():
        pair = _upload([one, other], chosen) / 255
        if signed:
            pair = 2 * pair - 1
        return float(sum(map(batched.means, network(*pair.chunk(2)))))


def _load(
    checkpoints: tuple[Checkpoint, ...], weights: str | None, device: torch.device, dtype: torch.dtype
) -> tuple[list[Any], Any]:
    """Return the checkpoints' networks, tuned for the device, and the records of their files."""
    try:
        with devices.exact_float32(device), torch.device("cpu"):
            networks, files = zip(*[load_network(checkpoint, weights) for checkpoint in checkpoints], strict=True)
            return [tune(network, device, dtype) for network in networks], files
    except Exception as error:
        if not devices.is_out_of_memory(error):
            raise
        raise WaLabError(
            f"There is not enough memory on {device} to load {checkpoints[0].name}. Free some, or use another device."
        ) from error


def _upload(frames: list[np.ndarray], device: torch.device) -> Tensor:
    """Return the frames as N×3×H×W uint8 on the device, in channels-last memory."""
    shape = (len(frames), *frames[0].shape)
    staged = torch.empty(shape, dtype=torch.uint8, device="cpu", pin_memory=device.type == "cuda")
    np.stack(frames, out=staged.numpy())
    return to_maps(staged.to(device, non_blocking=staged.is_pinned()))
