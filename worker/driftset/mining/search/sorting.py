"""Sorting within kernels."""

from driftset.arrays import Int64s
from driftset.jit import hot, popcount
from driftset.jit.lanes import LANES, at_least, load, spread, store


@hot
def sort_few(keys: Int64s, size: int, ordered: Int64s) -> None:
    """Copy the first `size` keys, which must differ, in rising order.

    It counts the smaller keys for each: quadratic, but with no branch to mispredict. `keys` needs
    `LANES` cells to spare.
    """
    store(keys, size, spread(2**63 - 1))
    for member in range(size):
        place = 0
        for start in range(0, size, LANES):
            place += LANES - popcount(at_least(load(keys, start), keys[member]))
        ordered[place] = keys[member]
