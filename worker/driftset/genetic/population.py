"""The individuals that may mate, and those that wait for a place.

Every individual of the archive is a member, is waiting, or has retired. So members are unique.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.genetic.chance import below
from driftset.jit import hot

_TOURNAMENT = 3


class Population(NamedTuple):
    size: Int64s
    members: Int32s
    """Individuals, by their number in the archive."""
    queue: Int32s
    queue_ends: Int64s
    """How many have left the queue, which is a ring, and how many have joined it."""
    fitness: Int64s
    """Of each individual of the archive."""


def new_population(members: int, individuals: int) -> Population:
    return Population(
        size=np.zeros(1, np.int64),
        members=np.empty(members, np.int32),
        queue=np.empty(individuals, np.int32),
        queue_ends=np.zeros(2, np.int64),
        fitness=np.empty(individuals, np.int64),
    )


@hot
def tournament(population: Population, fittest: bool, random: Int64s) -> int:
    """The place of the fittest of three members, or else of the least fit."""
    winner, best = -1, 0
    for _ in range(_TOURNAMENT):
        place = below(random, population.size[0])
        fitness = (1 if fittest else -1) * population.fitness[population.members[place]]
        if winner < 0 or fitness > best:
            winner, best = place, fitness
    return winner


@hot
def enter(population: Population, individual: int, random: Int64s) -> None:
    """A newcomer takes a free place, or that of a less fit member. Whoever has none waits."""
    members, fitness = population.members, population.fitness
    if population.size[0] < len(members):
        members[population.size[0]] = individual
        population.size[0] += 1
        return
    place = tournament(population, False, random)
    if fitness[individual] > fitness[members[place]]:
        members[place], individual = individual, members[place]
    population.queue[population.queue_ends[1] % len(population.queue)] = individual
    population.queue_ends[1] += 1


@hot
def retire(population: Population, place: int) -> None:
    """A member leaves for good. Whoever has waited longest takes its place."""
    left, joined = population.queue_ends[0], population.queue_ends[1]
    if left < joined:
        population.members[place] = population.queue[left % len(population.queue)]
        population.queue_ends[0] += 1
    else:
        population.size[0] -= 1
        population.members[place] = population.members[population.size[0]]
