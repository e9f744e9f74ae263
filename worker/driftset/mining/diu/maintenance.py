"""Keeps the DIU tree current, by whichever of three methods costs least.

All three give the same tree: `slide` suits a few baskets, `counters` a window that is large
against its changes, and `bulk` the rest.
"""

import numpy as np

from driftset.arrays import Int32s, sort_within
from driftset.mining.counting.closed import settle
from driftset.mining.counting.counters import Counters, count_backlog, new_counters
from driftset.mining.diu.costs import Method, Planner
from driftset.mining.diu.listing import Listing
from driftset.mining.diu.recording import plant
from driftset.mining.diu.slide import NO_ARRIVAL, VOID, Slider, new_slider, slide
from driftset.mining.diu.tree import Tree, browse, fit, measure, new_tree, raise_floor
from driftset.mining.search import bulk
from driftset.mining.search.findings import listed, new_findings
from driftset.mining.window.admission import admit
from driftset.mining.window.slots import Extent, Window, compact, extent, item_counts, new_window
from driftset.settings.mining import MiningSettings

_MOST_COUNTERS = 32_000_000
_QUICK_SLIDES = 256
_NO_BASKET = np.zeros(0, np.int32)


class Upkeep:
    def __init__(self, window: Window, settings: MiningSettings, planner: Planner) -> None:
        self.planner = planner
        self.itemset_count = 0
        """At the settings' threshold, as of the last refresh."""
        self.quick_slides = 0
        """How many more baskets `slide_one` may take before the plan is due for review."""
        self._window = window
        self._settings = settings
        # With some more than may be shown, the tree can tell by how much the threshold must rise.
        self._capacity = settings.max_itemsets + settings.max_itemsets // 8
        self._tree: Tree | None = None
        self._slider: Slider | None = None
        self._counters: Counters | None = None
        self._floor_under_limit = 0

    def refresh(self) -> Tree:
        """The tree, brought up to date with the window."""
        tree = self._catch_up()
        if tree is None:
            threshold = self._settings.threshold(extent(self._window).size)
            self._adopt(tree := self._rebuild(threshold), threshold)
        return tree

    def _catch_up(self) -> Tree | None:
        """As `refresh`, but a tree that would have to be built anew is only dropped."""
        window, tree = extent(self._window), self._tree
        if tree is None or not window.backlog:
            return tree
        threshold = self._settings.threshold(window.size)
        self.quick_slides = 0
        tree = self._update(tree, window, threshold)
        if tree is None or not self._serves(*measure(tree)[:2], threshold):
            self._drop()
            return None
        if window.slots > window.size * 1.25 + 64:
            compact(self._window)
        self._adopt(tree, threshold)
        return tree

    def slide_one(self, basket: Int32s, ids: int) -> None:
        """Admit a basket and refresh, without the cost of planning. It needs `quick_slides`."""
        assert self._tree is not None
        assert self._slider is not None
        self.quick_slides -= 1
        self.itemset_count = slide(self._slider, basket, ids)
        if self.itemset_count == VOID:
            self._drop()
            self.refresh()
        elif self.itemset_count > self._settings.max_itemsets:
            self._adopt(self._tree, self._settings.threshold(extent(self._window).size))

    def tidy(self) -> None:
        """Leave the window compact. The tree is dropped if it is too far behind to catch up."""
        self._catch_up()
        compact(self._window)

    def listing(self, threshold: int) -> tuple[Listing, int]:
        """The closed itemsets at any threshold, and the count from which they fit."""
        tree, most = self.refresh(), self._settings.max_itemsets
        own = self._settings.threshold(extent(self._window).size)
        if threshold < own and not self._serves(*measure(tree)[:2], threshold):
            compact(self._window)
            return self._mine(threshold, most)
        min_count, _ = fit(tree, threshold, most)
        return Listing(*browse(tree, min_count)), min_count

    def export(self) -> tuple[Listing, int]:
        """All that the tree holds, and its floor."""
        tree = self.refresh()
        floor, _, _ = measure(tree)
        return Listing(*browse(tree, floor)), floor

    def restore(self, listing: Listing, floor: int) -> None:
        """Take over an exported tree of this same window, if it can serve these settings."""
        compact(self._window)
        threshold = self._settings.threshold(extent(self._window).size)
        if self._serves(floor, len(listing.counts), threshold):
            frequent = self._frequent(floor)
            ranks = sort_within(self._ranks(frequent)[listing.items], listing.offsets)
            self._adopt(self._plant(listing._replace(items=frequent[ranks]), floor), threshold)

    def _serves(self, floor: int, size: int, threshold: int) -> bool:
        """A floor above the threshold will do if the itemsets are too many even so."""
        return floor <= threshold or size > self._settings.max_itemsets

    def _adopt(self, tree: Tree, threshold: int) -> None:
        self._tree = tree
        min_count, self.itemset_count = fit(tree, threshold, self._settings.max_itemsets)
        self._floor_under_limit = 0
        if min_count > threshold:
            self._floor_under_limit, self.quick_slides = min_count * 31 // 32, 0

    def _drop(self) -> None:
        self._tree = self._slider = self._counters = None
        self.quick_slides = 0

    def _update(self, tree: Tree, window: Extent, threshold: int) -> Tree | None:
        """The tree after the backlog, or None if it has to be built anew."""
        floor, size, mass = measure(tree)
        wanted = max(floor, self._floor_for(threshold))
        match self.planner.choose(window, size, mass, counting=self._counters is not None):
            case Method.SLIDE:
                if wanted > floor:
                    raise_floor(tree, wanted)
                if window.size == self._settings.window and wanted == threshold:
                    self.quick_slides = _QUICK_SLIDES
                self._slider = self._slider or new_slider(self._window, tree, self._capacity)
                return None if slide(self._slider, _NO_BASKET, NO_ARRIVAL) == VOID else tree
            case Method.COUNT if self._counters is None:
                return self._start_counting(wanted, size)
            case Method.COUNT if self._counters is not None:
                return self._count(tree, self._counters, wanted)
        return None

    def _start_counting(self, floor: int, itemsets: int) -> Tree | None:
        """None if the counters would be too large against the closed itemsets or the window."""
        self._drop()
        compact(self._window)
        frequent = self._frequent(floor)
        most_cells = min(32 * extent(self._window).items + 4_096, _MOST_COUNTERS)
        tree = None
        if len(frequent) ** 2 // 2 <= most_cells:
            self._counters = new_counters(len(frequent), 4 * itemsets + 1_024, most_cells)
            tree = self._count(new_tree(floor, frequent[:0], 2 * itemsets), self._counters, floor)
        self.planner.started_counting(succeeded=tree is not None)
        return tree

    def _count(self, tree: Tree, counters: Counters, floor: int) -> Tree | None:
        count_backlog(self._window, tree, counters)
        fits = settle(self._window, tree, counters, self._frequent(floor), floor)
        return tree if fits and measure(tree)[1] <= 2 * self._capacity else None

    def _rebuild(self, threshold: int) -> Tree:
        compact(self._window)
        # Under the limit, starting just below the last threshold saves finding it again.
        start = self._floor_for(threshold)
        listing, floor = self._mine(start, self._capacity)
        if floor == start and not self._serves(floor, len(listing.counts), threshold):
            self._floor_under_limit = 0
            return self._rebuild(threshold)
        return self._plant(listing, floor)

    def _mine(self, floor: int, capacity: int) -> tuple[Listing, int]:
        found, frequent = new_findings(floor, capacity), self._frequent(floor)
        bulk.mine(self._window, frequent, self._ranks(frequent), found)
        items, offsets, counts, floor = listed(found)
        return Listing(items, offsets, counts), floor

    def _plant(self, listing: Listing, floor: int) -> Tree:
        tree = new_tree(floor, self._ranks(self._frequent(floor)), 3 * len(listing.counts))
        plant(tree, *listing)
        return tree

    def _floor_for(self, threshold: int) -> int:
        if not isinstance(self._settings.window, int):
            # A time window shrinks as well as grows, so its tree keeps a margin.
            threshold = max(threshold - threshold // 8, self._settings.threshold(0))
        return max(threshold, self._floor_under_limit)

    def _frequent(self, floor: int) -> Int32s:
        """The items that reach a count, the most frequent first."""
        counts = item_counts(self._window)
        items = np.flatnonzero(counts >= floor).astype(np.int32)
        return items[np.argsort(-counts[items], kind="stable")]

    def _ranks(self, first: Int32s) -> Int32s:
        """By item, its place in an order that begins with these."""
        others = np.ones(len(item_counts(self._window)), np.bool_)
        others[first] = False
        ranks: Int32s = others.cumsum(dtype=np.int32) + (len(first) - 1)
        ranks[first] = np.arange(len(first))
        return ranks


def compile_kernels() -> None:
    """Take a few baskets by each method, at a threshold that rises."""
    basket = np.zeros(1, np.int32)
    for method in Method:
        window = new_window(3, 0, 0, 0)
        upkeep = Upkeep(window, MiningSettings(window=3, min_support=1), Planner(method))
        for _ in range(3):
            admit(window, basket, np.arange(2), np.zeros(1, np.int64), np.zeros(1, np.int8), 1)
            upkeep.listing(1)
