"""Item names as small integers."""

import struct
from collections.abc import Sequence
from itertools import filterfalse

import numpy as np

from driftset.batch import Batch, Flags, Int32s, item_name

NO_ITEM = -1
_SLACK = 1_024


class Vocabulary(dict[object, int]):
    """`vocabulary[value]` is the id of the item that a raw value stands for, or `NO_ITEM`.

    Ids are handed out on first sight and used again once released, so they stay as dense as the
    items in use, however the names turn over.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self._free: list[int] = []
        self._roomy_below = _SLACK

    def __missing__(self, value: object) -> int:
        name = item_name(value)
        item = self.get(name, NO_ITEM)
        if name and item == NO_ITEM:
            item = self[name] = self._new_id(name)
        if value not in (0, 1):  # as keys, these would also answer for False and True
            self[value] = item
        return item

    def _new_id(self, name: str) -> int:
        if self._free:
            self.names[self._free[-1]] = name
            return self._free.pop()
        self.names.append(name)
        return len(self.names) - 1

    @property
    def crowded(self) -> bool:
        """Whether it has grown enough since the last `retain` for another to pay."""
        return len(self) > self._roomy_below

    def translate(self, batch: Batch) -> Int32s:
        """A batch's codes as ids. Its names are clean, which makes new ones cheap."""
        if len(batch.names) > len(batch.codes):
            batch = batch.compact()
        unseen = list(filterfalse(self.__contains__, batch.names))
        self.update(zip(unseen, map(self._new_id, unseen), strict=True))
        return self.encode(batch.names).take(batch.codes)

    def encode(self, values: Sequence[object]) -> Int32s:
        ids = np.empty(len(values), np.int32)
        try:
            struct.pack_into(f"{len(values)}i", ids.data, 0, *map(self.__getitem__, values))
        except TypeError:  # an unhashable value, which `item_name` refuses in better words
            return self.encode(list(map(item_name, values)))
        return ids

    def retain(self, used: Flags) -> None:
        """Release every id that is not marked as used."""
        kept = np.flatnonzero(used).tolist()
        self.clear()
        self.update(zip(map(self.names.__getitem__, kept), kept, strict=True))
        self._free = np.flatnonzero(~used)[::-1].tolist()
        self._roomy_below = 2 * len(kept) + _SLACK
