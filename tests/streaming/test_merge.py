import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driftset.streaming.intake import merge
from driftset.streaming.intake.merge import Lane
from driftset.streaming.topics.offsets import Source


def fetch(lane, timestamps, count):
    """As `Lane.extend`, whose records only a Kafka client can make."""
    offsets = np.arange(lane.fetched, min(lane.fetched + count, len(timestamps)))
    lane.messages += [(timestamps[at], lane.source.partition, at) for at in offsets]
    lane.offsets = np.append(lane.offsets, offsets)
    lane.timestamps = np.append(lane.timestamps, np.array(timestamps, int)[offsets])
    lane.sizes = np.append(lane.sizes, np.ones_like(offsets))
    lane.fetched += len(offsets)


@given(st.lists(st.lists(st.integers(-1, 6), max_size=12), min_size=1, max_size=4), st.randoms())
def test_the_order_is_that_of_a_plain_merge_however_records_arrive(partitions, random):
    lanes = [Lane(Source("in", number, ""), 0) for number in range(len(partitions))]
    for lane, timestamps in zip(lanes, partitions, strict=True):
        lane.cut = len(timestamps)
    released = []
    while unfetched := [lane for lane in lanes if lane.fetched < lane.cut]:
        lane = random.choice(unfetched)
        fetch(lane, partitions[lane.source.partition], random.randint(1, 4))
        if records := merge.release(lanes, random.randint(1, 5)):
            released += records.messages
    while records := merge.release(lanes, 3):
        released += records.messages
        assert records.offsets.tolist() == [offset for *_, offset in records.messages]

    rows = [[(t, number, at) for at, t in enumerate(ts)] for number, ts in enumerate(partitions)]
    assert released == list(heapq.merge(*rows))


def test_records_past_the_surveyed_end_wait_for_the_next_survey():
    lane = Lane(Source("in", 0, ""), 0)
    lane.cut = 2
    fetch(lane, [1, 2, 3], 3)
    assert merge.release([lane], 100).offsets.tolist() == [0, 1]
    assert lane.position == 2


def test_a_timestamp_far_in_the_future_holds_back_no_other_record():
    partitions = [[1, 2**62, 3, 5], [2, 4, 6, 7]]
    lanes = [Lane(Source("in", number, ""), 0) for number in range(2)]
    for lane, timestamps in zip(lanes, partitions, strict=True):
        lane.cut = 4
        fetch(lane, timestamps, 4)
    assert merge.release(lanes, 100).timestamps.tolist() == [1, 2**62, 2, 3, 4, 5, 6, 7]
