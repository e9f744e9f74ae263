"""The worker on Apache Kafka against pyfim: with restarts midway, and on an uneven backlog.

Needs Java and Maven.
"""

import json
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import arguments, print_table, pyfim_closed
from benchmarks.worker import (
    MIN_COUNT,
    SUPPORT,
    WINDOW,
    Bench,
    cpu_once_idle,
    open_bench,
    snapshot_at,
)
from driftset.kafka.publisher import Publisher
from driftset.testing.support import wait_for
from driftset.testing.worker import DRIFTSET, WorkerProcess

PARTITIONS = 12


def verdict(bench: Bench, worker: WorkerProcess) -> list[object]:
    with worker.reader() as reader:
        wait_for(lambda: (s := reader.latest()) and s.position >= len(bench.retail), "the end")
        last = wait_for(reader.latest, "the snapshot")
    found = last.itemsets.counts
    if last.position != len(bench.retail) or found != pyfim_closed(
        bench.retail[-WINDOW:], MIN_COUNT
    ):
        raise SystemExit("the last snapshot disagrees with pyfim")
    return [f"{last.position:,}", f"{len(found):,}", "equal"]


def restarted_midway(bench: Bench, file: Path, *, kill: bool) -> list[object]:
    app = "killed" if kill else "stopped"
    with WorkerProcess(
        bench.kafka, app, bench.folder, window=WINDOW, min_support=SUPPORT
    ) as worker:
        where = [f"--broker={bench.kafka.address}", f"--topic={worker.wait_ready().topic}"]
        with subprocess.Popen([*DRIFTSET, "feed", file, *where, "--rate=15000"]):
            worker.wait_until(lambda: worker.metric("driftset_baskets_total") > 40_000, "midway")
            worker.kill() if kill else worker.stop()
            worker.start()
        return verdict(bench, worker.wait_ready())


def uneven_backlog(bench: Bench) -> list[object]:
    """Each partition gets half again as much as the one before, in runs of 1 to 500 records."""
    worker, draw = bench.worker(), random.Random(0)
    bench.kafka.create_topic(worker.topic, PARTITIONS)
    start, run, partition = time.time_ns() // 1_000_000 - len(bench.retail), 0, 0
    with Publisher(bench.kafka.connection) as publisher:
        for index, basket in enumerate(bench.retail):
            if (run := run - 1) < 0:
                run = draw.randrange(500)
                [partition] = draw.choices(range(PARTITIONS), [1.5**n for n in range(PARTITIONS)])
            value = json.dumps({"items": basket}).encode()
            publisher.send(worker.topic, value, partition=partition, timestamp=start + index)
    with worker:
        return verdict(bench, worker.wait_ready())


def job_backlog(bench: Bench, file: Path) -> list[object]:
    """The paper's rule raises an alarm whenever an item crosses its threshold."""
    with bench.worker(detector="items", window=10_000, min_support="1%") as worker:
        worker.wait_ready()
        where = [f"--broker={bench.kafka.address}", f"--topic={worker.topic}"]
        waiting = 0.0
        with subprocess.Popen([*DRIFTSET, "feed", file, *where, "--rate=10000"]) as feed:
            while feed.poll() is None:
                waiting = max(waiting, jobs_waiting(worker))
                time.sleep(0.1)
        snapshot_at(worker, len(bench.retail))
        cpu_once_idle(worker)
        counts = [len(bench.kafka.records(f"{worker.app}.{name}")) for name in ("drift", "jobs")]
        return [*counts, int(worker.metric("driftset_ga_seconds_count")), int(waiting)]


def jobs_waiting(worker: WorkerProcess) -> float:
    sample = worker.get("/metrics")[1].partition('driftset_lag_records{stage="genetic"}')[2]
    return float(sample.split()[0]) if sample else 0


def rows(bench: Bench, file: Path) -> Iterator[list[object]]:
    yield ["SIGTERM midway", *restarted_midway(bench, file, kill=False)]
    yield ["kill -9 midway", *restarted_midway(bench, file, kill=True)]
    yield [f"A backlog spread unevenly over {PARTITIONS} partitions", *uneven_backlog(bench)]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    with open_bench(data) as bench:
        print_table(
            f"The last snapshot of retail, window {WINDOW:,}, 0.1%",
            ["Run", "Position", "Itemsets", "Against pyfim"],
            rows(bench, data / "retail.dat"),
        )
        print_table(
            "Genetic jobs under --detector items: retail at 10,000 baskets a second",
            ["Drift events", "Jobs sent", "Searches run", "Most jobs waiting"],
            [job_backlog(bench, data / "retail.dat")],
        )


if __name__ == "__main__":
    main()
