"""Which baskets belong to the window: the last N, or those within a length of time."""

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s
from driftset.jit import hot, kernel
from driftset.mining.window.places import GONE, NO_TIME
from driftset.mining.window.slots import Window, fill_slot, release, reserve, stage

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
    places = window.places
    if places.span and time <= places.time - places.span:
        return LATE
    place = places.end
    places.end, places.held, places.position = place + 1, places.held + 1, places.position + 1
    places.serials[place], places.times[place] = places.position, time
    places.targets[place], places.slots[place] = target, fill_slot(window, stage(window, basket))
    if places.span:
        places.time = max(places.time, time)
        _sift(places.heap, places.held, places.times, places.held - 1, place)
        _evict_by_time(window, places.time)
    else:
        places.time = time
        if places.held > places.capacity:
            _evict(window, places.end - places.held)
    return places.position - places.held


@kernel
def age(window: Window, time: int) -> None:
    """Evict what is too old for a time window that ends at `time`."""
    _evict_by_time(window, time)


@kernel
def rewind(window: Window, time: int) -> None:
    """Evict the baskets after `time` from a time window, as if they had never moved it on."""
    places = window.places
    places.time = places.time if places.time <= time else NO_TIME
    kept = 0
    for entry in range(places.held):
        place = places.heap[entry]
        if places.times[place] > time:
            _evict(window, place)
        else:
            places.time = max(places.time, places.times[place])
            kept += 1
            _sift(places.heap, kept, places.times, kept - 1, place)


@hot
def _evict(window: Window, place: int) -> None:
    release(window, place, GONE)
    window.places.held -= 1


@hot
def _evict_by_time(window: Window, time: int) -> None:
    places = window.places
    heap, times, too_old = places.heap, places.times, time - places.span
    while places.held and (places.held > places.capacity or times[heap[0]] <= too_old):
        _evict(window, heap[0])
        _sift(heap, places.held, times, 0, heap[places.held])


@hot
def _sift(heap: Int32s, size: int, times: Int64s, hole: int, place: int) -> None:
    """Put `place` into a heap with a hole: sink the hole to a leaf, then let the place rise."""
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _older(times, heap[child + 1], heap[child]):
            child += 1
        heap[hole] = heap[child]
        hole = child
    while hole and _older(times, place, heap[(hole - 1) // 2]):
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = place


@hot
def _older(times: Int64s, place: int, other: int) -> bool:
    return bool(place < other if times[place] == times[other] else times[place] < times[other])
