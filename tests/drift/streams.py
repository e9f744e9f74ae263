"""Generated baskets for the drift tests."""

from functools import cache

import numpy as np

from driftset.arrays import offsets_of
from driftset.batch import Batch


@cache
def shop(items=300, seed=0):
    """Baskets with a long tail of items, where the 20 most popular come in related groups."""
    random = np.random.default_rng(seed)
    held = random.random((5_000, items)) < 0.25 / np.arange(1, items + 1) ** 0.7
    for group in np.arange(20).reshape(5, 4).T:
        held[:, group] |= (random.random((5_000, 1)) < 0.1) & (random.random((5_000, 5)) < 0.7)
    return Batch.of([[f"item {item}" for item in np.flatnonzero(row)] for row in held])


@cache
def web_log(rows=30_000):
    """Clients who come for one visit, overlap with a few others, and favour some pages."""
    random = np.random.default_rng(0)
    clients = np.arange(rows).repeat(random.geometric(1 / 12, rows))[:rows]
    clients = clients[(np.arange(rows) + 100 * random.random(rows)).argsort()]
    pages = random.zipf(1.3, rows) % 200
    return Batch.of(
        [[f"client={c}", f"url=/{page}"] for c, page in zip(clients, pages, strict=True)]
    )


def drawn(length, seed, **shares):
    """Baskets that hold "any", and each other item by chance. A share may differ by basket."""
    random = np.random.default_rng(seed)
    held = np.column_stack([random.random(length) < share for share in [1, *shares.values()]])
    _, codes = held.nonzero()
    return Batch(["any", *shares], codes.astype(np.int32), offsets_of(held.sum(axis=1)))


def during(length, usual, *spells):
    """A share for each basket. A spell is a start, an end and the share between them."""
    shares = np.full(length, float(usual))
    for start, end, share in spells:
        shares[start:end] = share
    return shares


def repeated(*runs):
    """`repeated(("ab", 2), ("c", 1))` is the baskets ab, ab, c."""
    return Batch.of([list(basket) for basket, times in runs for _ in range(times)])
