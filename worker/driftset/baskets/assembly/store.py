"""The baskets that later records may still change, and how each is found."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import cramjam
from msgspec import msgpack

from driftset.baskets.assembly.basket import Basket, Fate, OpenBaskets
from driftset.baskets.assembly.rows import shared
from driftset.baskets.decoded import is_any_stream
from driftset.batch import State

REMEMBERED = 100_000
"""So many baskets that have left are still known, so that a change to one starts no new basket."""

_DUMPED_AT_ONCE = 20_000


class BasketStore:
    """A basket is in one of `open`, `entering`, `entered` and `departed`, and moves on in turn.

    With `whole`, each row is a basket and has its id as the key. An id is unique within its
    stream, or with `across_streams` within all of them.
    """

    def __init__(self, *, whole: bool, across_streams: bool) -> None:
        self._whole, self._across_streams = whole, across_streams
        self.open = OpenBaskets()
        self.entering: dict[int, Basket] = {}
        """By ticket. A time window may hold a basket back until others confirm its time."""
        self.entered: defaultdict[str, deque[Basket]] = defaultdict(deque)
        self.departed: deque[Basket] = deque()
        self.tickets = 0
        self.by_id: defaultdict[str, dict[str, Basket]] = defaultdict(dict)
        # Most keys have one session, and a list for each would cost a fifth more memory.
        self._by_key: defaultdict[str, dict[str, Basket | list[Basket]]] = defaultdict(dict)

    def sessions(self, stream: str, key: str) -> list[Basket]:
        """The baskets of a key, by time."""
        found = self._by_key[stream].get(key)
        return found if isinstance(found, list) else [] if found is None else [found]

    def set_sessions(self, stream: str, key: str, sessions: list[Basket]) -> None:
        if sessions:
            self._by_key[stream][key] = sessions if len(sessions) > 1 else sessions[0]
        else:
            self._by_key[stream].pop(key, None)

    def ids_of(self, stream: str) -> dict[str, Basket]:
        return self.by_id["" if self._across_streams else stream]

    def ids_within(self, stream: str) -> Iterable[dict[str, Basket]]:
        """Where to look for a removed row, whose stream may be unknown or not exist."""
        if self._across_streams or is_any_stream(stream):
            return self.by_id.values()
        return [self.by_id.get(stream, {})]

    def depart(self, basket: Basket) -> None:
        """Keep only what is needed to know it again."""
        if basket.fate is not Fate.FORGOTTEN:
            self.empty(basket, basket.fate or Fate.LEFT)
            self.departed.append(basket)
            if len(self.departed) > REMEMBERED:
                self.forget(self.departed.popleft())

    def forget(self, basket: Basket) -> None:
        if basket.fate is Fate.FORGOTTEN:
            return
        self.empty(basket, Fate.FORGOTTEN)
        if self._whole:
            del self.ids_of(basket.stream)[basket.key]
        else:
            sessions = self.sessions(basket.stream, basket.key)
            sessions.remove(basket)
            self.set_sessions(basket.stream, basket.key, sessions)

    def empty(self, basket: Basket, fate: Fate) -> None:
        for row in basket.rows or ():
            del self.ids_of(basket.stream)[row]
        self.open.discard(basket)
        basket.items, basket.rows, basket.fate = (), None, fate

    def forget_streams(self, streams: set[str]) -> None:
        for basket in [basket for basket in self._all() if basket.stream in streams]:
            self.forget(basket)
        self.entering = {n: b for n, b in self.entering.items() if b.stream not in streams}
        for stream in streams:
            for by_stream in (self.entered, self._by_key, self.by_id):
                by_stream.pop(stream, None)

    def _all(self) -> Iterator[Basket]:
        return chain(self.open, self.entering.values(), *self.entered.values(), self.departed)

    def dump(self) -> State:
        return {
            "tickets": self.tickets,
            "open": _packed(self.open),
            "entering": _packed(self.entering.values()),
            "entered": _packed(chain.from_iterable(self.entered.values())),
            "departed": _packed(self.departed),
        }

    def load(self, state: State) -> None:
        self.tickets = state["tickets"]
        self.open = OpenBaskets(self._unpacked(state["open"]))
        self.entering = {-basket.serial: basket for basket in self._unpacked(state["entering"])}
        for basket in self._unpacked(state["entered"]):
            self.entered[basket.stream].append(basket)
        self.departed = deque(self._unpacked(state["departed"]))
        for keys in self._by_key.values():
            for sessions in keys.values():
                if isinstance(sessions, list):
                    sessions.sort(key=lambda basket: basket.start)

    def _unpacked(self, parts: list[bytes]) -> Iterator[Basket]:
        for part in parts:
            known = dict[int, int]().setdefault
            for basket in msgpack.decode(cramjam.zstd.decompress(part), type=list[Basket]):
                # Equal values become one object again, or a restart would need far more memory.
                basket.stream, *items = shared([basket.stream, *basket.items])
                basket.items = tuple(items)
                times = basket.start, basket.end, basket.opened, basket.seen
                basket.start, basket.end, basket.opened, basket.seen = map(known, times, times)
                if basket.fate is not Fate.FORGOTTEN:
                    self._index(basket)
                yield basket

    def _index(self, basket: Basket) -> None:
        ids = [basket.key] if self._whole else basket.rows
        if ids:
            self.ids_of(basket.stream).update(dict.fromkeys(ids, basket))
        if not self._whole:
            sessions = self.sessions(basket.stream, basket.key)
            sessions.append(basket)
            self.set_sessions(basket.stream, basket.key, sessions)


def _packed(baskets: Iterable[Basket]) -> list[bytes]:
    """In compressed parts, so that a dump of a million baskets needs little memory."""
    baskets = iter(baskets)
    parts = iter(lambda: list(islice(baskets, _DUMPED_AT_ONCE)), [])
    return [bytes(cramjam.zstd.compress(msgpack.encode(part), level=1)) for part in parts]
