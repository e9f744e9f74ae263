"""What the benchmarks share: data, the pyfim oracle, timing and tables."""

import argparse
import gc
import random
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import fim

Baskets = list[list[str]]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    return parser


def read_baskets(path: Path) -> Baskets:
    """A `.dat` file of whitespace-separated items, or a `.csv` file with a basket a line."""
    separator = "," if path.suffix == ".csv" else None
    lines = filter(str.strip, path.read_text().splitlines())
    return [[item.strip() for item in line.split(separator)] for line in lines]


def resampled(baskets: Baskets, size: int, seed: int = 0) -> Baskets:
    return random.Random(seed).choices(baskets, k=size)


def pyfim_closed(baskets: Iterable[Sequence[str]], min_count: int) -> dict[tuple[str, ...], int]:
    """The closed itemsets by pyfim. Without an empty basket it omits the one common to all."""
    found = fim.fpgrowth([*baskets, []], target="c", supp=-min_count, report="a")
    return {tuple(sorted(items)): count for items, count in found if items}


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time of some runs. No run pays for scanning the benchmark's own data."""
    gc.collect()
    gc.freeze()
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    gc.unfreeze()
    return best


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
