"""The genetic search's recall and time, beside the paper's algorithm and exact mining."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.common import (
    Baskets,
    arguments,
    cpu_seconds,
    print_table,
    pyfim_closed,
    read_baskets,
)
from benchmarks.genetic_peer import papers_search
from driftset import evolve
from driftset.causes import questions
from driftset.results.messages import Mining

WINDOW = 10_000

# A file, whose last window is searched, and the share that a count must exceed.
CASES = [
    ("groceries.csv", "0.5%"),
    ("retail.dat", "0.5%"),
    ("retail.dat", "0.02%"),
    ("mushroom.dat", "12.5%"),
    ("mushroom.dat", "0.3%"),
    ("chess.dat", "60%"),
]


def timed_search(
    baskets: Baskets, before: Baskets | None, share: str, seed: int
) -> tuple[Mining, float]:
    start = time.process_time()
    result = evolve(baskets, before, min_support=share, min_confidence=1, seed=seed)
    return result, time.process_time() - start


def recall(folder: Path, name: str, share: str, seeds: int) -> list[str]:
    baskets = read_baskets(folder / name)[-WINDOW:]
    min_count = evolve(baskets, min_support=share, min_confidence=1, evaluations=1).min_count
    exact = {items: n for items, n in pyfim_closed(baskets, min_count).items() if len(items) > 1}
    recalls, seconds, false, peer_recalls, peer_seconds = [], [], 0, [], []
    for seed in range(seeds):
        result, took = timed_search(baskets, None, share, seed)
        right = sum(exact.get(itemset.items) == itemset.count for itemset in result.itemsets)
        recalls.append(right / len(exact))
        false += len(result.itemsets) - right
        seconds.append(took)

        start = time.process_time()
        peer_recalls.append(
            len(papers_search(baskets, min_count, seed) & exact.keys()) / len(exact)
        )
        peer_seconds.append(time.process_time() - start)
    return [
        f"{name}, {share}",
        f"{len(exact):,}",
        f"{min(recalls):.2%}",
        str(false),
        f"{median(seconds):.2f} / {max(seconds):.2f}",
        f"{mean(peer_recalls):.2%}, {median(peer_seconds):.2f}",
        f"{cpu_seconds(lambda: pyfim_closed(baskets, min_count), 3):.3f}",
    ]


def beyond_exact_mining(folder: Path, seeds: int) -> Iterator[list[str]]:
    chess = read_baskets(folder / "chess.dat")
    half = len(chess) // 2
    for label, baskets, before in [
        ("All baskets", chess, None),
        ("Second half against the first", chess[half:], chess[:half]),
    ]:
        seconds, firsts = [], []
        for seed in range(seeds):
            result, took = timed_search(baskets, before, "12.5%", seed)
            seconds.append(took)
            first, earlier = result.itemsets[0], len(before or [])
            count_before = round((first.support_before or 0) * earlier)
            counts, total = (0, first.count, 0, count_before), (0, len(baskets), 0, earlier)
            evidence = abs(questions.evidence(questions.SUPPORT_CHANGE, counts, total))
            firsts.append(evidence if before else first.count)
        yield [
            label,
            f"{len(result.itemsets):,}",
            result.stopped,
            f"{median(seconds):.2f} / {max(seconds):.2f}",
            f"{firsts.count(max(firsts))} of {seeds}",
        ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    evolve([["a", "b"]] * 2)
    times = "Median / longest, s"
    print_table(
        f"Closed itemsets of two or more items, over {options.seeds} seeds",
        ["Data", "Itemsets", "Least recall", "False", times, "Paper: recall, s", "pyfim, s"],
        (recall(options.data, *case, options.seeds) for case in CASES),
    )
    print_table(
        "chess.dat at 12.5%",
        ["Search", "Itemsets", "Stopped", times, "Runs that reach the best fitness seen"],
        beyond_exact_mining(options.data, options.seeds),
    )


if __name__ == "__main__":
    main()
