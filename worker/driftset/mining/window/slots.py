"""The sliding window: a log of baskets, each in a numbered slot.

`admission` decides at once which baskets belong to the window. The counts follow later,
through `enter` and `leave`, in step with whoever keeps the DIU tree current.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s
from driftset.bitsets.bits import bit, members
from driftset.bitsets.item_index import ItemIndex, index_baskets, new_index
from driftset.jit import extended, grown, hot, kernel, macro, struct, subkernel, unsigned

NO_TIME = -(2**62)
UNMARKED = -1
"""In `targets`, a basket that came without `--target`."""


class Extent(NamedTuple):
    size: int
    position: int
    time: int
    backlog: int
    """Baskets that have yet to enter or leave."""
    slots: int
    items: int
    """About how many items the baskets hold in all."""
    cells: int
    """The memory in use, by departed baskets too, in units of an item."""


@struct
class Window:
    capacity: int
    span: int
    """The length of a time window in milliseconds; 0 for a count window."""

    items: Int32s
    offsets: Int64s
    times: Int64s
    targets: Int8s
    end: int
    """The first free slot."""
    longest: int

    size: int
    position: int
    time: int
    """The time of the newest basket."""
    heap: Int32s
    """A time window's slots, the oldest on top."""

    entered: int
    """Baskets from this slot on have yet to enter."""
    leaving: Int32s
    departures: int
    """This many slots in `leaving` have yet to leave."""

    present: Int64s
    """The bitmap of the slots that have entered and not left."""
    counts: Int32s
    index: ItemIndex

    marks: Int64s
    """Scratch space by item: those that carry `last_mark` are a set, and a new mark empties it."""
    last_mark: int


@kernel
def new_window(capacity: int, span: int, position: int, time: int) -> Window:
    none32, none64, start = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(1, np.int64)
    return Window(
        capacity=capacity,
        span=span,
        items=none32,
        offsets=start,
        times=none64,
        targets=np.zeros(0, np.int8),
        end=0,
        longest=0,
        size=0,
        position=position,
        time=time,
        heap=none32,
        entered=0,
        leaving=none32,
        departures=0,
        present=none64,
        counts=none32,
        index=new_index(0, 0),
        marks=none64,
        last_mark=0,
    )


@subkernel
def reserve(window: Window, baskets: int, cells: int, ids: int) -> None:
    """Make room for this many more baskets and items in them, and for item ids below `ids`."""
    slots, cells = window.end + baskets, window.offsets[window.end] + cells
    # A count window is going to fill, so a small one skips some steps of its growth.
    ahead = 1 if window.span or cells > 2**21 else min(window.capacity // (slots + 1) + 1, 10)
    if cells > len(window.items):
        _reset_index(window)  # first, or it would be held beside two copies of the items
        window.items = extended(window.items, ahead * cells)
    if slots > len(window.times):
        window.times = extended(window.times, ahead * slots)
        room = len(window.times)
        window.offsets = extended(window.offsets, room + 1)
        window.targets = extended(window.targets, room)
        window.leaving = extended(window.leaving, room)
        window.present = grown(window.present, room // 64 + 1)
        window.heap = extended(window.heap, room if window.span else 0)
    if ids > len(window.counts):
        window.counts = grown(window.counts, ids)
        window.marks = grown(window.marks, len(window.counts))
        _reset_index(window)


@subkernel
def _reset_index(window: Window) -> None:
    """It is made again when it is next read, which for many windows is never."""
    window.index = new_index(0, 0)


@macro
def basket_in(window: Window, slot: int) -> Int32s:
    return window.items[window.offsets[slot] : window.offsets[slot + 1]]


@hot
def enter(window: Window, end: int) -> None:
    """Count the admitted baskets up to slot `end`."""
    items, offsets, counts, present = window.items, window.offsets, window.counts, window.present
    for item in items[offsets[window.entered] : offsets[end]]:
        counts[unsigned(item)] += 1
    for slot in range(window.entered, end):
        present[slot >> 6] |= bit(slot)
    window.entered = end


@hot
def leave(window: Window) -> int:
    """Take one evicted basket out of the counts, and return its slot."""
    window.departures -= 1
    slot: int = window.leaving[window.departures]
    for item in basket_in(window, slot):
        window.counts[unsigned(item)] -= 1
    window.present[slot >> 6] ^= bit(slot)
    return slot


@kernel
def compact(window: Window) -> None:
    """Let every basket enter and leave, and give the slots of those that left to the others."""
    enter(window, window.end)
    while window.departures:
        leave(window)
    if window.end == window.size:
        return
    items, offsets, times, present = window.items, window.offsets, window.times, window.present
    moved_to = window.leaving
    cell = window.longest = 0
    for slot, old in enumerate(members(present)):
        for source in range(offsets[old], offsets[old + 1]):
            items[cell] = items[source]
            cell += 1
        offsets[slot + 1], times[slot], moved_to[old] = cell, times[old], slot
        window.targets[slot] = window.targets[old]
        window.longest = max(window.longest, cell - offsets[slot])
    for place in range(window.size if window.span else 0):
        window.heap[place] = moved_to[window.heap[place]]
    if len(items) > 4 * cell + 2**16:  # after a burst
        window.items = items[: 2 * cell].copy()
    present.fill(0)
    for slot in range(window.size):
        present[slot >> 6] |= bit(slot)
    _reset_index(window)
    window.end = window.entered = window.size


@hot
def update_index(window: Window) -> None:
    if window.index.end == 0:
        _start_index(window)
    index_baskets(window.index, window.items, window.offsets, window.entered)


@subkernel
def _start_index(window: Window) -> None:
    window.index = new_index(len(window.counts), len(window.items))


@kernel
def contents(window: Window) -> tuple[Int32s, Int64s, Int64s, Int8s]:
    """Views of the items, offsets, times and targets of all slots."""
    end = window.end
    items, offsets = window.items[: window.offsets[end]], window.offsets[: end + 1]
    return items, offsets, window.times[:end], window.targets[:end]


@kernel
def item_counts(window: Window) -> Int32s:
    return window.counts


@kernel
def _extent(window: Window) -> tuple[int, int, int, int, int, int, int]:
    backlog = window.end - window.entered + window.departures
    items = window.offsets[window.end] * window.size // max(window.end, 1)
    cells = window.offsets[window.end] + 6 * window.end
    return window.size, window.position, window.time, backlog, window.end, items, cells


def extent(window: Window) -> Extent:
    return Extent(*_extent(window))
