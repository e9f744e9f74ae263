"""What the results must be, straight from the definitions and without any of driftset's code."""

from itertools import combinations


def count(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def closed_by_brute_force(baskets, min_count=1):
    """Every subset is counted; one is closed if any further item lowers its count."""
    items = sorted({item for basket in baskets for item in basket})
    subsets = (subset for size in range(len(items)) for subset in combinations(items, size + 1))
    counts = {subset: count(baskets, subset) for subset in subsets}
    return {
        subset: n
        for subset, n in counts.items()
        if n >= min_count
        and all(counts[tuple(sorted((*subset, i)))] < n for i in items if i not in subset)
    }


def closed_by_intersection(baskets, min_count=1):
    """For many items: the closed itemsets are the intersections of baskets."""
    baskets = list(map(frozenset, baskets))
    closed = set()
    for basket in set(baskets):
        closed |= {basket} | {basket & other for other in closed}
    counts = {tuple(sorted(c)): sum(c <= basket for basket in baskets) for c in closed if c}
    return {items: n for items, n in counts.items() if n >= min_count}


def within_limit(closed, min_count, most):
    """The itemsets from the least count at which they fit, and that count."""
    while sum(n >= min_count for n in closed.values()) > most:
        min_count += 1
    return {items: n for items, n in closed.items() if n >= min_count}, min_count
