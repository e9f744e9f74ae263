"""The whole worker on Apache Kafka, a basket a message: its rate, its latency and its memory.

Needs Linux, a Java compiler and Maven. The first run installs Quix Streams into `.venv-quix`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import Baskets, arguments, print_table, pyfim_closed, read_baskets, resampled
from benchmarks.peer_builds import quix_python, revision_environment, streams_command
from driftset.kafka.feeder import Feeder
from driftset.kafka.publisher import Publisher
from driftset.results.messages import Snapshot
from driftset.testing.cluster import KafkaCluster
from driftset.testing.process import Process
from driftset.testing.worker import DRIFTSET, WorkerProcess

WINDOW, SUPPORT, MIN_COUNT = 50_000, "0.1%", 50
MEASURED = 200_000
LARGE_WINDOW = 1_000_000
LATENCY_SECONDS = 15
MEMORY_RUNS = 3
PEERS = str(Path(__file__).with_name("worker_peers.py"))
JAVA_WARM_UP = 500_000
RELEASED = "c487ad1"
PARTS = ("rate", "java", "latency", "memory")


def cpu_used(process: Process) -> float:
    """Seconds in all of its threads, the kernel's share included."""
    fields = Path(f"/proc/{process.child.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_once_idle(process: Process) -> float:
    """So that work in the background, such as a genetic search, is paid for too."""
    before = -1.0
    while (used := cpu_used(process)) - before > 0.06 or has_backlog(process):
        before = used
        time.sleep(0.6)
    return used


def has_backlog(process: Process) -> bool:
    """On a busy machine, a worker with jobs to do may get so little CPU that it seems idle."""
    return isinstance(process, WorkerProcess) and process.metric("driftset_lag_records") > 0


def peak_megabytes(process: Process) -> float:
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def await_position(peer: Process, position: int) -> None:
    peer.wait_until(lambda: f"position {position}\n" in peer.log, f"position {position}", 600)


def require_agreement(name: str, found: dict[tuple[str, ...], int], window: Baskets) -> None:
    if found != pyfim_closed(window, len(window) // 1_000):
        raise SystemExit(f"{name} disagrees with pyfim on the last window")


@dataclass
class Bench:
    kafka: KafkaCluster
    folder: Path
    retail: Baskets
    measured: int = MEASURED

    def repeated(self, size: int) -> Baskets:
        return list(islice(cycle(self.retail), size))

    def feed(self, topic: str, baskets: Baskets, rate: float | None = None) -> None:
        values = {id(basket): json.dumps({"items": basket}).encode() for basket in self.retail}
        with Publisher(self.kafka.connection) as publisher:
            Feeder(publisher, topic, 1, rate).send([(None, values[id(b)]) for b in baskets])

    def worker(self, **options: Any) -> WorkerProcess:
        defaults: dict[str, Any] = {"window": WINDOW, "min_support": SUPPORT, "interval": "1s"}
        app = uuid.uuid4().hex
        return WorkerProcess(
            self.kafka, app, self.folder, session_timeout="60s", **defaults | options
        )

    def rate(
        self, process: Process, topic: str, reach: Callable[[int], object], warm_up: int = WINDOW
    ) -> float:
        """Baskets a CPU second on a backlog, once the process is warm and its window is full."""
        baskets = self.repeated(warm_up + self.measured)
        self.feed(topic, baskets[:warm_up])
        reach(warm_up)
        before = cpu_once_idle(process)
        process.pause()
        self.feed(topic, baskets[warm_up:])
        process.resume()
        reach(len(baskets))
        return self.measured / (cpu_once_idle(process) - before)

    def worker_rate(self, **options: Any) -> float:
        with self.worker(**options) as worker:
            rate = self.rate(worker.wait_ready(), worker.topic, lambda n: snapshot_at(worker, n))
            found = snapshot_at(worker, WINDOW + self.measured).itemsets.counts
        require_agreement("driftset", found, self.repeated(WINDOW + self.measured)[-WINDOW:])
        return rate

    def peer_rate(self, python: str, name: str, *options: object) -> float:
        self.kafka.create_topic(name)
        where = [self.kafka.address, name, self.folder, *options]
        with Process([python, "-P", PEERS, name, *map(str, where)], self.folder / name) as peer:
            return self.rate(peer, name, partial(await_position, peer))

    def streams_rate(self, command: list[str], state: str) -> float:
        topic, item = uuid.uuid4().hex, self.retail[0][0]
        self.kafka.create_topic(topic)
        where = [state, self.kafka.address, topic, str(self.folder), item]
        with Process([*command, *where], self.folder / f"{topic}.log") as peer:
            rate = self.rate(peer, topic, partial(await_position, peer), JAVA_WARM_UP)
        end = JAVA_WARM_UP + self.measured
        count = sum(basket.count(item) for basket in self.repeated(end))
        if f"count {count} at position {end}\n" not in peer.log:
            raise SystemExit(f"Kafka Streams did not count {count} of item {item}")
        return rate

    def java_rows(self, revision: str, rounds: int) -> Iterator[list[str]]:
        """The programs take turns, and each one's best round counts."""
        streams = streams_command(self.folder)
        earlier = revision_environment(revision, self.folder)
        programs = {
            "Kafka Streams, counting single items by `groupBy` and `count`": partial(
                self.streams_rate, streams, "dsl"
            ),
            "Kafka Streams, counting single items in a store": partial(
                self.streams_rate, streams, "store"
            ),
            "Kafka Streams, only parsing into a map": partial(self.streams_rate, streams, "map"),
            f"driftset worker at {revision}": partial(self.worker_rate, env=earlier),
            "driftset worker": self.worker_rate,
            f"With --role miner, at {revision}": partial(
                self.worker_rate, role="miner", env=earlier
            ),
            "With --role miner": partial(self.worker_rate, role="miner"),
        }
        best = np.max([[run() for run in programs.values()] for _ in range(rounds)], axis=0)
        for name, rate in zip(programs, best, strict=True):
            leads = (f"{ours / rate:.2f}x" for ours in best[[-3, -1]])
            yield [name, f"{rate:,.0f}", f"{1e6 / rate:.1f}", *leads]

    def quix_rate(self) -> float:
        end = WINDOW + self.measured
        rate = self.peer_rate(quix_python(), "mine_with_quix", WINDOW, MIN_COUNT, end)
        found = json.loads((self.folder / "itemsets.json").read_text())
        counts = {tuple(sorted(items)): count for items, count in found}
        require_agreement("Quix Streams", counts, self.repeated(end)[-WINDOW:])
        return rate

    def rate_rows(self, default_rate: float) -> Iterator[list[str]]:
        faust, quix = self.peer_rate(sys.executable, "count_with_faust"), self.quix_rate()

        def row(name: str, rate: float) -> list[str]:
            return [name, f"{rate:,.0f}", f"{rate / faust:.1f}x", f"{rate / quix:.1f}x"]

        yield row("A Faust agent that only counts", faust)
        yield row("Quix Streams, with pyfim counting every 1,000 baskets", quix)
        yield row("driftset worker", default_rate)
        yield row("driftset worker --role miner", self.worker_rate(role="miner"))
        yield row("driftset worker --every 1000", self.worker_rate(every=1_000))

    def latency_row(self, rate: float) -> list[str]:
        """From each record's timestamp to the moment a Reader has a snapshot that holds it."""
        baskets = self.repeated(WINDOW + int(rate * LATENCY_SECONDS))
        arrivals = {}
        with self.worker() as worker, ThreadPoolExecutor() as threads:
            self.feed(worker.wait_ready().topic, baskets[:WINDOW])
            position = snapshot_at(worker, WINDOW).position
            cpu_once_idle(worker)
            with worker.reader() as reader:
                feeding = threads.submit(self.feed, worker.topic, baskets[WINDOW:], rate)
                while position < len(baskets) and (message := reader.poll(60)):
                    if isinstance(message, Snapshot):
                        position = message.position
                        arrivals[position] = time.time() * 1_000
            feeding.result()
        sent = np.array([r.timestamp()[1] for r in self.kafka.records(worker.topic)[WINDOW:]])
        holder = np.searchsorted(list(arrivals), np.arange(WINDOW, len(baskets)), side="right")
        waits = np.array(list(arrivals.values()))[holder] - sent
        achieved = 1_000 * len(sent) / (sent[-1] - sent[0])
        return [f"{figure:,.0f}" for figure in (achieved, *np.percentile(waits, [50, 99, 100]))]

    def peaks(self, baskets: Baskets) -> tuple[float, float, float]:
        """Megabytes when ready, on a backlog, and after a restart from the state it leaves."""
        with self.worker(window=LARGE_WINDOW) as worker:
            idle = peak_megabytes(worker.wait_ready())
            self.feed(worker.topic, baskets)
            found = snapshot_at(worker, len(baskets)).itemsets.counts
            cpu_once_idle(worker)
            backlog = peak_megabytes(worker)
            worker.stop()
            worker.start().wait_until(lambda: worker.metric("driftset_snapshots_total"), "results")
            cpu_once_idle(worker)
            restarted = peak_megabytes(worker)
        require_agreement("driftset", found, baskets[-LARGE_WINDOW:])
        return idle, backlog, restarted

    def memory_rows(self) -> Iterator[list[str]]:
        """The worst run counts: a peak depends on which steps of the agents coincide."""
        half, size = len(self.retail) // 2, LARGE_WINDOW * 9 // 8
        drifting = resampled(self.retail[:half], size) + resampled(self.retail[half:], size)
        for name, baskets in [
            ("retail resampled", resampled(self.retail, 2 * LARGE_WINDOW)),
            ("Its first half resampled, then a drift to its second", drifting),
        ]:
            worst = np.max([self.peaks(baskets) for _ in range(MEMORY_RUNS)], axis=0)
            yield [name, *(f"{megabytes:,.0f}" for megabytes in worst)]


@contextmanager
def open_bench(data: Path) -> Iterator[Bench]:
    subprocess.run([*DRIFTSET, "compile"], check=True)  # or the first worker pays for it
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaCluster(Path(folder), java_options=["-Xmx1g", "-XX:+UseSerialGC"]) as kafka,
    ):
        yield Bench(kafka, Path(folder), read_baskets(data / "retail.dat"))


def snapshot_at(worker: WorkerProcess, position: int) -> Snapshot:
    worker.wait_until(lambda: worker.metric("driftset_baskets_total") >= position, "it mines", 600)
    with worker.reader() as reader:
        while message := reader.poll(120):
            if isinstance(message, Snapshot) and message.position == position:
                return message
    raise SystemExit(f"no snapshot at position {position}:\n{worker.log}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--against", default=RELEASED, help="the git revision to compare with")
    parser.add_argument("--thousands", type=int, default=MEASURED // 1_000, help="baskets to time")
    parser.add_argument("--rounds", type=int, default=2, help="of the part `java`")
    parser.add_argument("--resampled", action="store_true", help="so that nothing drifts")
    options = parser.parse_args()
    parts = [options.only] if options.only else PARTS
    with open_bench(options.data) as bench:
        bench.measured = 1_000 * options.thousands
        if options.resampled:
            bench.retail = resampled(bench.retail, JAVA_WARM_UP + bench.measured)
        data = f"retail {'resampled' if options.resampled else 'repeated'}, window {WINDOW:,}"
        top_rate = bench.worker_rate() if {"rate", "latency"} & set(parts) else 0
        if "rate" in parts:
            print_table(
                f"Rate: {data}, {SUPPORT}",
                ["Program", "Baskets a CPU second", "Against Faust", "Against Quix"],
                bench.rate_rows(top_rate),
            )
        if "java" in parts:
            print_table(
                f"Beside Kafka Streams: {data}, {SUPPORT}",
                [
                    "Program",
                    "Baskets a CPU second",
                    "µs a basket",
                    "The worker's lead",
                    "As a miner",
                ],
                bench.java_rows(options.against, options.rounds),
            )
        if "latency" in parts:
            print_table(
                "From produce to snapshot at half the top rate, interval 1 s",
                ["Baskets a second", "Median ms", "p99 ms", "Worst ms"],
                [bench.latency_row(top_rate / 2)],
            )
        if "memory" in parts:
            print_table(
                f"Peak MB in the worst of {MEMORY_RUNS} runs: window {LARGE_WINDOW:,}, {SUPPORT}",
                ["Baskets", "When ready", "On a backlog", "After a restart"],
                bench.memory_rows(),
            )


if __name__ == "__main__":
    main()
