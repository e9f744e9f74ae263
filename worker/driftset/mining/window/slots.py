"""The items of the window's baskets: a log in which each version has a numbered slot.

`admission` decides at once which baskets belong to the window. The counts follow later,
through `enter` and `leave`, in step with whoever keeps the DIU tree current.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s
from driftset.bitsets.bits import bit, members
from driftset.bitsets.item_index import ItemIndex, index_baskets, new_index
from driftset.jit import extended, grown, hot, kernel, macro, struct, subkernel, unsigned
from driftset.mining.window.places import Places, compact_places, new_places, reserve_places
from driftset.mining.window.repeats import copy_distinct


class Extent(NamedTuple):
    size: int
    places: int
    """The baskets, and those that were withdrawn."""
    position: int
    time: int
    backlog: int
    """Baskets that have yet to enter or leave."""
    slots: int
    items: int
    """About how many items the baskets hold in all."""
    cells: int
    """The memory in use, by departed baskets too, in units of an item."""


class Columns(NamedTuple):
    """Views of a window's arrays: by place, then by slot."""

    serials: Int64s
    times: Int64s
    targets: Int8s
    slots: Int32s
    items: Int32s
    offsets: Int64s


@struct
class Window:
    places: Places
    items: Int32s
    offsets: Int64s
    end: int
    """The first free slot."""
    longest: int
    size: int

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
        places=new_places(capacity, span, position, time),
        items=none32,
        offsets=start,
        end=0,
        longest=0,
        size=0,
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
    places = window.places
    slots, cells = window.end + baskets, window.offsets[window.end] + cells
    # A count window is going to fill, so a small one skips some steps of its growth.
    ahead = 1 if places.span or cells > 2**21 else min(places.capacity // (slots + 1) + 1, 10)
    if cells > len(window.items):
        _reset_index(window)  # first, or it would be held beside two copies of the items
        window.items = extended(window.items, ahead * cells)
    if slots > len(window.leaving):
        window.leaving = extended(window.leaving, ahead * slots)
        window.offsets = extended(window.offsets, len(window.leaving) + 1)
        window.present = grown(window.present, len(window.leaving) // 64 + 1)
    if places.end + baskets > len(places.slots):
        reserve_places(places, ahead * (places.end + baskets))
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
def stage(window: Window, basket: Int32s) -> int:
    """Write a basket's distinct items behind the last slot and mark them. Returns their end."""
    window.last_mark += 1
    start = window.offsets[window.end]
    return copy_distinct(basket, window.items, start, window.marks, window.last_mark)


@hot
def fill_slot(window: Window, end: int) -> int:
    """Make the staged items a basket of the window, and return its slot."""
    slot = window.end
    window.longest = max(window.longest, end - window.offsets[slot])
    window.offsets[slot + 1], window.end = end, slot + 1
    window.size += 1
    return slot


@hot
def release(window: Window, place: int, successor: int) -> None:
    """Give a place another slot or none. The basket that it held, if any, is due to leave."""
    slot, window.places.slots[place] = window.places.slots[place], successor
    if slot >= 0:
        window.leaving[window.departures] = slot
        window.departures += 1
        window.size -= 1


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
def count_all(window: Window) -> None:
    """Let every basket enter and leave."""
    enter(window, window.end)
    while window.departures:
        leave(window)


@kernel
def compact(window: Window) -> None:
    """Count every basket, and give the slots of those that left to the others."""
    count_all(window)
    if window.end == window.size and window.places.end == window.places.held:
        return
    items, offsets, present = window.items, window.offsets, window.present
    moved_to = window.leaving
    cell = window.longest = 0
    for slot, old in enumerate(members(present)):
        for source in range(offsets[old], offsets[old + 1]):
            items[unsigned(cell)] = items[unsigned(source)]
            cell += 1
        offsets[slot + 1], moved_to[old] = cell, slot
        window.longest = max(window.longest, cell - offsets[slot])
    compact_places(window.places, moved_to)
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
def _columns(window: Window) -> tuple[Int64s, Int64s, Int8s, Int32s, Int32s, Int64s]:
    places, end, offsets = window.places, window.places.end, window.offsets[: window.end + 1]
    by_place = places.serials[:end], places.times[:end], places.targets[:end], places.slots[:end]
    return (*by_place, window.items[: offsets[-1]], offsets)


def columns(window: Window) -> Columns:
    return Columns(*_columns(window))


@kernel
def item_counts(window: Window) -> Int32s:
    return window.counts


@kernel
def _extent(window: Window) -> tuple[int, int, int, int, int, int, int, int]:
    backlog = window.end - window.entered + window.departures
    items = window.offsets[window.end] * window.size // max(window.end, 1)
    places = window.places
    cells = window.offsets[window.end] + 3 * window.end + 6 * places.end
    return window.size, places.held, places.position, places.time, backlog, window.end, items, cells


def extent(window: Window) -> Extent:
    return Extent(*_extent(window))
