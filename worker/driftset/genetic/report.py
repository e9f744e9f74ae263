"""From an archive to the itemsets and rules of a result."""

from itertools import compress, repeat
from operator import add

import numpy as np

from driftset.arrays import Int64s, sort_within
from driftset.batch import Batch
from driftset.collector import collector_paused
from driftset.genetic.evolution import Evolution
from driftset.genetic.fitness import count_each
from driftset.mining.diu.listing import Listing, named
from driftset.mining.rules.ranking import derive_rules
from driftset.results.itemsets import Items, Itemsets
from driftset.results.messages import MinedItemset
from driftset.results.rules import Rules
from driftset.settings.mining import MiningSettings

_BYTES_PER_ITEMSET = 400
"""What a result may take for each of `--max-itemsets`, however long the itemsets and names are."""

_BRIEF_BYTES = 1_000_000


def fittest(state: Evolution, names: list[str], most: int) -> Int64s:
    """The individuals of two or more genes, by fitness and then by their counts."""
    archive = state.archive
    rows = np.flatnonzero(individuals(state, names).lengths > 1)
    merits = archive.targets, archive.counts_before, archive.counts, state.population.fitness
    return rows[np.lexsort([-merit[rows] for merit in merits])[:most]]


def individuals(state: Evolution, names: list[str]) -> Batch:
    archive = state.archive
    return Batch(names, archive.genes, archive.offsets).slice(0, archive.size[0])


class Report:
    """The fittest individuals, as many as a result holds. A `brief` one lists about a megabyte."""

    def __init__(
        self, state: Evolution, names: list[str], settings: MiningSettings, *, brief: bool
    ) -> None:
        self._state, self._names, self._settings = state, names, settings
        self._baskets = state.now.size
        self._found = found = individuals(state, names)
        ranked = fittest(state, names, settings.max_itemsets + 1)
        # About what each takes, in JSON and in memory.
        item_bytes = np.array([len(name.encode(errors="replace")) + 12 for name in names], np.int32)
        sizes = np.add.reduceat(item_bytes[found.codes], found.offsets[:-1]) + 80
        ends = sizes[ranked[: settings.max_itemsets]].cumsum()
        room = _BYTES_PER_ITEMSET * max(settings.max_itemsets, MiningSettings().max_itemsets)
        self._kept = ranked[: ends.searchsorted(room)]
        self._listed = self._kept[: ends.searchsorted(_BRIEF_BYTES)] if brief else self._kept
        self.cut = len(self._listed) < len(ranked)

    @collector_paused()
    def itemsets(self) -> list[MinedItemset]:
        archive, now, past = self._state.archive, self._state.now, self._state.past
        columns = archive.counts, archive.counts_before, archive.targets
        counts, before, targets = (column[self._listed] for column in columns)
        # Itemsets with the same counts tie, and are sorted by name.
        ranks = np.diff([counts, before, targets], prepend=0).any(axis=0).cumsum()
        supports_before = (before / past.size).tolist() if past.size else repeat(None)
        rates = (targets / counts).tolist() if len(now.targets) else repeat(None)
        figures = counts.tolist(), (counts / now.size).tolist(), supports_before, rates
        return list(map(MinedItemset, self._named(self._listed, -ranks), *figures))

    def rules(self) -> Rules:
        """A missed itemset would mislead the derivation, so each of its rules is counted again."""
        settings, baskets = self._settings, self._baskets
        rows = np.append(self._kept, np.flatnonzero(self._found.lengths == 1))
        closed = self._named(rows, self._state.archive.counts[rows].astype(np.int64))
        itemsets = Itemsets(closed, baskets, self._state.min_count)
        derived = derive_rules(itemsets, settings.min_confidence, settings.max_rules)

        numerator, denominator = settings.min_confidence.as_integer_ratio()
        left, right = [r.antecedents for r in derived], [r.consequents for r in derived]
        sides = list(map(add, left, right)), left, right
        counts = np.array(list(map(self._counts, sides)), np.int64)
        kept = [both * denominator >= alone * numerator for both, alone in counts[:2].T.tolist()]
        left, right = list(compress(left, kept)), list(compress(right, kept))
        rules = Rules.from_counts(left, right, counts[:, kept], baskets)
        rules.limited = derived.limited
        return rules

    def _named(self, rows: Int64s, values: Int64s) -> dict[Items, int]:
        """These individuals by name, in falling order of their values."""
        chosen = self._found.take(rows)
        return named(Listing(chosen.codes, chosen.offsets, values.astype(np.int32)), self._names)

    def _counts(self, itemsets: list[Items]) -> list[int]:
        # Joined after every name, the itemsets come to be coded by their genes.
        batch = Batch.join([Batch.of_names([self._names]), Batch.of_names(itemsets)])
        genes = sort_within(batch.codes, batch.offsets)
        counts: list[int] = count_each(self._state.now.baskets, genes, batch.offsets[1:]).tolist()
        return counts
