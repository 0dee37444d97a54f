"""What the official meters share: loading their networks, and streaming a video through them in batches."""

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

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics.base import Meter, OutOfMemoryError, Scale
from wa_lab.nets import devices
from wa_lab.nets.cpu.winograd import WinogradConv
from wa_lab.nets.layers import to_maps
from wa_lab.nets.weights import WeightsFile, load_network, weights_label
from wa_lab.nets.weights.checkpoints import Checkpoint

#: What a network computes from single frames, batched along the first axis of each tensor.
Encoded = list[Tensor]
Method = TypeVar("Method", bound=Callable[..., Any])

#: Batches beyond this many pixels add memory and waiting for the decoder, but little speed.
MAX_BATCH_PIXELS = 16 * 1280 * 720
NO_ROWS = torch.empty(0, device="cpu")


def inference(method: Method) -> Method:
    """Change torch's settings for one call only, since the code that makes the frames runs between batches."""

    @wraps(method)
    def wrapped(meter: NetworkMeter, *arguments: Any) -> Any:
        with devices.exact_float32(meter.device), torch.inference_mode():
            return method(meter, *arguments)

    return cast(Method, wrapped)


class NetworkMeter(Meter):
    """Streams a video through a network that reads two frames ``stride`` apart: one step of the metric.

    Each step begins on the frame where the last one ended, so every frame is encoded once.
    """

    checkpoints: tuple[Checkpoint, ...]
    network: torch.nn.Module

    def __init__(self, *, weights: PathLike | None, device: str | None, precision: str) -> None:
        self.device = devices.choose_device(device)
        self.dtype = devices.number_format(self.metric.name, self.device, precision)
        try:
            with devices.exact_float32(self.device), torch.device("cpu"):
                self._open(weights)
        except (RuntimeError, MemoryError) as error:
            if not devices.is_out_of_memory(error):
                raise
            raise WaLabError(
                f"There is not enough memory on {self.device} to load {self.title}. Free some, or use another device."
            ) from error

    @property
    def stride(self) -> int:
        return self.metric.stride

    def estimate(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Return the network's answer for two frames, as a backend's ``flow`` or ``interpolate`` does."""
        self._check_frame(one)
        self._check_frame(other)
        try:
            return self._estimate(one, other)
        except (RuntimeError, MemoryError) as error:
            if not devices.is_out_of_memory(error):
                raise
        raise self._out_of_memory(one)

    def batch_size(self, pixels: int) -> int:
        """Return how many steps to take at once, for frames of so many pixels."""
        fitting = int(0.8 * devices.free_memory(self.device)) // self._bytes_per_step(pixels)
        return max(1, min(fitting, MAX_BATCH_PIXELS // pixels))

    @abstractmethod
    def _adopt(self, *networks: Any) -> None:
        """Take over the networks of ``checkpoints``."""

    @abstractmethod
    def _bytes_per_step(self, pixels: int) -> int:
        """Return a generous guess at one step's memory."""

    @abstractmethod
    def _encode(self, frames: Tensor) -> Encoded:
        """Return what the network computes from each frame alone."""

    @abstractmethod
    def _values(self, frames: Tensor, starts: Encoded, ends: Encoded, scale: Scale) -> Tensor:
        """Return steps × ``names``, for a run of frames and the encodings of each step's first and last frame."""

    @abstractmethod
    def _estimate(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Do the work of ``estimate``, on checked frames."""

    def _open(self, weights: PathLike | None) -> None:
        networks = []
        files = []
        for checkpoint in self.checkpoints:
            network, file = load_network(checkpoint, weights)
            networks.append(network)
            files.append(file)
        self.weights = weights_label(files)
        self.provenance = self._provenance(files)
        self._adopt(*networks)
        self.provenance["winograd"] = any(isinstance(module, WinogradConv) for module in self.network.modules())

    def _provenance(self, files: list[WeightsFile]) -> dict[str, Any]:
        versions = {name: version(name) for name in ("numpy", "numba", "torch")}
        return {
            "device": devices.device_name(self.device),
            "number_format": str(self.dtype).removeprefix("torch."),
            "weights": [asdict(file) | {"path": str(file.path)} for file in files],
            "versions": versions | {"cuda": torch.version.cuda},
        }

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Iterator[Iterable[float]]:
        """Yield each step's values. A batch that does not fit in memory is halved and tried again."""
        held = [next(frames)]
        height, width = held[0].shape[:2]
        size = self.batch_size(height * width)
        last: Encoded | None = None
        pending = NO_ROWS
        while True:
            lacking = size * self.stride + 1 - len(held)
            held.extend(islice(frames, max(0, lacking)))
            steps = min(size, (len(held) - 1) // self.stride)
            if steps == 0:
                break
            try:
                uploaded = self._upload(held[: steps * self.stride + 1])
                # Only now wait for the previous batch, so that the device works while this one is prepared.
                yield from pending.tolist()
                pending = NO_ROWS  # so that they are not yielded again if this batch fails
                pending, last = self._batch(uploaded, last, scale)
                del held[: steps * self.stride]
            except (RuntimeError, MemoryError) as error:
                if not devices.is_out_of_memory(error):
                    raise
                size = steps // 2
            if size == 0:
                raise self._out_of_memory(held[0])
        yield from pending.tolist()

    def _out_of_memory(self, frame: np.ndarray) -> OutOfMemoryError:
        """Return the error to raise. Raise it outside ``except``, so that no traceback keeps the tensors alive."""
        height, width = frame.shape[:2]
        problem = f"out of memory on {self.device} for {self.title} at {width}×{height}"
        return OutOfMemoryError(f"{problem}; try --max-side or another --device")

    def _upload(self, frames: list[np.ndarray]) -> Tensor:
        """Return the frames as N×3×H×W uint8 on the device, in channels-last memory."""
        shape = (len(frames), *frames[0].shape)
        staged = torch.empty(shape, dtype=torch.uint8, device="cpu", pin_memory=self.device.type == "cuda")
        np.stack(frames, out=staged.numpy())
        return to_maps(staged.to(self.device, non_blocking=staged.is_pinned()))

    @inference
    def _batch(self, frames: Tensor, last: Encoded | None, scale: Scale) -> tuple[Tensor, Encoded]:
        """Return the batch's values, and the encoding of its last frame. ``last`` is that of its first, if known."""
        starts = last or self._encode(frames[:1])
        ends = self._encode(frames[self.stride :: self.stride])
        if len(ends[0]) == 1:
            return self._values(frames, starts, ends, scale), ends
        starts = [torch.cat([start, end[:-1]]) for start, end in zip(starts, ends, strict=True)]
        values = self._values(frames, starts, ends, scale)
        return values, [end[-1:].clone() for end in ends]

    def _encode_ends(self, frames: Tensor) -> tuple[Encoded, Encoded]:
        """Return the encodings of the first and the last frame of a single step."""
        return self._encode(frames[:1]), self._encode(frames[-1:])

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
