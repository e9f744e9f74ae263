"""The run whose stored records are kept in format_N.bin.xz. Later releases must open them.

For each setup the file has all packs, the jobs so far, and a table: a checkpoint and one logged
pack. The checkpoint has a window that has aged, targets, a drift that has not settled, a basket
that waits after a jump in time, a pack that waits for another reader and, of lines, open baskets.

`python -m tests.streaming.formats` writes the current format's file. Never do so once released.
"""

import json
import lzma
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from msgspec import msgpack

from driftset.baskets.records.decoder import RecordDecoder
from driftset.streaming import codec
from driftset.streaming.intake.packer import Packer
from driftset.streaming.miner.partition import Partition
from driftset.streaming.pack import Pack
from driftset.streaming.topics.control import Origin
from tests.streaming.samples import MemoryPublisher, baskets_of, config_of

PATHS = {n: Path(__file__).with_name(f"format_{n}.bin.xz") for n in range(2, codec.FORMAT + 1)}
START, GAP, FAST = 1_700_000_000_000, 5_000, 19_800_000
VIEWS = {
    "hour": {"window": "1h", "target": "status=500"},
    "count": {"window": 500},
    "store": {"window": "15m", "stream": "store", "detector": "items"},
}
SETUPS = {
    "whole": {"items": "skus"},
    "lines": {"items": "sku", "basket": ["order"], "id": ["line"]},
}
STRAYS, CHANGED, HELD_UP = (599, 699), 550, 700
ORDERS = [
    {
        "order": n,
        "at": START + n * GAP + FAST * (n in STRAYS),
        "store": "closed" if n < 50 else "open",
        "status": 500 if n >= 450 and "f" in skus else 200,
        "skus": [*skus, "z"],
    }
    for n, skus in enumerate(baskets_of(450) + baskets_of(750, "fgh"))
]
STORED_PACKS = 14


def config_for(setup):
    return config_of(time="at", min_count=20, views=VIEWS, **SETUPS[setup])


def _packs(setup):
    """One for each 100 orders. The first five and the last are followed by a clock record."""
    config, publisher, offset = config_for(setup), MemoryPublisher(), 0
    decoder = RecordDecoder(config.input, timed=True, views=config.views)
    packer = Packer(publisher, config, 1)
    for first in range(0, len(ORDERS), 100):
        records, now = ORDERS[first : first + 100], START + (first + 99) * GAP
        if setup == "lines":
            records = [
                o | {"sku": s, "line": f"{o['order']}{s}"} for o in records for s in o["skus"]
            ]
            records += [ORDERS[CHANGED] | {"sku": "y", "line": f"{CHANGED}z"}] * (first == 1_100)
        times, values = np.full(len(records), now), [json.dumps(r).encode() for r in records]
        read = SimpleNamespace(
            sources=["in/0/id"],
            source_codes=np.zeros(len(records), np.int32),
            offsets=offset + np.arange(len(records)),
            turns=times,
            awaited={"in/1/id": None} if first == HELD_UP else None,
        )
        packer.send(read, decoder.decode(values, None, times))
        offset += len(records)
        if first < 500 or first == 1_100:
            clock = now + 10_000 * (first == 1_100)  # by when the last baskets are quiet
            publisher.send("packs", Pack.empty(clock=clock, input_time=now).encode())
    return publisher.values("packs")


def _stored(setup):
    table, publisher, packs = {}, MemoryPublisher(), _packs(setup)
    partition = Partition(0, config_for(setup), Origin(), table, publisher)
    partition.take(packs[: STORED_PACKS - 1])
    partition._checkpoint()
    partition.take(packs[STORED_PACKS - 1 : STORED_PACKS])
    jobs = [(key, value) for topic, key, value in publisher.records if topic == "jobs"]
    return {"table": table, "packs": packs, "jobs": jobs}


if __name__ == "__main__":
    refusals = "driftset.streaming.miner.partition.letters_for"
    with patch(refusals, return_value=[]):  # they would be read from Kafka
        stored = {setup: _stored(setup) for setup in SETUPS}
    PATHS[codec.FORMAT].write_bytes(lzma.compress(msgpack.encode(stored)))
