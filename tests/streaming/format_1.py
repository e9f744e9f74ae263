"""The run whose stored records are kept in format_1.bin, which every later release must open.

`python -m tests.streaming.format_1` writes the file. Never do that once format 1 is released.
"""

from pathlib import Path

from msgspec import msgpack

from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.control import Origin
from tests.streaming.samples import MemoryPublisher, baskets_of, config_of, pack_of

PATH = Path(__file__).with_suffix(".bin")
SETUPS = {
    "count window": {"window": 200, "min_count": 5},
    "time window": {"window": "400s", "min_support": 0.25, "detector": "items"},
}
BASKETS = {"north": baskets_of(450) + baskets_of(550, "fgh"), "south": baskets_of(1_000, "de")}
ROWS = [(stream, BASKETS[stream][index]) for index in range(1_000) for stream in BASKETS]
PACKS = [pack_of(ROWS[at : at + 200], at).encode() for at in range(0, len(ROWS), 200)]
STORED_PACKS = 6


def record(options):
    """A checkpoint from between a drift and its settling, a logged pack, and the jobs so far."""
    table, publisher = {}, MemoryPublisher()
    partition = Partition(0, config_of(**options), Origin(), table, publisher)
    partition.take(PACKS[: STORED_PACKS - 1])
    partition.shard.pipelines["north"].snapshot()  # so that it has a tree to store
    partition._checkpoint()
    partition.take(PACKS[STORED_PACKS - 1 : STORED_PACKS])
    jobs = [[key, value] for topic, key, value in publisher.records if topic == "jobs"]
    return {"table": table, "jobs": jobs}


if __name__ == "__main__":
    PATH.write_bytes(msgpack.encode({name: record(options) for name, options in SETUPS.items()}))
