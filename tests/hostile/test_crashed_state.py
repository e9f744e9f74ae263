"""Release 0.1.0 stored this table, and then ran out of memory at each restart, under any options.

It has a checkpoint of the stream `healthy`, and a logged pack with the stream `wide`.
"""

from pathlib import Path

import numpy as np
import pytest
from msgspec import msgpack

from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.control import Origin
from tests.hostile import streams
from tests.hostile.oracle import assert_exact
from tests.streaming.samples import MemoryPublisher, config_of


@pytest.mark.parametrize("max_itemsets", [100_000, 1_000])
def test_it_opens_whole(max_itemsets):
    table = msgpack.decode(Path(__file__).with_name("crashed_format_1.bin").read_bytes())
    config = config_of(max_itemsets=max_itemsets)
    router = Partition(0, config, Origin(), table, MemoryPublisher()).shard.router
    assert router.snapshot("healthy").itemsets.counts == {("caf\xe9", "green tea"): 10}
    assert_exact(router.snapshot("wide"), streams.wide(np.random.default_rng(5), 1), max_itemsets)
