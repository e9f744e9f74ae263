"""Random numbers by Park and Miller's generator: the same on any machine, compiled or not."""

import numpy as np

from driftset.arrays import Int64s
from driftset.jit import hot

_MODULUS = 2**31 - 1


def new_random(seed: int) -> Int64s:
    # Scattered first, or neighbouring seeds would begin alike.
    return np.array([(seed + 1) * 2_654_435_761 % (_MODULUS - 1) + 1], np.int64)


@hot
def below(random: Int64s, bound: int) -> int:
    random[0] = random[0] * 48_271 % _MODULUS
    return int(random[0]) * int(bound) >> 31


@hot
def happens(random: Int64s, chance: float) -> bool:
    return below(random, 1 << 30) < chance * (1 << 30)
