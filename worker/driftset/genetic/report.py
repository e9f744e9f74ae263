"""From an archive to the itemsets and rules of a result."""

import numpy as np

from driftset.arrays import Int64s, sort_within
from driftset.batch import Batch
from driftset.genetic.evolution import Evolution
from driftset.genetic.fitness import count_each
from driftset.mining.diu.listing import Listing, named
from driftset.mining.rules.ranking import derive_rules, standing
from driftset.results.itemsets import Items, Itemsets
from driftset.results.messages import MinedItemset
from driftset.results.rules import Rule, Rules
from driftset.settings.mining import MiningSettings

_BYTES_PER_ITEMSET = 400
"""What a result may take for each of `--max-itemsets`, however long the itemsets and names are."""


class Report:
    """The individuals of two or more genes, the fittest first, as many as a result holds."""

    def __init__(self, state: Evolution, names: list[str], settings: MiningSettings) -> None:
        self._state, self._names, self._settings = state, names, settings
        self._baskets = len(state.searched.offsets) - 1
        archive = state.archive
        self._found = Batch(names, archive.genes, archive.offsets).slice(0, archive.size[0])
        rows = np.flatnonzero(self._found.lengths > 1)
        merits = archive.counts_before, archive.counts, state.population.fitness
        ranked = rows[np.lexsort([-merit[rows] for merit in merits])]
        room = _BYTES_PER_ITEMSET * max(settings.max_itemsets, MiningSettings().max_itemsets)
        self._kept = self._fitting(ranked[: settings.max_itemsets], room)
        self.cut = len(self._kept) < len(ranked)

    def _fitting(self, rows: Int64s, room: int) -> Int64s:
        """The first rows that take about `room` bytes, in JSON and in memory."""
        item_bytes = np.array([len(name.encode(errors="replace")) + 12 for name in self._names])
        found = self._found
        sizes = np.add.reduceat(item_bytes.astype(np.int32)[found.codes], found.offsets[:-1])
        return rows[(sizes[rows] + 80).cumsum() <= room]

    def itemsets(self) -> list[MinedItemset]:
        archive, baskets_before = self._state.archive, len(self._state.before.offsets) - 1
        counts, before = archive.counts[self._kept], archive.counts_before[self._kept]
        # Itemsets with the same two counts tie, and are sorted by name.
        new_rank = (np.diff(counts, prepend=0) != 0) | (np.diff(before, prepend=0) != 0)
        by_name = self._named(self._kept, -new_rank.cumsum())
        return [
            MinedItemset(
                items,
                count,
                count / self._baskets,
                count_before / baskets_before if baskets_before else None,
            )
            for items, count, count_before in zip(
                by_name, counts.tolist(), before.tolist(), strict=True
            )
        ]

    def rules(self) -> Rules:
        """A missed itemset would mislead the derivation, so each of its rules is counted again."""
        settings, baskets = self._settings, self._baskets
        rows = np.append(self._kept, np.flatnonzero(self._found.lengths == 1))
        closed = self._named(rows, self._state.archive.counts[rows].astype(np.int64))
        itemsets = Itemsets(closed, baskets, self._state.min_count)
        derived = derive_rules(itemsets, settings.min_confidence, settings.max_rules)

        numerator, denominator = settings.min_confidence.as_integer_ratio()
        counted = zip(
            derived,
            self._counts([rule.antecedents + rule.consequents for rule in derived]),
            self._counts([rule.antecedents for rule in derived]),
            self._counts([rule.consequents for rule in derived]),
            strict=True,
        )
        rules = Rules(
            Rule.from_counts(rule.antecedents, rule.consequents[0], (both, left, right), baskets)
            for rule, both, left, right in counted
            if both * denominator >= left * numerator
        )
        rules.sort(key=standing)
        rules.limited = derived.limited
        return rules

    def _named(self, rows: Int64s, values: Int64s) -> dict[Items, int]:
        """These individuals by name, in falling order of their values."""
        chosen = self._found.take(rows)
        return named(Listing(chosen.codes, chosen.offsets, values.astype(np.int32)), self._names)

    def _counts(self, itemsets: list[Items]) -> list[int]:
        # Joined after every name, the itemsets come to be coded by their genes.
        batch = Batch.join([Batch.of([self._names]), Batch.of(itemsets)])
        genes = sort_within(batch.codes, batch.offsets)
        counts: list[int] = count_each(self._state.searched, genes, batch.offsets[1:]).tolist()
        return counts
