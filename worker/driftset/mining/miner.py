"""The closed itemsets of a sliding window."""

import time as clock
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any, Self

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.batch import (
    EPOCH,
    MAX_BASKET_ITEMS,
    MILLISECOND,
    Batch,
    State,
    item_name,
    offsets_of_baskets,
)
from driftset.errors import InputError, SettingsError
from driftset.mining.diu.costs import Planner
from driftset.mining.diu.listing import Listing, named
from driftset.mining.diu.maintenance import Upkeep
from driftset.mining.rules import derive_rules
from driftset.mining.window.admission import admit, age, rewind
from driftset.mining.window.coercion import (
    Time,
    as_list,
    in_chunks,
    refuse_long_baskets,
    to_milliseconds,
)
from driftset.mining.window.covering import count_covering
from driftset.mining.window.slots import (
    NO_TIME,
    UNMARKED,
    Extent,
    Window,
    contents,
    extent,
    item_counts,
    new_window,
)
from driftset.mining.window.vocabulary import NO_ITEM, Vocabulary
from driftset.results.itemsets import Itemsets
from driftset.results.rules import Rules
from driftset.settings.mining import MiningSettings

Share = float | Decimal | str

_CHUNK = 4_096
_LOADED_AT_ONCE = 131_072


class Miner:
    """A sliding window of baskets, and the DIU tree of its closed itemsets.

    The keywords are the options: `window`, `min_support`, `min_count`, `max_itemsets` and so on.
    Every answer is exact for the window as it stands. The tree catches up when it is asked, so
    baskets that nobody asks about in between are taken at the speed of a batch.

    >>> miner = Miner(window=4, min_count=1)
    >>> miner.add_many([["c", "d"], ["a", "b"], ["a", "b", "c"], ["a", "b", "c"]])
    >>> miner.itemsets().counts
    {('a', 'b'): 3, ('c',): 3, ('a', 'b', 'c'): 2, ('c', 'd'): 1}
    """

    def __init__(self, settings: MiningSettings | None = None, /, **options: Any) -> None:
        if not isinstance(settings, MiningSettings | None) or (settings and options):
            raise SettingsError("give the options by name, as in Miner(window=1000)")
        self.settings = settings or MiningSettings(**options)
        self.revision = 0
        """Rises with each change to the window that leaves `position` as it is."""
        self._start(position=0, newest=NO_TIME)

    def _start(self, position: int, newest: int) -> None:
        window = self.settings.window
        self._timed = isinstance(window, timedelta)
        if isinstance(window, timedelta):
            capacity, span = self.settings.max_window_baskets, window // MILLISECOND
        else:
            capacity, span = window, 0
        self._vocabulary = Vocabulary()
        self._window = new_window(capacity, span, position, newest)
        self._upkeep = Upkeep(self._window, self.settings, Planner())
        self._waiting: list[Int32s] = []
        self._waiting_times: list[int] = []

    def add(self, basket: Iterable[object], time: Time | None = None) -> None:
        """Take one basket. Its time is a datetime or epoch seconds, by default the present."""
        items = self._vocabulary.encode(basket if type(basket) is list else as_list(basket))
        if len(items) > MAX_BASKET_ITEMS:
            refuse_long_baskets(items, np.array([0, len(items)]))
        self._waiting_times.append(self._default_time() if time is None else to_milliseconds(time))
        self._waiting.append(items)
        if len(self._waiting) == _CHUNK:
            self._admit_waiting()

    def add_many(
        self, baskets: Iterable[Iterable[object]], times: Iterable[Time] | None = None
    ) -> None:
        self._admit_waiting()
        times = None if times is None else iter(times)
        for chunk in in_chunks(baskets, _CHUNK):
            items, offsets = self._vocabulary.encode_baskets(chunk)
            if times is not None:
                stamps = np.fromiter(map(to_milliseconds, islice(times, len(chunk))), np.int64)
            else:
                stamps = np.full(len(chunk), self._default_time())
            self._admit(items, offsets, stamps)

    def add_batch(self, batch: Batch) -> Int64s:
        """Returns for each basket how many have left the window once it is in, or -1 if late."""
        self._admit_waiting()
        items = self._vocabulary.translate(batch)
        return self._admit(items, batch.offsets, batch.times, batch.targets)

    def advance(self, time: Time) -> None:
        """Let the baskets leave that are too old for a time window that ends at `time`."""
        self.age(to_milliseconds(time))

    def age(self, milliseconds: int) -> int:
        """As `advance`. Returns how many left. Lateness still goes by the newest basket."""
        return self._evict(age, milliseconds)

    def rewind(self, milliseconds: int) -> int:
        """Take the baskets after this time out of a time window. Returns how many left."""
        return self._evict(rewind, milliseconds)

    def _evict(self, rule: Callable[[Window, int], None], milliseconds: int) -> int:
        size = len(self)
        if self._timed:
            rule(self._window, milliseconds)
        self.revision += size - len(self)
        return size - len(self)

    def _default_time(self) -> int:
        return int(clock.time() * 1_000) if self._timed else NO_TIME

    def _admit_waiting(self) -> None:
        """Baskets that come one by one wait, so that they share the cost of a call."""
        if self._waiting:
            baskets, times = self._waiting, np.array(self._waiting_times)
            self._waiting, self._waiting_times = [], []
            self._admit(np.concatenate(baskets), offsets_of_baskets(baskets), times)

    def _admit(
        self, items: Int32s, offsets: Int64s, times: Int64s | None, targets: Flags | None = None
    ) -> Int64s:
        if len(items) > MAX_BASKET_ITEMS:
            refuse_long_baskets(items, offsets)
        if times is None and self._timed:
            raise InputError("a time window needs a time for each basket")
        if times is not None and len(times) != len(offsets) - 1:
            raise InputError("there are fewer times than baskets")
        vocabulary = self._vocabulary
        size = len(offsets) - 1
        stamps = np.full(size, NO_TIME) if times is None else times
        marks = np.full(size, UNMARKED, np.int8) if targets is None else targets.astype(np.int8)
        evicted = admit(self._window, items, offsets, stamps, marks, len(vocabulary.names))
        self._upkeep.quick_slides = 0
        window = extent(self._window)
        if vocabulary.crowded or window.slots > 1.25 * window.size + 4 * _CHUNK:
            self._upkeep.tidy()
        if vocabulary.crowded:
            vocabulary.retain(item_counts(self._window)[: len(vocabulary.names)] > 0)
        return evicted

    def _extent(self) -> Extent:
        self._admit_waiting()
        return extent(self._window)

    def __len__(self) -> int:
        """The number of baskets in the window."""
        return self._extent().size

    @property
    def position(self) -> int:
        """The number of baskets taken. One that was too old for a time window does not count."""
        return self._extent().position

    @property
    def time(self) -> datetime | None:
        """The time of the newest basket."""
        return None if self.newest is None else EPOCH + self.newest * MILLISECOND

    @property
    def newest(self) -> int | None:
        """`time` in epoch milliseconds."""
        newest = self._extent().time
        return None if newest == NO_TIME else newest

    @property
    def itemset_count(self) -> int:
        """`len(self.itemsets())`, without listing them."""
        upkeep, vocabulary = self._upkeep, self._vocabulary
        if upkeep.quick_slides and self._waiting_times == [NO_TIME] and not vocabulary.crowded:
            self._waiting_times.clear()
            upkeep.slide_one(self._waiting.pop(), len(vocabulary.names))
        else:
            self._admit_waiting()
            upkeep.refresh()
        return upkeep.itemset_count

    def itemsets(self, min_support: Share | None = None, min_count: int | None = None) -> Itemsets:
        """The closed itemsets at the miner's threshold, or at any other, higher or lower."""
        settings = self.settings
        if min_support is not None or min_count is not None:
            settings = MiningSettings(min_support=min_support, min_count=min_count)
        threshold = settings.threshold(len(self))
        listing, fitting = self._upkeep.listing(threshold)
        counts = named(listing, self._vocabulary.names)
        return Itemsets(counts, len(self), fitting, limited=fitting > threshold)

    def count(self, items: Iterable[object]) -> int:
        """How many baskets in the window hold all of these items, frequent or not."""
        self._admit_waiting()
        names = set(map(item_name, [items] if isinstance(items, str) else items)) - {""}
        ids = [self._vocabulary.get(name, NO_ITEM) for name in names]
        self._upkeep.refresh()
        if NO_ITEM in ids or max(ids, default=-1) >= len(item_counts(self._window)):
            return 0
        return count_covering(self._window, np.array(ids, np.int32)) if ids else len(self)

    def rules(self, min_confidence: Share | None = None) -> Rules:
        """The best `max_rules` association rules by lift."""
        settings = self.settings
        if min_confidence is not None:
            settings = MiningSettings(min_confidence=min_confidence)
        return derive_rules(self.itemsets(), settings.min_confidence, self.settings.max_rules)

    def baskets(self) -> Batch:
        """A copy of the window, in order of arrival."""
        view = self._view()
        return replace(view.compact(), offsets=view.offsets.copy(), times=copy(view.times))

    def _view(self) -> Batch:
        self._admit_waiting()
        self._upkeep.tidy()
        items, offsets, stamps, marks = contents(self._window)
        times = None if NO_TIME in stamps else stamps
        targets = None if UNMARKED in marks or not len(marks) else marks > 0
        return Batch(self._vocabulary.names, items, offsets, times, targets)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.dump(), self.settings)

    def dump(self) -> State:
        """The window and the tree by item name, free of how either is laid out in memory."""
        self._admit_waiting()
        (items, offsets, counts), floor = self._upkeep.export()
        itemsets = Batch(self._vocabulary.names, items, offsets).dump()
        return {
            "position": self.position,
            "revision": self.revision,
            "newest": self.newest,
            "window": self._view().dump() | {"targets": contents(self._window)[3].copy()},
            "tree": {"floor": floor, "itemsets": itemsets, "counts": counts},
        }

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        baskets, tree = Batch.load(state["window"]), state["tree"]
        miner = cls(settings)
        if miner._timed and baskets.times is None:
            raise SettingsError("--window cannot become a duration: stored baskets have no times")
        newest = NO_TIME if state.get("newest") is None else state["newest"]
        if isinstance(settings.window, timedelta) and baskets.times is not None:
            oldest = baskets.times.max(initial=newest) - settings.window // MILLISECOND
            baskets = baskets.take(np.flatnonzero(baskets.times > oldest))
        miner._start(state["position"] - len(baskets), newest)
        miner.revision = state.get("revision", 0)
        for start in range(0, len(baskets), _LOADED_AT_ONCE):
            miner.add_batch(baskets.slice(start, start + _LOADED_AT_ONCE))
        if len(miner) == len(state["window"]["lengths"]):
            itemsets = Batch.load(tree["itemsets"])
            items = miner._vocabulary.translate(itemsets)
            miner._upkeep.restore(Listing(items, itemsets.offsets, tree["counts"]), tree["floor"])
        return miner
