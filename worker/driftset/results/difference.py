"""How the closed itemsets of one window differ from those of an earlier one."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from driftset.results.itemsets import Items, Itemsets

Kind = Literal[
    "newly frequent", "newly closed", "no longer frequent", "no longer closed", "recounted"
]


class Difference(Struct, frozen=True, gc=False):
    """How one itemset changed. A count is None where it lies below that window's threshold.

    An itemset that is "no longer closed" is still frequent: a larger itemset now has its count.
    """

    kind: Kind
    items: Items
    count_before: int | None
    count_after: int | None


class Comparison(Struct, frozen=True, tag_field="type", tag="changes"):
    """A stream's differences between its snapshots at `since` and at `position`."""

    stream: str
    epoch: int
    position: int
    since: int
    differences: list[Difference]


def differences(earlier: Itemsets, later: Itemsets) -> Iterator[Difference]:
    """The itemsets that came, then those that went, then those whose count moved."""
    recounted, gone = [], earlier.counts.copy()
    for items, after in later.counts.items():
        before = gone.pop(items, None)
        if before is None:
            before = earlier.index.count(items)
            yield Difference("newly closed" if before else "newly frequent", items, before, after)
        elif before != after:
            recounted.append(Difference("recounted", items, before, after))
    for items, before in gone.items():
        now = later.index.count(items)
        yield Difference("no longer closed" if now else "no longer frequent", items, before, now)
    yield from recounted
