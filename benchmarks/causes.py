"""How often the first cause is the labelled one, on real incidents; false causes; and time.

A row of `incidents.jsonl.gz` counts the requests and failures of one combination of fields. Each
request becomes a basket such as `cdn=5, bitrate=2000, p2p=0`, a target if it failed, in random
order. The four minutes before an incident are compared with its first minute.
"""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common import arguments, cpu_seconds, print_table, read_baskets
from driftset import Pipeline, evolve
from driftset.batch import Batch
from driftset.causes import find_causes
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.results.messages import Cause
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings


def requests(fields: list[str], rows: list[list[Any]], most: int | None, seed: int) -> Batch:
    kinds = Batch.of([[f"{f}={v}" for f, v in zip(fields, row, strict=False)] for row in rows])
    sizes = [size for *_, failures, total in rows for size in (total - failures, failures)]
    order = np.random.default_rng(seed).permutation(np.arange(len(sizes)).repeat(sizes))[:most]
    return replace(kinds.take(order // 2), targets=order % 2 == 1)


def compared(after: Batch, before: Batch) -> list[Cause]:
    return evolve(after, before).causes


def streamed(after: Batch, before: Batch, which: int, only: str = "") -> list[Cause] | None:
    """Of the first or the last result that the worker's pipeline gives during the incident.

    None if there is none of the trigger that `only` names.
    """
    results = Pipeline().run(Batch.join([before, after]))
    jobs = [r for r in results if isinstance(r, Job) and r.drift_id and r.end > len(before)]
    if only and not (jobs := [job for job in jobs if job.trigger == only]):
        return None
    return run_job(jobs[which], MiningSettings(), GeneticSettings()).causes if jobs else []


PATHS = [
    ("`evolve`, all requests", None, compared),
    ("`evolve`, 10,000 a side", 10_000, compared),
    ("A stream, 20,000 a side: last result", 20_000, partial(streamed, which=-1)),
    ("The same: first result", 20_000, partial(streamed, which=0)),
    ("The same: `settled`, if it comes", 20_000, partial(streamed, which=-1, only="settled")),
]


def incidents(
    folder: Path, label: str, most: int | None, explain: Callable[..., list[Cause] | None]
) -> list[object]:
    """An incident with two labelled causes counts if either is named exactly."""
    lines = gzip.decompress((folder / "incidents.jsonl.gz").read_bytes()).splitlines()
    even, odd = halves = [], []
    for number, line in enumerate(lines):
        case = json.loads(line)
        after = requests(case["fields"], case["after"], most, seed=0)
        before = requests(case["fields"], case["before"], most, seed=1)
        truth = list(map(set, case["causes"]))
        if (causes := explain(after, before)) is not None:
            halves[number % 2].append([set(cause.items) in truth for cause in causes])
    parts = (hits := even + odd), even, odd
    ranks = ["{} ({} + {})".format(*(sum(any(h[:k]) for h in p) for p in parts)) for k in (1, 3)]
    return [label, len(hits), *ranks, median(map(len, hits))]


def false_causes(folder: Path, name: str, runs: int) -> list[object]:
    """Random baskets on either side, and 2% of them targets at random: every cause is false."""
    data, wrong = Batch.of(read_baskets(folder / name)), np.zeros(3, int)
    for seed in range(runs):
        random = np.random.default_rng(seed)
        plain = data.take(random.permutation(len(data))[:8_000])
        marked = replace(plain, targets=random.random(len(plain)) < 0.02)
        changes = [find_causes(b.slice(0, 1_000), b.slice(1_000, 8_000)) for b in (plain, marked)]
        wrong += list(map(bool, [*changes, find_causes(marked)]))
    return [name, *wrong]


def snapshot_times() -> Iterator[list[object]]:
    for size in (10_000, 100_000, 1_000_000):
        random = np.random.default_rng(0)
        values = {"client": size // 20, "url": 2_000, "version": 3, "region": 4, "method": 2}
        columns = {field: random.zipf(1.2, size) % most for field, most in values.items()}
        items = [[f"{field}={value}" for value in column] for field, column in columns.items()]
        cohort = (columns["version"] == 1) & (columns["region"] == 2)
        failed = random.random(size) < np.where(cohort, 0.1, 0.02)
        pipeline = Pipeline(window=size, detector="off")
        pipeline.add(replace(Batch.of(list(zip(*items, strict=True))), targets=failed))
        seconds = cpu_seconds(pipeline.snapshot, 3)
        causes = "; ".join(", ".join(cause.items) for cause in pipeline.snapshot().causes)
        yield [f"{size:,}", f"{1_000 * seconds:.0f}", causes]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    print_table(
        "The labelled cause (even + odd lines)",
        ["Path", "Incidents", "First", "Among the first three", "Median causes"],
        (incidents(options.data, *path) for path in PATHS),
    )
    print_table(
        f"Runs with a false cause, of {options.runs}",
        ["Data", "Change in support", "Change in rate", "Targets"],
        (
            false_causes(options.data, name, options.runs)
            for name in ("groceries.csv", "retail.dat")
        ),
    )
    print_table("A snapshot of a log with a target", ["Window", "ms", "Causes"], snapshot_times())


if __name__ == "__main__":
    main()
