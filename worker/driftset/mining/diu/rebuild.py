"""The DIU tree made anew from its window, at the least floor at which its itemsets fit."""

import numpy as np

from driftset.arrays import Int32s, sort_within
from driftset.mining.diu.lazy import LazyTree, Mined
from driftset.mining.diu.listing import Listing
from driftset.mining.search import bulk
from driftset.mining.search.findings import listed, new_findings
from driftset.mining.window.slots import Window, item_counts

_FIRST_RISES, _LATER_RISES = 24, 2


def mine(window: Window, floor: int, most_itemsets: int, most_items: int) -> tuple[Listing, int]:
    """A compact window's closed itemsets at the least count from `floor` on at which they fit.

    A search raises its own floor as it overflows. Among near-identical baskets that would take
    thousands of small steps, so after some it is abandoned, and the floor is found by bisection.
    """
    low, high, rises = floor, int(item_counts(window).max(initial=floor)) + 1, _FIRST_RISES
    while True:
        found = new_findings(floor, most_itemsets, most_items, rises)
        frequent = frequent_items(window, floor)
        bulk.mine(window, frequent, _ranks(window, frequent), found)
        items, offsets, counts, reached, abandoned_at = listed(found)
        if abandoned_at:
            low = abandoned_at
        elif reached > floor or floor == low:
            return Listing(items, offsets, counts), reached
        else:
            high = floor
        floor, rises = (low + high) // 2, _LATER_RISES


def tree_of(window: Window, listing: Listing, floor: int) -> LazyTree:
    """The itemsets have their items most frequent first, as `mine` and `reordered` give them."""
    # A search's arrays can be far larger than its result.
    copy = Listing(listing.items.copy(), listing.offsets.copy(), listing.counts.copy())
    return LazyTree(Mined(copy, floor, _ranks(window, frequent_items(window, floor))))


def reordered(window: Window, listing: Listing, floor: int) -> Listing:
    frequent = frequent_items(window, floor)
    ranks = sort_within(_ranks(window, frequent)[listing.items], listing.offsets)
    return listing._replace(items=frequent[ranks])


def frequent_items(window: Window, floor: int) -> Int32s:
    """The items that reach a count, the most frequent first."""
    counts = item_counts(window)
    items = np.flatnonzero(counts >= floor).astype(np.int32)
    return items[np.argsort(-counts[items], kind="stable")]


def _ranks(window: Window, first: Int32s) -> Int32s:
    """By item, its place in an order that begins with these."""
    others = np.ones(len(item_counts(window)), np.bool_)
    others[first] = False
    ranks: Int32s = others.cumsum(dtype=np.int32) + (len(first) - 1)
    ranks[first] = np.arange(len(first))
    return ranks
