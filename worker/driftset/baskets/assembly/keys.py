"""What ties a row to the other rows of its basket, and to its own earlier versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import Batch

NO_KEY = "\0"
"""Stands where a row has no value. Unlike "", it survives the cleaning of names."""


@dataclass(frozen=True, eq=False)
class Keys:
    """Each batch has one name for each row."""

    baskets: Batch | None
    """The value of --basket."""
    ids: Batch | None
    """The value of --id, or the key of a change event."""
    removed: Flags
    """Rows that only take back the earlier row of their id."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        baskets = [part.baskets for part in parts if part.baskets is not None]
        ids = [part.ids for part in parts if part.ids is not None]
        removed = np.concatenate([part.removed for part in parts])
        return cls(
            Batch.join(baskets) if baskets else None, Batch.join(ids) if ids else None, removed
        )

    def take(self, rows: Int64s) -> Self:
        baskets, ids = (None if b is None else b.take(rows) for b in (self.baskets, self.ids))
        return type(self)(baskets, ids, self.removed[rows])


def adding(keys: Keys | None, size: int) -> Flags:
    """The rows that are no removals. Only these open a stream, or keep it alive."""
    return ~keys.removed if keys else np.ones(size, np.bool_)
