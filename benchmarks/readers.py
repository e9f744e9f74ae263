"""One, two and four workers on a backlog of one stream: each one's share, and the CPU of all.

They run no genetic searches, whose cost would hide that of sharing.
"""

import json
import tempfile
import uuid
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import Baskets, arguments, print_table, read_baskets
from benchmarks.worker import SUPPORT, WINDOW, cpu_once_idle, require_agreement, snapshot_at
from driftset.kafka.publisher import Publisher
from driftset.results.messages import Snapshot
from driftset.testing.cluster import KafkaCluster
from driftset.testing.support import wait_for
from driftset.testing.worker import WorkerProcess

PARTITIONS = 8
WARM_UP = 2 * WINDOW


class Work(NamedTuple):
    """What one worker did with the backlog."""

    cpu: float
    records: float
    baskets: float


def feed(kafka: KafkaCluster, topic: str, baskets: Baskets, first: int) -> None:
    """A millisecond apart, so that the right order is known."""
    distinct = {id(basket): basket for basket in baskets}
    values = {key: json.dumps({"items": basket}).encode() for key, basket in distinct.items()}
    with Publisher(kafka.connection) as publisher:
        for index, basket in enumerate(baskets, first):
            place = {"partition": index % PARTITIONS, "timestamp": 10**12 + index}
            publisher.send(topic, values[id(basket)], **place)


def mined(workers: list[WorkerProcess], position: int) -> Snapshot:
    def miner() -> WorkerProcess | None:
        return next((w for w in workers if w.metric("driftset_baskets_total") >= position), None)

    return snapshot_at(wait_for(miner, f"position {position}", 600), position)


def work_so_far(worker: WorkerProcess) -> np.ndarray:
    cpu = cpu_once_idle(worker.wait_ready())
    return np.array([cpu, *(worker.metric(f"driftset_{n}_total") for n in ("records", "baskets"))])


def run(kafka: KafkaCluster, folder: Path, baskets: Baskets, count: int) -> list[Work]:
    """Each worker's part, once all are warm."""
    app = uuid.uuid4().hex
    kafka.create_topic(topic := f"{app}.transactions", PARTITIONS)
    options = {"window": WINDOW, "min_support": SUPPORT, "interval": "1s", "session_timeout": "60s"}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(WorkerProcess(kafka, app, folder, role="miner", **options))
            for _ in range(count)
        ]

        def shares() -> set[int]:
            lines = (worker.log.rpartition(" reading ")[2].partition("\n")[0] for worker in workers)
            return {line.count(topic) for line in lines}

        wait_for(lambda: shares() == {PARTITIONS // count}, "the partitions to be shared", 300)
        feed(kafka, topic, baskets[:WARM_UP], 0)
        mined(workers, WARM_UP)
        before = list(map(work_so_far, workers))
        for worker in workers:
            worker.pause()
        feed(kafka, topic, baskets[WARM_UP:], WARM_UP)
        for worker in workers:
            worker.resume()
        found = mined(workers, len(baskets)).itemsets.counts
        after = list(map(work_so_far, workers))
    require_agreement("driftset", found, baskets[-WINDOW:])
    return [Work(*(end - start)) for start, end in zip(before, after, strict=True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--baskets", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    retail = read_baskets(options.data / "retail.dat")
    baskets = list(islice(cycle(retail), WARM_UP + options.baskets))
    with tempfile.TemporaryDirectory() as name, KafkaCluster(Path(name)) as kafka:
        runs = {count: run(kafka, Path(name), baskets, count) for count in options.workers}
    cpu = {count: sum(work.cpu for work in works) for count, works in runs.items()}
    print_table(
        f"{options.baskets:,} retail baskets in {PARTITIONS} partitions",
        ["Workers", "Share that each read", "CPU µs a basket, all workers", "Against the first"],
        [
            [
                str(count),
                ", ".join(f"{work.records / options.baskets:.0%}" for work in works),
                f"{1e6 * cpu[count] / options.baskets:.1f}",
                f"{cpu[count] / cpu[options.workers[0]]:.2f}x",
            ]
            for count, works in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
