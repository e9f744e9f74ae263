"""The operators one by one, as plain Python: a whole search would hide a broken one."""

from collections import Counter

import numpy as np
import pytest

from driftset.batch import Batch
from driftset.genetic import archive, chance, operators, population
from driftset.genetic.evolution import new_evolution
from driftset.genetic.fitness import new_side
from driftset.settings.genetic import GeneticSettings


def plain(function):
    return getattr(function, "py_func", function)


@pytest.fixture
def random(monkeypatch):
    for module in (operators, population):
        monkeypatch.setattr(module, "below", plain(chance.below))
    return chance.new_random(1)


def test_crossover_takes_one_run_of_bits_from_the_father(random):
    parents, child = archive.new_archive(2), np.zeros(6, np.int32)
    mother = plain(archive.store)(parents, 0, [0, 2, 4], (0, 1, 0, 0))
    father = plain(archive.store)(parents, 1, [1, 3, 5], (0, 1, 0, 0))
    children = set()
    for _ in range(500):
        size = plain(operators.cross_over)(parents, mother, father, random, child)
        children.add(tuple(child[:size]))
    runs = [range(start, end) for start in range(7) for end in range(start, 7)]
    assert children == {tuple(bit for bit in range(6) if bit % 2 == (bit in run)) for run in runs}


def test_mutation_clears_any_one_bit(random):
    children = [np.array([2, 5, 7]) for _ in range(50)]
    mutated = {tuple(c[: plain(operators.lose_gene)(c, 3, random)]) for c in children}
    assert mutated == {(2, 5), (2, 7), (5, 7)}


@pytest.mark.parametrize(("fittest", "favourite"), [(True, 1), (False, 0)])
def test_the_best_of_three_wins_a_tournament(random, fittest, favourite):
    pair = population.new_population(2, 2)
    pair.size[0], pair.members[:], pair.fitness[:] = 2, [0, 1], [5, 9]
    hold = plain(population.tournament)
    wins = Counter(hold(pair, fittest, random) for _ in range(2_000))
    assert wins[favourite] / 2_000 == pytest.approx(7 / 8, abs=0.03)


@pytest.mark.parametrize(("items", "members"), [(2, 2), (5, 16), (7, 64), (8, 100), (500, 100)])
def test_the_population_has_the_papers_size(items, members):
    names = list(map(str, range(items)))
    side = new_side(Batch.of([names]), np.arange(len(names)))
    state = new_evolution(side, side, 2, 10, 10, 0, GeneticSettings())
    assert len(state.population.members) == members
