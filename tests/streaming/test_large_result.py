"""What a trickle into a window with a large result costs the brokers."""

import time

import numpy as np
import pytest

from driftset.testing.worker import WorkerProcess

pytestmark = pytest.mark.slow

NO_COMPACTION = {"log.cleaner.backoff.ms": 3_600_000}  # it would hide what was written


def table():
    """Rows of 23 attributes, each a variation of one of a few kinds, as in the mushroom data."""
    chance = np.random.default_rng(1)
    rows = chance.integers(0, 3, (12, 23))[chance.integers(0, 12, 8_000)]
    rows = np.where(chance.random(rows.shape) < 0.01, 3, rows)
    return (rows + 4 * np.arange(23)).tolist()


def test_a_basket_a_second_stores_little_and_is_published_within_a_minute(
    driftset_start_cluster, driftset_app, tmp_path, tmp_path_factory
):
    def stored():
        segments = tmp_path_factory.getbasetemp().glob(f"**/{driftset_app}.*/*.log")
        return sum(segment.stat().st_size for segment in segments)

    rows, cluster = table(), driftset_start_cluster(properties=NO_COMPACTION)
    options = {"window": len(rows), "interval": "1s", "role": "miner"}
    with WorkerProcess(cluster, driftset_app, tmp_path, **options) as worker:
        worker.send(rows)
        with worker.wait_ready().reader() as reader:
            seen = {}  # by position: when it came, and the bytes until then
            for row in rows[:180]:
                worker.send([row])
                time.sleep(1)
                if (snapshot := reader.latest()) and snapshot.position > len(rows):
                    seen.setdefault(snapshot.position, (time.monotonic(), stored()))
                if len(seen) == 2:
                    break
    [seconds, size] = np.diff(list(seen.values()), axis=0)[0]
    print(f"{len(snapshot.itemsets)} itemsets every {seconds:.0f} s: {size / seconds:.0f} B/s")
    assert size > 500_000
    assert seconds < 60
    assert size / seconds < 50_000
