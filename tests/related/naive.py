"""Companions straight from their definition, and what the flat topics must hold."""

import json
from collections import Counter, defaultdict

import pytest

SLACK = 1.2
"""A tenth for the tolerance of a row, and a tenth for supports that have moved since."""


def scores(baskets):
    """By item, the score of each item that it shares a basket with."""
    counts = Counter(item for basket in baskets for item in set(basket))
    weights = defaultdict(Counter)
    for basket in (set(basket) for basket in baskets if len(set(basket)) <= 500):
        for item in basket:
            weights[item].update(dict.fromkeys(basket, max(len(basket) - 1, 1) ** -0.75))
    return {
        item: {
            other: both / (weights[item][item] + 5) * (counts[other] / len(baskets)) ** -0.1
            for other, both in weights[item].items()
            if other != item
        }
        for item in counts
    }


def compacted(records):
    """By stream, the rows that compaction leaves of these keys and values."""
    streams = defaultdict(list)
    for value in filter(None, dict(records).values()):
        row = json.loads(value)
        streams[row["stream"]].append(row)
    return dict(streams)


def counts_of(rows):
    counts = {tuple(row["items"]): row["count"] for row in rows}
    assert len(counts) == len(rows)
    return counts


def related_is_current(rows, baskets, limit):
    """Whether each item has one row, which is right within the stated tolerance."""
    true = scores(baskets)
    if sorted(row["item"] for row in rows) != sorted(true):
        return False
    for row in rows:
        known, listed = true[row["item"]], {c["item"]: c["score"] for c in row["companions"]}
        if len(listed) != min(limit, len(known)) or not listed.keys() <= known.keys():
            return False
        count = sum(row["item"] in basket for basket in baskets)
        best_left_out = max((known[item] for item in known.keys() - listed), default=0)
        if not (
            row["count"] == pytest.approx(count, rel=0.1001)
            and all(1 / SLACK < score / known[item] < SLACK for item, score in listed.items())
            and all(best_left_out < SLACK * known[item] for item in listed)
        ):
            return False
    return True
