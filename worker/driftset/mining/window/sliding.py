"""The sliding window: batches go in by item name, and baskets leave by count or by time."""

import time as clock
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import wraps
from threading import RLock
from typing import Any, Self, TypeVar, cast

import numpy as np

from driftset.arrays import Int8s, Int32s, Int64s, offsets_of
from driftset.batch import EPOCH, MAX_BASKET_ITEMS, MILLISECOND, Batch, State
from driftset.errors import InputError, SettingsError
from driftset.mining.window import admission, slots
from driftset.mining.window.places import NO_TIME, UNMARKED
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.slots import Extent, Window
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
        self.has_targets = False
        """Whether any basket has come with a target flag."""
        self._lock = RLock()
        self._start(position=0, newest=NO_TIME)

    def _start(self, position: int, newest: int) -> None:
        window = self.settings.window
        if isinstance(window, timedelta):
            capacity, self._span = self.settings.max_window_baskets, window // MILLISECOND
        else:
            capacity, self._span = window, 0
        self.vocabulary = Vocabulary()
        self._window = slots.new_window(capacity, self._span, position, newest)
        self._compact_cells = 0

    @locked
    def add_batch(self, batch: Batch) -> Int64s:
        """Returns for each basket how many have left the window once it is in, or -1 if late."""
        batch = self.numbered(batch)
        refuse_long_baskets(batch)
        if batch.times is None and self._span:
            raise InputError("a time window needs a time for each basket")
        times = np.full(len(batch), NO_TIME) if batch.times is None else batch.times
        if len(times) != len(batch):
            raise InputError("a batch needs one time for each basket, or none")
        columns = batch.codes, batch.offsets, times, self._marks(batch)
        evicted = admission.admit(self._window, *columns, len(batch.names))
        self._after_change()
        return evicted

    def _marks(self, batch: Batch) -> Int8s:
        """The batch's targets as the window stores them."""
        if batch.targets is None:
            return np.full(len(batch), UNMARKED, np.int8)
        if len(batch.targets) != len(batch):
            raise InputError("a batch needs one target for each basket, or none")
        marks = batch.targets.astype(np.int8)
        self.has_targets |= bool(marks.max(initial=UNMARKED) != UNMARKED)
        return marks

    @locked
    def numbered(self, batch: Batch) -> Batch:
        """The batch with the window's item ids as its codes, so no name is looked up twice."""
        self._admit_waiting()
        return self.vocabulary.translate(batch)

    def timed(self, batch: Batch) -> Batch:
        """The batch with the present as its times, if it has none and the window needs them."""
        needed = self._span and batch.times is None
        return replace(batch, times=np.full(len(batch), self._now())) if needed else batch

    def _now(self) -> int:
        return int(clock.time() * 1_000) if self._span else NO_TIME

    def _encoded(self, items: Int32s, offsets: Int64s, times: Int64s | None = None) -> Batch:
        return Batch(self.vocabulary.names, items, offsets, times)

    def _admit_waiting(self) -> None:
        """Admit the baskets that a subclass holds back."""

    def age(self, milliseconds: int) -> int:
        """Move a time window's end. Returns how many left. Lateness still goes by `newest`."""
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
        vocabulary, before = self.vocabulary, self._compact_cells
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
    def places(self) -> int:
        """The number of baskets that have not left the window, withdrawn ones included."""
        return self._extent().places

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
        self._admit_waiting()
        self._compact()
        return self._published(self._at(np.flatnonzero(slots.columns(self._window).slots >= 0)))

    def _at(self, places: Int64s) -> Batch:
        """These places as they are stored, a withdrawn one as an empty basket."""
        stored = slots.columns(self._window)
        batch, filled = self._encoded(stored.items, stored.offsets), stored.slots[places]
        if len(filled) != len(batch) or not np.array_equal(filled, np.arange(len(batch))):
            batch = batch.take(filled[filled >= 0].astype(np.int64))
        offsets = batch.offsets[offsets_of((filled >= 0).astype(np.int64))]
        marks: Any = stored.targets[places]
        return Batch(batch.names, batch.codes, offsets, stored.times[places], marks)

    @staticmethod
    def _published(stored: Any) -> Batch:
        """A copy that has times, and targets, if all its baskets do."""
        times = None if NO_TIME in stored.times else stored.times
        targets = None if UNMARKED in stored.targets or not len(stored) else stored.targets > 0
        batch: Batch = replace(stored.compact(), times=times, targets=targets)
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.dump(), self.settings)

    @locked
    def dump(self) -> State:
        """The window by item name, free of how it is laid out in memory."""
        self._admit_waiting()
        self._compact()
        serials = slots.columns(self._window).serials
        stored = self._at(np.arange(len(serials)))
        assert stored.times is not None
        return {
            "position": self.position,
            "revision": self.revision,
            "newest": self.newest,
            "window": replace(
                stored, times=None if NO_TIME in stored.times else stored.times
            ).dump(),
            "serial_steps": np.diff(serials, append=self.position),  # mostly 1, so stored small
        }

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        baskets, window = Batch.load(state["window"]), cls(settings)
        steps = state.get("serial_steps", np.arange(len(baskets))[::-1].clip(max=1))
        serials = state["position"] - steps[::-1].cumsum()[::-1]
        newest = NO_TIME if state.get("newest") is None else state["newest"]
        if window._span:
            if baskets.times is None:
                raise SettingsError(
                    "--window cannot become a duration: stored baskets have no times"
                )
            timely = np.flatnonzero(
                baskets.times > baskets.times.max(initial=newest) - window._span
            )
            baskets, serials = baskets.take(timely), serials[timely]
        before = state["position"] - len(baskets)
        window._start(before, newest)
        window.revision = state.get("revision", 0)
        for start in range(0, len(baskets), _LOADED_AT_ONCE):
            window.add_batch(baskets.slice(start, start + _LOADED_AT_ONCE))
        given = slots.columns(window._window).serials
        given[:] = serials[given - before - 1]
        return window


def refuse_long_baskets(batch: Batch) -> None:
    if len(batch.codes) <= MAX_BASKET_ITEMS or batch.lengths.max() <= MAX_BASKET_ITEMS:
        return
    if (items := without_repeats(batch).lengths.max()) > MAX_BASKET_ITEMS:
        raise InputError(f"a basket has {items:,} items; the limit is {MAX_BASKET_ITEMS:,}")
