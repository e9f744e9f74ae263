"""The matings of Bagui and Stanley's genetic algorithm (J Big Data 7:54, 2020).

The paper's algorithm seeks the fittest itemset, and finds others only on the way. To find nearly
all, this one keeps every individual in an archive. A parent mates until its child is a duplicate;
then it is mutated with each promising gene, and retires. The search has converged when all have.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.batch_index import items_of, narrow_cover
from driftset.genetic.archive import Archive, free_slot, genes_of, has_room, new_archive, store
from driftset.genetic.chance import below, happens, new_random
from driftset.genetic.fitness import Side, closure, fitness_of, frequent_cover, targets_in
from driftset.genetic.operators import cross_over, lose_gene, promising_genes
from driftset.genetic.population import Population, enter, new_population, retire, tournament
from driftset.jit import hot, kernel
from driftset.settings.genetic import GeneticSettings

# Why `breed` returned.
PAUSED, CONVERGED, EXHAUSTED = range(3)

# The cells of `Evolution.counters`.
GENERATIONS, _MATINGS, _SEEDS, _EVALUATIONS = range(4)

_READS_PER_EVALUATION = 500


class Evolution(NamedTuple):
    now: Side
    past: Side
    archive: Archive
    population: Population
    min_count: int
    budget: int
    """The most evaluations."""
    crossover: float
    mutation: float
    random: Int64s
    counters: Int64s
    # Scratch arrays, each as long as a bit string.
    child: Int32s
    repaired: Int32s
    """The closure of the individual that was evaluated last."""
    hits: Int32s
    """By gene, how often a sample of baskets shows it."""
    implied: Int32s
    """By gene, the highest count of a mutant whose closure holds it."""


def new_evolution(
    now: Side,
    past: Side,
    min_count: int,
    capacity: int,
    budget: int,
    seed: int,
    settings: GeneticSettings,
) -> Evolution:
    bits = len(now.baskets.counts)
    return Evolution(
        now=now,
        past=past,
        archive=new_archive(capacity),
        population=new_population(min(2 ** (bits - 1), settings.population), capacity),
        min_count=min_count,
        budget=budget,
        crossover=float(settings.crossover),
        mutation=float(settings.mutation),
        random=new_random(seed),
        counters=np.zeros(4, np.int64),
        child=np.zeros(bits, np.int32),
        repaired=np.zeros(bits, np.int32),
        hits=np.zeros(bits, np.int32),
        implied=np.zeros(bits, np.int32),
    )


@kernel
def breed(state: Evolution, evaluations: int, generations: int) -> int:
    """Go on until this many evaluations have been spent in all, unless the search ends first."""
    counters, population = state.counters, state.population
    seeds = len(population.members) + len(state.child)
    while counters[GENERATIONS] < generations and _can_go_on(state):
        if counters[_SEEDS] == seeds and population.size[0] == 0:
            return CONVERGED
        if _spent(state) >= evaluations:
            return PAUSED

        if counters[_SEEDS] < seeds:
            place, size = -1, _seed(state)
        else:
            place = tournament(population, True, state.random)
            size = _mate(state, place)

        cover, count = frequent_cover(state.now.baskets, state.child[:size], state.min_count)
        archived = state.archive.size[0]
        _admit(state, cover, count, state.child[:1])
        if place >= 0 and state.archive.size[0] == archived:
            mother = population.members[place]
            retire(population, place)
            _mutate_fully(state, mother)
    return EXHAUSTED


@hot
def _can_go_on(state: Evolution) -> bool:
    return _spent(state) < state.budget and has_room(state.archive, len(state.child))


@hot
def _spent(state: Evolution) -> int:
    """Evaluations so far. Reads count on top, so that the budget bounds time on any data."""
    reads = state.now.baskets.reads[0] + state.past.baskets.reads[0]
    return int(state.counters[_EVALUATIONS] + reads // _READS_PER_EVALUATION)


@hot
def _seed(state: Evolution) -> int:
    """Real baskets, then each gene alone. Random bits would almost never be frequent."""
    searched = state.now.baskets
    seeded = state.counters[_SEEDS] - len(state.population.members)
    state.counters[_SEEDS] += 1
    if seeded >= 0:
        state.child[0] = len(state.child) - 1 - seeded
        return 1
    basket = below(state.random, state.now.size)
    genes = items_of(searched, basket)
    state.child[0] = 0  # should the basket hold no candidate
    for spot, gene in enumerate(genes):
        state.child[spot] = gene
    return max(len(genes), 1)


@hot
def _mate(state: Evolution, place: int) -> int:
    population, random, counters = state.population, state.random, state.counters
    counters[_MATINGS] += 1
    if counters[_MATINGS] >= population.size[0]:
        counters[GENERATIONS], counters[_MATINGS] = counters[GENERATIONS] + 1, 0

    mother = father = population.members[place]
    if happens(random, state.crossover):
        father = population.members[tournament(population, True, random)]
    state.child[0] = genes_of(state.archive, mother)[0]  # should none be inherited
    size = cross_over(state.archive, mother, father, random, state.child)
    if size > 1 and happens(random, state.mutation):
        size = lose_gene(state.child, size, random)
    return max(size, 1)


@hot
def _mutate_fully(state: Evolution, parent: int) -> None:
    """Give the parent each promising gene in turn."""
    searched, implied = state.now.baskets, state.implied
    own = genes_of(state.archive, parent)
    cover, count = frequent_cover(searched, own, state.min_count)
    size = promising_genes(searched, cover, state.min_count, state.random, state.hits, state.child)

    # A gene that is in an earlier mutant's closure, with the same count, gives that mutant again.
    for gene in state.child[:size]:
        implied[gene] = 0
    for gene in own:
        implied[gene] = count
    for gene in state.child[:size]:
        if implied[gene] < count and _can_go_on(state):
            narrowed = narrow_cover(searched, cover, 1 - cover, gene)
            if narrowed >= state.min_count and narrowed != implied[gene]:
                length = _admit(state, 1 - cover, narrowed, own)
                for companion in state.repaired[:length]:
                    implied[companion] = max(implied[companion], narrowed)


@hot
def _admit(state: Evolution, cover: int, count: int, known: Int32s) -> int:
    """Keep the cover's closure if it is new. It is left in `repaired`; returns its size."""
    state.counters[_EVALUATIONS] += 1
    genes = state.repaired[: closure(state.now.baskets, cover, count, known, state.repaired)]
    slot = free_slot(state.archive, genes)
    if slot >= 0:
        past_cover, count_before = frequent_cover(state.past.baskets, genes, 0)
        targets = targets_in(state.now, cover)
        counts = targets, count, targets_in(state.past, past_cover), count_before
        individual = store(state.archive, slot, genes, counts)
        state.population.fitness[individual] = fitness_of(counts, state.now, state.past)
        enter(state.population, individual, state.random)
    return len(genes)
