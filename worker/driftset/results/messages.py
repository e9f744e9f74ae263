"""The three messages that driftset publishes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Literal, Self

from driftset.results.difference import Difference, differences
from driftset.results.itemsets import Items, Itemsets
from driftset.results.rules import Rules

Trigger = Literal["filled", "drift", "settled"]
Stop = Literal["converged", "budget"]


@dataclass(frozen=True, slots=True)
class Cause:
    """An itemset that explains a change, or that sets the target baskets apart.

    `count` baskets hold the items, and `target_count` of those meet the target: its `rate`.
    `rate_elsewhere` is that of the baskets that hold neither this cause nor one above it.
    `p_value` allows for the search. What does not apply is null.
    """

    items: Items
    count: int
    support: float
    p_value: float
    count_before: int | None = None
    support_before: float | None = None
    target_count: int | None = None
    rate: float | None = None
    rate_elsewhere: float | None = None
    target_count_before: int | None = None
    rate_before: float | None = None


@dataclass(frozen=True)
class Snapshot:
    """The closed itemsets of a stream's window after `position` baskets."""

    type: ClassVar[Literal["snapshot"]] = "snapshot"
    stream: str
    epoch: int
    position: int
    time: datetime | None
    itemsets: Itemsets
    rules: Rules = field(default_factory=Rules)
    revision: int = 0
    """Rises when the window changes and `position` does not."""
    causes: list[Cause] = field(default_factory=list)
    """With a target: what its baskets have in common that the others do not."""
    target_count: int | None = None
    """With a target: how many of the window's baskets meet it."""
    min_confidence: float | None = None
    """The least confidence of the rules, or None if none were asked for."""

    @property
    def version(self) -> tuple[int, int, int]:
        """Higher for a later snapshot of the same stream, and equal for a repeat."""
        return self.epoch, self.position, self.revision

    @property
    def baskets(self) -> int:
        return self.itemsets.baskets

    @property
    def min_count(self) -> int:
        return self.itemsets.min_count

    @property
    def limited(self) -> bool:
        return self.itemsets.limited

    @property
    def rules_limited(self) -> bool:
        return self.rules.limited

    def count(self, items: Iterable[object]) -> int | None:
        """How many baskets hold the items, closed or not. None if fewer than `min_count` do."""
        return self.itemsets.count(items)

    def diff(self, earlier: Self) -> list[Difference]:
        """The itemsets that came, went or changed their count since an earlier snapshot."""
        return list(differences(earlier.itemsets, self.itemsets))


@dataclass(frozen=True, slots=True)
class Change:
    """An itemset's share of the baskets on either side of a change.

    With a target, what changed is the rate: the share of the itemset's baskets that meet it. No
    items then stand for all baskets.
    """

    items: Items
    support_before: float
    support_after: float
    p_value: float | None
    rate_before: float | None = None
    rate_after: float | None = None


@dataclass(frozen=True)
class Drift:
    """A change that began after `change_position` baskets and was noticed after `position`."""

    type: ClassVar[Literal["drift"]] = "drift"
    stream: str
    id: str
    detector: str
    position: int
    change_position: int
    changes: list[Change]
    epoch: int = 1
    time: datetime | None = None
    change_time: datetime | None = None
    resolves: str | None = None
    """The id of the earlier event whose change has ended."""


@dataclass(slots=True, unsafe_hash=True)  # as `Rule`, since a result has thousands
class MinedItemset:
    """An exact count. `support_before` is null where there is no change to compare with."""

    items: Items
    count: int
    support: float
    support_before: float | None
    rate: float | None = None
    """With a target: the share of these baskets that meet it."""


@dataclass(frozen=True)
class Mining:
    """What the genetic algorithm found in a stream's `baskets[start:end]`. It may be incomplete."""

    type: ClassVar[Literal["mining"]] = "mining"
    stream: str
    trigger: Trigger
    drift_id: str | None
    start: int
    end: int
    min_count: int
    generations: int
    stopped: Stop
    seed: int
    itemsets: list[MinedItemset]
    rules: Rules = field(default_factory=Rules)
    epoch: int = 1
    exhaustive: bool = False
    """Tells consumers that the search may have missed itemsets. Its counts are exact."""
    causes: list[Cause] = field(default_factory=list)
    start_time: datetime | None = None
    end_time: datetime | None = None
    superseded: bool = False
    """Whether a newer job was waiting, so that this one lists its causes only."""
    rate: float | None = None
    """With a target, the share of all these baskets that meet it."""
    rate_before: float | None = None


Message = Snapshot | Drift | Mining
