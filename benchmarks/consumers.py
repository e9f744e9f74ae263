"""Times what consumers call, on snapshots of real data: encoding, queries, printing and
Reader. The peers are the code that one would write without driftset's."""

import contextlib
import io
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from benchmarks.common import arguments, cpu_seconds, print_table, read_baskets
from driftset import Miner, Reader
from driftset.cli.output import printer
from driftset.kafka.names import TopicNames
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.results.messages import Snapshot
from driftset.settings.output import OutputSettings
from driftset.testing.broker import Broker
from driftset.testing.choice import best_broker

PART_BYTES = 900_000
CASES = [("groceries.csv", 5_000, 0.01), ("retail.dat", 50_000, 0.001), ("chess.dat", 2_000, 0.61)]


@dataclass(frozen=True)
class Case:
    """Two snapshots of a file, a fiftieth of a window apart."""

    name: str
    earlier: Snapshot
    later: Snapshot

    @property
    def title(self) -> str:
        return f"{self.name}, {len(self.later.itemsets):,} itemsets"

    def fresh(self) -> tuple[Snapshot, Snapshot]:
        """The two without the indexes that queries build."""
        earlier, later = (
            replace(s, itemsets=replace(s.itemsets)) for s in (self.earlier, self.later)
        )
        return earlier, later


def load(path: Path, window: int, min_support: float) -> Case:
    baskets, miner = read_baskets(path), Miner(window=window, min_support=min_support)
    snapshots = []
    for end in (window, window + window // 50):
        miner.add_many(baskets[miner.position : end])
        snapshots.append(Snapshot("all", 1, end, None, miner.itemsets()))
    return Case(path.stem, *snapshots)


def ms(work: Callable[[], object]) -> str:
    return f"{1_000 * cpu_seconds(work, 3):,.2f}"


def wire_costs(case: Case) -> dict[str, str]:
    snapshot, counts = case.later, case.later.itemsets.counts
    parts, whole = wire.encode_parts(snapshot, PART_BYTES), wire.encode(snapshot)

    def rows() -> list[dict[str, object]]:
        baskets = snapshot.baskets
        return [{"items": i, "count": n, "support": n / baskets} for i, n in counts.items()]

    def table(message: Any) -> dict[tuple[str, ...], int]:
        return {tuple(row["items"]): row["count"] for row in message["itemsets"]}

    assert table(json.loads(whole)) == counts
    assert wire.decode(*parts) == snapshot
    return {
        "encode in parts": ms(lambda: wire.encode_parts(snapshot, PART_BYTES)),
        "peer: build dicts, then orjson, in one part": ms(lambda: orjson.dumps(rows())),
        "peer: build dicts, then json, in one part": ms(lambda: json.dumps(rows())),
        "decode and join": ms(lambda: wire.decode(*parts)),
        "peer: orjson to a dict": ms(lambda: table(orjson.loads(whole))),
        "peer: json to a dict": ms(lambda: table(json.loads(whole))),
    }


def query_costs(case: Case) -> dict[str, str]:
    itemsets = case.later.itemsets
    asked = list(islice(reversed(itemsets.counts), 100)) * 10
    top = itemsets.at_least(min_count=list(itemsets.counts.values())[:20_000][-1])

    def diff() -> object:
        earlier, later = case.fresh()
        return later.diff(earlier)

    return {
        "first `count`": ms(lambda: case.fresh()[1].count(asked[0])),
        "1,000 more": ms(lambda: list(map(itemsets.count, asked))),
        "`at_least`": ms(lambda: itemsets.at_least(min_count=itemsets.min_count + 1)),
        "`diff`": ms(diff),
        "`expand`": f"{ms(top.expand)} for {len(top):,} to {len(top.expand()):,}",
        "iterate": ms(lambda: list(itemsets)),
        "`to_frame`": ms(itemsets.to_frame),
    }


def display_costs(case: Case) -> dict[str, str]:
    def print_as(**options: Any) -> None:
        sink = io.TextIOWrapper(io.BytesIO())
        with contextlib.redirect_stdout(sink), printer(OutputSettings(**options)) as show:
            show(case.later)

    return {
        "print tables": ms(print_as),
        "print `--json`": ms(lambda: print_as(json=True)),
        "print `--csv`": ms(lambda: print_as(csv=True)),
    }


def reader_costs(case: Case, broker: Broker, backlog: int = 50) -> dict[str, str]:
    names = TopicNames(f"consumers-{case.name}-{time.time_ns()}")
    for topic in (names.itemsets, names.drift, names.mining):
        broker.create_topic(topic)
    with Publisher(broker.connection) as publisher:
        for position in range(backlog):
            snapshot = replace(case.later, position=position)
            for number, part in enumerate(wire.encode_parts(snapshot, PART_BYTES)):
                publisher.send(names.itemsets, part, wire.record_key(snapshot, number))

    def replay() -> None:
        with Reader(broker.address, names.app, start="earliest") as reader:
            assert sum(1 for _ in reader.drain()) == backlog

    start = time.perf_counter()
    with Reader(broker.address, names.app) as reader:
        assert reader.latest() == snapshot
        joined = time.perf_counter() - start
        again = ms(reader.latest)
    return {
        f"connect and `latest` behind {backlog} snapshots, wall time": f"{1_000 * joined:,.0f}",
        "`latest` with nothing new": again,
        "read a snapshot": f"{1_000 * cpu_seconds(replay) / backlog:,.2f}",
    }


def report(title: str, cases: list[Case], measure: Callable[[Case], dict[str, str]]) -> None:
    def rows() -> Iterator[list[str]]:
        columns = [measure(case) for case in cases]
        yield from ([name, *(column[name] for column in columns)] for name in columns[0])

    print_table(title, ["CPU ms", *(case.title for case in cases)], rows())


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    cases = [load(folder / name, window, support) for name, window, support in CASES]
    report("Encoding and decoding a snapshot", cases, wire_costs)
    report("Asking a snapshot", cases, query_costs)
    report("Showing a snapshot", cases, display_costs)
    with best_broker() as broker:
        report(f"Reader, on {broker.description}", cases, lambda case: reader_costs(case, broker))


if __name__ == "__main__":
    main()
