"""The miner on shapes of input that it was not tuned on, as CPU time through `Miner`."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import Baskets, arguments, cpu_seconds, print_table, read_baskets, resampled
from benchmarks.miner import check, pyfim_seconds
from driftset import Miner
from driftset.baskets.synthetic import quest_stream
from driftset.compilation import compile_kernels
from driftset.settings.synthetic import SyntheticSettings


class Shape(NamedTuple):
    name: str
    baskets: Baskets
    options: dict[str, Any]
    step: int = 1_000
    times: list[float] | None = None


def shapes(folder: Path) -> Iterator[Shape]:
    chance = random.Random(0)
    retail, chess = read_baskets(folder / "retail.dat"), read_baskets(folder / "chess.dat")
    sparse = {"window": 50_000, "min_support": "0.1%"}
    yield Shape("groceries, default options", read_baskets(folder / "groceries.csv") * 3, {})
    yield Shape("retail, default options, each basket", retail[:30_000], {}, step=1)
    yield Shape("retail, the first window fills", retail[:50_000], sparse | {"min_count": 5})

    renamed = [[f"new {item}" for item in basket] for basket in resampled(retail, 60_000, 1)]
    yield Shape("retail, all names turn over", resampled(retail, 60_000) + renamed, sparse)

    times = [n + chance.uniform(-500, 500) for n in range(len(retail))]
    timed = {"window": "50000s", "min_support": "0.1%", "min_count": 5}
    yield Shape("retail, a time window out of order", retail, timed, times=times)

    quest = SyntheticSettings(basket_size=20, pattern_size=6, patterns=500, catalog_size=1_000)
    generated = list(map(list, islice(quest_stream(quest, seed=1), 60_000)))
    yield Shape("Quest T20 I6 with switches", generated, {"window": 20_000, "min_support": "1%"})

    events = [
        [
            f"{field}={int(values * chance.random() ** 3)}"
            for field, values in enumerate(range(2, 20, 2))
        ]
        for _ in range(200_000)
    ]
    yield Shape("Events of 9 fields", events, {"window": 100_000, "min_support": "0.5%"})

    names = [str(n) for n in range(50_000)]
    long = [chance.sample(names, 1_000) for _ in range(3_000)]
    yield Shape("Baskets of 1,000 items", long, {"window": 1_000, "min_count": 25})
    yield Shape("retail, floor 1, limited", retail[:30_000], {"min_count": 1})
    yield Shape("chess, default options, limited", chess * 4, {})


def measure(shape: Shape) -> list[object]:
    miner, baskets, counts = Miner(**shape.options), shape.baskets, []

    def take() -> None:
        for start in range(0, len(baskets), shape.step):
            if shape.step == 1:
                miner.add(baskets[start])
            else:
                span = slice(start, start + shape.step)
                miner.add_many(baskets[span], shape.times and shape.times[span])
            counts.append(miner.itemset_count)

    step = cpu_seconds(take) / len(counts)
    listing = cpu_seconds(miner.itemsets)
    window = list(map(list, miner.baskets()))
    check(miner, window)
    peer = pyfim_seconds(window, miner.itemsets().min_count)
    figures = [f"{seconds * 1e3:.3g}" for seconds in (step, peer)]
    return [shape.name, f"{counts[-1]:,}", *figures, f"{peer / step:.1f}x", f"{listing * 1e3:.1f}"]


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    compile_kernels()
    header = ["Input", "Itemsets", "driftset, ms", "pyfim, ms", "Ratio", "`itemsets()`, ms"]
    title = "The result current every 1,000 baskets, from an empty window on"
    print_table(title, header, map(measure, shapes(folder)))


if __name__ == "__main__":
    main()
