"""A DIU tree whose nodes are made only once a basket is to update them.

After a rebuild the next step is often another rebuild, and then the list of itemsets is enough.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, offsets_of
from driftset.mining.diu.listing import Listing
from driftset.mining.diu.recording import insert_all
from driftset.mining.diu.tree import Size, Tree, browse, fit, measure, new_tree


class Mined(NamedTuple):
    """All closed itemsets from a floor on. Each has its items in the order of `ranks`."""

    listing: Listing
    floor: int
    ranks: Int32s


class LazyTree:
    def __init__(self, content: Tree | Mined) -> None:
        self._content = content

    def nodes(self) -> Tree:
        if isinstance(self._content, Mined):
            listing, floor, ranks = self._content
            tree = new_tree(floor, ranks, 3 * len(listing.counts))
            insert_all(tree, *listing)
            self._content = tree
        return self._content

    def measure(self) -> Size:
        if not isinstance(self._content, Mined):
            return measure(self._content)
        (items, _, counts), floor, _ = self._content
        return Size(floor, len(counts), len(items), int(counts.sum()), nodes=len(counts))

    def fit(self, least: int, most: int) -> tuple[int, int]:
        """The least count from `least` on that at most `most` itemsets reach, and their number."""
        if not isinstance(self._content, Mined):
            return fit(self._content, least, most)
        counts, least = self._content.listing.counts, max(least, self._content.floor)
        if len(counts) > most:
            least = max(least, int(np.partition(counts, -most - 1)[-most - 1]) + 1)
        return least, int(np.count_nonzero(counts >= least))

    def browse(self, least: int) -> Listing:
        """The closed itemsets that reach a count."""
        if not isinstance(self._content, Mined):
            return Listing(*browse(self._content, least))
        items, offsets, counts = self._content.listing
        kept, lengths = counts >= least, np.diff(offsets)
        return Listing(items[kept.repeat(lengths)], offsets_of(lengths[kept]), counts[kept])
