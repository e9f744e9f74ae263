"""Recommendations beside the best simple models: how often they hit, and how long a cart takes.

A window is filled. From each of the next 1,500 baskets of two or more items one item is hidden and
up to three others are shown, in three draws. A hit is the hidden item among ten recommendations.
"""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.common import Baskets, arguments, cpu_seconds, print_table, read_baskets
from driftset import Miner
from driftset.batch import Batch

TESTED, DRAWS, SHOWN, RANKED = 1_500, 3, 3, 10
NEIGHBOURS, COSINE_SHRINKAGE = 50, 20
EASE_ITEMS, EASE_PENALTIES = 3_600, (50, 500)
# Data set, first basket, window. The first two groups were used to choose the model's constants.
CASES = {
    "Shops": [("online_retail", 4_000, 10_000), ("retail", 0, 50_000), ("groceries", 0, 8_000)],
    "Other data": [
        ("bms2", 0, 50_000),
        ("Groceries_dataset", 0, 10_000),
        ("T10I4D100K", 0, 10_000),
    ],
    "Stretches that had no part in choosing the model": [
        ("online_retail", 0, 4_000),
        ("retail", 55_000, 10_000),
        ("bms2", 60_000, 10_000),
    ],
}
MODELS = ["Popular", "Cosine", "Weighted confidence", "EASE", "driftset"]

Model = Callable[[list[str]], list[str]]


def orders(folder: Path, month: str = "") -> Baskets:
    """online_retail without its credit notes."""
    rows = pd.read_csv(folder / "online_retail.csv.gz", dtype=str)
    rows = rows[~rows.InvoiceNo.str.startswith("C") & rows.InvoiceDate.str.startswith(month)]
    return grouped(rows.InvoiceNo, rows.StockCode)


def grouped(keys: pd.Series, items: pd.Series) -> Baskets:
    baskets: dict[str, dict[str, None]] = {}
    for key, item in zip(keys.tolist(), items.tolist(), strict=True):
        baskets.setdefault(key, {})[item.strip()] = None
    return list(map(list, baskets.values()))


def read(folder: Path, name: str) -> Baskets:
    if name == "online_retail":
        return orders(folder)
    if name == "Groceries_dataset":
        rows = pd.read_csv(folder / f"{name}.csv", dtype=str)
        rows = rows.iloc[pd.to_datetime(rows.Date, dayfirst=True).argsort(kind="stable")]
        return grouped(rows.Member_number + rows.Date, rows.itemDescription)
    return read_baskets(folder / (f"{name}.csv" if name == "groceries" else f"{name}.dat"))


class Peers:
    """Each scores a cart by the sum of its items' rows in a matrix. Popularity breaks ties."""

    def __init__(self, window: Baskets) -> None:
        batch = Batch.of(window)
        order = np.argsort(-np.bincount(batch.codes), kind="stable")  # the commonest is column 0
        self.names = [batch.names[code] for code in order]
        self.columns = {name: column for column, name in enumerate(self.names)}
        cells = np.ones(len(batch.codes), np.float32), order.argsort()[batch.codes], batch.offsets
        self.baskets, self.lengths = sparse.csr_array(cells), batch.lengths

    def model(self, row_of: Callable[[int], np.ndarray | float]) -> Model:
        rows: dict[int, np.ndarray | float] = {}

        def recommend(cart: list[str]) -> list[str]:
            shown = [self.columns[item] for item in cart if item in self.columns]
            if len(rows) > 1_000:
                rows.clear()
            rows.update({item: row_of(item) for item in shown if item not in rows})
            scores = sum(map(rows.get, shown), popularity.copy())
            scores[shown] = -np.inf
            return [self.names[item] for item in np.argpartition(-scores, RANKED)[:RANKED]]

        popularity = -1e-12 * np.arange(len(self.names))
        return recommend

    def nearest(self, weights: np.ndarray, score: Callable[..., np.ndarray]) -> Model:
        pairs = (self.baskets.T @ sparse.diags_array(weights) @ self.baskets).tocsr()
        totals = pairs.diagonal()

        def row_of(item: int) -> np.ndarray:
            span = slice(pairs.indptr[item], pairs.indptr[item + 1])
            others = pairs.indices[span]
            scores = score(pairs.data[span], totals[item], totals[others]) * (others != item)
            best = np.argsort(-scores)[:NEIGHBOURS]
            return np.bincount(others[best], scores[best], len(totals))

        return self.model(row_of)

    def cosine(self) -> Model:
        ones = np.ones(len(self.lengths))
        return self.nearest(ones, lambda both, a, c: both / (np.sqrt(a * c) + COSINE_SHRINKAGE))

    def weighted_confidence(self) -> Model:
        return self.nearest((self.lengths - 1).clip(1) ** -0.5, lambda both, a, _: both / (a + 2))

    def ease(self, penalty: float) -> Model:
        """Steck's closed form, on the commonest items, as it inverts a dense matrix."""
        common = self.baskets[:, :EASE_ITEMS]
        size = common.shape[1]
        inverse = np.linalg.inv((common.T @ common).toarray() + penalty * np.eye(size, dtype="f"))
        weights, rest = inverse / -inverse.diagonal(), np.zeros(len(self.names) - size)
        return self.model(lambda item: np.append(weights[item], rest) if item < size else 0.0)


