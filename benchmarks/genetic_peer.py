"""The genetic algorithm as Bagui and Stanley (2020) describe it, on DEAP."""

import random
from collections import Counter
from itertools import chain, compress
from typing import Any

from deap import base, creator, tools

from benchmarks.common import Baskets

GENERATIONS = 50
CROSSOVER = 0.5
MUTATION = 0.05

creator.create("Support", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.Support)


def papers_search(baskets: Baskets, min_count: int, seed: int) -> set[tuple[str, ...]]:
    """To be generous to it: the closure of every frequent individual of every generation."""
    random.seed(seed)
    window = list(map(frozenset, baskets))
    counts = Counter(chain.from_iterable(window))
    items = sorted(item for item, count in counts.items() if count >= min_count)
    size = min(2 ** (len(items) - 1), 100)
    population = [creator.Individual(random.choices((0, 1), k=len(items))) for _ in range(size)]
    found = set()
    for _ in range(GENERATIONS):
        _make_unique(population)
        for individual in population:
            holders = list(filter(frozenset(compress(items, individual)).issubset, window))
            individual.fitness.values = (len(holders) / len(window),)
            if len(holders) >= min_count:
                found.add(tuple(sorted(frozenset.intersection(*holders))))
        population = list(map(creator.Individual, tools.selTournament(population, size, 3)))
        for mother, father in zip(population[::2], population[1::2], strict=False):
            if random.random() < CROSSOVER:
                tools.cxTwoPoint(mother, father)
        for individual in population:
            tools.mutFlipBit(individual, MUTATION)
    return found


def _make_unique(population: list[Any]) -> None:
    seen = set()
    for individual in population:
        while tuple(individual) in seen:
            tools.mutFlipBit(individual, MUTATION)
        seen.add(tuple(individual))
