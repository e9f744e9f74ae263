"""The matings of Bagui and Stanley's genetic algorithm (J Big Data 7:54, 2020).

Theirs seeks the fittest itemset and hopes to meet the rest. Here the population is the working
edge of an archive. A mother mates until she bears a duplicate; then she is mutated in every
promising way, and retires. The search has converged when everyone has.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.batch_index import BatchIndex, items_of, narrow_cover
from driftset.genetic.archive import Archive, genes_of, has_room, new_archive, store, vacancy
from driftset.genetic.chance import below, happens, new_random
from driftset.genetic.fitness import closure, viable_cover
from driftset.genetic.operators import cross_over, lose_gene, promising_genes
from driftset.genetic.population import (
    FITTEST,
    Population,
    enter,
    new_population,
    retire,
    tournament,
)
from driftset.jit import hot, kernel
from driftset.settings.genetic import GeneticSettings

# Why `breed` returned.
PAUSED, CONVERGED, EXHAUSTED = range(3)

# The cells of `Evolution.tally`.
GENERATIONS, _MATINGS, _SEEDS, _EVALUATIONS = range(4)

_READS_PER_EVALUATION = 500


class Evolution(NamedTuple):
    searched: BatchIndex
    before: BatchIndex
    archive: Archive
    population: Population
    min_count: int
    crossover: float
    mutation: float
    random: Int64s
    tally: Int64s
    # Room to work in, each as long as a bit string.
    child: Int32s
    repaired: Int32s
    """The closure of the individual that was evaluated last."""
    hits: Int32s
    """By gene, how often a sample of baskets shows it."""
    implied: Int32s
    """By gene, the highest count at which it has come along with another mutation."""


def new_evolution(
    searched: BatchIndex,
    before: BatchIndex,
    min_count: int,
    capacity: int,
    seed: int,
    settings: GeneticSettings,
) -> Evolution:
    bits = len(searched.counts)
    return Evolution(
        searched=searched,
        before=before,
        archive=new_archive(capacity),
        population=new_population(min(2 ** (bits - 1), settings.population), capacity),
        min_count=min_count,
        crossover=float(settings.crossover),
        mutation=float(settings.mutation),
        random=new_random(seed),
        tally=np.zeros(4, np.int64),
        child=np.zeros(bits, np.int32),
        repaired=np.zeros(bits, np.int32),
        hits=np.zeros(bits, np.int32),
        implied=np.zeros(bits, np.int32),
    )


@kernel
def breed(state: Evolution, evaluations: int, generations: int) -> int:
    """Go on until this many evaluations have been spent in all, unless the search ends first."""
    tally, population = state.tally, state.population
    seeds = len(population.members) + len(state.child)
    while tally[GENERATIONS] < generations and has_room(state.archive, len(state.child)):
        if tally[_SEEDS] == seeds and population.size[0] == 0:
            return CONVERGED
        if _spent(state) >= evaluations:
            return PAUSED

        if tally[_SEEDS] < seeds:
            place, size = -1, _seed(state)
        else:
            place = tournament(population, FITTEST, state.random)
            size = _mate(state, place)

        cover, count = viable_cover(state.searched, state.child[:size], state.min_count)
        archived = state.archive.size[0]
        _admit(state, cover, count, state.child[:1])
        if place >= 0 and state.archive.size[0] == archived:
            mother = population.members[place]
            retire(population, place)
            _mutate_fully(state, mother)
    return EXHAUSTED


@hot
def _spent(state: Evolution) -> int:
    """Evaluations so far. Long baskets and large windows make them dear, and count on top."""
    reads = state.searched.reads[0] + state.before.reads[0]
    return int(state.tally[_EVALUATIONS] + reads // _READS_PER_EVALUATION)


@hot
def _seed(state: Evolution) -> int:
    """Real baskets, then each gene alone. Random bits would almost never be frequent."""
    searched = state.searched
    seeded = state.tally[_SEEDS] - len(state.population.members)
    state.tally[_SEEDS] += 1
    if seeded >= 0:
        state.child[0] = len(state.child) - 1 - seeded
        return 1
    basket = below(state.random, len(searched.offsets) - 1)
    genes = items_of(searched, basket)
    state.child[0] = 0  # should the basket hold no candidate
    for spot, gene in enumerate(genes):
        state.child[spot] = gene
    return max(len(genes), 1)


@hot
def _mate(state: Evolution, place: int) -> int:
    population, random, tally = state.population, state.random, state.tally
    tally[_MATINGS] += 1
    if tally[_MATINGS] >= population.size[0]:
        tally[GENERATIONS], tally[_MATINGS] = tally[GENERATIONS] + 1, 0

    mother = father = population.members[place]
    if happens(random, state.crossover):
        father = population.members[tournament(population, FITTEST, random)]
    state.child[0] = genes_of(state.archive, mother)[0]  # should none be inherited
    size = cross_over(state.archive, mother, father, random, state.child)
    if size > 1 and happens(random, state.mutation):
        size = lose_gene(state.child, size, random)
    return max(size, 1)


@hot
def _mutate_fully(state: Evolution, parent: int) -> None:
    """Give the parent each promising gene in turn."""
    searched, archive, implied = state.searched, state.archive, state.implied
    own = genes_of(archive, parent)
    cover, count = viable_cover(searched, own, state.min_count)
    size = promising_genes(searched, cover, state.min_count, state.random, state.hits, state.child)

    # A gene that came along with another, at the count that it gives itself, gives nothing new.
    for gene in state.child[:size]:
        implied[gene] = 0
    for gene in own:
        implied[gene] = count
    for gene in state.child[:size]:
        if implied[gene] < count and has_room(archive, len(state.child)):
            narrowed = narrow_cover(searched, cover, 1 - cover, gene)
            if narrowed >= state.min_count and narrowed != implied[gene]:
                length = _admit(state, 1 - cover, narrowed, own)
                for companion in state.repaired[:length]:
                    implied[companion] = max(implied[companion], narrowed)


@hot
def _admit(state: Evolution, cover: int, count: int, known: Int32s) -> int:
    """Keep the cover's closure if it is new. It is left in `repaired`; returns its size."""
    state.tally[_EVALUATIONS] += 1
    genes = state.repaired[: closure(state.searched, cover, count, known, state.repaired)]
    place = vacancy(state.archive, genes)
    if place >= 0:
        before = viable_cover(state.before, genes, 0)[1]
        individual = store(state.archive, place, genes, count, before)
        baskets, baskets_before = len(state.searched.offsets) - 1, len(state.before.offsets) - 1
        # The support, or how far it has moved, scaled to a whole number.
        fitness = abs(count * baskets_before - before * baskets) if baskets_before else count
        state.population.fitness[individual] = fitness
        enter(state.population, individual, state.random)
    return len(genes)
