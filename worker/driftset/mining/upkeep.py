"""Keeps the DIU tree current, by whichever of three methods costs least.

All three give the same tree: `slide` suits a few baskets, `counters` a window that is large
against its changes, and `bulk` the rest.
"""

import numpy as np

from driftset.batch import Int32s
from driftset.mining import bulk, counters, tree
from driftset.mining.costs import Method, Planner
from driftset.mining.findings import listed, new_findings
from driftset.mining.listing import Listing, sort_within
from driftset.mining.slide import slide
from driftset.mining.window import Window, admit, compact, contents, extent, new_window
from driftset.settings.mining import MiningSettings

_MOST_COUNTERS = 48_000_000


class Upkeep:
    def __init__(self, window: Window, settings: MiningSettings, planner: Planner) -> None:
        self.planner = planner
        self.min_count = settings.threshold(0)
        """The threshold at the last refresh, raised if need be for the itemsets to fit."""
        self.itemset_count = 0
        self._window = window
        self._settings = settings
        # With some more than may be shown, the tree can tell by how much the threshold must rise.
        self._capacity = settings.max_itemsets + settings.max_itemsets // 8
        self._scratch = new_findings(1, self._capacity)
        self._tree: tree.Tree | None = None
        self._counters: counters.Counters | None = None
        self._allowance = (0, 0)
        self._floor_under_limit = 0

    def refresh(self) -> None:
        """Bring the tree up to date with the window."""
        window = extent(self._window)
        if self._tree is not None and not window.backlog:
            return
        threshold = self._settings.threshold(window.size)
        if self._tree is None or not self._update(self._tree, threshold):
            self._tree = self._rebuild(threshold)
        elif window.slots > window.size * 1.25 + 64:
            compact(self._window)
        self._fit(self._tree, threshold)

    def tidy(self) -> None:
        """Leave the window compact. The tree is dropped if it is too far behind to catch up."""
        window = extent(self._window)
        if self._tree is not None and window.backlog < window.size:
            self.refresh()
        elif window.backlog:
            self._tree = self._counters = None
        compact(self._window)

    def listing(self, threshold: int) -> tuple[Listing, int]:
        """The closed itemsets at any threshold, and the count from which they fit."""
        self.refresh()
        assert self._tree is not None
        floor, size, _ = tree.measure(self._tree)
        most = self._settings.max_itemsets
        own = self._settings.threshold(extent(self._window).size)
        if threshold < min(floor, own) and size <= most:
            return self._mine(threshold, most)
        min_count, _ = tree.fit(self._tree, threshold, most)
        return Listing(*tree.browse(self._tree, min_count)), min_count

    def export(self) -> tuple[Listing, int]:
        """All that the tree holds, and its floor."""
        self.refresh()
        assert self._tree is not None
        floor, _, _ = tree.measure(self._tree)
        return Listing(*tree.browse(self._tree, floor)), floor

    def restore(self, listing: Listing, floor: int) -> None:
        """Take over an exported tree of this same window, if it can serve these settings."""
        compact(self._window)
        threshold = self._settings.threshold(extent(self._window).size)
        if floor <= threshold or len(listing.counts) > self._settings.max_itemsets:
            ranks = self._ranks(self._frequent(floor))
            keys = sort_within(2 * len(ranks) - ranks[listing.items], listing.offsets)
            items = self._frequent(floor)[2 * len(ranks) - keys]
            self._tree = _planted(listing._replace(items=items), floor, ranks)
            self._fit(self._tree, threshold)

    def _fit(self, current: tree.Tree, threshold: int) -> None:
        self.min_count, self.itemset_count = tree.fit(
            current, threshold, self._settings.max_itemsets
        )
        self._floor_under_limit = self.min_count * 15 // 16 if self.min_count > threshold else 0

    def _update(self, current: tree.Tree, threshold: int) -> bool:
        """Update the tree in place. False if it has to be built anew."""
        floor, size, mass = tree.measure(current)
        method = self.planner.choose(extent(self._window), size, mass, self._counters is not None)
        wanted = max(floor, self._floor_for(threshold), self._floor_under_limit)
        if method is Method.SLIDE:
            if wanted > floor:
                tree.raise_floor(current, wanted)
            done = slide(self._window, current, self._scratch)
        elif method is Method.COUNT:
            done = self._count(current, wanted, size)
        else:
            return False
        assert self._tree is not None
        floor, size, _ = tree.measure(self._tree)
        return done and (floor <= threshold or size > self._settings.max_itemsets)

    def _count(self, current: tree.Tree, floor: int, size: int) -> bool:
        starting = self._counters is None
        if self._counters is None:
            compact(self._window)
            frequent = self._frequent(floor)
            self._tree = current = tree.new_tree(floor, frequent[:0], size)
            self._counters = counters.new_counters(2 * len(frequent) + 64)
            cells = 32 * extent(self._window).items + 4_096
            self._allowance = (4 * size + 1_024, min(cells, _MOST_COUNTERS))
        counters.count_backlog(self._window, current, self._counters)
        frequent = self._frequent(floor)
        done = counters.settle(
            self._window, current, self._counters, frequent, floor, *self._allowance
        )
        if starting:
            self.planner.started_counting(done)
            nodes, cells = counters.footprint(current, self._counters)
            self._allowance = (3 * nodes + 1_024, min(3 * cells + 65_536, 2 * _MOST_COUNTERS))
        return done and tree.measure(current)[1] <= 2 * self._capacity

    def _rebuild(self, threshold: int) -> tree.Tree:
        self._tree = self._counters = None
        compact(self._window)
        # Under the limit, starting just below the last threshold saves finding it again.
        start = max(self._floor_for(threshold), self._floor_under_limit)
        listing, floor = self._mine(start, self._capacity)
        if floor == start > threshold and len(listing.counts) <= self._settings.max_itemsets:
            listing, floor = self._mine(self._floor_for(threshold), self._capacity)
        return _planted(listing, floor, self._ranks(self._frequent(floor)))

    def _mine(self, floor: int, capacity: int) -> tuple[Listing, int]:
        found = new_findings(floor, capacity)
        bulk.mine(self._window, self._frequent(floor), found)
        items, offsets, counts, floor = listed(found)
        return Listing(items, offsets, counts), floor

    def _floor_for(self, threshold: int) -> int:
        """A time window shrinks as well as grows, so its tree keeps a margin."""
        if isinstance(self._settings.window, int):
            return threshold
        return max(threshold - threshold // 8, self._settings.threshold(0))

    def _frequent(self, floor: int) -> Int32s:
        """The items that reach a count, the most frequent first."""
        counts = contents(self._window)[3]
        items = np.flatnonzero(counts >= floor).astype(np.int32)
        return items[np.argsort(-counts[items], kind="stable")]

    def _ranks(self, frequent: Int32s) -> Int32s:
        """By item, its place in an order that begins with the frequent ones."""
        rare = np.ones(len(contents(self._window)[3]), np.bool_)
        rare[frequent] = False
        ranks = rare.cumsum(dtype=np.int32) + (len(frequent) - 1)
        ranks[frequent] = np.arange(len(frequent))
        return ranks


def _planted(listing: Listing, floor: int, ranks: Int32s) -> tree.Tree:
    planted = tree.new_tree(floor, ranks, 2 * len(listing.counts))
    tree.record(planted, *listing)
    return planted


def compile_kernels() -> None:
    """Take a few baskets by each method, at a threshold that rises."""
    for method in Method:
        window = new_window(8, 0, 0)
        upkeep = Upkeep(window, MiningSettings(window=8, min_support="50%"), Planner(method))
        for _ in range(3):
            admit(window, np.zeros(2, np.int32), np.arange(3), np.zeros(0, np.int64), 1)
            upkeep.listing(1)
