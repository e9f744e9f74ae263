"""Closed itemsets with their counts."""

from collections.abc import Iterator
from dataclasses import dataclass

Items = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Itemset:
    items: Items
    count: int
    support: float


@dataclass(frozen=True)
class Itemsets:
    """Every closed itemset that at least `min_count` of a window's `baskets` hold.

    Items are sorted within an itemset. Itemsets stand by falling count, then by their items.
    """

    counts: dict[Items, int]
    baskets: int
    min_count: int
    limited: bool = False
    """Whether `min_count` had to rise above the threshold for the itemsets to fit."""

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Itemset]:
        return (Itemset(items, n, n / self.baskets) for items, n in self.counts.items())
