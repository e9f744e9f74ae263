"""From rows to the versions of their baskets, with no I/O and no clock of its own."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import chain, islice, takewhile
from operator import attrgetter

from msgspec import Struct, msgpack

from driftset.baskets.advice import MoveAdviser
from driftset.baskets.assembly.basket import LIVE, Basket, Fate
from driftset.baskets.assembly.keys import NO_KEY
from driftset.baskets.assembly.order import EntryOrder
from driftset.baskets.assembly.rows import Row
from driftset.baskets.assembly.store import BasketStore
from driftset.baskets.limits import MAX_BASKET_BYTES, why_too_large
from driftset.batch import MAX_BASKET_ITEMS, MILLISECOND, State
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
_START, _END = attrgetter("start"), attrgetter("end")


class Version(Struct, gc=False):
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
        self._longest = max(MAX_OPEN_TIME, 10 * self._wait)
        self.gap = settings.session_gap // MILLISECOND if settings.session_gap else None
        self.store = BasketStore(whole=self._whole, across_streams=settings.ids_span_streams)
        self.versions: defaultdict[str, list[Version]] = defaultdict(list)
        """By stream, what its window has yet to take."""
        self.refused: list[tuple[Row | Basket, Fate]] = []
        """What has yet to become dead letters."""
        self.passed_over = 0
        """Changes to baskets that had left their windows, since this object was made."""
        self.changed: dict[Basket, None] = {}
        """The baskets whose newest state is not in `versions`."""
        self.revised: dict[int, Row] = {}
        """By ticket, the newest version of each whole basket that changed before it entered."""
        self._clock = 0
        self._adviser = MoveAdviser(settings)

    def add(self, rows: Sequence[Row], clock: int) -> None:
        """Take rows, all of which came at `clock`."""
        self._clock = max(self._clock, clock)
        for row in rows:
            if row.id is None:
                if basket := self._basket_of(row):
                    basket.items = _union(basket.items, row.items)
                    basket.target |= row.target
            elif row.removed:
                self._remove(row.stream, row.id)
            elif self._whole:
                self._replace_basket(row)
            else:
                self._replace_row(row, row.id)
        self.note_changes()

    def close(self, clock: int) -> None:
        """Let the baskets that are quiet at `clock` enter, in order of time."""
        self._clock = max(self._clock, clock)
        latest, waiting = self._clock - self._wait, iter(self.store.open)
        due = list(islice(waiting, max(0, len(self.store.open) - MAX_OPEN)))
        due += takewhile(lambda basket: basket.seen <= latest, waiting)
        for basket in self._order.of(due, self.store.open, self._clock):
            self._enter(basket)

    def _replace_row(self, row: Row, id_: str) -> None:
        if id_ == NO_KEY:  # nothing can change it later, but it must stand apart from the others
            self.store.tickets += 1
            id_ = f"{NO_KEY}{self.store.tickets}"
        if self._adviser.samples:
            self._advise(row, id_)
        self._remove(row.stream, id_)
        if basket := self._basket_of(row):
            basket.rows = basket.rows or {}
            basket.rows[id_] = row.items, row.target
            self.store.ids_of(row.stream)[id_] = basket

    def _advise(self, row: Row, id_: str) -> None:
        former = self.store.ids_of(row.stream).get(id_)
        key, rows = (former.key, former.rows or {}) if former else (row.key, {})
        overwrites = key == row.key and len(rows) == 1 and rows[id_][0] != row.items
        self._adviser.see(id_, row.key, key, overwrites=overwrites)

    def _replace_basket(self, row: Row) -> None:
        if row.key == NO_KEY:
            self.store.tickets += 1
            row.key = f"{NO_KEY}{self.store.tickets}"
        ids = self.store.ids_of(row.stream)
        if (basket := ids.get(row.key)) and basket.stream != row.stream:
            self._withdraw(basket)
            basket = None
        if basket is None:
            basket = ids[row.key] = self._open(row)
            basket.items, basket.target = row.items, row.target
            if not self._until_end:
                self._enter(basket)
        elif basket.fate is LIVE:
            basket.items, basket.target = row.items, row.target
            self.changed[basket] = None
            if basket.serial < 0:
                self.revised[-basket.serial] = row
        else:
            self.passed_over += 1

    def turn_away(self, basket: Basket) -> None:
        """Its window has refused it. A newer version may have a better time, so that is tried."""
        row, is_live = self.revised.pop(-basket.serial, None), basket.fate is LIVE
        self.store.forget(basket)
        if row and is_live:
            self._replace_basket(row)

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
        if basket.fate is LIVE:
            self.changed[basket] = None
        else:
            self.passed_over += 1
        self.store.forget(basket)

    def _basket_of(self, row: Row) -> Basket | None:
        """The basket that takes the row: a new one, or None if its own takes no more."""
        sessions = self.store.sessions(row.stream, row.key)
        first, last = 0, len(sessions)
        if sessions and (gap := self.gap):
            first = bisect_left(sessions, row.start - gap + 1, key=_END)
            last = bisect_left(sessions, row.end + gap, key=_START)
        if first == last:
            sessions.insert(first, basket := self._open(row))
            self.store.set_sessions(row.stream, row.key, sessions)
            self.changed[basket] = None
            return basket
        basket = sessions[first] if last == first + 1 else self._join(sessions[first:last])
        basket.start, basket.end = min(basket.start, row.start), max(basket.end, row.end)
        if basket.fate is LIVE:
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
                basket.items = _union(basket.items, other.items)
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
            if basket.fate is LIVE and not self._whole:
                self._check_limits(basket)
            withdrawn = basket.fate is not LIVE or basket.rows == {}
            if basket.serial:
                items = None if withdrawn else basket.items
                self.versions[basket.stream].append(Version(basket, items, basket.target))
            elif basket.rows == {}:
                self.store.forget(basket)
            else:
                self._order.note(basket)

    def _check_limits(self, basket: Basket) -> None:
        if why_too_large(basket.items) or len(basket.rows or ()) > MAX_ROWS:
            fate = Fate.TOO_LARGE
        elif basket.seen - basket.opened > self._longest:
            fate = Fate.ENDLESS
        else:
            return
        self.refused.append((copy(basket), fate))
        self.store.empty(basket, fate)
        if not basket.serial:
            self.store.depart(basket)

    def dump(self) -> State:
        return self.store.dump() | {"clock": self._clock, "revised": msgpack.encode(self.revised)}

    def load(self, state: State) -> None:
        self.store.load(state)
        self._clock = state["clock"]
        if revised := state.get("revised"):
            self.revised = msgpack.decode(revised, type=dict[int, Row])


def _union(items: Items, more: Items) -> Items:
    return tuple(dict.fromkeys(items + more)) if items else more
