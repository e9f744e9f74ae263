"""Which baskets belong to the window: the last N, or those within a length of time."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import hot, kernel
from driftset.mining.window.slots import NO_TIME, Window, reserve

LATE = -1


@kernel
def admit(window: Window, items: Int32s, offsets: Int64s, times: Int64s, ids: int) -> Int64s:
    """Take baskets of item ids below `ids`. `times` may be empty for a count window.

    Returns for each basket how many have left the window in all once it is in, or `LATE`.
    """
    evicted = np.empty(len(offsets) - 1, np.int64)
    reserve(window, len(evicted), len(items), ids)
    _admit(window, items, offsets, times, evicted)
    return evicted


@hot
def _admit(window: Window, items: Int32s, offsets: Int64s, times: Int64s, evicted: Int64s) -> None:
    for basket in range(len(evicted)):
        time = times[basket] if len(times) else NO_TIME
        evicted[basket] = admit_one(window, items[offsets[basket] : offsets[basket + 1]], time)


@hot
def admit_one(window: Window, basket: Int32s, time: int) -> int:
    """As `admit`, in a window that has room."""
    if window.span and time <= window.time - window.span:
        return LATE
    _append(window, basket, time)
    if window.span:
        window.time = max(window.time, time)
        _evict_by_time(window)
    else:
        window.time = time
        if window.size > window.capacity:
            _evict(window, window.end - window.size)
    return window.position - window.size


@hot
def _append(window: Window, basket: Int32s, time: int) -> None:
    stored, marks = window.items, window.marks
    mark = window.last_mark = window.last_mark + 1
    first = cell = window.offsets[window.end]
    for item in basket:
        if item >= 0 and marks[item] != mark:
            marks[item] = mark
            stored[cell] = item
            cell += 1
    window.longest = max(window.longest, cell - first)
    window.times[window.end] = time
    window.end += 1
    window.offsets[window.end] = cell
    window.size += 1
    window.position += 1


@hot
def _evict(window: Window, slot: int) -> None:
    window.leaving[window.departures] = slot
    window.departures += 1
    window.size -= 1


@hot
def _evict_by_time(window: Window) -> None:
    heap, times = window.heap, window.times
    _sift(heap, window.size, times, window.size - 1, window.end - 1)
    while window.size > window.capacity or times[heap[0]] <= window.time - window.span:
        _evict(window, heap[0])
        _sift(heap, window.size, times, 0, heap[window.size])


@hot
def _sift(heap: Int32s, size: int, times: Int64s, hole: int, slot: int) -> None:
    """Put `slot` into a heap with a hole: sink the hole to a leaf, then let the slot rise."""
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _older(times, heap[child + 1], heap[child]):
            child += 1
        heap[hole] = heap[child]
        hole = child
    while hole and _older(times, slot, heap[(hole - 1) // 2]):
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = slot


@hot
def _older(times: Int64s, slot: int, other: int) -> bool:
    return bool(slot < other if times[slot] == times[other] else times[slot] < times[other])
