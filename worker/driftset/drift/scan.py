"""The default detector: exact tests of items and itemsets at many scales, under one budget."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import State
from driftset.drift.columns import Columns
from driftset.drift.detector import Alarm
from driftset.drift.explain import best_split, changes_at, holding
from driftset.drift.fisher import log_factorials
from driftset.drift.gradual import Precedent, continues
from driftset.drift.history import History
from driftset.drift.look import SCALES, Look
from driftset.drift.search import search
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings


class _Pass(NamedTuple):
    """Once in `every` blocks, compare up to `reach` of the newest with the rest. See `Look`."""

    every: int
    reach: int
    popular: int
    all_triples: int


_PASSES = (
    _Pass(every=512, reach=8192, popular=96, all_triples=16),
    _Pass(every=128, reach=512, popular=96, all_triples=16),
    _Pass(every=32, reach=128, popular=96, all_triples=16),
    _Pass(every=8, reach=32, popular=48, all_triples=0),
    _Pass(every=2, reach=8, popular=96, all_triples=0),
    _Pass(every=1, reach=8, popular=8, all_triples=0),
)
_SCALES = SCALES.tolist()
_CYCLE = [
    next(each for each in _PASSES if block % each.every == 0) for block in range(_PASSES[0].every)
]
_TESTS_PER_BLOCK = 2 * sum(bisect_right(_SCALES, each.reach) for each in _CYCLE) / len(_CYCLE)
"""For each itemset: a rise and a fall at each scale."""


class ScanDetector:
    """After each block of baskets, asks whether any itemset's newest baskets differ from the rest.

    It looks back to `start`: the last alarm, or the horizon once that alarm lies beyond it.
    """

    def __init__(
        self,
        history: History,
        mining: MiningSettings,
        drift: DriftSettings,
        start: int = 0,
        precedent: State | None = None,
    ) -> None:
        window = mining.window if isinstance(mining.window, int) else mining.max_window_baskets
        horizon = drift.horizon or min(max(2 * window, 1_024), 16_384)
        self._history = history
        self._block = block = 64 if horizon >= 2_000 else 16
        self._horizon = horizon // block * block
        self._min_shift = float(drift.min_shift)
        self._level = -math.log(drift.false_alarms * block / 1e6 / _TESTS_PER_BLOCK)
        self._table = log_factorials(self._horizon)
        self._suspects = np.zeros((4, 3), np.int64)
        """The last look's four best itemsets, of up to three items."""
        # Blocks end at multiples of their size, so that batching cannot matter.
        self._start = -(-max(start, history.start) // block) * block
        self._end = max(history.end // block * block, self._start)
        self._precedent = Precedent(**precedent) if precedent else None
        self.recount()

    @property
    def oldest(self) -> int:
        return self._precedent.start if self._precedent else min(self._start, self._history.end)

    def recount(self) -> None:
        self._columns = Columns(self._history, self._block, self._start)

    def dump(self) -> State:
        return {"start": self._start, "precedent": self._precedent and self._precedent._asdict()}

    def advance(self, edges: Int64s) -> list[Alarm]:
        alarms = []
        while self._end + self._block <= self._history.end:
            self._end += self._block
            if self._end - self._start > self._horizon:
                self._start, self._precedent = self._end - self._horizon, None
            if self._look() >= self._level:
                alarm = self._explain()
                if not (self._precedent and continues(self._history, self._precedent, alarm)):
                    alarms.append(alarm)
                self._start, self._precedent = self._end, Precedent.of(alarm)
                self._columns.clear(self._end)
        return alarms

    def _look(self) -> float:
        """The greatest evidence of a change, once the newest block is in."""
        columns, start = self._columns, self._start
        columns.slide(start, self._end)
        depth = (self._end - start) // self._block
        if depth < 2:
            return 0
        _, reach, popular, all_triples = _CYCLE[self._end // self._block % len(_CYCLE)]
        reach = min(reach, depth - 1, self._horizon // self._block // 2)
        look = Look(
            codes=self._history.codes,
            offsets=self._history.offsets(start, self._end),
            newest_block=columns.blocks,
            depth=depth,
            block=self._block,
            occurrences=columns.occurrences,
            scales=bisect_right(_SCALES, reach),
            popular=popular,
            all_triples=all_triples,
            min_shift=self._min_shift,
            level=self._level,
            log_factorials=self._table,
        )
        return search(columns.chains, look, self._suspects)

    def _explain(self) -> Alarm:
        start = self._start
        baskets = self._history.baskets(start, self._end)
        suspects = [row[row >= 0].tolist() for row in self._suspects if row[0] >= 0]
        split = best_split(holding(baskets, suspects[0]), self._min_shift, self._table)
        changes = changes_at(baskets, split, suspects, self._min_shift, self._table)
        return Alarm(self._end, start + split, changes, range(start, start + split))
