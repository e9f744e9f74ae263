"""Changes to baskets that are in the window, addressed by their serials.

The new version of a basket arrives in a new slot and the old one departs. So the DIU tree sees an
addition and a deletion, as when the window slides.
"""

from typing import Any, Self

import numpy as np

from driftset.arrays import Flags, Int8s, Int32s, Int64s, offsets_of
from driftset.batch import Batch, State
from driftset.errors import InputError
from driftset.jit import hot, kernel
from driftset.mining.window import slots
from driftset.mining.window.places import GONE, UNMARKED, WITHDRAWN
from driftset.mining.window.sliding import SlidingWindow, locked, refuse_long_baskets
from driftset.mining.window.slots import Window, basket_in, fill_slot, release, reserve, stage
from driftset.settings.mining import MiningSettings


class AmendableWindow(SlidingWindow):
    """A basket's serial is the position just after it was added. Changes apply in their order."""

    def holds(self, serials: Int64s) -> Flags:
        """Whether each is still in the window. A withdrawn one is, until it would have left."""
        return self._places_of(serials) >= 0

    @locked
    def read(self, serials: Int64s) -> Batch:
        """The current versions. One that is withdrawn or has left is empty."""
        places = self._places_of(serials)
        held = places >= 0
        found = self._published(self._at(places[held]))
        offsets = found.offsets[offsets_of(held.astype(np.int64))]
        times, targets = _spread(found.times, held), _spread(found.targets, held)
        return Batch(found.names, found.codes, offsets, times, targets)

    @locked
    def amend(self, serials: Int64s, batch: Batch) -> Flags:
        """Replace baskets, withdrawn ones too, and their targets if given. Returns `holds`."""
        if len(serials) != len(batch):
            raise InputError("an amendment needs one serial for each basket")
        batch, places = self.numbered(batch), self._places_of(serials)
        refuse_long_baskets(batch)
        columns = batch.codes, batch.offsets, self._marks(batch)
        self.revision += _amend(self._window, places, *columns, len(batch.names))
        self._after_change()
        return places >= 0

    @locked
    def withdraw(self, serials: Int64s) -> Flags:
        """Take baskets out. Their places stay, so no other leaves any later. Returns `holds`."""
        places = self._places_of(serials)
        self.revision += _withdraw(self._window, places)
        self._after_change()
        return places >= 0

    @locked
    def _places_of(self, serials: Int64s) -> Int64s:
        self._admit_waiting()
        return _find(self._window, np.array(serials, np.int64))

    @locked
    def dump(self) -> State:
        state, places = super().dump(), slots.columns(self._window)
        return state | {"withdrawn": places.serials[places.slots == WITHDRAWN]}

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        window = super().load(state, settings)
        _withdraw(window._window, window._places_of(state.get("withdrawn", ())))
        return window


def _spread(column: Any, rows: Flags) -> Any:
    """A column's values in these rows, and zeros between them."""
    if column is None:
        return None
    spread = np.zeros(len(rows), column.dtype)
    spread[rows] = column
    return spread


@kernel
def _find(window: Window, serials: Int64s) -> Int64s:
    """Each serial's place, or -1."""
    known, found = window.places.serials[: window.places.end], np.empty(len(serials), np.int64)
    for row, serial in enumerate(serials):
        low, high = 0, len(known)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if known[middle] < serial else (low, middle)
        held = low < len(known) and known[low] == serial and window.places.slots[low] != GONE
        found[row] = low if held else -1
    return found


@kernel
def _amend(
    window: Window, places: Int64s, items: Int32s, offsets: Int64s, targets: Int8s, ids: int
) -> int:
    """Returns how many versions differed from the one before."""
    reserve(window, len(places), len(items), ids)
    changes = 0
    for row, place in enumerate(places):
        if place >= 0:
            basket = items[offsets[row] : offsets[row + 1]]
            changes += _amend_one(window, place, basket, targets[row])
    return changes


@hot
def _amend_one(window: Window, place: int, basket: Int32s, target: int) -> bool:
    places, end = window.places, stage(window, basket)
    retargeted = target != UNMARKED and target != places.targets[place]
    if retargeted:
        places.targets[place] = target
    if places.slots[place] != WITHDRAWN and _is_staged(window, places.slots[place], end):
        return retargeted
    release(window, place, fill_slot(window, end))
    return True


@hot
def _is_staged(window: Window, slot: int, end: int) -> bool:
    """Whether a slot holds just the items that were last staged."""
    old, shared = basket_in(window, slot), 0
    for item in old:
        shared += window.marks[item] == window.last_mark
    return bool(shared == len(old) == end - window.offsets[window.end])


@kernel
def _withdraw(window: Window, places: Int64s) -> int:
    """Returns how many were not withdrawn already."""
    size = window.size
    for place in places:
        if place >= 0:
            release(window, place, WITHDRAWN)
    return size - window.size
