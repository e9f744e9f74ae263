"""Item names as small integers."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from driftset.arrays import Int32s, Int64s, recoded
from driftset.batch import Batch, item_name, item_names
from driftset.batch.encoded import names_at, offsets_of_baskets
from driftset.mining.window.interning import Interner, intern, new_interner, worth_interning

NO_ITEM = -1
_SLACK = 1_024
_SMALL_IDS = list(range(2**14))
"""Shared by all vocabularies. A number of its own would double the size of an entry."""


class Vocabulary(dict[object, int]):
    """`vocabulary[value]` is the id of the item that a raw value stands for, or `NO_ITEM`.

    Ids are handed out on first sight and used again once released, so they stay as dense as the
    items in use, however the names turn over.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        """By id. An id in use keeps its name in this list: `retain` starts a new one."""
        self.pinned = np.zeros(0, np.int32)
        """The ids of the stream's one `History`, which may look further back than the window.
        It owns this array, and keeps it in the order of its own codes."""
        self._free: list[int] = []
        self._roomy_below = _SLACK
        self._interned: tuple[Interner, array[int]] | None = None
        """The values that `encode_baskets` has met, and their ids."""

    def __missing__(self, value: object) -> int:
        name = item_name(value)
        item = self.get(name, NO_ITEM)
        if name and item == NO_ITEM:
            [item] = self._enrol([name])
        # As keys, 0 and 1 would also answer for False and True.
        if value is not name and value not in (0, 1):
            self[value] = item
        return item

    @property
    def crowded(self) -> bool:
        """Whether it has grown enough since the last `retain` for another to pay."""
        return len(self) > self._roomy_below

    def translate(self, batch: Batch) -> Batch:
        """The batch with ids as its codes."""
        if batch.names is self.names:
            return batch
        if len(batch.names) > len(batch.codes):
            batch = batch.compact()
        return replace(batch, names=self.names, codes=recoded(batch.codes, self.ids(batch.names)))

    def ids(self, names: Sequence[str]) -> Int32s:
        """For names that are clean, which makes new ones cheap."""
        ids = np.fromiter(map(self.get, names, repeat(NO_ITEM)), np.int32, len(names))
        (rows,) = (ids == NO_ITEM).nonzero()
        if unseen := names_at(names, rows):
            new = self._enrol(list(dict.fromkeys(filter(None, unseen))))
            ids[rows] = new if len(new) == len(unseen) else self.encode(unseen)
        return ids

    def _enrol(self, unseen: list[str]) -> list[int]:
        names, free = self.names, self._free
        ids = free[-len(unseen) :] if unseen else []
        del free[len(free) - len(ids) :]
        for item, name in zip(ids, unseen, strict=False):
            names[item] = name
        start = len(names)
        names += unseen[len(ids) :]
        ids += _ids_between(start, len(names))
        self.update(zip(unseen, ids, strict=True))
        return ids

    def encode(self, values: Sequence[object]) -> Int32s:
        try:
            return np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        except TypeError:  # an unhashable value, which `item_name` refuses in better words
            return self.encode(item_names(values))

    def encode_baskets(self, baskets: Sequence[Sequence[Any]]) -> tuple[Int32s, Int64s]:
        """The ids of all their values, and where each basket starts."""
        if worth_interning(baskets) and (encoded := self._encode_by_interning(baskets)):
            return encoded
        return self.encode(list(chain.from_iterable(baskets))), offsets_of_baskets(baskets)

    def _encode_by_interning(
        self, baskets: Sequence[Sequence[Any]]
    ) -> tuple[Int32s, Int64s] | None:
        interner, ids = self._interned or (new_interner(), array("i"))
        self._interned = None  # until both are in step again
        if not (interned := intern(interner, baskets)):
            return None
        codes, offsets, unseen = interned
        if unseen:
            ids.frombytes(self.ids(item_names(unseen)).tobytes())
        if len(ids) <= 2 * max(self._roomy_below, len(self)):  # one name has endless raw forms
            self._interned = interner, ids
        return np.frombuffer(ids, np.int32).take(codes), offsets

    def retain(self, counts: Int32s) -> None:
        """Release every id whose count is 0, unless it is pinned."""
        used = np.zeros(len(self.names), np.bool_)
        used[: len(counts)] = counts[: len(used)] > 0
        used[self.pinned] = True
        kept = int(used.sum())
        self._roomy_below = 2 * kept + _SLACK
        if kept < len(self):
            self.clear()
            self.names, ids = self.names.copy(), _ids_between(0, len(used))
            self.update(compress(zip(self.names, ids, strict=True), used.tobytes()))
            self._free = list(compress(ids, (~used).tobytes()))[::-1]
            self._interned = None


def _ids_between(start: int, end: int) -> list[int]:
    return [*_SMALL_IDS[start:end], *range(max(start, len(_SMALL_IDS)), end)]
