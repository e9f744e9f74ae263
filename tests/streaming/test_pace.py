from itertools import pairwise

import numpy as np

from driftset.streaming.miner.pace import Pace


def publications(size, position_at, seconds=600):
    """When a stream is published, if the miner looks once a second."""
    pace, times, published = Pace(1), [], None
    for now in range(seconds):
        if position_at(now) != published and pace.due({"s": position_at(now)}, now):
            pace.sent("s", size, 0.01, now)
            times.append(now)
            published = position_at(now)
    return times


def test_a_small_result_keeps_its_pace():
    assert publications(150_000, lambda now: now) == list(range(600))


def test_a_large_result_comes_less_often_but_within_a_minute():
    assert set(np.diff(publications(5_000_000, lambda now: now))) == {25}
    assert len(publications(5_000_000, lambda now: now // 5)) <= 600 / 25 + 2
    for every in (1, 5):
        times = publications(50_000_000, lambda now, every=every: now // every)
        assert max(b - a for a, b in pairwise(times)) <= 50


def test_the_last_change_of_a_large_result_comes_soon():
    assert publications(5_000_000, lambda now: min(now, 3)) == [0, 5]


def test_a_cheap_stream_does_not_wait_behind_many_costly_ones():
    pace, now, cheap = Pace(1), 0.0, []
    costly = dict.fromkeys(map(str, range(300)), 1)
    while costly:
        [stream, *_] = pace.due({"cheap": len(cheap)} | costly, now)
        seconds = 0.001 if stream == "cheap" else 0.3
        pace.sent(stream, 1, seconds, now)
        cheap += [now] * (stream == "cheap")
        costly.pop(stream, None)
        now += seconds
    assert np.diff([0, *cheap, now]).max() < 2
