"""Estimates of what each way of updating the DIU tree costs.

They only steer speed, as all ways give the same tree. The factors are rough nanoseconds, fitted
to sparse and dense public data.
"""

from enum import Enum, auto

from driftset.mining.diu.tree import Size
from driftset.mining.window.slots import Extent

_EAGER = 0.125


class Method(Enum):
    SLIDE = auto()
    COUNT = auto()
    REBUILD = auto()


class Planner:
    """Counters are dear to set up, so they start once going without has cost a part of that."""

    only_rebuild = False
    """Set for the whole process while the kernels of the other methods are being compiled."""

    def __init__(self, always: Method | None = None) -> None:
        self.always = always
        self._regret = 0.0
        self._patience = _EAGER

    def choose(self, window: Extent, tree: Size, counting: bool) -> Method:
        if self.always or self.only_rebuild:
            return self.always or Method.REBUILD
        itemsets, mass = tree.itemsets, tree.mass
        length = window.items / max(window.size, 1)
        inside = mass / max(window.size, 1)  # closed itemsets within an average basket
        rebuild = 100_000 + 15 * window.items + 100 * itemsets
        # Half of the cost of an item is the window's index, which starts over as the window moves.
        count = 150_000 + 10 * itemsets + window.backlog * (60 * length + 9 * inside)
        if counting:
            return Method.COUNT if count < rebuild else Method.REBUILD
        slide = window.backlog * (1_000 + (length + inside) * (40 + window.size / 100))
        self._regret = max(0.0, self._regret + min(slide, rebuild) - count)
        if self._regret > self._patience * (2 * rebuild + 2 * mass):
            return Method.COUNT
        return Method.SLIDE if slide < rebuild else Method.REBUILD

    def started_counting(self, succeeded: bool) -> None:
        """Data with far more frequent itemsets than closed ones is tried ever less often."""
        self._regret = 0.0
        self._patience = _EAGER if succeeded else min(8 * self._patience, 256)
