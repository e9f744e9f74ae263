"""The window as a Python program uses it: baskets of plain values, with times and ids."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np

from driftset.arrays import Int32s
from driftset.batch import MAX_BASKET_ITEMS, Batch, State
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
from driftset.errors import InputError
from driftset.mining.window.admission import LATE
from driftset.mining.window.amendments import AmendableWindow
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.sliding import locked, refuse_long_baskets
from driftset.settings.mining import MiningSettings

_NO_SERIAL = 0


class ValueWindow(AmendableWindow):
    def _start(self, position: int, newest: int) -> None:
        super()._start(position, newest)
        self._waiting: list[Int32s] = []
        """Baskets that come one by one wait here, so that they share the cost of a call."""
        self._waiting_times: list[int] = []
        self._waiting_ids: dict[Hashable, int] = {}
        """Each with its row in `_waiting`. None of them is in the window."""
        self._serials: dict[Hashable, int] = {}
        """By id. Those that have left are dropped now and then."""

    def add(self, basket: Iterable[object], time: Time | None = None, id: Hashable = None) -> None:
        """Take one basket. Its time is a datetime or epoch seconds, by default the present.

        If the window holds a basket with this id, it is replaced.
        """
        with self._lock:
            values = basket if type(basket) is list else as_list(basket)
            stamp = self._now() if time is None else to_milliseconds(time)
            if id is not None and self._is_known(id) and self.replace(id, values):
                return
            items = self.vocabulary.encode(values)
            if len(items) > MAX_BASKET_ITEMS:
                refuse_long_baskets(self._encoded(items, np.array([0, len(items)])))
            if id is not None:
                self._waiting_ids[id] = len(self._waiting)
            self._waiting_times.append(stamp)
            self._waiting.append(items)
            if len(self._waiting) == CHUNK:
                self._admit_waiting()

    def add_many(
        self,
        baskets: Baskets,
        times: Iterable[Time] | None = None,
        ids: Iterable[Hashable] | None = None,
        targets: Iterable[bool] | None = None,
    ) -> None:
        """Take a collection of baskets, or a data frame: one-hot, or padded with blanks."""
        for chunk, moments, keys, flags in in_chunks(
            baskets, times=times, ids=ids, targets=targets
        ):
            with self._lock:
                self._admit_waiting()
                items, offsets = self.vocabulary.encode_baskets(chunk)
                batch = self.timed(self._encoded(items, offsets, all_to_milliseconds(moments)))
                if flags is not None:
                    batch = replace(batch, targets=np.array(flags, np.bool_))
                if keys:
                    self._upsert(batch, keys)
                else:
                    self.add_batch(batch)

    def advance(self, time: Time) -> None:
        """Let the baskets leave that are too old for a time window that ends at `time`."""
        self.age(to_milliseconds(time))

    @locked
    def replace(self, id: Hashable, basket: Iterable[object]) -> bool:
        """Give a basket new items, in its old place. False if the window does not hold it."""
        serials = np.array([self._serial(id)])
        items = self.vocabulary.encode(as_list(basket))
        return bool(self.amend(serials, self._encoded(items, np.array([0, len(items)])))[0])

    @locked
    def remove(self, id: Hashable) -> bool:
        """Take a basket out. False if the window does not hold it."""
        serials = np.array([self._serial(id)])
        self._serials.pop(id, None)
        return bool(self.withdraw(serials)[0])

    def _is_known(self, id: Hashable) -> bool:
        try:
            return id in self._serials or id in self._waiting_ids
        except TypeError:
            raise InputError(f"an id must be hashable, as text is, not {id!r:.60}") from None

    def _serial(self, id: Hashable) -> int:
        self._admit_waiting()
        return self._serials[id] if self._is_known(id) else _NO_SERIAL

    def _admit_waiting(self) -> None:
        if self._waiting:
            baskets, times, rows = self._waiting, np.array(self._waiting_times), self._waiting_ids
            self._waiting, self._waiting_times, self._waiting_ids = [], [], {}
            batch = self._encoded(np.concatenate(baskets), offsets_of_baskets(baskets), times)
            self._admit_with_ids(batch, rows)

    def _upsert(self, batch: Batch, ids: Sequence[Hashable]) -> None:
        """As `add` for each. Runs of new ids are admitted together."""
        # Blanks go, as a change on the way may have the batch numbered again.
        refuse_long_baskets(batch := without_repeats(batch))
        start, rows = 0, dict[Hashable, int]()
        for row, id in enumerate(ids):
            if id is not None and (self._is_known(id) or id in rows):
                self._admit_with_ids(batch.slice(start, row), rows)
                serials, rows = np.array([self._serial(id)]), {}
                start = row + int(self.amend(serials, batch.slice(row, row + 1))[0])
            if id is not None and row >= start:
                rows[id] = row - start
        self._admit_with_ids(batch.slice(start, len(batch)), rows)

    def _admit_with_ids(self, batch: Batch, rows: dict[Hashable, int]) -> None:
        if not len(batch):
            return
        position = self.position
        timely = self.add_batch(batch) != LATE
        if rows:
            serials = np.where(timely, position + timely.cumsum(), _NO_SERIAL)
            self._serials.update(zip(rows, serials[list(rows.values())].tolist(), strict=True))
            if len(self._serials) > 2 * self._extent().places + CHUNK:
                self._forget_ids()

    def _forget_ids(self) -> None:
        held = self.holds(np.fromiter(self._serials.values(), np.int64))
        self._serials = dict(compress(self._serials.items(), held))

    @locked
    def dump(self) -> State:
        state = super().dump()
        self._forget_ids()
        return state | {"ids": list(self._serials), "id_serials": list(self._serials.values())}

    @classmethod
    def load(cls, state: State, settings: MiningSettings) -> Self:
        window = super().load(state, settings)
        window._serials = dict(zip(state.get("ids", ()), state.get("id_serials", ()), strict=True))
        return window
