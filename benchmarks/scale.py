"""The worker on Apache Kafka at scale: many streams, recovery time, and bounds on its growth.

Needs Linux, Java and Maven.
"""

import json
import random
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.common import Baskets, arguments, print_table, pyfim_closed, resampled
from benchmarks.worker import (
    LARGE_WINDOW,
    Bench,
    cpu_once_idle,
    open_bench,
    peak_megabytes,
    require_agreement,
    snapshot_at,
)
from driftset.kafka.publisher import Publisher
from driftset.testing.support import wait_for
from driftset.testing.worker import WorkerProcess

PARTS = ("streams", "recovery", "bounds")
STREAMS, ALL_WINDOWS = 1_000, 500_000
TURNOVER_WINDOW = 100_000


def send(worker: WorkerProcess, records: Iterable[tuple[str, list[str]]]) -> None:
    with Publisher(worker.broker.connection) as publisher:
        for stream, basket in records:
            publisher.send(worker.topic, json.dumps({"items": basket}).encode(), stream.encode())


def await_baskets(worker: WorkerProcess, count: int) -> None:
    worker.wait_until(lambda: worker.metric("driftset_baskets_total") >= count, "it mines", 600)


def stream_rate(bench: Bench, streams: int) -> tuple[float, float]:
    """Baskets a CPU second on a backlog once the windows are full, and the peak megabytes."""
    baskets = resampled(bench.retail, 3 * ALL_WINDOWS)
    draw = random.Random(1)  # under the baskets' seed, each stream would get the same few
    keys = draw.choices([f"store-{n}" for n in range(streams)], k=len(baskets))
    records, window = list(zip(keys, baskets, strict=True)), ALL_WINDOWS // streams
    filling = ALL_WINDOWS * 5 // 4
    with bench.worker(stream="@key", window=window, min_support="1%") as worker:
        send(worker.wait_ready(), records[:filling])
        await_baskets(worker, filling)
        worker.wait_until(
            lambda: worker.metric("driftset_ga_seconds_count") >= streams, "jobs", 600
        )
        before = cpu_once_idle(worker)
        worker.pause()
        send(worker, records[filling:])
        worker.resume()
        await_baskets(worker, len(records))
        rate = (len(records) - filling) / (cpu_once_idle(worker) - before)
        check_stream(worker, [basket for key, basket in records if key == "store-0"], window)
        return rate, peak_megabytes(worker)


def check_stream(worker: WorkerProcess, baskets: Baskets, window: int) -> None:
    with worker.reader() as reader:
        wait_for(lambda: (s := reader.latest("store-0")) and s.position == len(baskets), "it")
        snapshot = reader.latest("store-0")
    if not snapshot or snapshot.itemsets.counts != pyfim_closed(baskets[-window:], window // 100):
        raise SystemExit("a stream disagrees with pyfim on its last window")


def stream_rows(bench: Bench) -> Iterator[list[str]]:
    rates = []
    for streams in (1, STREAMS):
        rate, megabytes = stream_rate(bench, streams)
        rates.append(rate)
        sizes = f"{streams:,}", f"{ALL_WINDOWS // streams:,}"
        yield [*sizes, f"{rate:,.0f}", f"{rate / rates[0]:.2f}", f"{megabytes:,.0f}"]


def recovery_row(bench: Bench) -> list[str]:
    """Straight after a backlog, when the changelog is at its least compacted."""
    baskets = resampled(bench.retail, 2 * LARGE_WINDOW)
    with bench.worker(window=LARGE_WINDOW) as worker:
        bench.feed(worker.wait_ready().topic, baskets)
        snapshot_at(worker, len(baskets))
        stored = sum(map(len, bench.kafka.records(f"{worker.app}.state")))
        worker.stop()
        worker.start().wait_ready()
        ready = time.monotonic()
        worker.wait_until(lambda: worker.metric("driftset_snapshots_total"), "a snapshot")
        seconds = worker.metric("driftset_recovery_seconds_sum")
        to_snapshot = seconds + time.monotonic() - ready
        found = snapshot_at_start(worker)
        peak = peak_megabytes(worker)
    require_agreement("the recovered worker", found, baskets[-LARGE_WINDOW:])
    return [f"{stored / 1e6:,.0f}", f"{seconds:.1f}", f"{to_snapshot:.1f}", f"{peak:,.0f}"]


def snapshot_at_start(worker: WorkerProcess) -> dict[tuple[str, ...], int]:
    with worker.reader() as reader:
        return wait_for(reader.latest, "the snapshot").itemsets.counts


def bounds_rows(bench: Bench) -> Iterator[list[str]]:
    """Every item gets a new name twice in each window."""
    with bench.worker(window=TURNOVER_WINDOW) as worker:
        worker.wait_ready()
        for turn in range(1, 25):
            baskets = resampled(bench.retail, TURNOVER_WINDOW // 2, seed=turn)
            send(worker, (("", [f"{turn:02}-{item}" for item in basket]) for basket in baskets))
            await_baskets(worker, turn * len(baskets))
            if turn % 4 == 0:
                cpu_once_idle(worker)
                sizes = resident_megabytes(worker), compacted_megabytes(worker)
                yield [str(turn // 2), *(f"{size:,.1f}" for size in sizes)]


def resident_megabytes(worker: WorkerProcess) -> float:
    status = Path(f"/proc/{worker.child.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6


def compacted_megabytes(worker: WorkerProcess) -> float:
    latest = {record.key(): len(record) for record in worker.broker.records(f"{worker.app}.state")}
    return sum(latest.values()) / 1e6


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    parts = [options.only] if options.only else PARTS
    with open_bench(options.data) as bench:
        if "streams" in parts:
            print_table(
                "Many streams: a backlog of retail resampled, 1%",
                ["Streams", "Window", "Baskets a CPU second", "Against one stream", "Peak MB"],
                stream_rows(bench),
            )
        if "recovery" in parts:
            print_table(
                f"Recovery from being assigned: retail resampled, window {LARGE_WINDOW:,}, 0.1%",
                ["Changelog MB", "Seconds to ready", "Seconds to a snapshot", "Peak MB"],
                [recovery_row(bench)],
            )
        if "bounds" in parts:
            print_table(
                f"Bounds: window {TURNOVER_WINDOW:,}, 0.1%, with item names that keep changing",
                ["Windows taken", "Resident MB", "Compacted table MB"],
                bounds_rows(bench),
            )


if __name__ == "__main__":
    main()
