"""Order lines, sessions and views in the whole worker, on Apache Kafka. Needs Linux and Maven."""

import csv
import gzip
import json
import subprocess
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from benchmarks.common import arguments, print_table
from benchmarks.worker import Bench, cpu_once_idle, open_bench, peak_megabytes
from driftset.arrays import Floats
from driftset.kafka.publisher import Publisher
from driftset.testing.worker import DRIFTSET, WorkerProcess

PARTITIONS = 12
WARM_UP = 20_000
EVERY, HOUR = 1_000, 3_600_000
SESSIONS, VIEWS_A_SESSION = 1_000_000, 3
LINES = 'basket = "InvoiceNo"\nitems = "StockCode"\ntime = "InvoiceDate"\n'
BY_COUNTRY = '[views.overall]\n[views.country]\nstream = "Country"\n'
EACH_VIEW = {
    "30 days": '[views.month]\nwindow = "30d"\n',
    "7 days": '[views.week]\nwindow = "7d"\n',
    "30 days, per country": '[views.country-month]\nstream = "Country"\nwindow = "30d"\n',
    "7 days, per country": '[views.country-week]\nstream = "Country"\nwindow = "7d"\n',
}
ONE_VIEW, FOUR_VIEWS = EACH_VIEW["30 days"], "".join(EACH_VIEW.values())

Json = dict[str, Any]
Counts = dict[tuple[str, ...], int]


@dataclass
class Lines:
    bench: Bench
    file: Path

    def __post_init__(self) -> None:
        with gzip.open(self.file, "rt", newline="") as text:
            self.values = list(map(orjson.dumps, csv.DictReader(text)))

    def worker(self, config: str, role: str = "all") -> WorkerProcess:
        app, folder = uuid.uuid4().hex, self.bench.folder
        (folder / "driftset.toml").write_text(config)
        self.bench.kafka.create_topic(f"{app}.transactions", PARTITIONS)
        options = {"config": folder / "driftset.toml", "interval": "1s", "session_timeout": "60s"}
        return WorkerProcess(self.bench.kafka, app, folder, role=role, **options)

    def feed(
        self, worker: WorkerProcess, values: Iterable[bytes], first_timestamp: int = 0
    ) -> None:
        """In turn, so the lines of one order lie on all partitions."""
        with Publisher(self.bench.kafka.connection) as publisher:
            for number, value in enumerate(values):
                timestamp = first_timestamp and first_timestamp + number
                publisher.send(worker.topic, value, None, number % PARTITIONS, timestamp=timestamp)

    def mine(self, *flags: str) -> list[Json]:
        """What `driftset mine` prints under the last worker's options."""
        config = ["--config", self.bench.folder / "driftset.toml", *flags]
        command = [*DRIFTSET, "mine", self.file, "--json", *config]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return list(map(json.loads, output.splitlines()))

    def mined(self) -> dict[str, tuple[int, Counts]]:
        """Each stream's last snapshot."""
        return {m["stream"]: (m["position"], counts_of(m)) for m in self.mine("--detector", "off")}

    def run(self, views: str, role: str) -> tuple[float, int, int]:
        """Lines a CPU second on a backlog, the streams, and how many end as `mine` says."""
        with self.worker(LINES + views, role) as worker:
            expected = self.mined()
            self.feed(worker.wait_ready(), self.values[:WARM_UP])
            await_metric(worker, "records", WARM_UP)
            before = cpu_once_idle(worker)
            worker.pause()
            self.feed(worker, self.values[WARM_UP:])
            worker.resume()
            await_metric(worker, "baskets", sum(position for position, _ in expected.values()))
            rate = (len(self.values) - WARM_UP) / (cpu_once_idle(worker) - before)
            assert worker.stop() == 0  # which publishes what is still due
            with worker.reader() as reader:
                found = {stream: reader.latest(stream, wait=30) for stream in expected}
        same = sum(s and (s.position, s.itemsets.counts) == expected[n] for n, s in found.items())
        return rate, len(expected), same

    def rate_rows(self, rounds: int) -> Iterator[list[object]]:
        """The cases take turns. Ratios are taken within a round, as a machine's pace drifts."""
        cases = {"None": "", **EACH_VIEW, "Those four together": FOUR_VIEWS}
        runs = [[self.checked_run(views) for views in cases.values()] for _ in range(rounds)]
        rates, streams = np.transpose(runs)
        costs = 1 / rates
        for name, counts, rate, cost in zip(cases, streams, rates, costs, strict=True):
            ratios = (spread(cost / one, ".2f") for one in (costs[1], costs[1:-1].mean(axis=0)))
            yield [name, f"{counts[0]:.0f}", spread(rate, ",.0f"), *ratios]

    def checked_run(self, views: str) -> tuple[float, int]:
        rate, streams, same = self.run(views, "all")
        if same < streams:
            raise SystemExit(f"{streams - same} streams differ from `mine` under {views!r}")
        return rate, streams

    def agreement_row(self, name: str, views: str) -> list[object]:
        """Every message, with the lines a millisecond apart so that their order is the file's."""
        with self.worker(f"every = {EVERY}\n{LINES}{views}") as worker:
            printed = self.mine()
            self.feed(
                worker.wait_ready(), self.values, first_timestamp=time.time_ns() // 10**6 - HOUR
            )
            ends = {m["stream"]: m["position"] for m in printed if m["type"] == "snapshot"}
            await_metric(worker, "baskets", sum(ends.values()))
            cpu_once_idle(worker)
            assert worker.stop() == 0
            topics = (f"{worker.app}.{topic}" for topic in ("itemsets", "drift", "mining"))
            records = (r.value() for topic in topics for r in self.bench.kafka.records(topic))
            published = answers(map(json.loads, filter(None, records)))
        expected = answers(printed)
        if wrong := [key for key, answer in expected.items() if published.get(key) != answer]:
            raise SystemExit(f"{name}: these messages differ from `mine`: {wrong}")
        kinds = Counter(kind for kind, *_ in expected)
        return [name, kinds["snapshot"], kinds["drift"], kinds["mining"]]

    def session_row(self) -> list[str]:
        """Every session is open throughout, as each round has a view of each."""
        views = (
            orjson.dumps({"visitor": f"visitor-{n:012}", "page": f"/p/{(n * 7 + turn) % 5_000}"})
            for turn in range(VIEWS_A_SESSION)
            for n in range(SESSIONS)
        )
        config = 'basket = "visitor"\nitems = "page"\nsession-gap = "30m"\nbasket-wait = "30m"'
        with self.worker(config) as worker:
            ready, before = peak_megabytes(worker.wait_ready()), cpu_once_idle(worker)
            self.feed(worker, views)
            await_metric(worker, "records", SESSIONS * VIEWS_A_SESSION)
            rate = SESSIONS * VIEWS_A_SESSION / (cpu_once_idle(worker) - before)
            if (found := worker.metric("driftset_open_baskets")) != SESSIONS:
                raise SystemExit(f"{found} sessions are open")
            peak = peak_megabytes(worker)
            worker.stop()
            worker.start().wait_ready()
            return [
                f"{n:,.0f}" for n in (ready, peak - ready, peak_megabytes(worker) - ready, rate)
            ]


