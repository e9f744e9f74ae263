"""Keeps the DIU tree current, by whichever of three methods costs least.

All three give the same tree: `cfi_stream` suits a few baskets, `counting` a window that is large
against its changes, and `rebuild` the rest.
"""

import numpy as np

from driftset.arrays import Int32s
from driftset.mining.counting.closed import update_closed
from driftset.mining.counting.counters import Counters, count_backlog, counter_bytes, new_counters
from driftset.mining.diu import rebuild
from driftset.mining.diu.cfi_stream import NO_ARRIVAL, OVERFLOW, Slider, new_slider, slide
from driftset.mining.diu.costs import Method, Planner
from driftset.mining.diu.lazy import LazyTree
from driftset.mining.diu.listing import Listing
from driftset.mining.diu.tree import Size, new_tree, raise_floor
from driftset.mining.window.slots import Extent, Window, compact, count_all, extent
from driftset.settings.mining import MiningSettings

_MOST_COUNTERS = 32_000_000
_QUICK_SLIDES = 256
_NO_BASKET = np.zeros(0, np.int32)


class Maintainer:
    """The tree holds all closed itemsets from its floor on, and never more than `max_items`."""

    def __init__(self, window: Window, settings: MiningSettings) -> None:
        self.planner = Planner()
        self.itemset_count = 0
        """At the settings' threshold, as of the last refresh."""
        self.quick_slides = 0
        """How many more baskets `slide_one` may take before the plan is due for review."""
        self.tree_bytes = 0
        self._window = window
        self._settings = settings
        # With some more than may be shown, the tree can tell by how much the threshold must rise.
        self._capacity = settings.max_itemsets + settings.max_itemsets // 8
        self._tree: LazyTree | None = None
        self._slider: Slider | None = None
        self._counters: Counters | None = None
        self._counter_bytes = 0
        self._floor_under_limit = 0
        self._share_under_limit = 0.0
        """The same as a share of the window, which may have grown by the next rebuild."""
        self._asked = False
        self._may_shrink = False
        """Whether to keep the floor below the threshold. That can cost several times as much."""

    def refresh(self) -> LazyTree:
        """The tree, brought up to date with the window."""
        self._asked = True
        tree = self._catch_up()
        if tree is None:
            self._adopt(tree := self._rebuild())
        return tree

    def _catch_up(self) -> LazyTree | None:
        """As `refresh`, but a tree that would have to be built anew is only dropped."""
        window, tree = extent(self._window), self._tree
        if tree is None or not window.backlog:
            return tree
        threshold, size = self._settings.threshold(window.size), tree.measure()
        self.quick_slides = 0
        fell = threshold < size.floor and 4 * window.backlog < window.size
        self._may_shrink |= window.places > window.size or (fell and not self._floor_under_limit)
        # A restored tree waits for a question, so that replaying stored baskets mines nothing.
        useful = self._asked and self._serves(size.floor, size.itemsets, threshold)
        tree = self._update(tree, size, window, threshold) if useful else None
        if tree is None or not self._serves(*tree.measure()[:2], threshold):
            self.drop()
            return None
        if window.slots > window.size * 1.25 + 64:
            compact(self._window)
        self._adopt(tree)
        return tree

    def slide_one(self, basket: Int32s, ids: int) -> None:
        """Admit a basket and refresh, without the cost of planning. It needs `quick_slides`."""
        assert self._tree is not None
        assert self._slider is not None
        self.quick_slides -= 1
        self.itemset_count = slide(self._slider, basket, ids)
        if self.itemset_count == OVERFLOW:
            self.drop()
            self.refresh()
        elif self.itemset_count > self._settings.max_itemsets:
            self._adopt(self._tree)

    def compact(self) -> None:
        """Leave the window compact. The tree is dropped if it is too far behind to catch up."""
        self._catch_up()
        self._slider, self.quick_slides = None, 0
        compact(self._window)

    def drop(self) -> None:
        self._tree = self._slider = self._counters = None
        self.quick_slides = self.tree_bytes = self._counter_bytes = 0

    def count_items(self) -> None:
        """Bring the items' counts up to date, without building a tree or moving a basket."""
        self._catch_up()
        count_all(self._window)

    def listing(self, threshold: int) -> tuple[Listing, int]:
        """The closed itemsets at any threshold, and the count from which they fit."""
        tree, most = self.refresh(), self._settings.max_itemsets
        self._slider, self.quick_slides = None, 0  # its buffers may be larger than the tree
        if threshold < self._threshold() and not self._serves(*tree.measure()[:2], threshold):
            compact(self._window)
            return rebuild.mine(self._window, threshold, most, self._settings.max_items)
        min_count, _ = tree.fit(threshold, most)
        return tree.browse(min_count), min_count

    def export(self) -> tuple[Listing, int] | None:
        """All that the tree holds and its floor, if there is a tree."""
        if (tree := self._catch_up()) is None:
            return None
        floor = tree.measure().floor
        return tree.browse(floor), floor

    def restore(self, listing: Listing, floor: int) -> None:
        """Take over an exported tree of this same window, if it can serve these settings."""
        compact(self._window)
        if self._serves(floor, len(listing.counts), self._threshold()):
            listing = rebuild.reordered(self._window, listing, floor)
            self._adopt(rebuild.tree_of(self._window, listing, floor))

    def _threshold(self) -> int:
        return self._settings.threshold(extent(self._window).size)

    def _serves(self, floor: int, itemsets: int, threshold: int) -> bool:
        """A floor above the threshold will do if the itemsets are too many even so."""
        return floor <= threshold or itemsets > self._settings.max_itemsets

    def _adopt(self, tree: LazyTree) -> None:
        threshold, size = self._threshold(), tree.measure()
        self._tree = tree
        self.tree_bytes = 48 * size.nodes + 8 * size.items + self._counter_bytes
        min_count, self.itemset_count = tree.fit(threshold, self._settings.max_itemsets)
        self._floor_under_limit = 0
        if min_count > threshold:
            self._floor_under_limit, self.quick_slides = min_count * 31 // 32, 0
        self._share_under_limit = self._floor_under_limit / max(extent(self._window).size, 1)

    def _update(
        self, tree: LazyTree, size: Size, window: Extent, threshold: int
    ) -> LazyTree | None:
        """The tree after the backlog, or None if it has to be built anew."""
        floor = max(size.floor, self._floor_for(threshold))
        match self.planner.choose(window, size, counting=self._counters is not None):
            case Method.SLIDE:
                if floor > size.floor:
                    raise_floor(tree.nodes(), floor)
                if floor == threshold:
                    self.quick_slides = self._slides_at(threshold, window.size)
                limits = self._capacity, self._settings.max_items
                self._slider = self._slider or new_slider(self._window, tree.nodes(), *limits)
                return None if slide(self._slider, _NO_BASKET, NO_ARRIVAL) == OVERFLOW else tree
            case Method.COUNT if self._counters is None:
                return self._start_counting(floor, size.itemsets)
            case Method.COUNT if self._counters is not None:
                return self._count(tree, self._counters, floor)
        return None

    def _slides_at(self, threshold: int, size: int) -> int:
        """For how many more baskets the threshold of a count window is sure to stay."""
        if not isinstance(full := self._settings.window, int):
            return 0
        slides = _QUICK_SLIDES
        while slides and self._settings.threshold(min(size + slides, full)) > threshold:
            slides //= 2
        return slides

    def _start_counting(self, floor: int, itemsets: int) -> LazyTree | None:
        """None if the counters would be too large against the closed itemsets or the window."""
        self.drop()
        compact(self._window)
        frequent = rebuild.frequent_items(self._window, floor)
        most_cells = min(32 * extent(self._window).items + 4_096, _MOST_COUNTERS)
        tree = None
        if len(frequent) ** 2 // 2 <= most_cells:
            self._counters = new_counters(len(frequent), 4 * itemsets + 1_024, most_cells)
            empty = LazyTree(new_tree(floor, frequent[:0], 2 * itemsets))
            tree = self._count(empty, self._counters, floor)
        self.planner.started_counting(succeeded=tree is not None)
        return tree

    def _count(self, tree: LazyTree, counters: Counters, floor: int) -> LazyTree | None:
        count_backlog(self._window, tree.nodes(), counters)
        frequent = rebuild.frequent_items(self._window, floor)
        if not update_closed(self._window, tree.nodes(), counters, frequent, floor):
            return None
        size, self._counter_bytes = tree.measure(), counter_bytes(counters)
        fits = size.itemsets <= 2 * self._capacity and size.items <= self._settings.max_items
        return tree if fits else None

    def _rebuild(self) -> LazyTree:
        compact(self._window)
        # Under the limit, starting just below the last threshold saves finding it again.
        threshold, limits = self._threshold(), (self._capacity, self._settings.max_items)
        self._floor_under_limit = 0
        least = self._floor_for(threshold)
        guess = round(self._share_under_limit * extent(self._window).size)
        starts = {max(round(guess * share), least) for share in (1, 31 / 32, 7 / 8, 0)}
        for start in sorted(starts, reverse=True):
            listing, floor = rebuild.mine(self._window, start, *limits)
            if floor > start or self._serves(floor, len(listing.counts), threshold):
                break
        return rebuild.tree_of(self._window, listing, floor)

    def _floor_for(self, threshold: int) -> int:
        if self._may_shrink:  # by time or by withdrawals, and its threshold may fall with it
            threshold = max(threshold - threshold // 8, self._settings.threshold(0))
        return max(threshold, self._floor_under_limit)
