"""A cheap test of pairs and triples over a short span, which picks the few worth judging.

An itemset is packed in one number: its items' places in the pool, from 1, a byte each.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.drift.search.columns import Columns, item_depth, read_columns
from driftset.drift.search.dispersion import dispersion
from driftset.drift.search.fisher import Floats
from driftset.drift.search.judge import SCREEN
from driftset.drift.search.look import LEAST_COUNT, Look, screened_surprise
from driftset.drift.search.ranking import Ranking, empty_ranking, offer
from driftset.jit import hot, popcount, subkernel

EMPTY = 0
BEAM = 8
"""How many pairs, and how many triples, get past the screen."""
LANES = 16
"""Loops over the pool run to a multiple of this, so that vector instructions do all the work."""


class Grid(NamedTuple):
    words: Int64s
    """The pool's baskets by age and place, as far back as each item's baseline."""
    depths: Int64s
    dispersions: Floats
    targets: Int64s
    """By age. Empty without a target."""
    block: int


@hot
def joined(itemset: int, place: int) -> int:
    return (itemset << 8) | (place + 1)


@hot
def place_of(itemset: int, member: int) -> int:
    """Where in the pool a member is, the last to join being 0. -1 if there is no such member."""
    return ((itemset >> (8 * member)) & 255) - 1


@hot
def _whole_lanes(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@subkernel
def grid_of(columns: Columns, look: Look, pool: Int64s) -> Grid:
    first, end = columns.extent[0]["first"], columns.extent[0]["end"]
    span, width = min(3 * look.scales[-1], end - first), _whole_lanes(len(pool))
    words = np.zeros((span, width), np.int64)
    depths, dispersions = np.zeros(width, np.int64), np.zeros(width, np.float64)
    for place, item in enumerate(pool):
        depths[place] = min(item_depth(columns, item), span)
        dispersions[place] = dispersion(
            columns, look.habits, pool[place : place + 1], look.scales[0]
        )
    read_columns(columns, pool, depths, words)
    targets = np.zeros(span if len(columns.targets) else 0, np.int64)
    for age in range(len(targets)):
        targets[age] = columns.targets[end - 1 - age]
    return Grid(words, depths, dispersions, targets, columns.block)


@subkernel
def best_extensions(look: Look, grid: Grid, prefixes: list[tuple[int, int]]) -> Ranking:
    """Screen each (itemset, n) joined with each of the pool's first n items."""
    best, whole, width = empty_ranking(BEAM), len(look.scales), len(grid.depths)
    # A row for each scale, and a last one for the whole span.
    hits, trials = np.zeros((whole + 1, width), np.int32), np.zeros((whole + 1, width), np.int32)
    peaks = np.zeros(width, np.float32)
    for prefix, partners in prefixes:
        first, second, lanes = place_of(prefix, 0), place_of(prefix, 1), _whole_lanes(partners)
        second = first if second < 0 else second
        _count(look, grid, first, second, lanes, len(grid.targets) > 0, hits)
        if len(grid.targets):
            _count(look, grid, first, second, lanes, False, trials)
        else:
            _count_baskets(look, grid, min(grid.depths[first], grid.depths[second]), lanes, trials)
        _chi_squares(hits, trials, lanes, peaks)
        for place in range(partners):
            if peaks[place] > SCREEN and place != first and place != second:
                total, size, moved = hits[whole, place], trials[whole, place], 0.0
                for scale in range(whole):
                    found, recent = hits[scale, place], trials[scale, place]
                    moved = max(
                        moved, screened_surprise(look.rules, found, recent, total, size, SCREEN)
                    )
                dispersions = grid.dispersions
                moved /= max(dispersions[first], dispersions[second], dispersions[place])
                offer(best, moved, joined(prefix, place))
    return best


@hot
def _count(
    look: Look, grid: Grid, first: int, second: int, lanes: int, targets_only: bool, within: Int32s
) -> None:
    """How many baskets hold both items and each partner."""
    words, whole, scale = grid.words, len(look.scales), 0
    for place in range(lanes):
        within[whole, place] = 0
    for age in range(len(words)):
        word = words[age, first] & words[age, second] & (grid.targets[age] if targets_only else -1)
        if word:
            for place in range(lanes):
                within[whole, place] += popcount(word & words[age, place])
        if scale < whole and age + 1 == look.scales[scale]:
            for place in range(lanes):
                within[scale, place] = within[whole, place]
            scale += 1


@hot
def _count_baskets(look: Look, grid: Grid, depth: int, lanes: int, within: Int32s) -> None:
    """How many baskets lie in the baselines of a prefix and each partner."""
    for scale in range(len(within)):
        blocks = min(look.scales[scale], depth) if scale < len(look.scales) else depth
        for place in range(lanes):
            within[scale, place] = min(blocks, grid.depths[place]) * grid.block


@hot
def _chi_squares(hits: Int32s, trials: Int32s, lanes: int, peaks: NDArray[np.float32]) -> None:
    """Each partner's greatest over the scales."""
    whole, one = len(hits) - 1, np.float32(1)
    for place in range(lanes):
        peaks[place] = 0
    for scale in range(whole):
        for place in range(lanes):
            total, size = np.float32(hits[whole, place]), np.float32(trials[whole, place])
            recent = np.float32(trials[scale, place])
            excess = np.float32(hits[scale, place]) * size - total * recent
            peak = excess * excess / (recent * (size - recent) + one)
            peaks[place] = peak if peak > peaks[place] else peaks[place]
    for place in range(lanes):
        total, size = np.float32(hits[whole, place]), np.float32(trials[whole, place])
        factor = size / (total * (size - total) + one)
        peaks[place] *= factor if hits[whole, place] >= LEAST_COUNT else np.float32(0)
