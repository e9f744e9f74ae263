"""The tables of a stream's window: its itemsets, rules, companions and causes."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from driftset.client.recommender import Recommender
from driftset.dashboard.answers.query import Query, share
from driftset.dashboard.answers.rules import rules_of
from driftset.dashboard.answers.table import Table
from driftset.errors import DriftsetError
from driftset.results.itemsets import Items
from driftset.results.messages import Snapshot
from driftset.results.records import ClosedItemset
from driftset.settings.worker import MAX_RELATED

DEFAULT_CONFIDENCE = 0.5
SUGGESTIONS = 8

_RULE_COLUMNS = ("antecedents", "consequents", "count", "support", "confidence", "lift", "leverage")
_SIDES: dict[str, Callable[[Any], Items]] = {
    "any": lambda rule: rule.antecedents + rule.consequents,
    "if": attrgetter("antecedents"),
    "then": attrgetter("consequents"),
}


@dataclass(slots=True)
class _Companion:
    """The figures of its baskets with the chosen items are unknown below the threshold."""

    item: str
    score: float | None = None
    count: int | None = None
    confidence: float | None = None
    lift: float | None = None

    @property
    def surplus(self) -> float:
        """The baskets beyond those that chance would give."""
        return self.count * (1 - 1 / self.lift) if self.count and self.lift else 0


def itemsets(snapshot: Snapshot, query: Query) -> Table:
    counts, baskets, least = snapshot.itemsets.counts, snapshot.baskets, _min_count(snapshot, query)
    frequent = bisect_right(list(counts.values()), -least, key=lambda count: -count)
    kept = _holding(list(islice(counts, frequent)), query, tuple)
    if query.combinations:
        kept = [items for items in kept if len(items) > 1]
    rows = [ClosedItemset(items, counts[items], counts[items] / baskets) for items in kept]
    return Table(("items", "count", "support"), rows, {"min_count": least})


def rules(snapshot: Snapshot, query: Query) -> Table:
    least, percent = _min_count(snapshot, query), query.confidence
    if percent is None:
        percent = round(100 * (snapshot.min_confidence or DEFAULT_CONFIDENCE), 10)
    found = rules_of(snapshot, least, share(percent))
    rows = _holding(found, query, _SIDES["any"], _SIDES[query.side])
    facts = {"min_count": least, "confidence": percent, "limited": found.limited}
    return Table(_RULE_COLUMNS, rows, facts)


def causes(snapshot: Snapshot, query: Query) -> Table:
    columns = "items", "count", "target_count", "rate", "rate_elsewhere", "p_value"
    return Table(columns, _holding(snapshot.causes, query, attrgetter("items")))


def companions(snapshot: Snapshot, query: Query, recommender: Recommender | None) -> Table:
    """The worker's companions of the chosen items, or else the frequent ones by leverage."""
    chosen, baskets = set(query.items), snapshot.baskets
    own = snapshot.count(chosen) if chosen else None
    together = _counts_with(chosen, snapshot) if own else {}

    def row(item: str, score: float | None = None) -> _Companion:
        if not (own and (both := together.get(item)) and (alone := snapshot.count([item]))):
            return _Companion(item, score)
        return _Companion(item, score, both, both / own, both * baskets / (own * alone))

    rows = []
    if recommender and chosen:
        with suppress(DriftsetError):  # it has stopped, and is about to be replaced
            best = recommender.recommend(chosen, MAX_RELATED, snapshot.stream)
            rows = [row(companion.item, companion.score) for companion in best if companion.score]
    facts = {"count": own, "scored": bool(rows)}
    rows = rows or sorted(map(row, together), key=attrgetter("surplus"), reverse=True)
    columns = "item", "score", "count", "confidence", "lift"
    return Table(columns, query.matching(rows, lambda row: [row.item]), facts)


def _counts_with(chosen: set[str], snapshot: Snapshot) -> dict[str, int]:
    """Each item's count with the chosen ones: that of the first itemset that holds them all."""
    found: dict[str, int] = {}
    seen = set(chosen)
    for items, count in snapshot.itemsets.counts.items():
        if not seen.issuperset(items) and chosen.issubset(items):
            found |= {item: count for item in items if item not in seen}
            seen.update(items)
    return found


def suggestions(snapshot: Snapshot, query: Query) -> list[str]:
    """The items that the search may mean: whole names first, then whole words, then the short."""
    if not (words := query.words):
        return []
    names = set(chain.from_iterable(snapshot.itemsets.counts)).difference(query.items)

    def distance(name: str) -> tuple[bool, int, str]:
        return not set(name.casefold().split()).issuperset(words), len(name), name

    return heapq.nsmallest(SUGGESTIONS, query.matching(list(names), lambda n: [n]), key=distance)


def _min_count(snapshot: Snapshot, query: Query) -> int:
    return max(snapshot.min_count, math.ceil(share(query.support) * snapshot.baskets))


def _holding(
    rows: list[Any],
    query: Query,
    items_of: Callable[[Any], Items],
    side_of: Callable[[Any], Items] | None = None,
) -> list[Any]:
    """The rows that hold the chosen items, on this side if one is given, and pass the search."""
    for item in query.items:
        rows = [row for row in rows if item in (side_of or items_of)(row)]
    return query.matching(rows, items_of)
