"""Closed itemsets with their counts, and everything that follows from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations, islice, repeat, takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Self, overload

from driftset.batch import item_name
from driftset.collector import collector_paused
from driftset.errors import SettingsError
from driftset.results.index import CountIndex
from driftset.settings.mining import MiningSettings

if TYPE_CHECKING:
    import pandas

Items = tuple[str, ...]


def item_set(items: Iterable[object]) -> set[str]:
    """The names of the items that a caller asks about. Text is one item."""
    return set(map(item_name, [items] if isinstance(items, str) else items)) - {""}


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes three times as long to make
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

    @overload
    def __getitem__(self, rank: int) -> Itemset: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Itemset]: ...
    def __getitem__(self, rank: int | slice) -> Itemset | list[Itemset]:
        if isinstance(rank, slice):
            return [self[each] for each in range(len(self))[rank]]
        items = self._ranking[rank]
        return Itemset(items, self.counts[items], self.counts[items] / self.baskets)

    @cached_property
    def _ranking(self) -> list[Items]:
        return list(self.counts)

    def __repr__(self) -> str:
        shown = [f"{list(items)}: {n}" for items, n in islice(self.counts.items(), 5)]
        listing = ", ".join([*shown, "..."] if len(self) > len(shown) else shown)
        return f"<{len(self)} itemsets in {self.min_count}+ of {self.baskets} baskets: {listing}>"

    @cached_property
    def index(self) -> CountIndex:
        return CountIndex(self.counts)

    def count(self, items: Iterable[object]) -> int | None:
        """How many baskets hold the items, closed or not. None if fewer than `min_count` do."""
        names = item_set(items)
        return self.index.count(names) if names else self.baskets

    def at_least(
        self, min_support: float | Decimal | str | None = None, min_count: int | None = None
    ) -> Self:
        """The closed itemsets of the same window at a higher threshold."""
        asked = MiningSettings(min_support=min_support, min_count=min_count or 1)
        threshold = asked.threshold(self.baskets)
        if threshold < self.min_count:
            raise SettingsError(
                f"only itemsets with a count of {self.min_count} or more are known, not {threshold}"
            )
        kept = dict(takewhile(lambda entry: entry[1] >= threshold, self.counts.items()))
        return replace(self, counts=kept, min_count=threshold, limited=False)

    def expand(self, max_itemsets: int = 1_000_000) -> Self:
        """All frequent itemsets, closed or not, as mlxtend's `association_rules` needs them."""
        too_many = SettingsError(
            f"there are more than {max_itemsets:,} frequent itemsets: "
            "raise the threshold with at_least(), or max_itemsets"
        )
        closed: defaultdict[int, dict[Items, int]] = defaultdict(dict)
        for items, count in self.counts.items():
            closed[len(items)][items] = count
        longest = max(closed, default=0)
        if 2**longest - 1 > max_itemsets:
            raise too_many

        frequent: dict[Items, int] = {}
        level: dict[Items, int] = {}
        for size in range(longest, 0, -1):
            # Rarest first, so that a subset ends up with the count of its commonest superset.
            supersets, level = sorted(level.items(), key=itemgetter(1)), {}
            room = max_itemsets - len(frequent)
            for items, count in supersets:
                level.update(zip(combinations(items, size), repeat(count)))
                if len(level) > room:
                    raise too_many
            level |= closed[size]
            frequent |= level
            if len(frequent) > max_itemsets:
                raise too_many
        ordered = sorted(sorted(frequent), key=frequent.__getitem__, reverse=True)
        return replace(self, counts={items: frequent[items] for items in ordered})

    @collector_paused()
    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame with mlxtend's columns, `support` and `itemsets`."""
        import pandas

        support = pandas.Series(self.counts.values(), dtype=float) / self.baskets
        itemsets = pandas.Series(map(frozenset, self.counts), dtype=object)
        return pandas.DataFrame({"support": support, "itemsets": itemsets})
