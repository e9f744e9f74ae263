"""How long the commands take to answer, by the clock on the wall."""

import os
import signal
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


def first_result(*words: object) -> str:
    """From the start to the first line of output, with no kernel compiled yet."""
    command = [sys.executable, "-m", "driftset", *map(str, words), "--json"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        environment, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
            assert process.stdout.readline(), "it gave no result"
            waited = time.perf_counter() - start
            os.killpg(process.pid, signal.SIGKILL)  # with those that compile in the background
    return f"{waited:.1f}"


def cold_rows(data: Path) -> Iterator[list[str]]:
    yield ["`driftset mine groceries.csv`", first_result("mine", data / "groceries.csv")]
    yield ["`driftset demo`, which starts a worker", first_result("demo")]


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
    print_table("The first result ever", ["Command", "Seconds"], cold_rows(data))


if __name__ == "__main__":
    main()
