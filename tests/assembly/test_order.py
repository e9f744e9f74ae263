import json
import random

import numpy as np
import pytest

from driftset.baskets.records.decoder import RecordDecoder
from driftset.pipeline import LeftOut
from driftset.router import Router
from tests.streaming.samples import config_of

NOW, DAY = 1_700_000_000_000, 86_400_000
PARTITIONS, WAIT = 12, 10_000


def order_lines(seed):
    """Thirty weeks of a shop that closes at weekends."""
    rng = random.Random(seed)
    days = [day for day in range(210) if day % 7 < 5]
    times = [NOW - (300 - day) * DAY + n * 400_000 for day in days for n in range(60)]
    return len(times), [
        json.dumps({"order": order, "sku": line, "time": time}).encode()
        for order, time in enumerate(times)
        for line in range(rng.choice([1, 1, 2, 5, 20]))
    ]


@pytest.mark.parametrize(("per_millisecond", "per_pack"), [(400, 530), (700, 930), (700, 1_650)])
def test_orders_that_overtake_others_on_their_partitions_are_no_strays(per_millisecond, per_pack):
    """A backfill gives many lines one timestamp, and those are read a partition at a time."""
    orders, lines = order_lines(per_pack)
    config = config_of(basket=["order"], items="sku", time="time", window="7d", detector="off")
    decoder, router = (
        RecordDecoder(config.input, timed=True, views=config.views),
        Router(config.views),
    )
    numbers = np.arange(len(lines))
    timestamps = NOW + numbers // per_millisecond
    merged = np.lexsort((numbers % PARTITIONS, timestamps))
    results, clocks = [], []
    for rows in np.array_split(merged, len(lines) // per_pack):
        pack = decoder.decode([lines[row] for row in rows], None, timestamps[rows])
        clocks.append(int(timestamps[rows].max()))
        streams = pack.streams, pack.stream_codes
        results += router.add(pack.baskets, *streams, None, pack.keys, clocks[-1])
    for clock in [*clocks, clocks[-1] + WAIT]:
        results += router.pause(0, clock + WAIT)
    assert [result for result in results if isinstance(result, LeftOut)] == []
    assert router.taken == orders