def split(baskets: Baskets, start: int, size: int) -> tuple[Baskets, Baskets]:
    """The window, and carts whose first item is the hidden one."""
    later = [basket for basket in baskets[start + size :] if len(basket) > 1][:TESTED]
    draw = random.Random(0)
    carts = [draw.sample(basket, min(len(basket), 1 + SHOWN)) for basket in later * DRAWS]
    return baskets[start : start + size], carts


def miner_of(window: Baskets) -> Miner:
    miner = Miner(window=len(window))
    miner.add_many(window)
    return miner


def hit_rates(window: Baskets, carts: Baskets) -> list[float]:
    def hits(model: Model) -> float:
        return 100 * mean(hidden in model(shown) for hidden, *shown in carts)

    peers, miner = Peers(window), miner_of(window)
    return [
        *map(hits, [peers.model(lambda _: 0.0), peers.cosine(), peers.weighted_confidence()]),
        max(hits(peers.ease(penalty)) for penalty in EASE_PENALTIES),
        hits(lambda cart: [row.item for row in miner.recommend(cart, RANKED)]),
    ]


def hit_rows(folder: Path, cases: list[tuple[str, int, int]]) -> Iterator[list[str]]:
    table = []
    for name, start, size in cases:
        table.append(rates := hit_rates(*split(read(folder, name), start, size)))
        share = f"{rates[-1] / max(rates[:-1]):.0%}"
        yield [f"{name}, {size:,} from {start:,}", *(f"{rate:.1f}" for rate in rates), share]
    yield ["Mean", *(f"{rate:.1f}" for rate in np.mean(table, axis=0)), ""]


def time_row(folder: Path, name: str, start: int, size: int) -> list[str]:
    window, carts = split(read(folder, name), start, size)
    miner, carts = miner_of(window), [cart[1:] for cart in carts[:TESTED]]

    def answer() -> None:
        for cart in carts:
            miner.recommend(cart)

    def take_and_answer() -> None:
        for basket, cart in zip(window, carts, strict=False):
            miner.add(basket)
            miner.recommend(cart)

    seconds = cpu_seconds(answer), cpu_seconds(answer, 3), cpu_seconds(take_and_answer)
    return [f"{name}, {size:,}", *(f"{1e6 * each / len(carts):.0f}" for each in seconds)]


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    for title, cases in CASES.items():
        header = ["Data, window", *MODELS, "Of the best"]
        print_table(f"Hits in %. {title}", header, hit_rows(folder, cases))
    print_table(
        "Miner.recommend, µs a cart",
        ["Data, window", "First 1,500 carts", "Again", "With a new basket before each"],
        (time_row(folder, *case) for case in CASES["Shops"]),
    )


if __name__ == "__main__":
    main()
