"""Closed itemsets and rules straight from their definitions."""

from fractions import Fraction
from itertools import combinations


def count(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def closed_counts(baskets, min_count):
    """The closed itemsets are the intersections of baskets."""
    meets = set()
    for basket in map(frozenset, baskets):
        meets |= {basket, *(basket & meet for meet in meets)}
    counted = {tuple(sorted(meet)): count(baskets, meet) for meet in meets if meet}
    ordered = sorted(counted.items(), key=lambda entry: (-entry[1], entry[0]))
    return {items: n for items, n in ordered if n >= min_count}


def rules(baskets, min_count, min_confidence):
    """Each rule's count, confidence and lift, by its two sides."""
    universe = sorted({item for basket in baskets for item in basket})
    closed = closed_counts(baskets, min_count)
    found = {}
    for size in range(1, len(universe)):
        for left in combinations(universe, size):
            alone = count(baskets, left)
            subsets = (subset for n in range(1, size) for subset in combinations(left, n))
            if left not in closed and any(count(baskets, subset) == alone for subset in subsets):
                continue
            for right in set(universe) - set(left):
                both = count(baskets, (*left, right))
                if both >= min_count and Fraction(both, alone) >= Fraction(min_confidence):
                    lift = Fraction(both * len(baskets), alone * count(baskets, [right]))
                    found[left, (right,)] = both, both / alone, float(lift)
    return found


def summary(reported):
    """Reported rules in the same form."""
    found = {(r.antecedents, r.consequents): (r.count, r.confidence, r.lift) for r in reported}
    assert len(found) == len(reported)
    return found
