"""One look at the history: which itemset's newest baskets differ most from its earlier ones?

Every item is tested. Pairs are tried among the items that moved most and the most popular ones,
and triples grow from the best pairs. A cheap screen over a short span picks the few pairs and
triples that are then tested against the whole history.
"""

import math
from typing import NamedTuple

import numpy as np

from driftset.batch import Int64s
from driftset.drift.columns import Chains, read_column
from driftset.drift.fisher import Floats, surprise
from driftset.drift.ranking import Ranking, empty_ranking, offer
from driftset.jit import kernel, popcount, subkernel

SCALES = np.array(sorted(base << power for base in (1, 3) for power in range(16)))
"""The numbers of newest blocks that are compared with the rest: 1, 2, 3, 4, 6, 8, 12 and so on."""

MOVERS = 32
BEAM = 8
"""How many pairs, and how many triples, get past the screen."""
LEAST_COUNT = 4
LEAST_EXPECTED = 10
"""An itemset expected fewer times than this cannot be missed enough to raise an alarm."""
ITEM_SCREEN = 4.0
ITEMSET_SCREEN = 11.0
"""The least chi-square that earns an exact test."""
PROMISING = 7.0
"""The least surprise within the span that earns a test against the whole history."""


class Look(NamedTuple):
    newest_block: int
    depth: int
    """The history's length in blocks."""
    block: int
    occurrences: int
    scales: int
    """How many of `SCALES` are tried."""
    popular: int
    """How many of the most popular items join the movers."""
    all_triples: int
    """Among how many of the most popular items every triple is screened."""
    min_shift: float
    log_factorials: Floats


@subkernel
def _best_split(look: Look, hits: Int64s, total: int, depth: int, screen: float) -> float:
    """The greatest surprise over the scales, from an itemset's `hits` within each."""
    best = 0.0
    baskets = depth * look.block
    for scale in range(look.scales):
        recent = SCALES[scale] * look.block
        excess = float(hits[scale] * baskets - total * recent)
        spread = float(recent * (baskets - recent))
        if (
            excess * excess * baskets > screen * spread * (total * (baskets - total))
            and abs(excess) >= look.min_shift * spread
        ):
            value = surprise(hits[scale], recent, total, baskets, look.log_factorials)
            if value > best:
                best = value
    return best


