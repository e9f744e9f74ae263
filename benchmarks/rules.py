"""Association rules from mined itemsets, beside mlxtend's `association_rules`.

Mining is timed on neither side. mlxtend needs every frequent itemset, and also lists the rules
with several consequents or a redundant antecedent, so the table gives both numbers of rules.
"""

from decimal import Decimal
from pathlib import Path

import pandas as pd
from mlxtend.frequent_patterns import association_rules

from benchmarks.common import arguments, cpu_seconds, print_table, read_baskets
from benchmarks.recommend import orders
from driftset import Miner
from driftset.compilation import compile_kernels
from driftset.mining.rules import derive_rules

CONFIDENCE = Decimal("0.5")
CASES = [
    ("groceries.csv", "0.1%"),
    ("retail.dat", "0.05%"),
    ("T10I4D100K.dat", "0.2%"),
    ("mushroom.dat", "30%"),
    ("chess.dat", "80%"),
]


def compare(folder: Path, name: str, support: str) -> list[str]:
    miner = Miner(window=100_000, min_support=support)
    miner.add_many(read_baskets(folder / name))
    itemsets = miner.itemsets()
    frequent = itemsets.expand().to_frame()

    def every_rule() -> pd.DataFrame:
        return derive_rules(itemsets, CONFIDENCE, 1_000_000).to_frame()

    def by_mlxtend() -> pd.DataFrame:
        # It divides floats, and can fall a hair short of a confidence that is met exactly.
        return association_rules(frequent, itemsets.baskets, min_threshold=float(CONFIDENCE) - 1e-9)

    theirs, peer = by_mlxtend(), cpu_seconds(by_mlxtend, 3)
    ours, sides = every_rule(), ["antecedents", "consequents"]
    pd.testing.assert_frame_equal(ours, ours[sides].merge(theirs, on=sides), atol=1e-9)
    best = cpu_seconds(lambda: derive_rules(itemsets, CONFIDENCE, 1_000), 3)
    every = cpu_seconds(every_rule, 3)
    return [
        f"{name}, {support}",
        f"{len(ours):,} / {len(theirs):,}",
        f"{peer * 1_000:.0f}",
        f"{best * 1_000:.0f} ({peer / best:.1f}x)",
        f"{every * 1_000:.0f} ({peer / every:.1f}x)",
    ]


def products(folder: Path, month: str) -> list[str]:
    """How many different products 1,000 rules recommend."""
    miner = Miner(min_support="0.1%", min_count=5)
    miner.add_many(orders(folder, month))
    by_lift = derive_rules(miner.itemsets(), CONFIDENCE, 10_000_000)[:1_000]
    return [
        month,
        *(str(len({r.consequents for r in rules})) for rules in (by_lift, miner.rules())),
    ]


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    compile_kernels()
    print_table(
        f"Rules at confidence {CONFIDENCE}",
        ["Data", "Rules / mlxtend's", "mlxtend, ms", "Best 1,000, ms", "All as a frame, ms"],
        (compare(folder, *case) for case in CASES),
    )
    print_table(
        "Products that 1,000 rules recommend: online_retail, 0.1% and a count of 5",
        ["Month", "The best by lift", "Those kept"],
        (products(folder, month) for month in ("2011-03", "2011-10")),
    )


if __name__ == "__main__":
    main()
