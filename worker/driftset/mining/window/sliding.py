"""The sliding window as Python sees it: baskets go in by name, and leave by count or by time."""

import time as clock
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import wraps
from threading import RLock
from typing import Any, Self, TypeVar, cast

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import EPOCH, MAX_BASKET_ITEMS, MILLISECOND, Batch, State
from driftset.batch.coercion import (
    CHUNK,
    Baskets,
    Time,
    all_to_milliseconds,
    as_list,
    in_chunks,
    to_milliseconds,
)
from driftset.batch.encoded import offsets_of_baskets
from driftset.errors import InputError, SettingsError
from driftset.mining.window import admission, slots
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.slots import NO_TIME, UNMARKED, Extent, Window
from driftset.mining.window.vocabulary import Vocabulary
from driftset.settings.mining import MiningSettings

Method = TypeVar("Method", bound=Callable[..., Any])

_LOADED_AT_ONCE = 131_072


def locked(method: Method) -> Method:
    """Holds the object's `_lock`, as kernels run without the GIL and move arrays."""

    @wraps(method)
    def wrapper(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **keywords)

    return cast(Method, wrapper)


class SlidingWindow:
    def __init__(self, settings: MiningSettings | None = None, /, **options: Any) -> None:
        if not isinstance(settings, MiningSettings | None) or (settings and options):
            raise SettingsError("give the options by name, as in Miner(window=1000)")
        self.settings = settings or MiningSettings(**options)
        self.revision = 0
        """Rises with each change to the window that leaves `position` as it is."""
        self._lock = RLock()
        self._start(position=0, newest=NO_TIME)

    def _start(self, position: int, newest: int) -> None:
        window = self.settings.window
        if isinstance(window, timedelta):
            capacity, self._span = self.settings.max_window_baskets, window // MILLISECOND
        else:
            capacity, self._span = window, 0
        self._vocabulary = Vocabulary()
        self._window = slots.new_window(capacity, self._span, position, newest)
        self._compact_cells = 0
        self._waiting: list[Int32s] = []
        """Baskets that come one by one wait here, so that they share the cost of a call."""
        self._waiting_times: list[int] = []

    def add(self, basket: Iterable[object], time: Time | None = None) -> None:
        """Take one basket. Its time is a datetime or epoch seconds, by default the present."""
        with self._lock:
            items = self._vocabulary.encode(basket if type(basket) is list else as_list(basket))
            if len(items) > MAX_BASKET_ITEMS:
                _refuse_long_baskets(self._encoded(items, np.array([0, len(items)])))
            self._waiting_times.append(self._now() if time is None else to_milliseconds(time))
            self._waiting.append(items)
            if len(self._waiting) == CHUNK:
                self._admit_waiting()

    def add_many(self, baskets: Baskets, times: Iterable[Time] | None = None) -> None:
        """Take a collection of baskets, or a data frame: one-hot, or padded with blanks."""
        for chunk, moments in in_chunks(baskets, times=times):
            with self._lock:
                self._admit_waiting()
                items, offsets = self._vocabulary.encode_baskets(chunk)
                self._admit(self.timed(self._encoded(items, offsets, all_to_milliseconds(moments))))

    @locked
    def add_batch(self, batch: Batch) -> Int64s:
        """Returns for each basket how many have left the window once it is in, or -1 if late."""
        return self._admit(self.numbered(batch))

    @locked
    def numbered(self, batch: Batch) -> Batch:
        """The batch with the window's item ids as its codes, so no name is looked up twice."""
        self._admit_waiting()
        return self._vocabulary.translate(batch)

    def timed(self, batch: Batch) -> Batch:
        """The batch with the present as its times, if it has none and the window needs them."""
        needed = self._span and batch.times is None
        return replace(batch, times=np.full(len(batch), self._now())) if needed else batch

    def _now(self) -> int:
        return int(clock.time() * 1_000) if self._span else NO_TIME

    def _encoded(self, items: Int32s, offsets: Int64s, times: Int64s | None = None) -> Batch:
        return Batch(self._vocabulary.names, items, offsets, times)

    def _admit_waiting(self) -> None:
        if self._waiting:
            baskets, times = self._waiting, np.array(self._waiting_times)
            self._waiting, self._waiting_times = [], []
            self._admit(self._encoded(np.concatenate(baskets), offsets_of_baskets(baskets), times))

    def _admit(self, batch: Batch) -> Int64s:
        _refuse_long_baskets(batch)
        if batch.times is None and self._span:
            raise InputError("a time window needs a time for each basket")
        size = len(batch)
        times = np.full(size, NO_TIME) if batch.times is None else batch.times
        targets = np.full(size, UNMARKED, np.int8) if batch.targets is None else batch.targets
        if not len(times) == len(targets) == size:
            raise InputError("a batch needs one time and one target for each basket, or none")
        columns = batch.codes, batch.offsets, times, targets.astype(np.int8)
        evicted = admission.admit(self._window, *columns, len(batch.names))
        self._after_change()
        return evicted

    def advance(self, time: Time) -> None:
        """Let the baskets leave that are too old for a time window that ends at `time`."""
        self.age(to_milliseconds(time))

    def age(self, milliseconds: int) -> int:
        """As `advance`. Returns how many left. Lateness still goes by the newest basket."""
        return self._evict(admission.age, milliseconds)

    def rewind(self, milliseconds: int) -> int:
        """Take the baskets after this time out of a time window. Returns how many left."""
        return self._evict(admission.rewind, milliseconds)

    @locked
    def _evict(self, rule: Callable[[Window, int], None], milliseconds: int) -> int:
        size = len(self)
        if self._span:
            rule(self._window, milliseconds)
        self.revision += size - len(self)
        return size - len(self)

    def _after_change(self) -> None:
        """Free what departed baskets hold, once that is worth a pass over the window."""
        vocabulary, before = self._vocabulary, self._compact_cells
        slack = before // 4 + min(2 * before, 2**18) + 2**14
        if vocabulary.crowded or slots.extent(self._window).cells > before + slack:
            self._compact()
            self._compact_cells = slots.extent(self._window).cells
        if vocabulary.crowded:
            vocabulary.retain(slots.item_counts(self._window))

    def _compact(self) -> None:
        slots.compact(self._window)

    @locked
    def _extent(self) -> Extent:
        self._admit_waiting()
        return slots.extent(self._window)

    def __len__(self) -> int:
        """The number of baskets in the window."""
        return self._extent().size

    @property
    def position(self) -> int:
        """The number of baskets taken. One that was too old for a time window does not count."""
        return self._extent().position

    @property
    def newest(self) -> int | None:
        """`time` in epoch milliseconds."""
        newest = self._extent().time
        return None if newest == NO_TIME else newest

    @property
    def time(self) -> datetime | None:
        """The time of the newest basket."""
        return None if (newest := self.newest) is None else EPOCH + newest * MILLISECOND

    @locked
    def baskets(self) -> Batch:
        """A copy of the window, in order of arrival."""
        view = self._view()
        return replace(view.compact(), offsets=view.offsets.copy(), times=copy(view.times))

    def _view(self) -> Batch:
        self._admit_waiting()
        self._compact()
        items, offsets, stamps, marks = slots.contents(self._window)
        times = None if NO_TIME in stamps else stamps
        targets = None if UNMARKED in marks or not len(marks) else marks > 0
        return Batch(self._vocabulary.names, items, offsets, times, targets)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.dump(), self.settings)

    @locked
    def dump(self) -> State:
        """The window by item name, free of how it is laid out in memory."""
        return {
            "position": self.position,
            "revision": self.revision,
            "newest": self.newest,
            "window": self._view().dump() | {"targets": slots.contents(self._window)[3].copy()},
        }

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        baskets, window = Batch.load(state["window"]), cls(settings)
        newest = NO_TIME if state.get("newest") is None else state["newest"]
        if window._span:
            if baskets.times is None:
                raise SettingsError(
                    "--window cannot become a duration: stored baskets have no times"
                )
            oldest = baskets.times.max(initial=newest) - window._span
            baskets = baskets.take(np.flatnonzero(baskets.times > oldest))
        window._start(state["position"] - len(baskets), newest)
        window.revision = state.get("revision", 0)
        for start in range(0, len(baskets), _LOADED_AT_ONCE):
            window.add_batch(baskets.slice(start, start + _LOADED_AT_ONCE))
        return window


def _refuse_long_baskets(batch: Batch) -> None:
    if len(batch.codes) <= MAX_BASKET_ITEMS or batch.lengths.max() <= MAX_BASKET_ITEMS:
        return
    if (items := without_repeats(batch).lengths.max()) > MAX_BASKET_ITEMS:
        raise InputError(f"a basket has {items:,} items; the limit is {MAX_BASKET_ITEMS:,}")
