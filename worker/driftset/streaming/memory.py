"""Sets up the process for work in large batches."""

import ctypes
import gc
import platform

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def calm_collector() -> None:
    """Batches make many short-lived objects and no cycles. Call it once all is loaded."""
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)


def tune_allocator() -> None:
    """Call it before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        # Or each thread keeps the large arrays that it has freed: a third of the peak.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**20)
        libc.mallopt(_M_ARENA_MAX, 2)
