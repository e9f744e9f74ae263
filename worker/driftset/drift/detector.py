"""What a drift detector has to do."""

from typing import NamedTuple, Protocol

from driftset.arrays import Int64s
from driftset.batch import State
from driftset.results.messages import Change


class Alarm(NamedTuple):
    """A change that began after `change_position` baskets and was noticed after `position`."""

    position: int
    change_position: int
    changes: list[Change]
    before: range
    """The baskets that show the stream as it was. Those after them show it as it is."""
    resolves: int | None = None
    """The position of the alarm whose change has ended."""


class Detector(Protocol):
    """Reads a `History` as it grows. Its alarms depend on the baskets alone.

    Counts and indexes are derived from the history, so that little else has to be stored.
    """

    @property
    def oldest(self) -> int:
        """The first position that it may yet read or name in an alarm. It never falls."""

    @property
    def next_look(self) -> int:
        """It need not be told of baskets until the history reaches this position."""

    def advance(self, edges: Int64s) -> list[Alarm]:
        """Take the history's newest baskets, given for each the position where its window starts.

        An edge is negative while the window is still filling.
        """

    def recount(self) -> None:
        """Derive everything again, since the history has dropped or renumbered some of it."""

    def dump(self) -> State:
        """What the history does not tell, as keywords of the constructor."""
