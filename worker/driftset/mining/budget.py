"""Keeps the DIU trees of many miners within one amount of memory."""

from threading import Lock
from weakref import WeakKeyDictionary

from driftset.mining.miner import Miner


class TreeBudget:
    """A tree can be built again from its window, so the least recently used ones are dropped."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._sizes: WeakKeyDictionary[Miner, int] = WeakKeyDictionary()
        self._total = 0
        """It still counts the miners that have been collected since it was last summed."""
        self._lock = Lock()

    def charge(self, miner: Miner) -> None:
        """Account for a miner that has just been used. Its own tree stays, however large."""
        with self._lock:
            self._total += miner.tree_bytes - self._sizes.pop(miner, 0)
            if self._total > self.most_bytes:
                self._total = miner.tree_bytes + sum(self._sizes.values())
                for other in list(self._sizes):
                    is_over = self._total > self.most_bytes * 7 // 8  # so that this runs seldom
                    if is_over and other.drop_tree():
                        self._total -= self._sizes.pop(other)
            if miner.tree_bytes:
                self._sizes[miner] = miner.tree_bytes
