"""Crossover and mutation. Each writes genes to an array that it is given, and returns how many."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.batch_index import BatchIndex, basket_at, items_of
from driftset.genetic.archive import Archive, genes_of
from driftset.genetic.chance import below
from driftset.jit import hot, popcount

# The sample is sized so that a barely frequent gene is expected 32 times, and 60% of that gets it
# tried. One parent in a hundred then misses it, and an itemset has several parents.
_EXPECTED_HITS = 32
_TRIED_FROM = 0.6


@hot
def cross_over(archive: Archive, mother: int, father: int, random: Int64s, child: Int32s) -> int:
    """The mother's bits, with the father's between two random points."""
    one, other = below(random, len(child) + 1), below(random, len(child) + 1)
    points = 0, min(one, other), max(one, other), len(child)
    size = 0
    for section in range(3):
        parent = father if section == 1 else mother
        for gene in genes_of(archive, parent):
            if points[section] <= gene < points[section + 1]:
                child[size] = gene
                size += 1
    return size


@hot
def lose_gene(child: Int32s, size: int, random: Int64s) -> int:
    for spot in range(below(random, size), size - 1):
        child[spot] = child[spot + 1]
    return size - 1


@hot
def promising_genes(
    index: BatchIndex, cover: int, min_count: int, random: Int64s, hits: Int32s, genes: Int32s
) -> int:
    """The genes that look frequent in a sample of the cover. `hits` is all zero, and left so.

    A gene chosen blindly would nearly always make an individual infrequent.
    """
    stride = max(1, min_count // _EXPECTED_HITS)
    seen = 0
    skip = below(random, stride)
    for cell in range(index.cover_sizes[cover]):
        word = index.cover_words[cover, cell]
        while skip < popcount(word):
            for _ in range(skip):
                word &= word - np.uint64(1)
            basket = basket_at(index.cover_places[cover, cell], word)
            word &= word - np.uint64(1)
            items = items_of(index, basket)
            index.reads[0] += len(items)
            for gene in items:
                if hits[gene] == 0:
                    genes[seen] = gene
                    seen += 1
                hits[gene] += 1
            # A fixed stride could fall in step with baskets that repeat.
            skip = below(random, 2 * stride - 1)
        skip -= popcount(word)

    needed = min_count if stride == 1 else int(_TRIED_FROM * min_count / stride)
    size = 0
    for gene in genes[:seen]:
        if hits[gene] >= needed:
            genes[size] = gene
            size += 1
        hits[gene] = 0
    return size
