"""One, two and four workers on a backlog of one stream: each one's share, and the CPU of all.

They run no genetic searches, whose cost would hide that of sharing.
"""

import json
import tempfile
import uuid
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import Baskets, arguments, print_table, read_baskets
from benchmarks.worker import SUPPORT, WINDOW, cpu_once_idle, require_agreement, snapshot_at
from driftset.kafka.publisher import Publisher
from driftset.results.messages import Snapshot
from driftset.testing.cluster import KafkaCluster
from driftset.testing.support import wait_for
from driftset.testing.worker import WorkerProcess

PARTITIONS = 8


def feed(kafka: KafkaCluster, topic: str, baskets: Baskets, first: int) -> None:
    """A millisecond apart, so that the right order is known."""
    values = {id(basket): json.dumps({"items": basket}).encode() for basket in baskets[:100_000]}
    with Publisher(kafka.connection) as publisher:
        for index, basket in enumerate(baskets, first):
            place = {"partition": index % PARTITIONS, "timestamp": 10**12 + index}
            publisher.send(topic, values[id(basket)], **place)


def mined(workers: list[WorkerProcess], position: int) -> Snapshot:
    def miner() -> WorkerProcess | None:
        return next((w for w in workers if w.metric("driftset_baskets_total") >= position), None)

    return snapshot_at(wait_for(miner, f"position {position}", 600), position)


def run(
    kafka: KafkaCluster, folder: Path, baskets: Baskets, count: int
) -> tuple[float, list[float]]:
    """The CPU seconds of all workers, once they are warm, and the records that each one read."""
    app, warm_up = uuid.uuid4().hex, 2 * WINDOW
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
        feed(kafka, topic, baskets[:warm_up], 0)
        mined(workers, warm_up)
        cpu = -sum(cpu_once_idle(worker.wait_ready()) for worker in workers)
        before = [worker.metric("driftset_records_total") for worker in workers]
        for worker in workers:
            worker.pause()
        feed(kafka, topic, baskets[warm_up:], warm_up)
        for worker in workers:
            worker.resume()
        found = mined(workers, len(baskets)).itemsets.counts
        cpu += sum(map(cpu_once_idle, workers))
        after = [worker.metric("driftset_records_total") for worker in workers]
    require_agreement("driftset", found, baskets[-WINDOW:])
    return cpu, [end - start for start, end in zip(before, after, strict=True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--baskets", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    retail = read_baskets(options.data / "retail.dat")
    baskets = list(islice(cycle(retail), 2 * WINDOW + options.baskets))
    with tempfile.TemporaryDirectory() as name, KafkaCluster(Path(name)) as kafka:
        runs = {count: run(kafka, Path(name), baskets, count) for count in options.workers}
    first = runs[options.workers[0]][0]
    print_table(
        f"{options.baskets:,} retail baskets in {PARTITIONS} partitions",
        ["Workers", "Share that each read", "CPU µs a basket, all workers", "Against the first"],
        [
            [
                str(count),
                ", ".join(f"{records / options.baskets:.0%}" for records in read),
                f"{1e6 * cpu / options.baskets:.1f}",
                f"{cpu / first:.2f}x",
            ]
            for count, (cpu, read) in runs.items()
        ],
    )


if __name__ == "__main__":
    main()
