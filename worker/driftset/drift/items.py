"""The detector of Bagui and Stanley (J Big Data 7:54, 2020): the set of frequent items changed."""

from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.batch import State
from driftset.drift.arrays import with_room
from driftset.drift.detector import Alarm
from driftset.drift.history import History
from driftset.jit import kernel
from driftset.results.itemsets import Items
from driftset.results.messages import Change
from driftset.settings.mining import MAX_WINDOW_BASKETS, MiningSettings

MOST_BASKETS_BEFORE = 10_000


class _Windows(NamedTuple):
    """Successive windows, each ending one basket later than the last, as rows of the offsets."""

    first_end: int
    starts: Int64s
    thresholds: Int64s


class ItemsDetector:
    """Alarms at each basket that changes the set of items above window x support x confidence,
    provided that the window was full and the set has two members."""

    def __init__(self, history: History, mining: MiningSettings, edge: int) -> None:
        self._history = history
        confidence = Fraction(mining.min_confidence)
        self._share = (mining.bounds[0] * confidence).as_integer_ratio()
        self._count = int((mining.min_count or 0) * confidence)
        self._edge = edge
        window = mining.window if isinstance(mining.window, int) else MOST_BASKETS_BEFORE
        self._baskets_before = min(window, MOST_BASKETS_BEFORE)
        self.recount()

    @property
    def oldest(self) -> int:
        return self._edge - self._baskets_before

    @property
    def next_look(self) -> int:
        return 0

    def recount(self) -> None:
        history = self._history
        window = history.baskets(max(self._edge, history.start), history.end)
        self._counts = np.bincount(window.codes, minlength=len(history.names))

    def dump(self) -> State:
        return {}

    def advance(self, edges: Int64s) -> list[Alarm]:
        history = self._history
        # The first of these windows is the one already counted.
        edges = np.maximum.accumulate(np.concatenate([[self._edge], edges]))
        self._edge = int(edges[-1])
        ends = np.arange(history.end - len(edges) + 1, history.end + 1)
        starts = np.maximum(edges, history.start)
        sizes = ends - starts
        full = edges >= history.start
        windows = _Windows(
            int(ends[0]) - history.start, starts - history.start, self._thresholds(sizes, full)
        )
        self._counts = with_room(self._counts, len(history.names))
        offsets = history.offsets(history.start, history.end)
        crossings = _slide(self._counts, history.codes, offsets, windows)

        alarms = []
        for step, crossed in groupby(crossings, itemgetter(0)):
            if full[step - 1]:
                old_size, new_size = sizes[step - 1 : step + 1].tolist()
                changes = [
                    Change((history.names[item],), old / old_size, new / new_size, None)
                    for _, item, old, new in crossed
                ]
                start, end = int(starts[step]), int(ends[step])
                before = range(max(start - self._baskets_before, history.start), start)
                alarms.append(Alarm(end, end - 1, sorted(changes, key=_largest_first), before))
        return alarms

    def _thresholds(self, sizes: Int64s, full: Flags) -> Int64s:
        """The least count above the paper's bound. No item reaches it in an unfilled window."""
        numerator, denominator = self._share
        # Python's integers, since a long decimal would overflow NumPy's.
        bounds = (sizes.astype(object) * numerator // denominator).astype(np.int64)
        return np.where(full, np.maximum(bounds, self._count) + 1, MAX_WINDOW_BASKETS + 1)


def _largest_first(change: Change) -> tuple[float, Items]:
    return -abs(change.support_after - change.support_before), change.items


@kernel
def _slide(
    counts: Int64s, codes: Int32s, offsets: Int64s, windows: _Windows
) -> list[tuple[int, int, int, int]]:
    """Move the counts through the windows. Gives (step, item, old count, new count) for each item
    that joins or leaves the frequent set, at the steps that leave two or more in it."""
    first_end, starts, thresholds = windows
    crossings: list[tuple[int, int, int, int]] = []
    net = np.zeros(len(counts), np.int32)
    everything = np.arange(len(counts)).astype(np.int32)
    frequent = 0
    for count in counts:
        frequent += count >= thresholds[0]

    for step in range(1, len(starts)):
        arrived = codes[offsets[first_end + step - 1] : offsets[first_end + step]]
        left = codes[offsets[starts[step - 1]] : offsets[starts[step]]]
        for item in arrived:
            net[item] += 1
        for item in left:
            net[item] -= 1
        known = len(crossings)
        moved = thresholds[step] != thresholds[step - 1]
        for items in (everything, left[:0]) if moved else (arrived, left):
            for item in items:
                old, new = counts[item], counts[item] + net[item]
                counts[item], net[item] = new, 0
                was_in, is_in = old >= thresholds[step - 1], new >= thresholds[step]
                if was_in != is_in:
                    frequent += 1 if is_in else -1
                    crossings.append((step, item, old, new))
        while frequent < 2 and len(crossings) > known:
            crossings.pop()
    return crossings
