"""Checks a snapshot against the definitions, for windows whose subsets cannot all be counted."""

import json
from collections import defaultdict


def closed_itemsets(baskets, min_count):
    """Each closed itemset with its count. A set of baskets is an integer with a bit for each."""
    holders = defaultdict(int)
    for row, basket in enumerate(baskets):
        for item in basket:
            holders[item] |= 1 << row
    groups = defaultdict(list)
    for item, rows in holders.items():
        groups[rows].append(item)
    everyone = (1 << len(baskets)) - 1
    seen, waiting = {everyone}, [(everyone, list(groups))] if len(baskets) >= min_count else []
    for rows, candidates in waiting:
        candidates = [c for c in candidates if (c & rows).bit_count() >= min_count]
        if shared := [item for c in candidates if c & rows == rows for item in groups[c]]:
            yield shared, rows.bit_count()
        if len(waiting) < 300_000:  # more than any snapshot of these tests may hold
            fresh = {c & rows for c in candidates} - seen
            seen |= fresh
            waiting += [(subset, candidates) for subset in fresh]


def within_limits(baskets, min_count, max_itemsets):
    """The closed itemsets from this count on, or None if they pass a documented limit."""
    max_items = max(32 * max_itemsets, 1_000_000)
    sizes = {item: len(json.dumps(item)) + 1 for item in set().union(*baskets)}
    found, items, size = {}, 0, 0
    for itemset, count in closed_itemsets(baskets, min_count):
        found[tuple(sorted(itemset))] = count
        items, size = items + len(itemset), size + sum(map(sizes.get, itemset))
        if len(found) > max_itemsets or items > max_items or size > 16 * max_items:
            return None
    return found


def assert_exact(snapshot, window, max_itemsets=100_000):
    """Complete at the least count that fits, under the default threshold."""
    threshold = max(5, -(-len(window) // 100))
    assert snapshot.baskets == len(window), (snapshot.baskets, len(window), snapshot.version)
    assert snapshot.limited == (snapshot.min_count > threshold)
    same = snapshot.itemsets.counts == within_limits(window, snapshot.min_count, max_itemsets)
    assert same  # a diff of these would take minutes
    assert not snapshot.limited or not within_limits(window, snapshot.min_count - 1, max_itemsets)
