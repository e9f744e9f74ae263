"""The order in which the baskets that close together enter their windows."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from math import inf
from operator import attrgetter

import numpy as np

from driftset.baskets.assembly.basket import Basket
from driftset.clocks.votes import JUMP, OVERTAKEN, sort_keys


class EntryOrder:
    """By time. Under a time window of length `span`, no basket is left open until it is late."""

    def __init__(self, span: int) -> None:
        self._span = span
        self._earliest = -inf  # no open basket starts before it; this only spares looking

    def note(self, time: int) -> None:
        """Rows from this time on may have opened baskets."""
        self._earliest = min(self._earliest, time)

    def of(self, quiet: list[Basket], all_open: Iterable[Basket], clock: int) -> list[Basket]:
        """The quiet baskets, and any others that those would leave a jump behind."""
        if not (self._span and quiet):
            return sorted(quiet, key=attrgetter("start"))
        by_stream: defaultdict[str, list[Basket]] = defaultdict(list)
        for basket in quiet:
            by_stream[basket.stream].append(basket)
        # Whether a basket is a stray also shows in those that will enter next.
        following: defaultdict[str, list[int]] = defaultdict(list)
        for basket in islice(all_open, len(quiet), len(quiet) + 4 * OVERTAKEN):
            following[basket.stream].append(basket.start)
        far = int(JUMP * self._span)  # or the gate would take those that enter first for strays
        keys, limits = dict[Basket, int](), dict[str, int]()
        for stream, baskets in by_stream.items():  # each may have a clock of its own
            starts = [basket.start for basket in baskets] + following[stream]
            own = sort_keys(np.array(starts), self._span)[: len(baskets)].tolist()
            keys.update(zip(baskets, own, strict=True))
            limits[stream] = min(max(own), clock) - far  # a stray must hurry none
        if self._earliest <= max(limits.values()):
            self._earliest = inf
            for basket in (basket for basket in all_open if basket not in keys):
                if basket.start <= limits.get(basket.stream, -inf):
                    keys[basket] = basket.start
                else:
                    self._earliest = min(self._earliest, basket.start)
        return sorted(keys, key=keys.__getitem__)
