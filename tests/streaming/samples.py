"""Packs, configurations and baskets for the tests of the worker."""

import random

import numpy as np

from driftset.batch import Batch
from driftset.streaming.config import Config
from driftset.streaming.pack import Pack
from tests.faults.traffic import ITEMS


def config_of(**options):
    options = {"broker": "localhost:9092", **options}
    return Config(*(group.among(options) for group in Config.__annotations__.values()))


def pack_of(rows, first_offset=0, source="in/0/id", time=0):
    """Rows are (stream, basket). A basket's time is its offset, in seconds."""
    streams = sorted({stream for stream, _ in rows})
    offsets = np.arange(len(rows)) + first_offset
    baskets = Batch.of([list(basket) for _, basket in rows], offsets)
    codes = np.array([streams.index(stream) for stream, _ in rows], np.int32)
    return Pack(baskets, streams, codes, [source], np.zeros(len(rows), np.int32), offsets, time)


def baskets_of(count, usual="abc", seed=0):
    """Strings of items, in which the usual ones are common."""
    draw = random.Random(f"{seed}{usual}").random
    return [
        "".join(i for i in ITEMS if draw() < (0.7 if i in usual else 0.1)) for _ in range(count)
    ]


class MemoryPublisher:
    def __init__(self):
        self.records = []

    def send(self, topic, value, key=None, partition=0, **options):
        self.records.append((topic.rpartition(".")[2], key, value))

    def confirm(self):
        pass

    def values(self, topic):
        return [value for name, _, value in self.records if name == topic and value]
