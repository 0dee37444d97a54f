"""Compile a kernel, and spread its tasks over as many threads as torch uses.

Not with numba's ``prange``, which overwrites torch's thread count and breaks forked children.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import torch

Task = TypeVar("Task")

# What ``#pragma omp parallel`` compiles to, from the OpenMP runtime that torch links, if it is GNU's or like it.
_omp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_Region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use. Of fast math, only fused multiply-add: rounding tricks and NaN survive."""
    options: Any = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True, "forceinline": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**options)(function)


def in_parallel(work: Callable[[Task], None], tasks: Sequence[Task]) -> None:
    """Call ``work``, which should release the GIL, once for each task.

    torch's own threads do it where they can be borrowed. They spin for milliseconds after each torch
    operation, so other threads would have to share the cores with them.
    """
    if _omp_parallel is None:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(work, tasks))
        return

    waiting = iter(tasks)
    failures: list[BaseException] = []

    def take_tasks(_: object) -> None:
        try:
            for task in waiting:
                work(task)
        except BaseException as failure:  # nothing, not even Ctrl-C, can be raised through C
            failures.append(failure)

    _omp_parallel(_Region(take_tasks), None, torch.get_num_threads(), 0)
    if failures:
        raise failures.pop(0)
    for task in waiting:  # left over only if a signal struck before ``try``
        work(task)
