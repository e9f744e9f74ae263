"""What each stage can do with one core, and from that the cores for 2 million records a second.

Two workers on Apache Kafka share the reading of one stream, and one of them mines it. The other's
CPU time is the cost of reading, and the rest of the miner's is that of mining. The searches that
explain drifts are timed in this process. Needs Linux, Java and Maven.
"""

import math
from collections.abc import Iterator
from operator import attrgetter

from benchmarks import readers
from benchmarks.common import Baskets, arguments, cpu_seconds, print_table, resampled
from benchmarks.worker import SUPPORT, WINDOW, Bench, open_bench
from driftset import Pipeline
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.settings.genetic import GeneticSettings

GOAL = 2_000_000
EXPLAINED = 100_000


def explaining(baskets: Baskets) -> tuple[float, int]:
    """CPU seconds a basket once the window is full, as in a backlog, and the number of jobs."""
    pipeline = Pipeline(window=WINDOW, min_support=SUPPORT)
    settings = pipeline.miner.settings, GeneticSettings()
    earlier, jobs = (
        [job for job in pipeline.add(part) if isinstance(job, Job)]
        for part in (baskets[:WINDOW], baskets[WINDOW : WINDOW + EXPLAINED])
    )
    for job in earlier[:1] + jobs[:1]:  # loads the kernels
        run_job(job, *settings)
    seconds = cpu_seconds(lambda: [run_job(job, *settings, superseded=True) for job in jobs])
    return seconds / EXPLAINED, len(jobs)


def stage_rows(bench: Bench, baskets: Baskets) -> Iterator[list[object]]:
    works = readers.run(bench.kafka, bench.folder, baskets, 2)
    reader, miner = sorted(works, key=attrgetter("baskets"))
    reading = reader.cpu / reader.records
    stages = {
        "Fetching, decoding and packing": reading,
        "Mining one stream": (miner.cpu - reading * miner.records) / miner.baskets,
    }
    seconds, jobs = explaining(baskets)
    if jobs:
        stages[f"Explaining: {jobs} jobs in {EXPLAINED:,} baskets"] = seconds
    for stage, cost in stages.items():
        yield [stage, f"{1e6 * cost:.1f}", f"{1 / cost:,.0f}", math.ceil(GOAL * cost)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--baskets", type=int, default=1_000_000)
    options = parser.parse_args()
    size = readers.WARM_UP + options.baskets
    with open_bench(options.data) as bench:
        inputs = {
            "Retail in its own order, which drifts often": bench.repeated(size),
            "Retail resampled, which does not drift": resampled(bench.retail, size),
        }
        for name, baskets in inputs.items():
            print_table(
                f"{name}: window {WINDOW:,}, {SUPPORT}",
                ["Stage", "CPU µs a record", "Records a CPU second", f"Cores for {GOAL:,}"],
                stage_rows(bench, baskets),
            )


if __name__ == "__main__":
    main()
