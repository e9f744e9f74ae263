"""Shrinks baskets to what a table needs: one of each kind, with the items that may matter."""

import math

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s, numbering
from driftset.batch import Batch
from driftset.batch.encoded import names_at
from driftset.bitsets.batch_index import index_batch, rarest_first
from driftset.bitsets.bits import mixed
from driftset.causes.questions import SUPPORT_CHANGE, ceilings, evidence, most_evidence, needed
from driftset.causes.ratios import Counts
from driftset.causes.table import Table, counts_at
from driftset.jit import kernel, unsigned

MAX_CELLS = 4_000_000
"""The most items in all distinct baskets. An index takes about 40 bytes for each."""

_COST_STEP = 2.0**-30  # multiples of this add up alike in any order


def tabulate(question: int, both: Batch, recent: int) -> tuple[Table, list[str]]:
    """The table and its items' names. The first `recent` baskets are from after the change."""
    targets = np.zeros(len(both), np.bool_) if both.targets is None else both.targets
    total = int(targets[:recent].sum()), recent, int(targets[recent:].sum()), len(both) - recent
    singles = _count_items(both.codes, both.offsets, targets, recent, len(both.names))
    occurrences = singles[:, 1] + singles[:, 3]
    if question == SUPPORT_CHANGE:
        useful = _within_reach(singles, total, len(both.codes))
    else:  # one target proves nothing, and without such ids far more baskets are alike
        useful = singles[:, 0] + singles[:, 2] > 1

    codes = rarest_first(both.names, occurrences * useful, 2)
    distinct, rows = _distinct(both, targets, recent, codes)
    if len(distinct.codes) > MAX_CELLS:
        strengths = [abs(evidence(question, tuple(own), total)) for own in singles[codes].tolist()]
        order = np.argsort(np.negative(strengths), kind="stable")
        fitting = 1 + np.bincount(distinct.codes)[order].cumsum().searchsorted(MAX_CELLS)
        codes = codes[np.sort(order[:fitting])]
        distinct, rows = _distinct(both, targets, recent, codes)

    costs = np.rint(np.log(len(both.codes) / occurrences[codes]) / _COST_STEP) * _COST_STEP
    index = index_batch(distinct, np.arange(len(codes)), covers=1)
    layers = np.array([rows, rows]), np.array([total, total])
    return Table(question, index, costs, *layers, singles[codes]), list(distinct.names)


@kernel
def _within_reach(singles: Int64s, total: Counts, cells: int) -> Flags:
    """Which items show a change in support, or could do so together with another."""
    reach, useful, commonest = ceilings(total), np.zeros(len(singles), np.bool_), 1
    for item in range(len(singles)):
        commonest = max(commonest, singles[item, 1] + singles[item, 3])
    least_cost = math.log(max(cells, 1) / commonest)
    for item in range(len(singles)):
        counts = counts_at(singles, item)
        most = most_evidence(reach, counts)
        if most >= needed(SUPPORT_CHANGE, least_cost):
            bar = needed(SUPPORT_CHANGE, math.log(cells / (counts[1] + counts[3])))
            alone = most >= bar and abs(evidence(SUPPORT_CHANGE, counts, total)) >= bar
            useful[item] = alone or most >= bar + least_cost
    return useful


def _distinct(both: Batch, targets: Flags, recent: int, codes: Int64s) -> tuple[Batch, Int64s]:
    """The distinct baskets of these codes, which become 0, 1, 2..., and the counts of each."""
    numbers, slots = numbering(codes, len(both.names)), 2 << len(both).bit_length()
    items, offsets, rows = _group(both.codes, both.offsets, targets, recent, numbers, slots)
    return Batch(names_at(both.names, codes), items, offsets), rows


@kernel
def _count_items(codes: Int32s, offsets: Int64s, targets: Flags, recent: int, size: int) -> Int64s:
    counts = np.zeros((size, 4), np.int64)
    for basket, target in enumerate(targets):
        side = 0 if basket < recent else 2
        for cell in range(offsets[basket], offsets[basket + 1]):
            counts[unsigned(codes[unsigned(cell)]), side] += target
            counts[unsigned(codes[unsigned(cell)]), side + 1] += 1
    return counts


@kernel
def _group(
    codes: Int32s, offsets: Int64s, targets: Flags, recent: int, numbers: Int32s, slots: int
) -> tuple[Int32s, Int64s, Int64s]:
    """A basket's hash is a sum over its items, so that their order does not matter."""
    items, ends = np.empty(len(codes) + 1, np.int32), np.zeros(len(offsets), np.int64)
    counts, digests = np.zeros((len(targets), 4), np.int64), np.empty(len(targets), np.int64)
    groups, last_seen, size = np.zeros(slots, np.int32), np.zeros(len(numbers), np.int64), 0
    for basket, target in enumerate(targets):
        end, digest = ends[size], 0
        for cell in range(offsets[basket], offsets[basket + 1]):
            items[unsigned(end)] = numbers[unsigned(codes[unsigned(cell)])]
            end += items[unsigned(end)] >= 0
        for cell in range(ends[size], end):
            digest += mixed(0, items[cell]) ** 2 >> 16  # or items with equal sums would collide
            last_seen[items[cell]] = basket + 1
        slot = mixed(0, digest) & (slots - 1)
        while groups[slot]:
            group = groups[slot] - 1
            if digests[group] == digest and ends[group + 1] - ends[group] == end - ends[size]:
                missing = 0
                for cell in range(ends[group], ends[group + 1]):
                    missing += last_seen[items[cell]] != basket + 1
                if not missing:
                    break
            slot = (slot + 1) & (slots - 1)
        else:
            group, size = size, size + 1
            groups[slot], ends[size], digests[group] = size, end, digest
        side = 0 if basket < recent else 2
        counts[group, side] += target
        counts[group, side + 1] += 1
    return items[: ends[size]], ends[: size + 1], counts[:size]
