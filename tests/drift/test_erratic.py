"""The scan on streams that jump about at random, under random options."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.planted import monitored
from driftset.batch import Batch
from driftset.results.messages import Drift
from tests.drift.test_contract import evictions, monitor_of, reloaded


def erratic(random):
    length, items = random.integers(500, 5_000), random.choice([1, 2, 5, 30])
    held, failed = np.zeros((length, items), np.bool_), np.zeros(length, np.bool_)
    shares = random.random(items) ** 2
    for start, end in pairwise(np.sort([0, *random.integers(length, size=8), length])):
        new = random.choice([0, 0.02, 0.3, 0.9, 1], items)
        shares = np.where(random.random(items) < 0.4, new, shares)
        held[start:end] = random.random((end - start, items)) < shares
        rates = np.where(held[start:end, random.integers(items)], random.choice([0, 0.5, 1]), 0.01)
        failed[start:end] = random.random(end - start) < rates
    clients = np.arange(length) // random.choice([1, 7, 90])
    failed |= np.isin(clients, random.choice(clients, 3))
    baskets = Batch.of(
        [
            [f"client={client}", *(f"f{item % 3}={item}" for item in np.flatnonzero(row))]
            for row, client in zip(held, clients, strict=True)
        ]
    )
    times = np.arange(length) * random.choice([1, 200_000])
    return replace(baskets, times=times, targets=failed if random.random() < 0.5 else None)


@pytest.mark.parametrize("seed", range(30))
def test_events_are_consistent_and_survive_restarts(seed):
    random = np.random.default_rng(seed)
    baskets, options = erratic(random), {"window": 50, "horizon": [128, 500, 2_000][seed % 3]}
    expected, _ = monitored(baskets, **options)

    monitor, results, evicted = monitor_of(**options), [], evictions(50, len(baskets))
    for start, end in pairwise(np.sort([0, *random.integers(len(baskets), size=8), len(baskets)])):
        monitor = reloaded(monitor, **options)
        results += monitor.add(baskets.slice(start, end).compact(), evicted[start:end])
    events = [each for each in results if isinstance(each, Drift)]
    assert [(e.position, e.changes) for e in events] == [(e.position, e.changes) for e in expected]

    unresolved = set()
    for event in events:
        assert event.change_position < event.position
        if event.resolves:
            unresolved.remove(event.resolves)
        else:
            unresolved.add(event.id)


def test_a_target_needs_no_items():
    baskets = replace(Batch.of([[]] * 2_000), targets=np.arange(2_000) >= 1_500)
    (event,), _ = monitored(baskets)
    assert (event.change_position, event.changes[0].items) == (1_500, ())
