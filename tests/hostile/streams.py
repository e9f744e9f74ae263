"""Seeded streams that are legal and as costly as can be. `scale` multiplies their size."""

import numpy as np

START = 1_700_000_000


def _lacking(chance, baskets, names, share):
    names = np.array(names, object)
    return [names[chance.random(len(names)) >= share].tolist() for _ in range(baskets)]


def _names(size, length=0):
    return [f"i{n}".ljust(length, "x") for n in range(size)]


def shop(chance, baskets):
    """An ordinary stream."""
    sizes = chance.integers(1, 20, baskets)
    return [[f"s{item}" for item in chance.zipf(1.3, size) % 15_000] for size in sizes]


def wide(chance, scale):
    """A young window of baskets that each lack a random 1% of the items."""
    return _lacking(chance, 20, _names(min(int(1_500 * scale), 10_000)), 0.01)


def near_identical(chance, scale):
    """The same, in so many baskets that the threshold has far to rise."""
    return _lacking(chance, int(1_000 * scale), _names(300), 0.01)


def wide_after_ordinary(chance, scale):
    core = [f"core{n}" for n in range(2_980 if scale >= 1 else 500)]
    tails = _lacking(chance, max(int(150 * scale), 60), _names(20), 0.05)
    return shop(chance, int(10_000 * min(scale, 1))) + [core + tail for tail in tails]


def dense(chance, scale):
    return _lacking(chance, max(int(50 * scale), 30), _names(48), 0.29)


def long_names(chance, scale):
    return _lacking(chance, max(int(20 * scale), 20), _names(450, 1_000), 0.01)


def unique(chance, scale):
    """No item comes twice."""
    return [[f"{row}.{n}" for n in range(2_000)] for row in range(int(50 * scale))]


KINDS = [wide, near_identical, wide_after_ordinary, dense, long_names, unique]


def skewed_clock(chance, baskets, span):
    """Seconds, over about two spans, and which of them are strays.

    Some lag far behind, a few run a little ahead, and every 23rd is several windows ahead.
    """
    steps = np.arange(baskets) * 2 * span // baskets
    skews = chance.choice([0, -span // 2, -3 * span, span // 5], baskets, p=[0.8, 0.1, 0.07, 0.03])
    strays = np.isin(np.arange(baskets), range(12, baskets - 8, 23))
    return START + steps + np.where(strays, 5 * span, skews), strays


def fate_of(baskets, times, strays, span):
    """The last window, and how many baskets were in time when they came."""
    newest = np.maximum.accumulate(times * ~strays)
    window = [baskets[row] for row in np.flatnonzero(~strays & (times > newest[-1] - span))]
    return window, int((~strays & (times > newest - span)).sum())
