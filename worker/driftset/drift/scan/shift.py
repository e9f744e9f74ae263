"""An itemset on either side of a position."""

import math
from typing import NamedTuple

from driftset.results.itemsets import Items
from driftset.results.messages import Change

LEAST_P = 1e-300


class Side(NamedTuple):
    """`held` of so many `baskets` hold the itemset. For `hits` and `trials`, see `Counts`."""

    hits: int
    trials: int
    held: int
    baskets: int

    @property
    def rate(self) -> float:
        return self.hits / (self.trials or 1)

    @property
    def support(self) -> float:
        return self.held / (self.baskets or 1)


class Shift(NamedTuple):
    """The baskets from `start` up to `position`, against those since."""

    items: Items
    start: int
    position: int
    before: Side
    after: Side
    surprise: float

    @property
    def size(self) -> float:
        """Negative for a fall."""
        return self.after.rate - self.before.rate if self.after.trials and self.before.trials else 0

    def change(self, targeted: bool) -> Change:
        before, after, p_value = self.before, self.after, max(math.exp(-self.surprise), LEAST_P)
        rates = (before.rate, after.rate) if targeted else (None, None)
        return Change(self.items, before.support, after.support, p_value, *rates)
