"""Times the dashboard's answers over HTTP, while it decodes and takes new snapshots."""

import json
import statistics
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlopen

from benchmarks.common import arguments, print_table, read_baskets
from driftset import Miner
from driftset.dashboard.board import Board
from driftset.dashboard.history import MAX_POINTS
from driftset.dashboard.server import serve_board
from driftset.results import wire
from driftset.results.messages import Change, Drift, Snapshot
from driftset.settings.output import DashboardSettings

REPEATS = 9
Request = tuple[str, dict[str, Any]]


def snapshot_of(path: Path, window: int, min_support: float) -> Snapshot:
    miner = Miner(window=window, min_support=min_support)
    miner.add_many(read_baskets(path)[:window])
    return Snapshot("0", 1, 0, None, miner.itemsets())


def timed(
    snapshot: Snapshot, streams: int, points: int, drifts: int, requests: dict[str, Request]
) -> Iterator[list[str]]:
    """Each stream gets a new snapshot once a second, or as often as they can be taken."""
    board, encoded, stop = Board("benchmark"), wire.encode(snapshot), threading.Event()
    changes = [
        Change(row.items, row.support / 2, row.support, 1e-9) for row in snapshot.itemsets[:10]
    ]
    for name in map(str, range(streams)):
        for n in range(points):
            board.add(replace(snapshot, stream=name, position=n))
        for n in range(drifts):
            board.add(Drift(name, str(n), "scan", n, n, changes))

    def arrive() -> None:
        position, started = points, time.monotonic() - 1
        while not stop.wait(started + 1 - time.monotonic()):
            position, started = position + 1, time.monotonic()
            for name in map(str, range(streams)):
                board.add(replace(wire.decode(encoded), stream=name, position=position))

    def milliseconds(path: str, query: dict[str, Any]) -> float:
        time.sleep(0.3)  # so that requests meet every phase of an arrival
        start = time.perf_counter()
        with urlopen(f"{url}{path}?q={quote(json.dumps(query))}") as answer:
            assert answer.read()
        return 1_000 * (time.perf_counter() - start)

    with serve_board(board, DashboardSettings(listen="127.0.0.1:0")) as url:
        (thread := threading.Thread(target=arrive, daemon=True)).start()
        for title, request in requests.items():
            _, *times = (milliseconds(*request) for _ in range(1 + REPEATS))
            yield [title, f"{statistics.median(times):,.0f}", f"{max(times):,.0f}"]
        stop.set()
        thread.join()


def main(data: Path) -> None:
    header = ["Request", "Median ms", "Longest ms"]
    large, one = snapshot_of(data / "chess.dat", 2_000, 0.61), {"stream": "0"}
    [item, *_] = large.itemsets[100].items
    requests: dict[str, Request] = {
        "Status, chart and drifts": ("view", one),
        "Itemsets": ("table", one),
        "A search, sorted": ("table", one | {"search": item, "sort": "items"}),
        "Companions": ("table", one | {"table": "companions", "items": [item]}),
        "Rules": ("table", one | {"table": "rules"}),
        "Download of the itemsets": ("download", one),
    }
    title = f"{len(large.itemsets):,} itemsets and 1,000 drifts"
    print_table(title, header, timed(large, 1, MAX_POINTS, 1_000, requests))

    small = snapshot_of(data / "groceries.csv", 5_000, 0.01)
    requests = {
        "Status and the latest drifts": ("view", {}),
        "The table of streams": ("table", {"table": "streams"}),
        "One stream": ("view", one),
    }
    title = f"1,000 streams of {len(small.itemsets):,} itemsets and 20 drifts"
    print_table(title, header, timed(small, 1_000, 4, 20, requests))


if __name__ == "__main__":
    main(arguments(__doc__).parse_args().data)
