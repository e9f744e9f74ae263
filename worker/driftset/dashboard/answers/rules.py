"""A snapshot's rules at any thresholds.

A worker publishes the best of its rules, or none. Filtering those would miss some, so they are then
derived again from the closed itemsets, which hold all that is needed.
"""

import threading
from decimal import Decimal

from driftset.results.itemsets import Itemsets
from driftset.results.messages import Snapshot
from driftset.results.rules import Rules

MAX_RULES = 20_000
_CACHED = 3

_lock = threading.Lock()
_cache: dict[tuple[object, ...], tuple[Snapshot, Rules]] = {}


def rules_of(snapshot: Snapshot, min_count: int, confidence: Decimal) -> Rules:
    """By falling leverage, since the highest lifts belong to the rarest items."""
    key = id(snapshot), min_count, confidence  # the entry keeps the snapshot, and so its id
    with _lock:
        if key not in _cache:
            _cache[key] = snapshot, _find(snapshot, min_count, confidence).select(by="leverage")
            if len(_cache) > _CACHED:
                del _cache[next(iter(_cache))]
        return _cache[key][1]


def _find(snapshot: Snapshot, min_count: int, confidence: Decimal) -> Rules:
    least, published = float(confidence), snapshot.min_confidence
    if published is not None and published <= least and not snapshot.rules_limited:
        return Rules(r for r in snapshot.rules if r.count >= min_count and r.confidence >= least)
    return _derive(snapshot.itemsets.at_least(min_count=min_count), confidence)


def _derive(itemsets: Itemsets, confidence: Decimal) -> Rules:
    from driftset.mining.rules import derive_rules  # it loads Numba, which nothing else here needs

    return derive_rules(itemsets, confidence, MAX_RULES)
