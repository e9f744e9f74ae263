"""How long the commands take to answer, by the clock on the wall."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import arguments, print_table


def seconds(cache: str, *words: object, repeats: int = 5) -> str:
    """The median of some runs."""
    command = [sys.executable, "-m", "driftset", *map(str, words)]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, env=environment, capture_output=True, check=True)
        runs.append(time.perf_counter() - start)
    return f"{sorted(runs)[repeats // 2]:.2f}"


def rows(data: Path, cache: str) -> Iterator[list[str]]:
    yield ["`driftset --help`", seconds(cache, "--help")]
    yield ["`driftset worker --help`", seconds(cache, "worker", "--help")]
    yield ["`driftset compile`: every kernel, once", seconds(cache, "compile", repeats=1)]
    yield ["`driftset mine groceries.csv`", seconds(cache, "mine", data / "groceries.csv")]
    yield ["`driftset mine chess.dat`", seconds(cache, "mine", data / "chess.dat")]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as cache:
        print_table("Start to exit", ["Command", "Seconds"], rows(data, cache))


if __name__ == "__main__":
    main()
