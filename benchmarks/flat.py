"""What --related and --rows cost the worker on Apache Kafka, and how fast `Recommender` answers.

Needs Linux, Java and Maven.
"""

import json
import random
import time
from collections.abc import Iterator

from benchmarks.common import arguments, cpu_seconds, print_table
from benchmarks.worker import SUPPORT, WINDOW, Bench, cpu_once_idle, open_bench, snapshot_at
from driftset import Recommender
from driftset.kafka.publisher import Publisher

TRICKLE = 30  # baskets, one a second
RUNS = 2
OPTIONS = {"Neither": {}, "--related 20": {"related": 20}, "--rows": {"rows": True}}


def backlog_rows(bench: Bench) -> Iterator[list[str]]:
    runs = [[bench.worker_rate(**options) for options in OPTIONS.values()] for _ in range(RUNS)]
    rates = list(map(max, zip(*runs, strict=True)))
    for name, rate in zip(OPTIONS, rates, strict=True):
        yield [name, f"{1e6 / rate:.1f}", f"{rates[0] / rate - 1:+.0%}"]


def trickle(bench: Bench) -> None:
    """A worker with both options beside one with neither, fed the same baskets at the same time."""
    with bench.worker() as plain, bench.worker(related=20, rows=True) as worker:
        bench.feed(plain.wait_ready().topic, bench.retail[:WINDOW])
        bench.feed(worker.wait_ready().topic, bench.retail[:WINDOW])
        both = plain, worker
        for each in both:
            snapshot_at(each, WINDOW)
        cpu, start = list(map(cpu_once_idle, both)), time.time() * 1_000
        with Publisher(bench.kafka.connection) as publisher:
            for basket in bench.retail[WINDOW : WINDOW + TRICKLE]:
                for each in both:
                    publisher.send(each.topic, json.dumps(basket).encode())
                time.sleep(1)
        for each in both:
            snapshot_at(each, WINDOW + TRICKLE)
        used = [1e3 * (cpu_once_idle(w) - was) / TRICKLE for w, was in zip(both, cpu, strict=True)]

        def row(suffix: str) -> list[str]:
            records = bench.kafka.records(f"{worker.app}.{suffix}")
            new = [record for record in records if record.timestamp()[1] >= start]
            size = sum(len(record.key()) + len(record.value() or b"") for record in new)
            return [f"APP.{suffix}", f"{len(new) / TRICKLE:,.1f}", f"{size / TRICKLE:,.0f}"]

        print_table(
            "Written for each basket at one a second, before compression",
            ["Topic", "Records", "Bytes"],
            map(row, ["itemsets", "rows", "related"]),
        )
        print(f"\nCPU ms a basket: {used[0]:.0f} with neither option, {used[1]:.0f} with both.")
        print(f"Recommender answers a cart of three in {cart_time(bench, worker.app):.0f} µs.")


def cart_time(bench: Bench, app: str) -> float:
    draw = random.Random(0)
    carts = [draw.sample(basket, 3) for basket in bench.retail[WINDOW:] if len(basket) > 2]
    with Recommender(bench.kafka.address, app=app) as shop:
        return 1e6 * cpu_seconds(lambda: all(map(shop.recommend, carts)), 3) / len(carts)


def main() -> None:
    with open_bench(arguments(__doc__).parse_args().data) as bench:
        print_table(
            f"On a backlog: retail repeated, window {WINDOW:,}, {SUPPORT}",
            ["Option", "CPU µs a basket", "More"],
            backlog_rows(bench),
        )
        trickle(bench)


if __name__ == "__main__":
    main()
