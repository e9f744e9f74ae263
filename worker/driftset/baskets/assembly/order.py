"""The order in which the baskets that close together enter their windows."""

from collections import defaultdict
from itertools import islice
from math import inf
from operator import attrgetter
from statistics import median_low

import numpy as np

from driftset.baskets.assembly.basket import Basket, OpenBaskets
from driftset.clocks.votes import JUMP, OVERTAKEN, sort_keys

_BUCKETS_A_WINDOW = 64


class EntryOrder:
    """By time. Under a time window of length `span`, no basket is left open until it is late."""

    def __init__(self, span: int) -> None:
        self._span, self._width = span, span // _BUCKETS_A_WINDOW + 1
        self._buckets = defaultdict[str, defaultdict[int, list[Basket]]](lambda: defaultdict(list))
        """Each stream's open baskets by their starts, among repeats and some that have closed."""
        self._noted = inf  # so that the buckets are filled after a load

    def note(self, basket: Basket) -> None:
        """It is open, and may be new or start earlier than it did."""
        if self._span:
            self._buckets[basket.stream][basket.start // self._width].append(basket)
            self._noted += 1

    def of(self, quiet: list[Basket], all_open: OpenBaskets, clock: int) -> list[Basket]:
        """The quiet baskets, and any others that those would leave a jump behind."""
        if self._span and self._noted > 3 * len(all_open):
            self._buckets.clear()
            self._noted = 0
            for basket in all_open:
                self.note(basket)
        if not (self._span and quiet):
            return sorted(quiet, key=attrgetter("start"))
        by_stream: defaultdict[str, list[Basket]] = defaultdict(list)
        for basket in quiet:
            by_stream[basket.stream].append(basket)
        # Whether a basket is a stray also shows in those that will enter next.
        following: defaultdict[str, list[Basket]] = defaultdict(list)
        for basket in islice(all_open, len(quiet), len(quiet) + 4 * OVERTAKEN):
            following[basket.stream].append(basket)
        far = int(JUMP * self._span)  # or the gate would take those that enter first for strays
        keys = dict[Basket, int]()
        for stream, baskets in by_stream.items():  # each may have a clock of its own
            near = baskets + following[stream]
            starts = np.array([basket.start for basket in near])
            own = sort_keys(starts, self._span)[: len(baskets)].tolist()
            keys.update(zip(baskets, own, strict=True))
            if (newest := max(own)) > clock:  # a stray must hurry none, but local time is no stray
                lead = median_low(basket.start - basket.opened for basket in near)
                newest = min(newest, clock + max(0, lead))
            for basket in self._take_until(stream, newest - far):
                keys.setdefault(basket, basket.start)
        return sorted(keys, key=keys.__getitem__)

    def _take_until(self, stream: str, time: int) -> list[Basket]:
        """The open baskets that start by then, in an order that a load does not change."""
        buckets, last, taken = self._buckets[stream], time // self._width, list[Basket]()
        for number in [number for number in buckets if number <= last]:
            for basket in buckets.pop(number):
                if basket.is_open:
                    (taken if basket.start <= time else buckets[last]).append(basket)
        return sorted(taken, key=attrgetter("start", "seen", "key"))
