"""Tunes the garbage collector, the allocator and OpenBLAS for a process that handles batches."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# By default glibc gives large blocks back to the system, and each batch faults them in again.
_MMAP_THRESHOLD, _TRIM_THRESHOLD = 32 * 2**20, 64 * 2**20
_ARENAS = 1
_M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD, _M_ARENA_MAX = -3, -1, -8  # from malloc.h

KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(_MMAP_THRESHOLD),
    "MALLOC_TRIM_THRESHOLD_": str(_TRIM_THRESHOLD),
    "MALLOC_ARENA_MAX": str(_ARENAS),
}
"""The same malloc settings as environment variables, for a program such as tritonserver."""

ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""The models' matrices are small, and idle threads would spin. It is read as numpy is imported."""


def settle_for_serving() -> None:
    """Call it after start-up, and never in a user's process: it changes global settings."""
    gc.freeze()
    gc.set_threshold(50_000)  # a batch makes many objects, and hardly a cycle
    _mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD)
    _mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD)


def share_memory_between_threads() -> None:
    """Call it before threads start. By default each has a malloc arena that hoards freed blocks."""
    _mallopt(_M_ARENA_MAX, _ARENAS)


def _mallopt(parameter: int, value: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # a C library other than glibc
            ctypes.CDLL(None).mallopt(parameter, value)


@contextmanager
def collection_paused() -> Iterator[None]:
    """Pauses the garbage collector while code makes many objects and few cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
