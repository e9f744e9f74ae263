"""Lets a shard's streams share one string for each item name."""

from dataclasses import replace

from driftset.mining.window.vocabulary import Vocabulary
from driftset.streaming.pack import Pack

MOST_BYTES = 8_000_000
BYTES_PER_NAME = 120  # beside its characters


class SharedNames:
    """Each pack brings its own copies. Shared ones save memory, and stay in the CPU's cache."""

    def __init__(self) -> None:
        self._vocabulary, self._bytes = Vocabulary(), 0

    def join(self, packs: list[Pack]) -> Pack:
        """As `Pack.join`, with the strings of earlier packs for the names that those had."""
        vocabulary, known = self._vocabulary, len(self._vocabulary.names)
        pack = Pack.join([replace(p, baskets=vocabulary.translate(p.baskets)) for p in packs])
        new = vocabulary.names[known:]
        self._bytes += sum(map(len, new)) + BYTES_PER_NAME * len(new)
        if self._bytes > MOST_BYTES:
            self._vocabulary, self._bytes = Vocabulary(), 0
        return replace(pack, baskets=pack.baskets.compact())
