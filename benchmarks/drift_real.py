"""The scan on real streams in their real order, and on incidents planted in them.

Real streams have no labels, so an event is judged by what the stream does afterwards. It is borne
out if its first itemset, in the 1,000 baskets after the alarm, still differs from the 1,000 before
the change: the same way, by two standard errors and by a quarter. A lasting move is an item that
changes fourfold between two blocks of 1,000 baskets, touches 4% and holds each level for two
blocks. It is named if an event within 2,000 baskets lists it.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.common import arguments, print_table, read_baskets
from benchmarks.planted import (
    COHORT,
    INCIDENT,
    holding,
    masked_incident,
    monitored,
    with_cohort,
    with_repeats,
)
from driftset.batch import Batch
from driftset.results.messages import Drift

SPAN = 1_000
PARTS = 5

Row = list[object]


def is_borne_out(event: Drift, baskets: Batch) -> bool:
    cause, start, end = event.changes[0], event.change_position, event.position
    sides = [(max(start - SPAN, 0), start), (end, min(end + SPAN, len(baskets)))]
    if cause.support_after <= cause.support_before:
        sides.reverse()
    sizes = np.array([last - first for first, last in sides])
    if sizes.min() < 100:
        return False
    held = (holding(baskets.slice(*side), cause.items) for side in sides)
    # The median of the parts is not moved by a burst.
    low, high = (np.median(h[: len(h) - len(h) % PARTS].reshape(PARTS, -1).mean(1)) for h in held)
    middle = (low + high) / 2
    return (
        high - low > 2 * np.sqrt(middle * (1 - middle) * (1 / sizes).sum()) and high >= 1.25 * low
    )


def lasting_moves(baskets: Batch) -> list[tuple[int, str]]:
    blocks = np.split(baskets.codes, baskets.offsets[SPAN::SPAN])[:-1]
    counts = np.array([np.bincount(block, minlength=len(baskets.names)) for block in blocks])
    least, most = np.minimum(counts[:-1], counts[1:]), np.maximum(counts[:-1], counts[1:])
    bar = np.maximum(4 * most, 0.04 * SPAN)
    moved = (least[2:] >= bar[:-2]) | (least[:-2] >= bar[2:])
    return [((block + 2) * SPAN, baskets.names[item]) for block, item in np.argwhere(moved)]


def scored(name: str, baskets: Batch) -> Row:
    start = time.process_time()
    events, _ = monitored(baskets)
    cost = (time.process_time() - start) / len(baskets) * 1e6
    listed = [(e.position, {item for c in e.changes for item in c.items}) for e in events]
    moves = lasting_moves(baskets)
    named = sum(
        any(abs(at - p) <= 2 * SPAN and i in items for p, items in listed) for at, i in moves
    )
    ends = sum(event.resolves is not None for event in events)
    unfounded = sum(not is_borne_out(event, baskets) for event in events)
    return [name, len(events), ends, unfounded, f"{named} of {len(moves)}", f"{cost:.1f}"]


def milliseconds(times: pd.Series) -> np.ndarray:
    return pd.to_datetime(times, utc=True).dt.as_unit("ms").astype(np.int64).to_numpy()


def records(table: pd.DataFrame, fields: str) -> Batch:
    columns = [f"{field}=" + table[field] for field in fields.split(", ")]
    return replace(Batch.of(list(zip(*columns, strict=True))), times=milliseconds(table.time))


def orders(table: pd.DataFrame, key: str | list[str], item: str, when: pd.Series) -> Batch:
    groups = table.assign(when=milliseconds(when)).groupby(key, sort=False)
    baskets = Batch.of([sorted(set(items)) for items in groups[item].agg(list)])
    return replace(baskets, times=groups.when.first().to_numpy())


def from_file(path: Path) -> Batch:
    return Batch.of([sorted(set(basket)) for basket in read_baskets(path)])


def backwards(baskets: Batch) -> Batch:
    return replace(baskets.take(np.arange(len(baskets))[::-1]), times=None)


def real_streams(data: Path, nasa: pd.DataFrame, flights: pd.DataFrame) -> Iterator[Row]:
    shop = pd.read_csv(data / "online_retail.csv.gz", dtype=str)
    streams = {
        "nasa: client, method, url, status": records(nasa, "client, method, url, status"),
        "flights: carrier, origin, dest": records(flights, "carrier, origin, dest"),
        "online_retail": orders(shop, "InvoiceNo", "StockCode", shop.InvoiceDate),
        "retail": from_file(data / "retail.dat"),
        "bms2": from_file(data / "bms2.dat"),
    }
    yield from (scored(name, baskets) for name, baskets in streams.items())
    # The scan was not developed on any of these.
    yield from (
        scored(f"{name.split(':')[0]} backwards", backwards(b)) for name, b in streams.items()
    )
    yield scored("nasa: url, status, bytes", records(nasa, "url, status, bytes"))
    yield scored("flights: carrier, dest, status", records(flights, "carrier, dest, status"))
    yield scored("flights from JFK", records(flights[flights.origin == "JFK"], "carrier, dest"))
    for name, rows in shop.groupby(shop.Country.eq("United Kingdom")):
        baskets = orders(rows, "InvoiceNo", "StockCode", rows.InvoiceDate)
        yield scored(f"online_retail {'in' if name else 'outside'} the UK", baskets)
    visits = pd.read_csv(data / "Groceries_dataset.csv", dtype=str)
    visits = visits.assign(day=pd.to_datetime(visits.Date, dayfirst=True)).sort_values(
        "day", kind="stable"
    )
    baskets = orders(visits, ["Member_number", "day"], "itemDescription", visits.day)
    yield scored("Groceries_dataset by date", baskets)


def without_drift(groceries: Batch, seeds: int) -> Iterator[Row]:
    for name, times, share in ("Each three times", 3, 1), ("One in 1,000 twenty times", 20, 0.001):
        streams = (
            with_repeats(groceries, 100_000, n, times=times, share=share) for n in range(seeds)
        )
        counts = [len(monitored(baskets)[0]) for baskets in streams]
        yield [name, sum(counts), max(counts)]


def masked(seeds: int) -> Iterator[Row]:
    runs = [monitored(masked_incident(seed))[0] for seed in range(seeds)]
    right = [[e for e in events if "status=500" in e.changes[0].items] for events in runs]
    delays = [events[0].position - 10_000 for events in right if events]
    yield [len(delays), f"{median(delays):,.0f}", sum(map(len, runs)) - len(delays)]


def cohorts(log: Batch, seeds: int) -> Iterator[Row]:
    for factor, failing in (5, 0), (25, 0), (25, 10), (1, 0), (1, 1), (1, 10):
        delays, exact, resolved, others = [], 0, 0, 0
        for seed in range(seeds):
            start = 12_000 + 37 * seed
            events, _ = monitored(
                with_cohort(log, seed, factor=factor, start=start, failing=failing)
            )
            others += len(events)
            during = (e for e in events if 0 < e.position - start <= INCIDENT and not e.resolves)
            if factor > 1 and (found := next(during, None)):
                ended = any(
                    e.resolves == found.id and e.position > start + INCIDENT for e in events
                )
                delays.append(found.position - start)
                exact += found.changes[0].items == COHORT
                resolved, others = resolved + ended, others - 1 - ended
        wait = f"{median(delays):,.0f}" if delays else "-"
        yield [factor, failing, len(delays), wait, exact, resolved, others]


def cancellations(flights: pd.DataFrame) -> Iterator[Row]:
    cancelled = flights.status.eq("cancelled").to_numpy()
    baskets = replace(records(flights, "carrier, origin, dest"), targets=cancelled)
    for event in monitored(baskets)[0]:
        cause = event.changes[0]
        times = (f"{moment:%d %b %H:%M}" for moment in (event.change_time, event.time))
        rates = f"{cause.rate_before:.1%}", f"{cause.rate_after:.1%}"
        yield [*times, "yes" * bool(event.resolves), ", ".join(cause.items) or "all", *rates]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    data, seeds = options.data, options.seeds
    nasa, flights = (pd.read_csv(data / f"{n}.csv.gz", dtype=str) for n in ("nasa", "flights"))
    monitored(masked_incident(0))  # loads the kernels

    header = [
        "Stream",
        "Events",
        "Resolving",
        "Not borne out",
        "Lasting moves named",
        "µs a basket",
    ]
    print_table("Real streams", header, real_streams(data, nasa, flights))
    header = ["Baskets", f"Events in {seeds} runs", "Most in one"]
    rows = without_drift(from_file(data / "groceries.csv"), seeds)
    print_table("100,000 groceries without drift", header, rows)
    print_table("The masked incident", ["Found", "Median delay", "Other events"], masked(seeds))
    header = ["Factor", "Failing clients", "Found", "Median delay", "Named", "Resolved", "Others"]
    rows = cohorts(records(nasa, "client, method, url"), seeds)
    print_table(f"A cohort planted in nasa, {seeds} runs", header, rows)
    header = ["Began (UTC)", "Noticed", "Resolves", "Cause", "Rate before", "Rate after"]
    print_table("Cancelled flights", header, cancellations(flights))


if __name__ == "__main__":
    main()
