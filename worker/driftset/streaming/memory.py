"""Sets up the process for work in large batches."""

import ctypes
import gc
import platform

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def tune_memory() -> None:
    # Batches make many short-lived objects and no cycles.
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)
    if platform.libc_ver()[0] == "glibc":
        # Or each thread keeps the large arrays that it has freed: a third of the peak.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2 * 2**20)
        libc.mallopt(_M_ARENA_MAX, 2)