def spread(figures: Floats, form: str) -> str:
    """The median and the range."""
    least, median, most = np.percentile(figures, [0, 50, 100])
    return f"{median:{form}} ({least:{form}} to {most:{form}})"


def counts_of(snapshot: Json) -> Counts:
    return {tuple(row["items"]): row["count"] for row in snapshot["itemsets"]}


def answers(messages: Iterable[Json]) -> dict[tuple[object, ...], dict[Any, Any]]:
    """Itemsets, changes and causes, by the message's kind and place. Parts are joined."""
    found: defaultdict[tuple[object, ...], dict[Any, Any]] = defaultdict(dict)
    for message in messages:
        names = "type", "stream", "position", "revision", "trigger", "end"
        answer = found[tuple(map(message.get, names))]
        if message["type"] == "snapshot":
            answer |= counts_of(message)
        else:
            answer |= {
                tuple(row["items"]): row for row in message.get("changes") or message["causes"]
            }
    return found


def await_metric(worker: WorkerProcess, name: str, least: int) -> None:
    def reached() -> bool:
        if worker.metric("driftset_dead_letters_total"):
            raise SystemExit(f"good records became dead letters:\n{worker.log}")
        if not (done := worker.metric(f"driftset_{name}_total") >= least):
            time.sleep(1)  # the worker pays for each request
        return done

    worker.wait_until(reached, name, 600)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["lines", "agreement", "sessions"])
    parser.add_argument("--rounds", type=int, default=5, help="of the part `lines`")
    options = parser.parse_args()
    with open_bench(options.data) as bench:
        lines = Lines(bench, options.data / "online_retail.csv.gz")
        if options.only in (None, "lines"):
            print_table(
                f"Online Retail as {len(lines.values):,} records on {PARTITIONS} partitions",
                [
                    "Views",
                    "Streams",
                    "Lines a CPU second",
                    "CPU against 30 days",
                    "Against the mean of the four",
                ],
                lines.rate_rows(options.rounds),
            )
        if options.only in (None, "agreement"):
            print_table(
                f"Messages, each as in `mine`, with --every {EVERY}",
                ["Views", "Snapshots", "Drift events", "Causes of a search"],
                [lines.agreement_row("Overall and per country", BY_COUNTRY)],
            )
        if options.only in (None, "sessions"):
            print_table(
                f"{SESSIONS:,} open sessions of {VIEWS_A_SESSION} page views",
                ["MB when ready", "MB more at the peak", "After a restart", "Views a CPU second"],
                [lines.session_row()],
            )


if __name__ == "__main__":
    main()
