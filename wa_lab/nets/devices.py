"""Which device the networks run on, and in which number format."""

from __future__ import annotations

import os
import platform
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version

import torch

from wa_lab.errors import WaLabError, warn

#: The oldest NVIDIA driver that runs each generation of CUDA.
OLDEST_DRIVER = {12: 525, 13: 580}
#: Later releases have no build for CUDA 12.6.
LAST_WITH_CUDA_12 = {"torch": "2.14.1", "torchvision": "0.29.1"}
#: torch's switches for TF32 and bfloat16, as backend and operation. Each stands after those that it inherits from.
_PRECISION_SWITCHES = (
    ("generic", "all"),
    ("cuda", "all"),
    ("cuda", "matmul"),
    ("mkldnn", "all"),
    ("mkldnn", "matmul"),
    ("mkldnn", "conv"),
)
#: What libraries say in a plain ``RuntimeError`` when memory runs out.
_OUT_OF_MEMORY = (
    "can't allocate memory",  # the CPU's allocator
    "not enough memory",  # the same on Windows
    "out of memory",  # CUDA's runtime, and Apple's GPUs
    "STATUS_ALLOC_FAILED",  # cuBLAS, and cuDNN 8
    "_ALLOCATION_FAILED",  # cuDNN 9, for the device or the host
)
_settings_lock = threading.RLock()


def choose_device(name: str | None) -> torch.device:
    """The named device once it has proved usable. With no name, CUDA if there is one and otherwise the CPU."""
    name = name or default_device()
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each for some absent device
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        advice = "Choose cpu, cuda or cuda:N."
        if "no kernel image" in reason:
            advice = f"This torch was built without this card. For one older than Turing, run `{_install('cu126')}`."
        elif name.startswith("cuda"):
            advice = unused_card() or advice
        raise WaLabError(f"Device {name!r} cannot be used ({reason}). {advice}") from error
    return probe.device


def default_device() -> str:
    """CUDA if torch can use it. Otherwise the CPU, with a warning if that leaves an NVIDIA card idle."""
    if torch.cuda.is_available():
        return "cuda"
    if cause := unused_card():
        warn(f"The networks run on the CPU, which is far slower. {cause}")
    return "cpu"


def unused_card() -> str | None:
    """Why torch cannot use this machine's NVIDIA card, and the cure. None if it can, or if none is meant for us."""
    if torch.cuda.is_available() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    driver = nvidia_driver()
    if driver is None:
        return None
    generation, cuda = int(driver.partition(".")[0]), torch.version.cuda
    install = _install("cu130" if generation >= OLDEST_DRIVER[13] else "cu126")
    if generation < OLDEST_DRIVER[12]:
        install = f"Update the driver to {OLDEST_DRIVER[13]}, or to {OLDEST_DRIVER[12]} and run `{install}`."
    else:
        install = f"Run `{install}`."
    if cuda is None:
        return f"There is an NVIDIA card, but torch {torch.__version__} was built without CUDA. {install}"
    if generation < (needed := OLDEST_DRIVER.get(int(cuda.partition(".")[0]), 0)):
        return f"The NVIDIA card has driver {driver}, and this torch, built for CUDA {cuda}, needs {needed}. {install}"
    return (
        f"There is an NVIDIA card with driver {driver}, but CUDA {cuda} does not start on it. "
        "Check CUDA_VISIBLE_DEVICES, and that this job or container was given the card."
    )


def nvidia_driver() -> str | None:
    """The version of the driver, such as "535.183.01", if it reports a card."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.split()[0] if answer[:1].isdigit() else None


def _install(build: str) -> str:
    """The command that installs this build: of the installed versions, or of the last ones that have it."""
    versions = {name: version(name).partition("+")[0] for name in LAST_WITH_CUDA_12}
    if build == "cu126" and _series(versions["torch"]) > _series(LAST_WITH_CUDA_12["torch"]):
        versions = LAST_WITH_CUDA_12
    pins = " ".join(f"{name}=={number}+{build}" for name, number in versions.items())
    return f"pip install {pins} --index-url https://download.pytorch.org/whl/{build}"


def _series(number: str) -> tuple[int, int]:
    major, minor, *_ = number.split(".")
    return int(major), int(minor)


@contextmanager
def exact_float32(device: torch.device) -> Iterator[None]:
    """True float32 as in the benchmark, whatever the caller has set: no TF32, autocast or other default type.

    Most of these settings belong to the process, so threads take turns, and each is put back afterwards.
    """
    with _settings_lock, torch.autocast(device.type, enabled=False), ExitStack() as restore:
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        _switch_tf32_off(restore)
        yield


def _switch_tf32_off(restore: ExitStack) -> None:
    """Set torch's tree of precision switches to IEEE, so that ``restore`` leaves those that inherit still inheriting.

    Reading a switch gives the value in effect, which is its own only while those above it are unset. So they are
    cleared from the top down. ``torch.backends`` wraps these two functions, but its setter for oneDNN sets the top one.
    """
    read, write = torch._C._get_fp32_precision_getter, torch._C._set_fp32_precision_setter

    def change(backend: str, operation: str, value: str) -> None:
        restore.callback(write, backend, operation, read(backend, operation))
        write(backend, operation, value)

    for backend, operation in _PRECISION_SWITCHES:
        change(backend, operation, "none")
    write("generic", "all", "ieee")
    # cuDNN's switch starts in a state that follows the others and cannot be set again, so that one is left alone.
    if read("cuda", "conv") != "ieee":
        change("cuda", "conv", "ieee")
    # torch refuses to read cuBLAS's setting while this older switch disagrees with the others.
    restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("highest")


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
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return any(phrase in str(error) for phrase in _OUT_OF_MEMORY)
