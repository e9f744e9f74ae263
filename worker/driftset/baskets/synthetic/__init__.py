"""Generated streams of baskets whose concept switches at known positions.

Concepts are either made by the Quest method (Agrawal and Srikant, 1994), which the CFI-Stream
paper uses, or are given baskets that are replayed, as in Bagui and Stanley (2020).

>>> settings = SyntheticSettings(baskets=3_000, switch_every=1_000)
>>> len(list(quest_stream(settings, seed=7)))
3000
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, cycle, islice
from random import Random

from driftset.baskets.synthetic.names import SHELF_SIZE, catalog
from driftset.errors import InputError
from driftset.settings.synthetic import SyntheticSettings

Basket = tuple[str, ...]

_STAPLE_CHANCE = 0.5


def quest_stream(settings: SyntheticSettings, seed: int = 0) -> Iterator[Basket]:
    """Independent, non-empty baskets of sorted items. Endless unless `settings.baskets` is set."""
    return _switching(_Quest(settings, seed).concepts(), settings)


def replayed_stream(
    concepts: Sequence[Sequence[Basket]], settings: SyntheticSettings
) -> Iterator[Basket]:
    """The concepts in turn. Each repeats its baskets, and resumes where it last stopped."""
    if not concepts or not all(concepts):
        raise InputError("every concept needs at least one basket")
    return _switching(cycle(map(cycle, concepts)), settings)


def _switching(
    concepts: Iterable[Iterator[Basket]], settings: SyntheticSettings
) -> Iterator[Basket]:
    spells = (islice(concept, settings.switch_every or None) for concept in concepts)
    return islice(chain.from_iterable(spells), settings.baskets)


@dataclass(frozen=True, slots=True)
class _Pattern:
    items: list[str]
    weight: float
    corruption: float
    """The chance that a shopper leaves out one more of the items."""


class _Quest:
    def __init__(self, settings: SyntheticSettings, seed: int) -> None:
        self._settings = settings
        self._random = Random(seed)
        self._catalog = catalog(settings.catalog_size)

    def concepts(self) -> Iterator[Iterator[Basket]]:
        patterns = [self._pattern() for _ in range(self._settings.patterns)]
        replaced = max(1, round(len(patterns) * self._settings.switch_share))
        while True:
            yield self._baskets(patterns.copy())
            # A newcomer inherits the weight, so that what falls is matched by what rises.
            for place in self._random.sample(range(len(patterns)), replaced):
                patterns[place] = replace(self._pattern(), weight=patterns[place].weight)

    def _pattern(self) -> _Pattern:
        """Neighbours on a shelf, often with a staple. So patterns overlap, as Quest's do."""
        random, names = self._random, self._catalog
        size = min(self._size(self._settings.pattern_size), len(names))
        width = max(SHELF_SIZE, 2 * size)
        start = random.randrange(0, max(1, len(names) - width + 1), SHELF_SIZE)
        items = random.sample(names[start : start + width], size)
        if start > 0 and random.random() < _STAPLE_CHANCE:
            items[0] = random.choice(names[:SHELF_SIZE])
        return _Pattern(items, random.expovariate(1), random.normalvariate(0.5, 0.1))

    def _baskets(self, patterns: list[_Pattern]) -> Iterator[Basket]:
        draws = self._draws(patterns)
        while True:
            size = self._size(self._settings.basket_size)
            basket: set[str] = set()
            # Bounded, since the patterns may hold fewer items than this basket wants.
            for items in islice(draws, 4 * size):
                overflows = len(basket) + len(items) > size
                if not (overflows and basket and self._random.random() < 0.5):
                    basket.update(items)
                if overflows or len(basket) == size:
                    break
            yield tuple(sorted(basket))

    def _draws(self, patterns: list[_Pattern]) -> Iterator[list[str]]:
        """Patterns by their weight, each less the items that the shopper leaves out."""
        random = self._random
        weights = list(accumulate(pattern.weight for pattern in patterns))
        while True:
            for pattern in random.choices(patterns, cum_weights=weights, k=64):
                items = pattern.items.copy()
                while len(items) > 1 and random.random() < pattern.corruption:
                    del items[int(random.random() * len(items))]
                yield items

    def _size(self, mean: float) -> int:
        """One plus a Poisson number, so that nothing is empty."""
        size, waited = 1, self._random.expovariate(1)
        while waited < mean - 1:
            size += 1
            waited += self._random.expovariate(1)
        return size
