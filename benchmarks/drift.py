"""False alarms, delays and cost of the scan, beside the paper's rule and river's ADWIN per item.

ADWIN is slow, so it gets less work. On stationary streams it watches the 100 most popular items of
shorter streams. On a changing stream it watches up to five items that are known to change, which
flatters it: the other items' alarms are not counted.
"""

import time
import tracemalloc
from collections.abc import Callable, Collection, Iterator
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np
from river.drift import ADWIN

from benchmarks.common import arguments, cpu_seconds, print_table, pyfim_closed, read_baskets
from benchmarks.planted import Planted, Stream, holding, monitored, paper_stream
from driftset import Pipeline
from driftset.batch import Batch
from driftset.genetic.search import run_job
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings

SOURCES = ("groceries.csv", "mushroom.dat", "retail.dat")
DETECTORS = ("scan", "items", "ADWIN")
STATIONARY_BASKETS = {"scan": 200_000, "items": 50_000, "ADWIN": 10_000}
CALM, AFTERMATH = 20_000, 15_000
PAPER = {"window": 100, "min_support": "0.25", "min_confidence": "0.5"}

Row = list[object]


class Event(NamedTuple):
    position: int
    named: list[tuple[str, ...]]


def replace_twice(stream: Stream, position: int) -> None:
    stream.replace(position)
    stream.replace(position + 2_000)


CHANGES: dict[str, Callable[[Stream, int], None]] = {
    "popular item replaced": Stream.replace,
    "new bundle in 2%": Stream.bundle,
    "five items become independent": Stream.separate,
    "replaced over 10,000": partial(Stream.replace, ramp=10_000),
    "new concept over 10,000": partial(Stream.reshuffle, ramp=10_000),
    "second change 2,000 later": replace_twice,
}


def events_of(detector: str, baskets: Batch, watched: Collection[str]) -> list[Event]:
    if detector != "ADWIN":
        events, _ = monitored(baskets, detector=detector)
        firing = (each for each in events if each.resolves is None)
        return [Event(each.position, [change.items for change in each.changes]) for each in firing]
    alarms = []
    for item in watched:
        adwin = ADWIN()
        for row, held in enumerate(holding(baskets, [item]).tolist()):
            adwin.update(held)
            if adwin.drift_detected:
                alarms.append(Event(row + 1, [(item,)]))
    return sorted(alarms)


def false_alarms(sources: dict[str, Batch], seeds: int, detectors: list[str]) -> Iterator[Row]:
    for name, source in sources.items():
        popular = [source.names[item] for item in np.bincount(source.codes).argsort()[-100:]]
        for detector in detectors:
            alarms, seconds, length = 0, 0.0, STATIONARY_BASKETS[detector]
            for seed in range(seeds):
                rows = np.random.default_rng(seed).integers(len(source), size=length)
                baskets = source.take(rows)
                start = time.process_time()
                alarms += len(events_of(detector, baskets, popular))
                seconds += time.process_time() - start
            millions = seeds * length / 1e6
            rate, cost = f"{alarms / millions:,.2f}", f"{seconds / millions:.1f}"
            yield [name, detector, f"{millions:g}", f"{alarms:,}", rate, cost]


def first_naming(events: list[Event], change: Planted) -> Event | None:
    later = (event for event in events if event.position > change.position)
    return next((e for e in later if any(change.items.intersection(i) for i in e.named)), None)


def delays(source: Batch, seeds: int, detectors: list[str]) -> Iterator[Row]:
    for name, plant in CHANGES.items():
        waits: dict[str, list[int]] = {detector: [] for detector in detectors}
        exact, right = dict.fromkeys(detectors, 0), dict.fromkeys(detectors, 0)
        for seed in range(seeds):
            stream = Stream(source, CALM + AFTERMATH, 1_000 + seed)
            plant(stream, CALM + 13 * seed % 2_000)
            baskets, change = stream.baskets(), stream.planted[-1]
            for detector in detectors:
                events = events_of(detector, baskets, sorted(change.items)[:5])
                exact[detector] += len(events) == len(stream.planted)
                if found := first_naming(events, change):
                    waits[detector].append(found.position - change.position)
                    right[detector] += not change.items.isdisjoint(found.named[0])
        for detector, waited in waits.items():
            wait = f"{median(waited):,.0f}" if waited else "-"
            judged = [exact[detector], right[detector]] if detector != "ADWIN" else ["-", "-"]
            yield [name, detector, len(waited), wait, *judged]


