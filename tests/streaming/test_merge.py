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


@given(
    st.lists(st.lists(st.integers(-1, 6), max_size=60).map(sorted), min_size=1, max_size=4),
    st.randoms(use_true_random=True),
)
def test_the_order_is_that_of_a_plain_merge_however_records_arrive(partitions, random):
    buffers = [Buffer(Source("in", number, ""), 0) for number in range(len(partitions))]
    for buffer, timestamps in zip(buffers, partitions, strict=True):
        buffer.end = len(timestamps)
    released = []
    while unfetched := [buffer for buffer in buffers if buffer.fetched < buffer.end]:
        buffer = random.choice(unfetched)
        fetch(buffer, partitions[buffer.source.partition], random.randint(1, 20))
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


@given(
    st.integers(0, 199),
    st.integers(1, 10),
    st.sampled_from([2**62, 3_000_000, 300]),
    st.randoms(use_true_random=True),
)
def test_timestamps_that_are_ahead_move_no_other_record(first, length, lead, random):
    partitions = [list(range(0, 500, 2)), list(range(1, 500, 2))]
    strays = range(first, first + length)
    for at in strays:
        partitions[0][at] += lead
    buffers = [Buffer(Source("in", number, ""), 0) for number in range(2)]
    buffers[0].end = buffers[1].end = 250
    released = []
    while len(released) < 500:
        number = random.randrange(2)
        fetch(buffers[number], partitions[number], random.randint(1, 50))
        if records := merge.release(buffers, 40):
            released += records.messages
    others = [t for t, number, at in released if number or at not in strays]
    assert others == sorted(others)


def test_a_stray_timestamp_is_seen_in_a_sparse_partition_and_an_old_one_moves_no_other():
    assert merge.credible(np.array([1, 45, 20, 30, *range(50, 90)]))[:4].tolist() == [1, -1, 20, 30]
    assert merge.credible(np.array([5, 6, 0, 7, 8])).tolist() == [5, 6, 0, 7, 8]
