"""The three messages that driftset publishes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from driftset.results.itemsets import Items, Itemsets
from driftset.results.rules import Rules

Trigger = Literal["filled", "drift", "settled"]


@dataclass(frozen=True)
class Snapshot:
    """The closed itemsets of a stream's window after `position` baskets."""

    stream: str
    epoch: int
    position: int
    time: datetime | None
    itemsets: Itemsets
    rules: Rules = field(default_factory=Rules)


@dataclass(frozen=True, slots=True)
class Change:
    items: Items
    support_before: float
    support_after: float
    p_value: float | None


@dataclass(frozen=True)
class Drift:
    """A change that began after `change_position` baskets and was noticed after `position`."""

    stream: str
    id: str
    detector: str
    position: int
    change_position: int
    changes: list[Change]


@dataclass(frozen=True, slots=True)
class MinedItemset:
    items: Items
    count: int
    support: float
    support_before: float | None


@dataclass(frozen=True)
class Mining:
    """What the genetic algorithm found in a stream's `baskets[start:end]`. It may be incomplete."""

    stream: str
    trigger: Trigger
    drift_id: str | None
    start: int
    end: int
    min_count: int
    generations: int
    stopped: Literal["converged", "budget"]
    seed: int
    itemsets: list[MinedItemset]
    rules: Rules = field(default_factory=Rules)


Message = Snapshot | Drift | Mining
