"""A basket that later records may still change, and the queue of the open ones."""

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import compress

from msgspec import Struct

from driftset.results.itemsets import Items

_SLACK = 64


class Fate(IntEnum):
    """Stored as numbers."""

    LIVE = 0
    LEFT = 1
    FORGOTTEN = 2
    """No later record can find it. If it is in a window, it is withdrawn there."""
    TOO_LARGE = 3
    ENDLESS = 4


LIVE = Fate.LIVE
"""Hot loops ask for it, and an enum is slow to give its members."""


class Basket(Struct, gc=False, eq=False, array_like=True):
    """Stored as an array of these fields, so a new one goes last and has a default."""

    stream: str
    key: str
    origin: int
    """The place of its first record, for a dead letter."""
    start: int
    end: int
    """The earliest and the latest time of its rows."""
    opened: int
    seen: int
    """The clock at its first record since a pause, and at its last."""
    items: Items = ()
    target: bool = False
    rows: dict[str, tuple[Items, bool]] | None = None
    """Where rows have ids: the items of each, and whether it is a target."""
    serial: int = 0
    """0 while it is open, minus its ticket while it waits to enter, and then its position."""
    fate: Fate = LIVE

    @property
    def is_open(self) -> bool:
        return not self.serial and self.fate is LIVE


class OpenBaskets:
    """The one that has been quiet longest comes first. A dict would need far more memory.

    A basket has an entry for each clock at which it was seen. All but the last are stale, and that
    too once it has closed.
    """

    def __init__(self, baskets: Iterable[Basket] = ()) -> None:
        self._fill(baskets)

    def _fill(self, baskets: Iterable[Basket]) -> None:
        self._baskets = deque(baskets)
        self._clocks = deque(basket.seen for basket in self._baskets)
        self._count = len(self._baskets)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Basket]:
        baskets, clocks = self._baskets, self._clocks
        while baskets and not _is_current(baskets[0], clocks[0]):
            baskets.popleft()
            clocks.popleft()
        return compress(baskets, map(_is_current, baskets, clocks))

    def add(self, basket: Basket) -> None:
        if len(self._baskets) > 2 * self._count + _SLACK:
            self._fill(iter(self))
        self._baskets.append(basket)
        self._clocks.append(basket.seen)
        self._count += 1

    def see(self, basket: Basket, clock: int) -> None:
        """Move an open basket to the end. The clock must be later than its last."""
        basket.seen = clock
        self._count -= 1
        self.add(basket)

    def discard(self, basket: Basket) -> None:
        """Call it just before the basket gets a serial or another fate."""
        self._count -= basket.is_open


def _is_current(basket: Basket, clock: int) -> bool:
    return basket.seen == clock and basket.is_open
