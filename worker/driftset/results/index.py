"""Counts any frequent itemset from the closed ones, without reading through them."""

from collections.abc import Collection

import numpy as np

from driftset.arrays import offsets_of
from driftset.batch import Batch

_CACHED_BITS = 2**28


class CountIndex:
    """An itemset is as frequent as its most frequent closed superset.

    The closed itemsets that hold an item are the bits of one integer, the most frequent highest.
    """

    def __init__(self, counts: dict[tuple[str, ...], int], cached_bits: int = _CACHED_BITS) -> None:
        """`counts` has closed itemsets by falling count."""
        batch = Batch.of_names(list(counts))
        self._counts = np.fromiter(counts.values(), np.int64, len(counts))
        self._codes = {name: code for code, name in enumerate(batch.names)}
        owners = np.arange(len(counts), dtype=np.int32).repeat(batch.lengths)
        narrow = batch.codes.astype(np.min_scalar_type(len(batch.names)))  # sorted by radix
        self._rows = owners[narrow.argsort(kind="stable")]
        self._starts = offsets_of(np.bincount(batch.codes, minlength=len(batch.names)))
        self._masks: dict[str, int] = {}
        self._cached_bits = cached_bits

    @property
    def nbytes(self) -> int:
        """Roughly, and without cached masks."""
        return self._counts.nbytes + self._rows.nbytes + 130 * len(self._codes) + 1_000

    def count(self, items: Collection[str]) -> int | None:
        """The count of one or more items, or None if no closed itemset holds them."""
        mask = -1
        for item in items:
            mask &= self._masks.get(item) or self._mask(item)
            if not mask:
                return None
        return self._counts.item(-mask.bit_length())

    def _mask(self, item: str) -> int:
        if (code := self._codes.get(item)) is None:
            return 0
        holds = np.zeros(len(self._counts), np.bool_)
        holds[self._rows[self._starts[code] : self._starts[code + 1]]] = True
        if len(self._masks) * len(holds) > self._cached_bits:
            self._masks.clear()
        padding = -len(holds) % 8
        mask = self._masks[item] = int.from_bytes(np.packbits(holds).tobytes()) >> padding
        return mask
