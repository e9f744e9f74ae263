"""What replacing a basket costs, beside mining the window again."""

from itertools import cycle, islice

import numpy as np

from benchmarks.common import arguments, cpu_seconds, print_table, pyfim_closed, read_baskets
from driftset import Miner
from driftset.batch import Batch

WINDOW, MIN_COUNT, CHANGES = 50_000, 50, 2_000


def main() -> None:
    retail = read_baskets(arguments(__doc__).parse_args().data / "retail.dat")
    window, versions = retail[:WINDOW], cycle(retail[WINDOW:])
    miner, chance = Miner(window=WINDOW, min_count=MIN_COUNT), np.random.default_rng(0)
    miner.add_many(window, ids=range(WINDOW))

    def change(how: str) -> float:
        rows, baskets = chance.integers(WINDOW, size=CHANGES), list(islice(versions, CHANGES))
        batch, pairs = Batch.of(baskets), list(zip(rows.tolist(), baskets, strict=True))

        def work() -> None:
            if how == "bulk":
                miner.amend(rows + 1, batch)
                return
            for row, basket in pairs:
                miner.replace(row, basket)
                if how == "asking":
                    _ = miner.itemset_count

        seconds = cpu_seconds(work)
        for row, basket in pairs:
            window[row] = basket
        return seconds / CHANGES

    def mine_again() -> None:
        miner.drop_tree()
        _ = miner.itemset_count

    cases = {
        "`amend`, 2,000 at once": "bulk",
        "`replace`": "single",
        "`replace`, then `itemset_count`": "asking",
    }
    seconds = {title: min(change(how) for _ in range(4)) for title, how in cases.items()}
    if miner.itemsets().counts != pyfim_closed(window, MIN_COUNT):
        raise SystemExit("the amended window disagrees with pyfim")
    seconds["Mining the window again"] = cpu_seconds(mine_again, 3)
    print_table(
        f"Retail, window {WINDOW:,}, count {MIN_COUNT}",
        ["Change", "CPU µs"],
        ([title, f"{1e6 * each:,.1f}"] for title, each in seconds.items()),
    )


if __name__ == "__main__":
    main()
