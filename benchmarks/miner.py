"""The miner beside pyfim mining the window again, as CPU time through `Miner`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mean

import fim

from benchmarks.common import (
    Baskets,
    arguments,
    cpu_seconds,
    print_table,
    pyfim_closed,
    read_baskets,
    resampled,
)
from driftset import Miner
from driftset.compilation import compile_kernels

STEP = 1_000
UNLIMITED = 10_000_000
THRESHOLDS = [
    ("retail", 50_000, "0.1%"),
    ("T10I4D100K", 50_000, "0.1%"),
    ("bms2", 50_000, "0.1%"),
    ("mushroom", 4_000, "10%"),
    ("chess", 2_000, "70%"),
    ("retail resampled", 100_000, "0.1%"),
    ("retail resampled", 1_000_000, "0.1%"),
]
AS_READ = ("retail resampled, as read", 1_000_000, "0.1%")
EVERY_ITEMSET = [
    ("retail", 1_000),
    ("retail", 10_000),
    ("mushroom", 1_000),
    ("T10I4D100K", 10_000),
    ("bms2", 10_000),
]

Row = list[object]


@cache
def data_set(folder: Path, name: str, window: int) -> Baskets:
    """At least 20,000 baskets more than the window; a short file goes round again."""
    baskets = read_baskets(folder / f"{name.split()[0]}.dat")
    if "resampled" in name:
        return resampled(baskets, window + 300_000)
    return baskets if len(baskets) >= window + 20_000 else (baskets * 10)[: window + 20_000]


def pyfim_seconds(baskets: Baskets, min_count: int, runs: int = 2) -> float:
    """The faster of FP-growth and Eclat, closed, counting only."""
    return min(
        cpu_seconds(lambda mine=mine: mine(baskets, target="c", supp=-min_count, report="#"), runs)
        for mine in (fim.fpgrowth, fim.eclat)
    )


def check(miner: Miner, window: Baskets) -> None:
    itemsets = miner.itemsets()
    if itemsets.counts != pyfim_closed(window, itemsets.min_count):
        raise SystemExit("driftset and pyfim disagree")


def filled(baskets: Baskets, window: int, **options: object) -> Miner:
    miner = Miner(window=window, max_itemsets=UNLIMITED, **options)
    miner.add_many(baskets[:window])
    assert miner.itemset_count
    return miner


def keep_current(folder: Path, name: str, window: int, support: str) -> Row:
    baskets = data_set(folder, name, window)
    miner = filled(baskets, window, min_support=support)
    ends = range(window + STEP, len(baskets) + 1, STEP)
    steps = [baskets[end - STEP : end] for end in ends]
    counts = []

    def slide() -> None:
        for step in steps:
            miner.add_many(step)
            counts.append(miner.itemset_count)

    ours = cpu_seconds(slide) / len(steps)
    check(miner, baskets[ends[-1] - window : ends[-1]])
    least = miner.settings.threshold(window)
    samples = ends[:: len(ends) // (2 if window > 50_000 else 10)]
    peer = mean(pyfim_seconds(baskets[end - window : end], least) for end in samples)
    label = [name, f"{window:,}", support, f"{mean(counts):,.0f}"]
    return [*label, f"{ours * 1e3:.2f}", f"{peer * 1e3:.1f}", f"{peer / ours:.1f}x"]


def build(folder: Path, name: str, window: int, support: str) -> Row:
    baskets = data_set(folder, name, window)[:window]
    if name.endswith("as read"):  # resampled baskets lie all over the memory, and these in order
        baskets = [" ".join(basket).split() for basket in baskets]
    runs = 2 if window > 100_000 else 7
    ours = cpu_seconds(lambda: filled(baskets, window, min_support=support), runs)
    miner = filled(baskets, window, min_support=support)
    check(miner, baskets)
    peer = pyfim_seconds(baskets, miner.settings.threshold(window), runs)
    taking = cpu_seconds(lambda: Miner(window=window).add_many(baskets), runs)
    label = [name, f"{window:,}", support, f"{taking * 1e3:.1f}"]
    return [*label, f"{ours * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / ours:.1f}x"]


def every_itemset(folder: Path, name: str, window: int) -> Row:
    baskets = data_set(folder, name, window)[: window + (7_000 if name == "mushroom" else 20_000)]
    miner = filled(baskets, window, min_count=1)
    arrivals, counts = baskets[window:], []

    def slide() -> None:
        for basket in arrivals:
            miner.add(basket)
            counts.append(miner.itemset_count)

    ours = cpu_seconds(slide) / len(arrivals)
    check(miner, baskets[-window:])
    starts = range(0, len(arrivals) + 1, len(arrivals) // 4)
    peer = mean(pyfim_seconds(baskets[start : start + window], 1) for start in starts)
    label = [name, f"{window:,}", f"{mean(counts):,.0f}"]
    return [*label, f"{ours * 1e6:.1f}", f"{peer * 1e3:.1f}", f"{peer / ours:,.0f}"]


def tables(folder: Path) -> Iterator[tuple[str, str, list[str], Iterator[Row]]]:
    times = ["driftset, ms", "pyfim, ms", "Ratio"]
    yield (
        "current",
        f"The result current every {STEP:,} baskets",
        ["Data", "Window", "Support", "Itemsets", *times],
        (keep_current(folder, *case) for case in THRESHOLDS),
    )
    yield (
        "bulk",
        "A window from scratch",
        ["Data", "Window", "Support", "`add_many` alone, ms", *times],
        (build(folder, *case) for case in [*THRESHOLDS, AS_READ]),
    )
    yield (
        "each",
        "Every closed itemset, current after each basket",
        ["Data", "Window", "Itemsets", "driftset, µs", "pyfim, ms", "Slides per re-mine"],
        (every_itemset(folder, *case) for case in EVERY_ITEMSET),
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["current", "bulk", "each"])
    options = parser.parse_args()
    compile_kernels()
    for key, title, header, rows in tables(options.data):
        if options.only in (None, key):
            print_table(title, header, rows)


if __name__ == "__main__":
    main()
