"""Which baskets belong to the window: the last N, or those within a length of time."""

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s
from driftset.jit import hot, kernel
from driftset.mining.window.repeats import copy_distinct
from driftset.mining.window.slots import NO_TIME, Window, reserve

LATE = -1


@kernel
def admit(
    window: Window, items: Int32s, offsets: Int64s, times: Int64s, targets: Int8s, ids: int
) -> Int64s:
    """Take baskets of item ids below `ids`.

    Returns for each basket how many have left the window in all once it is in, or `LATE`.
    """
    evicted = np.empty(len(offsets) - 1, np.int64)
    reserve(window, len(evicted), len(items), ids)
    _admit(window, items, offsets, times, targets, evicted)
    return evicted


@hot
def _admit(
    window: Window, items: Int32s, offsets: Int64s, times: Int64s, targets: Int8s, evicted: Int64s
) -> None:
    for row in range(len(evicted)):
        basket = items[offsets[row] : offsets[row + 1]]
        evicted[row] = admit_one(window, basket, times[row], targets[row])


@hot
def admit_one(window: Window, basket: Int32s, time: int, target: int) -> int:
    """As `admit`, in a window that has room."""
    if window.span and time <= window.time - window.span:
        return LATE
    window.times[window.end], window.targets[window.end] = time, target
    _append(window, basket)
    if window.span:
        window.time = max(window.time, time)
        _sift(window.heap, window.size, window.times, window.size - 1, window.end - 1)
        _evict_by_time(window, window.time)
    else:
        window.time = time
        if window.size > window.capacity:
            _evict(window, window.end - window.size)
    return window.position - window.size


@kernel
def age(window: Window, time: int) -> None:
    """Evict what is too old for a time window that ends at `time`."""
    _evict_by_time(window, time)


@kernel
def rewind(window: Window, time: int) -> None:
    """Evict the baskets after `time` from a time window, as if they had never moved it on."""
    heap, size = window.heap, window.size
    window.time = window.time if window.time <= time else NO_TIME
    kept = 0
    for place in range(size):
        slot = heap[place]
        if window.times[slot] > time:
            _evict(window, slot)
        else:
            window.time = max(window.time, window.times[slot])
            kept += 1
            _sift(heap, kept, window.times, kept - 1, slot)


@hot
def _append(window: Window, basket: Int32s) -> None:
    first = window.offsets[window.end]
    window.last_mark += 1
    cell = copy_distinct(basket, window.items, first, window.marks, window.last_mark)
    window.longest = max(window.longest, cell - first)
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
def _evict_by_time(window: Window, time: int) -> None:
    heap, times = window.heap, window.times
    while window.size and (window.size > window.capacity or times[heap[0]] <= time - window.span):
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
