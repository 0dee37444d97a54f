"""Which device the networks run on, and in which number format."""

from __future__ import annotations

import platform
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from wa_lab.errors import WaLabError

#: torch's switches for TF32 and bfloat16, as backend and operation. Each stands after those that it inherits from.
_PRECISION_SWITCHES = (
    ("generic", "all"),
    ("cuda", "all"),
    ("cuda", "matmul"),
    ("mkldnn", "all"),
    ("mkldnn", "matmul"),
    ("mkldnn", "conv"),
)
#: What libraries say in a ``RuntimeError`` when memory runs out.
_OUT_OF_MEMORY = re.compile(
    "can't allocate memory"  # the CPU's allocator
    "|not enough memory"  # the same on Windows
    "|out of memory"  # CUDA's runtime, and Apple's GPUs
    "|STATUS_ALLOC_FAILED"  # cuBLAS, and cuDNN 8
    "|_ALLOCATION_FAILED"  # cuDNN 9, for the device or the host
    "|unable to find an engine to execute this computation"  # torch, when cuDNN has no room for a workspace
)
_settings_lock = threading.RLock()


def choose_device(name: str | None) -> torch.device:
    """The named device once it has proved usable. With no name, CUDA if torch can use it, and otherwise the CPU."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except Exception as error:  # torch raises another type for each kind of absent device
        reason = re.split(r"\.? *\n|\. ", str(error))[0]
        raise WaLabError(
            f"Device {name!r} cannot be used ({reason}). Choose cpu, cuda or cuda:N. docs/reference/networks.md says "
            "which torch an older card or driver needs."
        ) from error
    return probe.device


@contextmanager
def exact_float32(device: torch.device) -> Iterator[None]:
    """True float32 as in the benchmark, whatever the caller has set: no TF32, autocast or other default type.

    Most of these settings belong to the process, so threads take turns, and each is put back afterwards.

    Reading a precision switch gives the value in effect, which is its own only while those above it are unset. So they
    are cleared from the top down, and those that inherited still inherit afterwards. ``torch.backends`` wraps the two
    functions used here, but its setter for oneDNN sets the top switch.
    """
    read, write = torch._C._get_fp32_precision_getter, torch._C._set_fp32_precision_setter
    with _settings_lock, torch.autocast(device.type, enabled=False), ExitStack() as restore:

        def change(backend: str, operation: str, value: str) -> None:
            restore.callback(write, backend, operation, read(backend, operation))
            write(backend, operation, value)

        for switch in _PRECISION_SWITCHES:
            change(*switch, "none")
        write("generic", "all", "ieee")
        # cuDNN's switch starts in a state that follows the others and cannot be set again, so that one is left alone.
        if read("cuda", "conv") != "ieee":
            change("cuda", "conv", "ieee")
        # torch refuses to read cuBLAS's setting while this older switch disagrees with the others.
        restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        yield


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"{device.type} ({platform.machine()})"


def number_format(metric: str, device: torch.device, precision: str) -> torch.dtype:
    """The type of convolutions and matrix products. The benchmark itself runs flow in float16 on CUDA."""
    if device.type == "cuda" and (precision == "fast" or metric == "aepe"):
        return torch.float16
    if device.type == "cpu" and precision == "fast" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def free_memory(device: torch.device) -> float:
    """Bytes that a batch may fill. Only CUDA gains from batches, so other devices report none."""
    if device.type != "cuda":
        return 0
    free, total = torch.cuda.mem_get_info(device)
    allowed = torch.cuda.get_per_process_memory_fraction(device) * total
    return min(free + torch.cuda.memory_reserved(device), allowed) - torch.cuda.memory_allocated(device)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
