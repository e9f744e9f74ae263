import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driftset.streaming.intake import merge
from driftset.streaming.intake.merge import Buffer
from driftset.streaming.topics.offsets import Source


def fetch(buffer, timestamps, count):
    """As `Buffer.extend`, whose records only a Kafka client can make."""
    offsets = np.arange(buffer.fetched, min(buffer.fetched + count, len(timestamps)))
    buffer.messages += [(timestamps[at], buffer.source.partition, at) for at in offsets]
    buffer.offsets = np.append(buffer.offsets, offsets)
    buffer.timestamps = np.append(buffer.timestamps, np.array(timestamps, int)[offsets])
    buffer.sizes = np.append(buffer.sizes, np.ones_like(offsets))
    buffer.fetched += len(offsets)


@given(st.lists(st.lists(st.integers(-1, 6), max_size=12), min_size=1, max_size=4), st.randoms())
def test_the_order_is_that_of_a_plain_merge_however_records_arrive(partitions, random):
    buffers = [Buffer(Source("in", number, ""), 0) for number in range(len(partitions))]
    for buffer, timestamps in zip(buffers, partitions, strict=True):
        buffer.end = len(timestamps)
    released = []
    while unfetched := [buffer for buffer in buffers if buffer.fetched < buffer.end]:
        buffer = random.choice(unfetched)
        fetch(buffer, partitions[buffer.source.partition], random.randint(1, 4))
        if records := merge.release(buffers, random.randint(1, 5)):
            released += records.messages
    while records := merge.release(buffers, 3):
        released += records.messages
        assert records.offsets.tolist() == [offset for *_, offset in records.messages]

    rows = [[(t, number, at) for at, t in enumerate(ts)] for number, ts in enumerate(partitions)]
    assert released == list(heapq.merge(*rows))


def test_records_past_the_end_of_the_round_wait_for_the_next_round():
    buffer = Buffer(Source("in", 0, ""), 0)
    buffer.end = 2
    fetch(buffer, [1, 2, 3], 3)
    assert merge.release([buffer], 100).offsets.tolist() == [0, 1]
    assert buffer.position == 2


def test_a_timestamp_far_in_the_future_holds_back_no_other_record():
    partitions = [[1, 2**62, 3, 5], [2, 4, 6, 7]]
    buffers = [Buffer(Source("in", number, ""), 0) for number in range(2)]
    for buffer, timestamps in zip(buffers, partitions, strict=True):
        buffer.end = 4
        fetch(buffer, timestamps, 4)
    assert merge.release(buffers, 100).timestamps.tolist() == [1, 2**62, 2, 3, 4, 5, 6, 7]
