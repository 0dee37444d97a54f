"""Which device the networks run on, and in which number format."""

from __future__ import annotations

import platform

import torch

from wa_lab.errors import WaLabError


def choose_device(name: str | None) -> torch.device:
    """The named device once it has proved usable. With no name, CUDA if there is one and otherwise the CPU."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each for some absent device
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise WaLabError(f"Device {name!r} cannot be used ({reason}): choose cpu, cuda or cuda:N.") from error
    return probe.device


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type} ({platform.machine()})"


def number_format(metric: str, device: torch.device, precision: str) -> torch.dtype:
    """The type of convolutions and matrix products. The benchmark itself runs flow in float16 on CUDA."""
    if device.type == "cuda":
        return torch.float16 if precision == "fast" or metric == "aepe" else torch.float32
    if device.type == "cpu" and precision == "fast" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def free_memory(device: torch.device) -> int:
    """Bytes that a batch may fill. Only CUDA gains from batches, so other devices report none."""
    if device.type != "cuda":
        return 0
    return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def is_out_of_memory(error: BaseException) -> bool:
    # The allocators of the CPU and of Apple's GPUs raise a plain RuntimeError.
    phrases = ("can't allocate memory", "not enough memory", "out of memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(phrase in str(error) for phrase in phrases)
