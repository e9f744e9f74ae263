"""Rules straight from their definition."""

from fractions import Fraction
from itertools import combinations
from math import comb

from tests.oracles import closed_by_intersection, count


def rules(baskets, min_count, min_confidence):
    """Each rule's count, confidence and lift, by its two sides."""
    universe = sorted({item for basket in baskets for item in basket})
    closed = closed_by_intersection(baskets, min_count)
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


def worst_p_value(baskets, rule):
    """By Fisher's exact test, against each form of the rule with one antecedent less."""
    worst = 0
    for left_out in rule.antecedents:
        shorter = tuple(item for item in rule.antecedents if item != left_out)
        wider, drawn = count(baskets, shorter), count(baskets, rule.antecedents)
        hits = count(baskets, shorter + rule.consequents)
        ways = (comb(hits, k) * comb(wider - hits, drawn - k) for k in range(rule.count, drawn + 1))
        worst = max(worst, sum(ways) / comb(wider, drawn))
    return worst


def summary(reported):
    """Reported rules in the same form."""
    found = {(r.antecedents, r.consequents): (r.count, r.confidence, r.lift) for r in reported}
    assert len(found) == len(reported)
    return found
