"""From rows to the versions of their baskets, with no I/O and no clock of its own."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import NamedTuple

from driftset.arrays import Int32s
from driftset.baskets.assembly.basket import Basket, Fate
from driftset.baskets.assembly.keys import NO_KEY, Keys, names_of
from driftset.baskets.assembly.order import EntryOrder
from driftset.baskets.assembly.rows import Row, merged_rows, rows_of
from driftset.baskets.assembly.store import BasketStore
from driftset.baskets.limits import MAX_BASKET_BYTES, why_too_large
from driftset.batch import MAX_BASKET_ITEMS, MILLISECOND, Batch, State
from driftset.results.itemsets import Items
from driftset.settings.input import InputSettings

MAX_OPEN = 1_000_000
"""Past this many open baskets, the quietest enter their windows early."""
MAX_OPEN_TIME = 86_400_000
"""A basket that has had no pause for this many milliseconds, or for ten waits, is endless."""
MAX_ROWS = 100_000
"""Of one basket, where rows have ids and so are kept apart."""
TOO_LARGE = (
    f"the basket is past a limit: {MAX_BASKET_ITEMS:,} items, {MAX_BASKET_BYTES:,} bytes of them, "
    f"or {MAX_ROWS:,} rows with ids"
)


class Version(NamedTuple):
    """A basket as it was at one moment. Without items, it was withdrawn."""

    basket: Basket
    items: Items | None
    target: bool
    is_first: bool = False


class Assembler:
    """Keeps a basket open until it is quiet, and afterwards turns its rows into amendments."""

    def __init__(self, settings: InputSettings, span: int = 0, *, until_end: bool = False) -> None:
        """`span` is that of a time window. With `until_end`, even whole baskets stay open."""
        self._order, self._until_end = EntryOrder(span), until_end
        self._whole = not settings.basket
        self._wait = settings.basket_wait // MILLISECOND
        self._gap = settings.session_gap // MILLISECOND if settings.session_gap else None
        self.store = BasketStore(whole=self._whole, across_streams=settings.ids_span_streams)
        self.versions: defaultdict[str, list[Version]] = defaultdict(list)
        """By stream, what its window has yet to take."""
        self.refused: list[tuple[Row | Basket, Fate]] = []
        """What has yet to become dead letters."""
        self.passed_over = 0
        """Changes to baskets that had left their windows, since this object was made."""
        self.changed: dict[Basket, None] = {}
        """The baskets whose newest state is not in `versions`."""
        self._clock = 0

    def add(
        self, rows: Batch, streams: Sequence[str], stream_codes: Int32s, keys: Keys, clock: int
    ) -> None:
        """Row `i` is of `streams[stream_codes[i]]`. All of them came at `clock`."""
        self._clock = max(self._clock, clock)
        self._order.note(rows.times)
        labels = keys.baskets or keys.ids
        assert labels is not None
        rows = replace(rows, names=self.store.shared(rows.names))
        streams = self.store.shared(streams)
        if keys.ids is None:
            for row in merged_rows(rows, streams, stream_codes, labels, self._gap):
                self._add_items(row)
        else:
            each = rows_of(rows, streams, stream_codes, labels, rows.times)
            for row, id_, removed in zip(
                each, names_of(keys.ids), keys.removed.tolist(), strict=True
            ):
                if removed:
                    self._remove(row.stream, id_)
                elif self._whole:
                    self._replace_basket(row)
                else:
                    self._replace_row(row, id_)
        self.note_changes()

    def close(self, clock: int) -> None:
        """Let the baskets that are quiet at `clock` enter, in order of time."""
        self._clock = max(self._clock, clock)
        latest, waiting = self._clock - self._wait, iter(self.store.open)
        due = list(islice(waiting, max(0, len(self.store.open) - MAX_OPEN)))
        due += takewhile(lambda basket: basket.seen <= latest, waiting)
        for basket in self._order.of(due, self.store.open, self._clock):
            self._enter(basket)

    def _add_items(self, row: Row) -> None:
        if basket := self._basket_of(row):
            basket.items = tuple(dict.fromkeys(basket.items + row.items))
            basket.target |= row.target

    def _replace_row(self, row: Row, id_: str) -> None:
        if id_ == NO_KEY:  # nothing can change it later, but it must stand apart from the others
            self.store.tickets += 1
            id_ = f"{NO_KEY}{self.store.tickets}"
        self._remove(row.stream, id_)
        if basket := self._basket_of(row):
            basket.rows = basket.rows or {}
            basket.rows[id_] = row.items, row.target
            self.store.ids_of(row.stream)[id_] = basket

    def _replace_basket(self, row: Row) -> None:
        if row.key == NO_KEY:
            self.store.tickets += 1
            row = row._replace(key=f"{NO_KEY}{self.store.tickets}")
        ids = self.store.ids_of(row.stream)
        if (basket := ids.get(row.key)) and basket.stream != row.stream:
            self._withdraw(basket)
            basket = None
        if basket is None:
            basket = ids[row.key] = self._open(row)
            basket.items, basket.target = row.items, row.target
            if not self._until_end:
                self._enter(basket)
        elif basket.fate is Fate.LIVE:
            basket.items, basket.target = row.items, row.target
            self.changed[basket] = None
        else:
            self.passed_over += 1

    def _remove(self, stream: str, id_: str) -> None:
        for ids in self.store.ids_within(stream):
            if (basket := ids.get(id_)) is None:
                continue
            if basket.rows is None:
                self._withdraw(basket)
            else:
                del ids[id_], basket.rows[id_]
                self._touch(basket)

    def _withdraw(self, basket: Basket) -> None:
        if basket.fate is Fate.LIVE:
            self.changed[basket] = None
        else:
            self.passed_over += 1
        self.store.forget(basket)

    def _basket_of(self, row: Row) -> Basket | None:
        """The basket that takes the row: a new one, or None if its own takes no more."""
        sessions = self.store.sessions(row.stream, row.key)
        first, last = 0, len(sessions)
        if gap := self._gap:
            first = bisect_left(sessions, row.start - gap + 1, key=attrgetter("end"))
            last = bisect_left(sessions, row.end + gap, key=attrgetter("start"))
        if first == last:
            sessions.insert(first, basket := self._open(row))
            self.store.set_sessions(row.stream, row.key, sessions)
            self.changed[basket] = None
            return basket
        basket = sessions[first] if last == first + 1 else self._join(sessions[first:last])
        basket.start, basket.end = min(basket.start, row.start), max(basket.end, row.end)
        if basket.fate is Fate.LIVE:
            self._touch(basket)
            return basket
        if basket.fate is Fate.LEFT:
            self.passed_over += 1
        else:
            self.refused.append((row, basket.fate))
        return None

    def _join(self, sessions: list[Basket]) -> Basket:
        """A late row has shown that these were one session. The first that can takes the rest."""
        basket = min(sessions, key=lambda session: session.fate)
        basket.start, basket.end = sessions[0].start, sessions[-1].end
        for other in sessions:
            if other is not basket:
                basket.items = tuple(dict.fromkeys(basket.items + other.items))
                basket.target |= other.target
                if rows := other.rows:
                    basket.rows, other.rows = (basket.rows or {}) | rows, None
                    self.store.ids_of(basket.stream).update(dict.fromkeys(rows, basket))
                self.changed[other] = None
                self.store.forget(other)
        return basket

    def _open(self, row: Row) -> Basket:
        clock = self._clock
        basket = Basket(row.stream, row.key, row.origin, row.start, row.end, clock, clock)
        self.store.open.add(basket)
        return basket

    def _touch(self, basket: Basket) -> None:
        self.changed[basket] = None
        if not basket.serial and basket.seen != self._clock:
            if self._clock - basket.seen >= self._wait:  # a backlog's pack may hold a long pause
                basket.opened = self._clock
            self.store.open.see(basket, self._clock)

    def _enter(self, basket: Basket) -> None:
        if self.changed:  # a snapshot at this basket must show what came before it
            self.note_changes()
        self.store.open.discard(basket)
        self.store.tickets += 1
        basket.serial = -self.store.tickets
        self.store.entering[self.store.tickets] = basket
        self.versions[basket.stream].append(Version(basket, basket.items, basket.target, True))

    def note_changes(self) -> None:
        """Give each changed basket that has entered a version, or refuse it."""
        changed, self.changed = self.changed, {}
        for basket in changed:
            if basket.rows is not None:
                rows = basket.rows.values()
                basket.items = tuple(dict.fromkeys(chain.from_iterable(row[0] for row in rows)))
                basket.target = any(row[1] for row in rows)
            if basket.fate is Fate.LIVE and not self._whole:
                self._check_limits(basket)
            withdrawn = basket.fate is not Fate.LIVE or basket.rows == {}
            if basket.serial:
                items = None if withdrawn else basket.items
                self.versions[basket.stream].append(Version(basket, items, basket.target))
            elif basket.rows == {}:
                self.store.forget(basket)

    def _check_limits(self, basket: Basket) -> None:
        if why_too_large(basket.items) or len(basket.rows or ()) > MAX_ROWS:
            fate = Fate.TOO_LARGE
        elif basket.seen - basket.opened > max(MAX_OPEN_TIME, 10 * self._wait):
            fate = Fate.ENDLESS
        else:
            return
        self.refused.append((copy(basket), fate))
        self.store.empty(basket, fate)
        if not basket.serial:
            self.store.depart(basket)

    def dump(self) -> State:
        return self.store.dump() | {"clock": self._clock}

    def load(self, state: State) -> None:
        self.store.load(state)
        self._clock = state["clock"]
