"""Finds the itemsets of a long list that hold given items, without reading the list."""

from collections.abc import Collection

import numpy as np

from driftset.batch import Batch, offsets_of

_CACHED_BITS = 2**28


class ItemIndex:
    """An inverted index. The itemsets that hold an item are the bits of one integer."""

    def __init__(self, itemsets: list[tuple[str, ...]]) -> None:
        batch = Batch.of(itemsets)
        self._itemsets = itemsets
        self._codes = {name: code for code, name in enumerate(batch.names)}
        owners = np.arange(len(itemsets), dtype=np.int32).repeat(batch.lengths)
        self._rows = owners[batch.codes.argsort()]
        self._starts = offsets_of(np.bincount(batch.codes, minlength=len(batch.names)))
        self._masks: dict[str, int] = {}

    def first_superset(self, items: Collection[str]) -> tuple[str, ...] | None:
        """The earliest itemset that holds all of one or more items."""
        mask = -1
        for item in items:
            mask &= self._masks.get(item) or self._mask(item)
            if not mask:
                return None
        return self._itemsets[-mask.bit_length()]

    def _mask(self, item: str) -> int:
        """The first itemset has the highest bit, which an integer finds at once."""
        if (code := self._codes.get(item)) is None:
            return 0
        holds = np.zeros(len(self._itemsets), np.bool_)
        holds[self._rows[self._starts[code] : self._starts[code + 1]]] = True
        if len(self._masks) * len(holds) > _CACHED_BITS:
            self._masks.clear()
        mask = self._masks[item] = int.from_bytes(np.packbits(holds).tobytes()) >> -len(holds) % 8
        return mask
