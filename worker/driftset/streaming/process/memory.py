"""Sets up the process for work in large batches."""

import ctypes
import platform
import threading
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TRIM_EVERY = 0.5  # seconds


def tune_allocator() -> None:
    """Call it before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        # Or each thread keeps the large arrays that it has freed: a third of the peak.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)  # or each batch faults its pages in again
        libc.mallopt(_M_ARENA_MAX, 2)
        threading.Thread(target=_trim, args=[libc], name="trim", daemon=True).start()


def _trim(libc: ctypes.CDLL) -> None:
    """glibc gives back free pages from the middle of its heap only when asked."""
    while True:
        time.sleep(_TRIM_EVERY)
        libc.malloc_trim(0)
