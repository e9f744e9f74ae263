"""The closed itemsets of a sliding window."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Self

import numpy as np

from driftset.batch import Batch, State
from driftset.mining.diu.listing import Listing, least_count_within, named
from driftset.mining.diu.maintenance import Maintainer
from driftset.mining.related.companions import Companions
from driftset.mining.rules import derive_rules
from driftset.mining.window.covering import count_covering
from driftset.mining.window.places import NO_TIME
from driftset.mining.window.sliding import locked
from driftset.mining.window.slots import item_counts
from driftset.mining.window.values import ValueWindow
from driftset.mining.window.vocabulary import NO_ITEM
from driftset.results.itemsets import Itemsets, item_set
from driftset.results.related import Companion
from driftset.results.rules import Rules
from driftset.settings.mining import MiningSettings

Share = float | Decimal | str


class Miner(ValueWindow):
    """A sliding window of baskets, and the DIU tree of its closed itemsets.

    The keywords are the options: `window`, `min_support`, `min_count`, `max_itemsets` and so on.
    Every answer is exact for the window as it stands. The tree catches up when it is asked, so
    baskets that nobody asks about in between are taken at the speed of a batch.

    >>> miner = Miner(window=4, min_count=1)
    >>> miner.add_many([["c", "d"], ["a", "b"], ["a", "b", "c"], ["a", "b", "c"]])
    >>> miner.itemsets().counts
    {('a', 'b'): 3, ('c',): 3, ('a', 'b', 'c'): 2, ('c', 'd'): 1}
    """

    def _start(self, position: int, newest: int) -> None:
        super()._start(position, newest)
        self._maintainer = Maintainer(self._window, self.settings)
        self._companions = Companions(self._window, self.vocabulary)

    def _after_change(self) -> None:
        self._maintainer.quick_slides = 0
        super()._after_change()

    def _compact(self) -> None:
        self._maintainer.compact()

    @property
    def itemset_count(self) -> int:
        """`len(self.itemsets())`, without listing them."""
        with self._lock:
            tree, vocabulary = self._maintainer, self.vocabulary
            plain = self._waiting_times == [NO_TIME] and not self._waiting_ids
            if tree.quick_slides and plain and not vocabulary.crowded:
                self._waiting_times.clear()
                tree.slide_one(self._waiting.pop(), len(vocabulary.names))
            else:
                self._admit_waiting()
                tree.refresh()
            return tree.itemset_count

    @locked
    def itemsets(
        self,
        min_support: Share | None = None,
        min_count: int | None = None,
        *,
        max_bytes: int | None = None,
    ) -> Itemsets:
        """The closed itemsets at the miner's threshold, or at any other, higher or lower.

        The threshold also rises until their items take at most `max_bytes` as JSON.
        """
        settings = self.settings
        if min_support is not None or min_count is not None:
            settings = MiningSettings(min_support=min_support, min_count=min_count)
        threshold = settings.threshold(len(self))
        listing, fitting = self._maintainer.listing(threshold)
        names = self.vocabulary.names
        if max_bytes and (least := least_count_within(listing, names, max_bytes)):
            listing, fitting = self._maintainer.listing(least)
        return Itemsets(named(listing, names), len(self), fitting, limited=fitting > threshold)

    @locked
    def count(self, items: Iterable[object]) -> int:
        """How many baskets in the window hold all of these items, frequent or not."""
        self._admit_waiting()
        names = item_set(items)
        ids = [self.vocabulary.get(name, NO_ITEM) for name in names]
        self._maintainer.refresh()
        if NO_ITEM in ids or max(ids, default=-1) >= len(item_counts(self._window)):
            return 0
        return count_covering(self._window, np.array(ids, np.int32)) if ids else len(self)

    def rules(self, min_confidence: Share | None = None) -> Rules:
        """The `max_rules` most useful association rules, by falling lift."""
        settings = self.settings
        if min_confidence is not None:
            settings = MiningSettings(min_confidence=min_confidence)
        return derive_rules(self.itemsets(), settings.min_confidence, self.settings.max_rules)

    @locked
    def recommend(self, cart: Iterable[object], n: int = 10) -> list[Companion]:
        """The `n` items that go best with the cart, by the whole window. Popular ones fill gaps."""
        return self.companions().recommend(cart, n)

    def companions(self) -> Companions:
        """What `--related` is made from. It holds until the window changes."""
        if (version := (self.position, self.revision)) != self._companions.version:
            self._maintainer.count_items()
            self._companions.refresh(version)
        return self._companions

    @property
    def tree_bytes(self) -> int:
        """About how much memory `drop_tree` would free."""
        return self._maintainer.tree_bytes

    def drop_tree(self) -> bool:
        """Free the tree, unless another thread is at work on it. The next question rebuilds it.

        It does not wait, as that thread may be waiting to drop the caller's.
        """
        if not self._lock.acquire(blocking=False):
            return False
        try:
            self._maintainer.drop()
        finally:
            self._lock.release()
        return True

    @locked
    def dump(self) -> State:
        """The window, and the tree if there is one. None is built for a dump."""
        state = super().dump() | {"tree": None}
        if exported := self._maintainer.export():
            (items, offsets, counts), floor = exported
            itemsets = self._encoded(items, offsets).dump()
            state["tree"] = {"floor": floor, "itemsets": itemsets, "counts": counts}
        return state

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        """Carry on from a dump, which may have been made under other settings. It mines nothing."""
        miner, tree, stored = super().load(state, settings), state["tree"], state["window"]
        same_names = all(map(miner.vocabulary.__contains__, stored["names"]))
        same_window = same_names and miner._extent().places == len(stored["lengths"])
        if tree and same_window and len(tree["itemsets"]["codes"]) <= settings.max_items:
            itemsets = miner.numbered(Batch.load(tree["itemsets"]))
            listing = Listing(itemsets.codes, itemsets.offsets, tree["counts"])
            miner._maintainer.restore(listing, tree["floor"])
        return miner
