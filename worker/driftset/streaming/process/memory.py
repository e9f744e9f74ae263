"""Sets up the process for work in large batches."""

import ctypes
import mmap
import platform
import threading
import time
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_CHECK_EVERY, _TRIM_EVERY = 0.5, 30  # seconds
_TRIM_AFTER = 16 * 2**20  # bytes of growth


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
    """glibc gives back free pages from the middle of its heap only when asked.

    Not at every check, as the next batch would fault them in again.
    """
    while True:
        limit, due = _resident_bytes() + _TRIM_AFTER, time.monotonic() + _TRIM_EVERY
        while _resident_bytes() < limit and time.monotonic() < due:
            time.sleep(_CHECK_EVERY)
        libc.malloc_trim(0)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
