"""Every individual that a search has found, each stored once.

An individual is a bit string over the candidate items. Few of its bits are set, so it is kept as
the ascending list of those: its genes.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import hot, macro

_MIN_GENES = 8_000_000
_GENES_PER_INDIVIDUAL = 32


class Archive(NamedTuple):
    size: Int64s
    offsets: Int64s
    genes: Int32s
    counts: Int32s
    counts_before: Int32s
    table: Int32s
    """A hash table of individuals, each as its number plus one."""


def new_archive(capacity: int) -> Archive:
    """Sized once and for all: memory that is never written costs nothing."""
    return Archive(
        size=np.zeros(1, np.int64),
        offsets=np.zeros(capacity + 1, np.int64),
        genes=np.empty(max(_MIN_GENES, _GENES_PER_INDIVIDUAL * capacity), np.int32),
        counts=np.empty(capacity, np.int32),
        counts_before=np.empty(capacity, np.int32),
        table=np.zeros(2 << capacity.bit_length(), np.int32),
    )


@macro
def genes_of(archive: Archive, individual: int) -> Int32s:
    return archive.genes[archive.offsets[individual] : archive.offsets[individual + 1]]


@hot
def has_room(archive: Archive, genes: int) -> bool:
    size = archive.size[0]
    return bool(size < len(archive.counts) and archive.offsets[size] + genes <= len(archive.genes))


@hot
def vacancy(archive: Archive, genes: Int32s) -> int:
    """Where in the table a new individual belongs, or -1 if it is not new."""
    code = 0
    for gene in genes:
        code = (code + int(gene) + 1) * 1_540_483_477 & 0xFFFF_FFFF
        code ^= code >> 15
    mask = len(archive.table) - 1
    while archive.table[code & mask]:
        if _alike(genes, genes_of(archive, archive.table[code & mask] - 1)):
            return -1
        code += 1
    return code & mask


@hot
def _alike(genes: Int32s, others: Int32s) -> bool:
    if len(genes) != len(others):
        return False
    spot = 0
    while spot < len(genes) and genes[spot] == others[spot]:
        spot += 1
    return spot == len(genes)


@hot
def store(archive: Archive, place: int, genes: Int32s, count: int, count_before: int) -> int:
    """Keep a new individual at its vacancy, and return its number."""
    individual = int(archive.size[0])
    start = archive.offsets[individual]
    for spot in range(len(genes)):
        archive.genes[start + spot] = genes[spot]
    archive.offsets[individual + 1] = start + len(genes)
    archive.counts[individual] = count
    archive.counts_before[individual] = count_before
    archive.table[place] = individual + 1
    archive.size[0] += 1
    return individual
