"""Streams with known changes planted in them, for the drift benchmark and the drift tests."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from driftset.arrays import Flags, offsets_of
from driftset.batch import Batch
from driftset.drift.monitor import Monitor
from driftset.genetic.job import Job
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

POPULAR = 20
KNOWN = 100
COHORT = ("region=2", "version=1")
INCIDENT = 8_000


@dataclass(frozen=True)
class Planted:
    position: int
    items: frozenset[str]


class Stream:
    """Baskets drawn independently from a source. Each method plants a change in fresh items."""

    def __init__(self, source: Batch, length: int, seed: int) -> None:
        self.planted: list[Planted] = []
        self._random: Generator = np.random.default_rng(seed)
        self._names = source.names
        self._length = length
        sample = source.take(self._random.integers(len(source), size=length))
        self._rows = np.repeat(np.arange(length), sample.lengths)
        self._codes = sample.codes
        counts = np.bincount(source.codes, minlength=len(source.names))
        ranked = sorted(range(len(counts)), key=lambda item: (-counts[item], source.names[item]))
        self._unchanged = [item for item in ranked if counts[item] < len(source)]

    def baskets(self) -> Batch:
        lengths = np.bincount(self._rows, minlength=self._length)
        codes = self._codes[self._rows.argsort(kind="stable")]
        return Batch(self._names, codes, offsets_of(lengths))

    def replace(self, position: int, ramp: int = 1) -> None:
        """One of the 20 most popular items trades places with one from the rarest tenth."""
        (popular,) = self._pick(1, self._unchanged[:POPULAR])
        (rare,) = self._pick(1, self._unchanged[-len(self._unchanged) // 10 :])
        self._relabel({popular: rare, rare: popular}, position, ramp)

    def reshuffle(self, position: int, ramp: int = 1) -> None:
        """A new concept: the 100 most popular items trade places at random."""
        items = self._unchanged[:KNOWN]
        self._relabel(dict(zip(items, self._pick(len(items), items), strict=True)), position, ramp)

    def bundle(self, position: int) -> None:
        """Three of the 100 most popular items are added together to 2% of the baskets."""
        chosen = self._from(position) & (self._random.random(self._length) < 0.02)
        items = self._pick(3, self._unchanged[:KNOWN])
        for item in items:
            self._set(item, self._holding(item) | chosen)
        self._record(position, items)

    def separate(self, position: int) -> None:
        """Five of the 20 most popular items keep their frequencies but become independent."""
        items = self._pick(5, self._unchanged[:POPULAR])
        for item in items:
            held = self._holding(item)
            self._random.shuffle(held[position:])
            self._set(item, held)
        self._record(position, items)

    def _pick(self, count: int, among: list[int]) -> list[int]:
        items: list[int] = self._random.choice(among, count, replace=False).tolist()
        self._unchanged = [item for item in self._unchanged if item not in items]
        return items

    def _from(self, position: int, ramp: int = 1) -> Flags:
        """The baskets that a change reaches: a share that grows to all over `ramp` baskets."""
        share = (np.arange(self._length) - position + 1) / ramp
        return self._random.random(self._length) < share

    def _relabel(self, mapping: dict[int, int], position: int, ramp: int) -> None:
        labels = np.arange(len(self._names), dtype=np.int32)
        labels[list(mapping)] = list(mapping.values())
        reached = self._from(position, ramp)[self._rows]
        self._codes = np.where(reached, labels[self._codes], self._codes)
        self._record(position, list(mapping))

    def _holding(self, item: int) -> Flags:
        return np.bincount(self._rows[self._codes == item], minlength=self._length) > 0

    def _set(self, item: int, held: Flags) -> None:
        others, rows = self._codes != item, np.flatnonzero(held)
        self._rows = np.concatenate([self._rows[others], rows])
        self._codes = np.concatenate([self._codes[others], np.full(len(rows), item, np.int32)])

    def _record(self, position: int, items: list[int]) -> None:
        self.planted.append(Planted(position, frozenset(self._names[item] for item in items)))


def paper_stream(
    switch_every: int, concepts: int, seed: int
) -> tuple[Batch, list[list[list[str]]]]:
    """The GA paper's set-up: each concept is a file of 20 baskets, read over and over.

    A concept draws on 8 of 30 items, so that two concepts may share some. Gives the files too.
    """
    random = np.random.default_rng(seed)
    files = []
    for _ in range(concepts):
        items = random.choice(30, 8, replace=False)
        held = random.random((20, 8)) < np.linspace(0.7, 0.1, 8)
        files.append([[f"item {item}" for item in items[row]] for row in held])
    return Batch.of([file[row % 20] for file in files for row in range(switch_every)]), files


def with_repeats(source: Batch, length: int, seed: int, *, times: int, share: float) -> Batch:
    """Baskets drawn independently, of which a share come several times in a row."""
    random = np.random.default_rng(seed)
    rows = random.integers(len(source), size=length)
    return source.take(rows.repeat(np.where(random.random(length) < share, times, 1))[:length])


def masked_incident(seed: int) -> Batch:
    """Version b's failures go from 2% to 10% halfway, while a new client bursts every 400 rows."""
    random, rows = np.random.default_rng(seed), np.arange(20_000)
    new = random.random(len(rows)) < 0.5
    failed = random.random(len(rows)) < np.where(new & (rows >= 10_000), 0.1, 0.02)
    versions, statuses = np.where(new, "version=b", "version=a"), np.where(failed, 500, 200)
    return Batch.of(
        [
            [versions[row], f"status={statuses[row]}", *[f"client={row // 400}"] * (row % 400 < 40)]
            for row in rows.tolist()
        ]
    )