def paper_set_up(seeds: int) -> Iterator[Row]:
    mining = MiningSettings(**PAPER)
    for every in (1_000, 2_000):
        for detector in ("scan", "items"):
            waits, events_in_all, wanted, found = [], 0, 0, 0
            for seed in range(seeds):
                baskets, files = paper_stream(every, 6, seed)
                events, jobs = monitored(baskets, detector=detector, **PAPER)
                events_in_all += sum(event.resolves is None for event in events)
                for index, file in enumerate(files):
                    start, end = index * every, (index + 1) * every
                    alarms = [e.position - start for e in events if start < e.position <= end]
                    waits += alarms[:1] if index else []
                    itemsets = {items for items in pyfim_closed(file * 5, 13) if len(items) > 1}
                    wanted += len(itemsets)
                    settled = [j for j in jobs if start < j.end <= end and j.trigger != "drift"]
                    if settled and (mined := run_job(settled[-1], mining, GeneticSettings())):
                        found += len(itemsets & {itemset.items for itemset in mined.itemsets})
            switches = f"{len(waits)} of {5 * seeds}"
            yield [every, detector, switches, median(waits), events_in_all, f"{found} of {wanted}"]


def small_streams(sources: dict[str, Batch]) -> Iterator[Row]:
    for name, source in sources.items():
        baskets = Stream(source, 20_000, 0).baskets()
        calls = [baskets.slice(row, row + 20) for row in range(0, len(baskets), 20)]
        for window in (100, 1_000, 10_000):
            run = partial(peak_of_calls, calls, MiningSettings(window=window))
            seconds = cpu_seconds(run, repeats=2)
            tracemalloc.start()
            peak = run()
            tracemalloc.stop()
            yield [name, f"{window:,}", f"{seconds / len(calls) * 1e6:.0f}", f"{peak / 1e3:,.0f}"]


def peak_of_calls(calls: list[Batch], mining: MiningSettings) -> int:
    """The most memory held between calls, if it is being traced."""
    pipeline, peak = Pipeline(mining), 0
    for batch in calls:
        pipeline.add(batch)
        peak = max(peak, tracemalloc.get_traced_memory()[0])
    return peak


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--detectors", nargs="+", choices=DETECTORS, default=DETECTORS)
    options = parser.parse_args()
    seeds, detectors = options.seeds, options.detectors
    sources = {
        name: Batch.of([sorted(set(basket)) for basket in read_baskets(options.data / name)])
        for name in SOURCES
    }
    for detector in ("scan", "items"):  # compiles the kernels
        monitored(paper_stream(1_000, 2, 0)[0], detector=detector)

    header = ["Data", "Detector", "Million baskets", "Alarms", "Per million", "µs a basket"]
    rows = false_alarms(sources, seeds, detectors)
    print_table("Stationary streams, window 10,000", header, rows)
    header = ["Change", "Detector", "Found", "Median delay", "One event each", "First change true"]
    for name, source in sources.items():
        rows = delays(source, seeds, detectors)
        print_table(f"{name} resampled, window 10,000, {seeds} runs", header, rows)
    header = ["Switch every", "Detector", "Found", "Median delay", "Events", "Itemsets by the GA"]
    print_table("The paper's set-up", header, paper_set_up(seeds))
    header = ["Data", "Window", "µs a call", "Most kB held"]
    print_table("The window and the scan, 20 baskets a call", header, small_streams(sources))


if __name__ == "__main__":
    main()
