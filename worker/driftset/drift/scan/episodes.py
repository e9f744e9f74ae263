"""Changes as the scan remembers them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from driftset.batch import State
from driftset.drift.scan.index import EVERYTHING
from driftset.drift.scan.shift import Shift
from driftset.results.itemsets import Items

MOST_MOVES = 12
MOST_NAMES = 128
BROAD = 5
"""A change that moved this many items has probably moved others that do not show yet."""


class Move(NamedTuple):
    items: Items
    before: float
    size: float

    @classmethod
    def of(cls, shift: Shift) -> Self:
        return cls(shift.items, shift.before.rate, shift.size)


@dataclass(slots=True)
class Episode:
    """A change that began at `start` and was noticed at `position`."""

    start: int
    position: int
    latest: int
    """Where the last shift that belongs to it began: much later, if it is gradual."""
    times: list[int]
    """At `start` and at `latest`, if the baskets have any."""
    moves: list[Move]
    """The cause, and then the largest of the others."""
    broad: bool
    open: bool
    """Whether an event told of it, and none yet of its end."""
    isolated: bool
    """Whether the stream had been still for long."""
    names: set[str] = field(default_factory=set)
    """The items known to have moved with it, up to a bound."""

    def include(self, itemsets: Iterable[Items]) -> None:
        for items in itemsets:
            if len(self.names) < MOST_NAMES:
                self.names.update(items or [EVERYTHING])

    def concerns(self, items: Items) -> bool:
        return not self.names.isdisjoint(items or [EVERYTHING])

    def moves_in(self, items: Items) -> list[Move]:
        """Those that share an item with the itemset."""
        names = set(items)
        return [
            move for move in self.moves if move.items == items or not names.isdisjoint(move.items)
        ]

    @property
    def cause(self) -> Move:
        return self.moves[0]

    def note(self, shift: Shift, time: int | None) -> None:
        """A later shift, which began at this time, belongs to it."""
        if shift.position > self.latest:
            self.latest = shift.position
            self.times = [self.times[0], time] if self.times and time is not None else self.times
        if len(self.moves) < MOST_MOVES and all(shift.items != move.items for move in self.moves):
            self.moves.append(Move.of(shift))
        self.include([shift.items])

    def dump(self) -> State:
        moves = [[list(items), before, size] for items, before, size in self.moves]
        fields = {name: getattr(self, name) for name in self.__slots__}
        return fields | {"moves": moves, "names": sorted(self.names)}

    @classmethod
    def load(cls, state: State) -> Self:
        moves = [Move(tuple(items), before, size) for items, before, size in state["moves"]]
        fields: State = state | {"moves": moves, "names": set(state["names"])}
        return cls(**fields)