@subkernel
def _pool(chains: Chains, look: Look) -> tuple[Int64s, Ranking]:
    """The most popular items followed by those that moved most, and the latter as itemsets."""
    totals, tiebreaks, newest, words, blocks, previous = chains
    reach = SCALES[look.scales - 1]
    common = max(LEAST_COUNT, LEAST_EXPECTED * look.depth // reach)
    popular, movers = empty_ranking(look.popular), empty_ranking(np.int64(MOVERS))
    hits = np.zeros(look.scales, np.int64)
    for item in range(len(tiebreaks)):
        total, link = totals[item], newest[item]
        if total < (LEAST_COUNT if blocks[link] == look.newest_block else common):
            continue
        if total + tiebreaks[item] > popular.keys[-1] and 3 * total >= common:
            offer(popular, total + tiebreaks[item], item)
        count = 0
        for scale in range(look.scales):
            while look.newest_block - blocks[link] < SCALES[scale]:
                count += popcount(words[link])
                link = previous[link]
            hits[scale] = count
        if count >= LEAST_COUNT or total >= common:
            value = _best_split(look, hits, np.int64(total), look.depth, ITEM_SCREEN)
            if value > 0:
                offer(movers, value + tiebreaks[item], item)

    pool = np.zeros(look.popular + MOVERS, np.int64)
    size = 0
    for keys, items in (popular, movers):
        for rank in range(len(keys)):
            if keys[rank] > 0:
                place = 0
                while place < size and pool[place] != items[rank]:
                    place += 1
                pool[place], items[rank] = items[rank], place + 1
                size += place == size
    return pool[:size], movers


# An itemset is packed in one number: the places of its items in the pool, from 1, a byte each.


@subkernel
def _screen(look: Look, grid: Int64s, prefixes: Int64s, beam: Ranking, pairs: bool) -> None:
    """Offer to the beam each prefix joined with each pool item. `grid[age, place]` is a word."""
    span, size = grid.shape
    baskets = span * look.block
    counts = np.zeros(size, np.int64)
    within = np.zeros((look.scales, size), np.int64)
    peaks = np.zeros(size, np.float64)
    hits = np.zeros(look.scales, np.int64)
    for prefix in prefixes:
        if prefix == 0:
            continue
        first, second = (prefix & 255) - 1, (prefix >> 8) - 1
        partners = first if pairs else size
        for place in range(partners):
            counts[place], peaks[place] = 0, 0.0
        scale = 0
        for age in range(span):
            word = grid[age, first] & grid[age, first if pairs else second]
            if word:
                for place in range(partners):
                    counts[place] += popcount(word & grid[age, place])
            if scale < look.scales and age + 1 == SCALES[scale]:
                for place in range(partners):
                    within[scale, place] = counts[place]
                scale += 1
        for scale in range(look.scales):
            share = SCALES[scale] / span
            weight = 1 / (share * (1 - share))
            for place in range(partners):
                excess = within[scale, place] - share * counts[place]
                peak = excess * excess * weight
                peaks[place] = peak if peak > peaks[place] else peaks[place]
        for place in range(partners):
            total = counts[place]
            spread = ITEMSET_SCREEN * total * (baskets - total)
            if (peaks[place] * baskets > spread) & (total > LEAST_COUNT):
                if place in (first, second):
                    continue
                for scale in range(look.scales):
                    hits[scale] = within[scale, place]
                value = _best_split(look, hits, total, span, ITEMSET_SCREEN)
                offer(beam, value, prefix << 8 | place + 1)


@subkernel
def _evidence(chains: Chains, look: Look, pool: Int64s, itemset: int) -> float:
    """-log(p / weight) over the whole history.

    The weight is k! / 2^k times the product of the k items' shares of all occurrences. Weights sum
    to at most 1 over all itemsets and do not depend on the order of the baskets, so the budget
    holds however the itemset was picked.
    """
    common, column = np.zeros(look.depth, np.int64), np.zeros(look.depth, np.int64)
    weight, size = 1.0, 0
    while itemset:
        item = pool[(itemset & 255) - 1]
        read_column(chains, item, look.newest_block, column)
        for age in range(look.depth):
            common[age] = common[age] & column[age] if size else column[age]
        size += 1
        weight *= size / 2 * chains.totals[item] / look.occurrences
        itemset >>= 8
    total = 0
    for age in range(look.depth):
        total += popcount(common[age])
        common[age] = total
    for scale in range(look.scales):
        column[scale] = common[SCALES[scale] - 1]
    return _best_split(look, column, total, look.depth, ITEM_SCREEN) + math.log(weight)


@kernel
def search(chains: Chains, look: Look, found: Int64s) -> float:
    """The greatest evidence for a change. The rows of `found` get the itemsets with most evidence,
    best first, padded with -1."""
    pool, suspects = _pool(chains, look)
    span = min(3 * SCALES[look.scales - 1], look.depth)
    grid, column = np.zeros((span, len(pool)), np.int64), np.zeros(span, np.int64)
    singles = np.zeros(len(pool), np.int64)
    for place in range(len(pool)):
        singles[place] = place + 1
        read_column(chains, pool[place], look.newest_block, column)
        for age in range(span):
            grid[age, place] = column[age]
    pairs, triples = empty_ranking(np.int64(BEAM)), empty_ranking(np.int64(BEAM))
    _screen(look, grid, singles, pairs, np.bool_(True))

    top = min(look.all_triples, len(pool))
    prefixes = np.zeros(BEAM + top * top, np.int64)
    for place in range(BEAM):
        prefixes[place] = pairs.values[place]
    for first in range(top):
        for second in range(first):
            prefixes[BEAM + first * top + second] = singles[first] << 8 | singles[second]
    _screen(look, grid, prefixes, triples, np.bool_(False))

    best = empty_ranking(len(found))
    for keys, itemsets in (suspects, pairs, triples):
        for place in range(len(keys)):
            if keys[place] > PROMISING:
                offer(best, _evidence(chains, look, pool, itemsets[place]), itemsets[place])
    for row in range(len(found)):
        for size in range(3):
            place = best.values[row] >> 8 * size & 255
            found[row, size] = pool[place - 1] if place else -1
    evidence: float = best.keys[0]
    return evidence
