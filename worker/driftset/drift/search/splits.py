"""Where exactly an itemset changed, and what else moved there.

A split is the number of baskets between the start of block 1 and a change. A table is a `Side` for
the baskets before it and one for those after it, end to end.
"""

import math

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.drift.search.columns import Columns, counts_of, cover_of, item_depth
from driftset.drift.search.dispersion import Habits, dispersion
from driftset.drift.search.fisher import Floats, surprise
from driftset.drift.search.judge import SCREEN, search_cost
from driftset.drift.search.look import Rules, screened_surprise
from driftset.jit import hot, kernel, popcount, unsigned

NEARBY = 2
"""How many blocks to either side of the best split between blocks the exact one is sought."""
NOISE = 0.05
"""Bounds the number of items that a split names by chance, in each direction."""


@kernel
def exact_split(columns: Columns, table: Floats, cover: Int64s, age: int) -> int:
    """The likeliest split near a change that began about `age` blocks ago."""
    hits, trials = counts_of(columns, cover)
    newest, targeted = columns.extent[0]["end"] - 1, len(columns.targets) > 0
    newer = max(age - NEARBY, 0)
    late, late_hits, fewest, split = trials[newer], hits[newer], math.inf, 0
    for older in range(newer, min(age + NEARBY, len(cover))):
        for place in range(columns.block - 1, -1, -1):
            held = cover[older] >> place & 1
            late += held if targeted else 1
            late_hits += held & (columns.targets[newest - older] >> place if targeted else 1)
            early, early_hits = trials[-1] - late, hits[-1] - late_hits
            # The split that leaves the fewest ways to arrange the hits on its sides explains most.
            ways = table[early] - table[early_hits] - table[early - early_hits]
            ways += table[late] - table[late_hits] - table[late - late_hits]
            if ways < fewest and early and late:
                fewest, split = ways, (newest - older - 1) * columns.block + place
    return split


@kernel
def table_of(
    columns: Columns, factorials: Floats, cover: Int64s, split: int
) -> tuple[Int64s, float]:
    """A cover's table, and its surprise."""
    table, newest = np.zeros(8, np.int64), columns.extent[0]["end"] - 1
    targeted = len(columns.targets) > 0
    for age, word in enumerate(cover):
        block = newest - age
        after = _after(columns, block, split)
        for side, baskets in ((0, ~after), (4, after)):
            held, counted = popcount(word & baskets), popcount(columns.counted[block] & baskets)
            table[side] += popcount(word & baskets & columns.targets[block]) if targeted else held
            table[side + 1] += held if targeted else counted
            table[side + 2] += held
            table[side + 3] += counted
    return table, surprise(table[4], table[5], table[0] + table[4], table[1] + table[5], factorials)


@hot
def _after(columns: Columns, block: int, split: int) -> int:
    """The bits of the block's baskets that follow the split."""
    earlier = split - (block - 1) * columns.block
    return 0 if earlier >= columns.block else -1 << max(earlier, 0)


@kernel
def moved_items(columns: Columns, rules: Rules, habits: Habits, split: int) -> Int64s:
    """The items that differ significantly across the split, each within its own baseline."""
    held, met = np.zeros(len(columns.totals), np.int32), np.zeros(len(columns.totals), np.int32)
    moved = np.empty(len(held), np.int64)
    _count_since(columns, split, held, met)
    return moved[: _list_moved(columns, rules, habits, split, held, met, moved)]


@hot
def _count_since(columns: Columns, split: int, held: Int32s, met: Int32s) -> None:
    offsets, end = columns.offsets, (columns.extent[0]["end"] - 1) * columns.block
    if not len(columns.targets):
        for item in columns.codes[offsets[split] : offsets[end]]:
            held[unsigned(item)] += 1
        return
    for basket in range(split, end):
        block, place = basket // columns.block + 1, basket % columns.block
        for item in columns.codes[offsets[basket] : offsets[basket + 1]]:
            held[item] += columns.counted[block] >> place & 1
            met[item] += columns.targets[block] >> place & 1


@hot
def _list_moved(
    columns: Columns,
    rules: Rules,
    habits: Habits,
    split: int,
    held: Int32s,
    met: Int32s,
    moved: Int64s,
) -> int:
    later, size = (columns.extent[0]["end"] - 1) * columns.block - split, 0
    for item in range(len(held)):
        total, baskets = columns.totals[item], item_depth(columns, item) * columns.block
        if (baskets <= later) | ((held[item] < 3) & (total * later < 3 * baskets)):
            continue
        if len(columns.targets):
            value = screened_surprise(
                rules, met[item], held[item], columns.target_totals[item], total, SCREEN
            )
        else:
            value = screened_surprise(rules, held[item], later, total, baskets, SCREEN)
        if value:
            moved[size] = item
            items = moved[size : size + 1]
            needed = search_cost(columns, items) - math.log(NOISE)
            size += value > needed * dispersion(columns, habits, items, 1)
    return size


@kernel
def item_tables(
    columns: Columns, factorials: Floats, items: Int64s, split: int
) -> tuple[Int64s, Floats]:
    """Each item's table and surprise within its baseline."""
    tables, surprises = np.empty((len(items), 8), np.int64), np.empty(len(items), np.float64)
    for row, item in enumerate(items):
        cover = cover_of(columns, items[row : row + 1], item_depth(columns, item))
        table, surprises[row] = table_of(columns, factorials, cover, split)
        for cell in range(8):
            tables[row, cell] = table[cell]
    return tables, surprises
