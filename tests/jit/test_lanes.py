"""Compiled lanes against plain Python, on this processor and on the plainest one."""

import os
import random
import subprocess
import sys

import numba
import numpy as np

from driftset.jit import highest_bit, hot, lowest_bit, new_buffer, popcount, reuse
from driftset.jit.lanes import (
    as_bits,
    at_least,
    equal,
    load,
    popcounts,
    spread,
    store,
    store_some,
    total,
)


@hot
def work(words, small, start, mask, grid):
    wide, narrow = load(words, start), load(small, start)
    store(grid[0], 1, (wide & narrow | spread(mask)) + 1)
    store(grid[1], 1, popcounts(wide))
    store_some(grid[2], 1, wide, mask)
    store_some(small, 1, narrow, mask)
    bits = popcount(words[0]), lowest_bit(mask | 1 << 16), highest_bit(mask | 1)
    grid[3, 0] = as_bits(wide, mask)
    return equal(narrow, 1), at_least(wide, narrow), total(narrow), bits


@numba.njit
def work_in_scratch(words, small, start, mask):
    grid = reuse(new_buffer(), 4, 17)  # the grid outlives its buffer
    grid.fill(0)
    return work(words, small, start, mask, grid), grid


def test_lanes_do_what_python_does():
    chance = random.Random(0)
    for mask in [0, 0xFFFF, *(chance.getrandbits(16) for _ in range(200))]:
        words = [chance.randrange(-(2**63), 2**63 - 1) >> chance.randrange(64) for _ in range(20)]
        small, start = [chance.randrange(-3, 4) for _ in range(20)], chance.randrange(5)
        wide, narrow, cells = words[start:][:16], small[start:][:16], np.array(small, np.int32)

        (equals, reaches, added, bits), grid = work_in_scratch(np.array(words), cells, start, mask)

        pairs = list(zip(wide, narrow, strict=True))
        chosen = [n for n in range(16) if mask >> n & 1]
        assert grid[0, 1:].tolist() == [(a & b | mask) + 1 for a, b in pairs]
        assert grid[1, 1:].tolist() == [(word % 2**64).bit_count() for word in wide]
        assert grid[2, 1:][: len(chosen)].tolist() == [wide[n] for n in chosen]
        assert cells[1:][: len(chosen)].tolist() == [narrow[n] for n in chosen]
        assert (cells[0], *cells[17:]) == (small[0], *small[17:])
        assert equals == sum(1 << n for n in range(16) if narrow[n] == 1)
        assert reaches == sum(1 << n for n in range(16) if wide[n] >= narrow[n])
        assert int(grid[3, 0]) % 2**64 == sum({1 << wide[n] % 64 for n in chosen})
        assert added == sum(narrow)
        ends = min(chosen, default=16), max(chosen, default=0)
        assert bits == ((words[0] % 2**64).bit_count(), *ends)


def test_the_same_without_vector_extensions():
    plainest = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    program = f"import runpy; runpy.run_path({__file__!r})['test_lanes_do_what_python_does']()"
    run = subprocess.run([sys.executable, "-c", program], env=plainest, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
