"""Learns how much more a stream's counts vary than those of independent baskets would.

The dispersion is that ratio of variances, and evidence is divided by it. It is measured from the
steps between neighbouring stretches, because deviations from a mean would absorb the very change
that is sought. The items of a field (`client=...`) share an estimate, so a new one has it at once.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.search.columns import Columns, cells
from driftset.drift.search.fisher import Floats
from driftset.jit import hot, popcount, subkernel, unsigned

FIELDS = 127
"""Fields are told apart by a hash of their names, so that there is a bound to their number."""
NO_FIELD = 0
OVERALL = FIELDS
"""Stands for all items together, or for the target if there is one."""
STRETCHES = (1, 8, 32)
APPLIES_FROM = (1, 4, 32)
"""The lengths in blocks at which steps are measured, and from which each estimate applies. Only a
bursty stream has the longer ones."""

MEMORY = 128
"""About how many of the latest steps count."""
CLIP = 3
"""A step counts as at most this many times the usual, since it may be a change."""
TOLERANCE, CERTAIN = 1.15, 4
"""A dispersion counts if it exceeds the first by so many standard errors."""
BURST_MEMORY = 1_024
"""For how many blocks a burst is remembered."""


class Habits(NamedTuple):
    """What has been learned of a stream."""

    sums: Floats
    """By stretch and field: fading sums of squared steps, of their expectations, and of the
    squares of those."""
    burst: Int64s
    """In its one cell, for how many more blocks the last burst is remembered."""


def new_habits() -> Habits:
    return Habits(np.zeros((len(STRETCHES), FIELDS + 1, 3)), np.zeros(1, np.int64))


@hot
def is_bursty(habits: Habits) -> bool:
    return bool(habits.burst[0] > 0 or _estimate(habits, 0, OVERALL) > 1)


@hot
def _estimate(habits: Habits, stretch: int, field: int) -> float:
    """1 unless it is clearly more, so that noise does not slow the scan on independent baskets."""
    sums = habits.sums
    squares, expected = sums[stretch, field, 0], sums[stretch, field, 1]
    excess = squares - TOLERANCE * expected
    if excess > 0 and excess * excess > 2 * CERTAIN**2 * sums[stretch, field, 2]:
        return float(squares / expected)
    return 1.0


@hot
def field_dispersion(habits: Habits, field: int, blocks: int) -> float:
    """For a count over so many blocks."""
    greatest = _estimate(habits, 0, field)
    if is_bursty(habits):
        for stretch in range(1, len(STRETCHES)):
            if blocks >= APPLIES_FROM[stretch]:
                greatest = max(greatest, _estimate(habits, stretch, field))
    return greatest


@hot
def dispersion(columns: Columns, habits: Habits, items: Int64s, blocks: int) -> float:
    """An itemset's, for a count over so many blocks."""
    if len(columns.targets):
        return field_dispersion(habits, OVERALL, blocks)
    greatest = 1.0
    for item in items:
        greatest = max(greatest, field_dispersion(habits, columns.fields[item], blocks))
    return greatest


@subkernel
def learn(columns: Columns, habits: Habits, now: int, scratch: Int64s) -> None:
    """Learn from the steps that the stream's block number `now` completes, less the newest block:
    an item that has just changed is then known. `scratch` is zero, and stays so."""
    first, end = columns.extent[0]["first"], columns.extent[0]["end"] - 1
    for stretch, length in enumerate(STRETCHES):
        due = now % max(length, 2) == 1 and end - 2 * length >= first
        if due and (stretch == 0 or is_bursty(habits)):
            if len(columns.targets):
                _learn_target(columns, habits, stretch, end - 2 * length)
            else:
                steps = np.zeros((FIELDS + 1, 3), np.int64)
                _learn_items(columns, habits, stretch, end - 2 * length, scratch, steps)


@hot
def _learn_items(
    columns: Columns, habits: Habits, stretch: int, first: int, scratch: Int64s, steps: Int64s
) -> None:
    length = STRETCHES[stretch]
    size = 2 * length * columns.block
    for cell in cells(columns, first, first + length):
        scratch[unsigned(columns.codes[cell])] += 1
    for cell in cells(columns, first + length, first + 2 * length):
        scratch[unsigned(columns.codes[cell])] += 1 << 16
    # The sums are integers, so that the order of the items cannot matter.
    for cell in cells(columns, first, first + 2 * length):
        item = unsigned(columns.codes[cell])
        both, scratch[item] = scratch[item] * (columns.since[item] <= first), 0
        earlier, later, field = both & 0xFFFF, both >> 16, columns.fields[item]
        expected = (earlier + later) * (size - earlier - later)
        steps[field, 0] += (earlier - later) ** 2
        steps[field, 1] += expected
        steps[field, 2] += expected * expected
    for field in range(FIELDS + 1):
        square, expected, spread = steps[field, 0], steps[field, 1], steps[field, 2]
        if expected:
            _add(habits, stretch, field, square, expected / (size - 1), spread / (size - 1) ** 2)
            for kind in range(3):
                steps[OVERALL, kind] += steps[field, kind]


@hot
def _learn_target(columns: Columns, habits: Habits, stretch: int, first: int) -> None:
    length = STRETCHES[stretch]
    size = hits = late = late_hits = 0
    for block in range(first, first + 2 * length):
        counted, met = popcount(columns.counted[block]), popcount(columns.targets[block])
        size, hits = size + counted, hits + met
        if block >= first + length:
            late, late_hits = late + counted, late_hits + met
    if 0 < late < size and 0 < hits < size:
        expected = hits * (size - hits) * late * (size - late) / (size * size * (size - 1))
        _add(habits, stretch, OVERALL, (late_hits - hits * late / size) ** 2, expected, expected**2)


@hot
def _add(
    habits: Habits, stretch: int, field: int, square: float, expected: float, spread: float
) -> None:
    sums, fading, usual = habits.sums, 1 - 1 / MEMORY, 1.0
    for shorter in range(stretch + 1):
        if sums[shorter, field, 1]:
            usual = max(usual, sums[shorter, field, 0] / sums[shorter, field, 1])
    sums[stretch, field, 0] = fading * sums[stretch, field, 0] + min(
        square, CLIP * usual * expected
    )
    sums[stretch, field, 1] = fading * sums[stretch, field, 1] + expected
    sums[stretch, field, 2] = fading * fading * sums[stretch, field, 2] + spread
