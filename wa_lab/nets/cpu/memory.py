"""Keep freed memory for the next layer, instead of handing it back and faulting it in again page by page."""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # from malloc.h


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Have glibc serve even large blocks from its heap, and never shrink it, until the block ends.

    Threads other than the main one have heaps of 64 MB, so they gain less, unless ``MALLOC_ARENA_MAX`` is 1.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The settings cannot be read back. These are the ones that glibc reaches by itself among large arrays.
        libc.mallopt(_MMAP_MAX, 65536)
        libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_TRIM_THRESHOLD, 64 * 2**20)
        libc.malloc_trim(0)
