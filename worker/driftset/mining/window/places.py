"""The window's order: a place for each basket, with its serial, time and target.

A basket's items lie in a slot (see `slots`). An amendment gives its place another slot and a
withdrawal leaves it none, so neither changes when any basket leaves.
"""

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s
from driftset.jit import extended, struct, subkernel

NO_TIME = -(2**62)
UNMARKED = -1
"""In `targets`, a basket that came without `--target`."""
WITHDRAWN, GONE = -1, -2
"""In `slots`, a place that is empty, and one that has left the window."""


@struct
class Places:
    capacity: int
    span: int
    """The length of a time window in milliseconds; 0 for a count window."""
    position: int
    time: int
    """The time of the newest basket."""

    end: int
    """The first unused place."""
    held: int
    """How many places are in the window."""
    serials: Int64s
    """The stream's position just after each basket was added."""
    times: Int64s
    targets: Int8s
    slots: Int32s
    heap: Int32s
    """A time window's places, the oldest on top."""


@subkernel
def new_places(capacity: int, span: int, position: int, time: int) -> Places:
    none32, none64, none8 = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int8)
    return Places(capacity, span, position, time, 0, 0, none64, none64, none8, none32, none32)


@subkernel
def reserve_places(places: Places, size: int) -> None:
    places.serials = extended(places.serials, size)
    places.times = extended(places.times, size)
    places.targets = extended(places.targets, size)
    places.slots = extended(places.slots, size)
    places.heap = extended(places.heap, size if places.span else 0)


@subkernel
def compact_places(places: Places, new_slots: Int32s) -> None:
    """Drop the places that have left, and follow the slots to where they have moved."""
    serials, times, targets, slots = places.serials, places.times, places.targets, places.slots
    moved_to, place = np.empty(places.end, np.int32), 0
    for old in range(places.end):
        if slots[old] != GONE:
            serials[place], times[place], targets[place] = serials[old], times[old], targets[old]
            slots[place] = WITHDRAWN if slots[old] == WITHDRAWN else new_slots[slots[old]]
            moved_to[old] = place
            place += 1
    for entry in range(places.held if places.span else 0):
        places.heap[entry] = moved_to[places.heap[entry]]
    places.end = places.held
