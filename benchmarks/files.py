"""`driftset mine` on public data: equal to pyfim and mlxtend, and its time beside theirs."""

import json
import math
import resource
import subprocess
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.common import Baskets, arguments, print_table, pyfim_closed, read_baskets
from driftset.results import wire
from driftset.results.messages import Snapshot

Json = dict[str, Any]

SLIDING = {  # window, support, every
    "retail.dat": (20_000, "0.001", 5_000),
    "T10I4D100K.dat": (20_000, "0.002", 5_000),
    "bms2.dat": (20_000, "0.001", 5_000),
    "mushroom.dat": (2_000, "0.1", 500),
    "chess.dat": (1_000, "0.85", 250),
}
BY_INVOICE = ["--basket", "InvoiceNo", "--items", "StockCode"]
METRICS = ["support", "confidence", "lift", "leverage", "conviction"]


def run(module: str, *flags: object) -> tuple[list[bytes], float]:
    """What a command prints, and its CPU seconds from start to exit."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", module, *map(str, flags)]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        done.stdout.splitlines(),
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
    )


def snapshots(path: Path, *flags: object) -> list[Json]:
    lines, _ = run("driftset", "mine", path, "--json", "--detector", "off", *flags)
    return list(map(json.loads, lines))


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"Results differ: {what}")


def check_itemsets(snapshot: Json, window: Baskets, support: str, least: int = 1) -> int:
    """Exits unless the snapshot is what pyfim finds. Gives the number of itemsets."""
    where = f"stream {snapshot['stream']} at {snapshot['position']}"
    threshold = max(least, math.ceil(Fraction(support) * len(window)))
    require(snapshot["baskets"] == len(window), f"the window's size, {where}")
    if snapshot["limited"]:
        threshold = snapshot["min_count"]
    found = {tuple(itemset["items"]): itemset["count"] for itemset in snapshot["itemsets"]}
    require(found == pyfim_closed(window, threshold), f"the itemsets, {where}")
    return len(found)


def check_rules(snapshot: Json, window: Baskets, confidence: float) -> int:
    """Exits unless mlxtend has each rule with the same metrics. Gives the number of rules."""
    encoder = TransactionEncoder()
    table = pd.DataFrame(encoder.fit(window).transform(window), columns=encoder.columns_)
    frequent = fpgrowth(table, (snapshot["min_count"] - 0.5) / len(window), use_colnames=True)
    rows = association_rules(frequent, min_threshold=confidence - 1e-9).to_dict("records")
    theirs = {(row["antecedents"], row["consequents"]): row for row in rows}
    require(bool(snapshot["rules"]), "there are no rules to compare")
    for rule in snapshot["rules"]:
        peer = theirs[frozenset(rule["antecedents"]), frozenset(rule["consequents"])]
        for metric in METRICS:
            value = math.inf if rule[metric] is None else rule[metric]
            require(math.isclose(value, peer[metric], abs_tol=1e-12), f"{metric} of {rule}")
    return len(snapshot["rules"])


def sliding_rows(data: Path) -> Iterator[list[object]]:
    for name, (window, support, every) in SLIDING.items():
        baskets = read_baskets(data / name)
        found = snapshots(
            data / name, "--window", window, "--min-support", support, "--every", every
        )
        ends = [*range(every, len(baskets), every), len(baskets)]
        require([snapshot["position"] for snapshot in found] == ends, f"the positions of {name}")
        sizes = [
            check_itemsets(snapshot, baskets[:end][-window:], support)
            for snapshot, end in zip(found, ends, strict=True)
        ]
        yield [name, f"{window:,}", support, len(found), f"{sum(sizes):,}"]


def table_rows(data: Path) -> Iterator[list[object]]:
    members = pd.read_csv(data / "Groceries_dataset.csv", dtype=str)
    members["itemDescription"] = members["itemDescription"].str.strip()
    visits = members.groupby(["Member_number", "Date"])["itemDescription"].agg(list)
    sales = pd.read_csv(data / "online_retail.csv.gz", dtype=str)
    invoices = sales.groupby("InvoiceNo").agg(
        codes=("StockCode", list), time=("InvoiceDate", "min"), country=("Country", "first")
    )
    by_visit = ["--basket", "Member_number,Date", "--items", "itemDescription"]
    cases = [
        ("groceries.csv", read_baskets(data / "groceries.csv"), [], "0.002"),
        ("Groceries_dataset.csv", visits.tolist(), by_visit, "0.0005"),
        ("online_retail.csv.gz", invoices["codes"].tolist(), BY_INVOICE, "0.01"),
    ]
    rules = ["--rules", "--min-confidence", 0.1, "--max-rules", 100_000]
    for name, baskets, flags, support in cases:
        [last] = snapshots(data / name, *flags, *rules, "--window", 10**5, "--min-support", support)
        counts = check_itemsets(last, baskets, support), check_rules(last, baskets, 0.1)
        yield [name, support, *(f"{count:,}" for count in (len(baskets), *counts))]

    by_country = ["--stream", "Country", "--time", "InvoiceDate", "--window", "30d"]
    found = snapshots(data / "online_retail.csv.gz", *BY_INVOICE, *by_country)
    require([s["stream"] for s in found] == sorted(set(invoices["country"])), "the countries")
    itemsets = 0
    for snapshot in found:
        own = invoices[invoices["country"] == snapshot["stream"]]
        times = pd.to_datetime(own["time"])
        window = own["codes"][times > times.max() - pd.Timedelta(days=30)].tolist()
        itemsets += check_itemsets(snapshot, window, "0.01", least=5)
    total = sum(snapshot["baskets"] for snapshot in found)
    name = f"online_retail.csv.gz, {len(found)} countries, 30 days"
    yield [name, "0.01, at least 5", f"{total:,}", f"{itemsets:,}", "not asked for"]


def race_rows(data: Path) -> Iterator[list[object]]:
    path = data / "online_retail.csv.gz"
    for window, support in ((10_000, 0.01), (25_900, 0.01), (25_900, 0.02)):
        peer = [run("benchmarks.pandas_peer", path, window, support) for _ in range(2)]
        peer_seconds = min(seconds for _, seconds in peer)
        row: list[object] = [f"{window:,}", support, f"{peer_seconds:.2f}"]
        for detector in ("scan", "off"):
            flags = ["--window", window, "--min-support", support, "--detector", detector]
            ours = [run("driftset", "mine", path, "--json", *BY_INVOICE, *flags) for _ in range(2)]
            last = wire.decode(ours[0][0][-1])
            frequent = len(last.itemsets.expand()) if isinstance(last, Snapshot) else None
            require(frequent == int(peer[0][0][0]), "the number of frequent itemsets")
            seconds = min(seconds for _, seconds in ours)
            row.append(f"{seconds:.2f} ({peer_seconds / seconds:.1f}x)")
        yield row


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["sliding", "tables", "speed"])
    options = parser.parse_args()
    if options.only in (None, "sliding"):
        header = ["File", "Window", "Support", "Snapshots", "Itemsets compared"]
        print_table("`mine --every` equals pyfim", header, sliding_rows(options.data))
    if options.only in (None, "tables"):
        header = ["File", "Support", "Baskets", "Itemsets equal to pyfim's", "Rules as in mlxtend"]
        print_table("CSV files", header, table_rows(options.data))
    if options.only in (None, "speed"):
        header = ["Window", "Support", "pandas + mlxtend", "`mine`", "`mine --detector off`"]
        print_table("Online Retail, CPU seconds of the process", header, race_rows(options.data))


if __name__ == "__main__":
    main()