def with_cohort(log: Batch, seed: int, *, factor: float, start: int, failing: int = 0) -> Batch:
    """A log whose rows start with their client. Each client gets a version and a region, and 2% of
    requests fail; but `COHORT` fails `factor` times as often for `INCIDENT` rows from `start`, and
    so many `failing` clients, of those with 25 requests or more, always do."""
    random, rows = np.random.default_rng(seed), np.arange(len(log))
    clients, known = log.codes[log.offsets[:-1]], len(log.names)
    versions, regions = (random.integers(values, size=known)[clients] for values in (3, 4))
    struck = (versions == 1) & (regions == 2) & (start <= rows) & (rows < start + INCIDENT)
    failed = random.random(len(log)) < np.where(struck, 0.02 * factor, 0.02)
    failed |= np.isin(
        clients, random.permutation(np.flatnonzero(np.bincount(clients) >= 25))[:failing]
    )
    names = [*log.names, *(f"version={n}" for n in range(3)), *(f"region={n}" for n in range(4))]
    columns = [log.codes.reshape(len(log), -1), known + versions, known + 3 + regions]
    codes = np.column_stack(columns).astype(np.int32)
    offsets = np.arange(len(log) + 1) * codes.shape[1]
    return replace(log, names=names, codes=codes.ravel(), offsets=offsets, targets=failed)


def holding(baskets: Batch, items: Collection[str]) -> Flags:
    """Which baskets hold all of the items."""
    cells = np.flatnonzero(np.isin(baskets.codes, list(map(baskets.names.index, items))))
    rows = baskets.offsets.searchsorted(cells, "right") - 1
    return np.bincount(rows, minlength=len(baskets)) == len(items)


def monitored(baskets: Batch, **options: Any) -> tuple[list[Drift], list[Job]]:
    """What a monitor makes of baskets under a count window, taken 1,000 at a time."""
    mining, drift = MiningSettings.among(options), DriftSettings.among(options)
    assert isinstance(mining.window, int)
    monitor = Monitor(mining, drift, stream="all", epoch=1)
    evicted = np.maximum(np.arange(1, len(baskets) + 1) - mining.window, 0)
    results = [
        result
        for row in range(0, len(baskets), 1_000)
        for result in monitor.add(baskets.slice(row, row + 1_000), evicted[row : row + 1_000])
    ]
    events = [result for result in results if isinstance(result, Drift)]
    return events, [result for result in results if isinstance(result, Job)]
