"""Every individual that a search has found, each stored once.

An individual is a bit string over the candidate items. Few of its bits are set, so it is kept as
the ascending list of those: its genes.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import mixed
from driftset.jit import hot, macro

_MIN_GENES = 8_000_000
_GENES_PER_INDIVIDUAL = 32


class Archive(NamedTuple):
    size: Int64s
    offsets: Int64s
    genes: Int32s
    counts: Int32s
    counts_before: Int32s
    targets: Int32s
    """How many of an individual's baskets meet the target."""
    table: Int32s
    """A hash table of individuals, each as its number plus one."""


def new_archive(capacity: int) -> Archive:
    """Allocated at full size, since pages that are never written take no memory."""
    return Archive(
        size=np.zeros(1, np.int64),
        offsets=np.zeros(capacity + 1, np.int64),
        genes=np.empty(max(_MIN_GENES, _GENES_PER_INDIVIDUAL * capacity), np.int32),
        counts=np.empty(capacity, np.int32),
        counts_before=np.empty(capacity, np.int32),
        targets=np.empty(capacity, np.int32),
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
def free_slot(archive: Archive, genes: Int32s) -> int:
    """Where in the hash table a new individual belongs, or -1 if it is not new."""
    code, mask = 0, len(archive.table) - 1
    for gene in genes:
        code = mixed(code, gene)
    while archive.table[code & mask]:
        others = genes_of(archive, archive.table[code & mask] - 1)
        same = 0
        while same < len(genes) == len(others) and genes[same] == others[same]:
            same += 1
        if same == len(genes):
            return -1
        code += 1
    return code & mask


@hot
def store(archive: Archive, slot: int, genes: Int32s, counts: tuple[int, int, int, int]) -> int:
    """Keep a new individual in its free slot, and return its number."""
    individual = int(archive.size[0])
    start = archive.offsets[individual]
    for spot in range(len(genes)):
        archive.genes[start + spot] = genes[spot]
    archive.offsets[individual + 1] = start + len(genes)
    archive.targets[individual], archive.counts[individual] = counts[:2]
    archive.counts_before[individual] = counts[3]
    archive.table[slot] = individual + 1
    archive.size[0] += 1
    return individual
