"""Wrong clocks and true jumps in time, through Pipeline and the router."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.batch import Batch
from driftset.clocks.ageing import NEVER, InputClock, wall_clock
from driftset.clocks.votes import sort_keys
from driftset.pipeline import LeftOut, Pipeline
from driftset.router import Router
from driftset.streaming import codec
from tests.streaming.samples import config_of

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000
START, SPAN, FAST = 1_700_000_000_000, 15 * MINUTE, 11 * HOUR // 2
NOW = START + 400 * DAY


def batch_at(times):
    return replace(Batch.of([["a"]] * len(times)), times=np.array(times, np.int64))


def steady(count, start=START, gap=SECOND):
    return list(range(start, start + count * gap, gap))


class Run:
    """A router that is stored and loaded after every step."""

    def __init__(self):
        self.router, self.clock = self._router(), InputClock()
        self.left_out = []

    def _router(self):
        return Router(config_of(window="15m", detector="off").views)

    def add(self, times, stream="all", now=NOW):
        batch, codes = batch_at(times), np.zeros(len(times), np.int32)
        input_times = self.clock.observe(batch.times, now)
        return self._step(self.router.add(batch, [stream], codes, input_times))

    def pause(self, *nows):
        for now in nows:
            self._step(self.router.pause(self.clock.time, now))
        return self

    def _step(self, results):
        for group in (result for result in results if isinstance(result, LeftOut)):
            self.left_out += [(group.reason, time) for time in group.baskets.times.tolist()]
        state, self.router = codec.encode(self.router.dump()), self._router()
        self.router.load(codec.decode(state))
        return self

    def window(self, stream="all"):
        baskets = self.router.pipelines[stream].miner.baskets()
        return baskets.times.tolist() if baskets else []

    def position(self, stream="all"):
        return self.router.pipelines[stream].position


def window_of(times):
    return [time for time in times if time > max(times) - SPAN]


@pytest.mark.parametrize("gap", [SECOND, MINUTE, HOUR])
@pytest.mark.parametrize("places", [[0], [1], [1_000], [1_000] * 5, range(0, 1_990, 5)])
def test_a_fast_clock_is_the_bad_record_and_all_others_count(gap, places):
    good = steady(2_000, gap=gap)
    times, strays = list(good), [good[place] + FAST + 6 * gap for place in places]
    for place, stray in reversed(list(zip(places, strays, strict=True))):
        times.insert(place, stray)
    run = Run().add(times).pause(None)
    assert run.left_out == [("stray", time) for time in strays]
    assert (run.position(), run.window()) == (2_000, window_of(good))


def test_a_lone_basket_does_not_take_much_of_the_window_either():
    good = steady(2_000)
    run = Run().add([*good[:1_900], stray := good[1_900] + 10 * MINUTE, *good[1_900:]])
    assert (run.left_out, run.window()) == ([("stray", stray)], window_of(good))


@pytest.mark.parametrize("size", [1, 7, 1_001, 3_000])
def test_a_pipeline_leaves_out_a_stray_however_the_baskets_come(size):
    good, pipeline = steady(1_200), Pipeline(window="15m", detector="off")
    times = [*good[:1_000], START + FAST, *good[1_000:]]
    for at in range(0, len(times), size):
        assert list(pipeline.add(batch_at(times[at : at + size]))) == []
    snapshot = pipeline.snapshot()
    assert (snapshot.position, snapshot.baskets, pipeline.strays) == (1_200, 900, 1)


def test_a_pipelines_snapshot_has_the_basket_after_a_night():
    pipeline = Pipeline(window="15m", detector="off")
    list(pipeline.add(batch_at([*steady(100), START + 10 * HOUR])))
    assert (pipeline.snapshot().position, pipeline.snapshot().baskets) == (101, 1)


@pytest.mark.parametrize(
    "times",
    [
        steady(100) + steady(100, START + 10 * HOUR),
        [*steady(100), START + 10 * HOUR],
        steady(50, gap=3 * DAY),
        [START + 10 * MINUTE, *steady(100)],
    ],
    ids=["a night", "one basket after a night", "sparse", "within a young window"],
)
def test_a_true_jump_is_no_fault(times):
    run = Run().add(times).pause(None)
    assert (run.left_out, run.position(), run.window()) == ([], len(times), window_of(times))


def test_a_straggler_after_a_night_is_late():
    morning = steady(50, START + 10 * HOUR)
    run = Run().add([*steady(100), morning[0], START + 100 * SECOND, *morning[1:]])
    assert (run.left_out, run.window()) == ([("late", START + 100 * SECOND)], morning)


def test_unsorted_input_rarely_loses_a_basket_of_its_last_window():
    right = 0
    for seed in range(40):
        times = random.Random(seed).sample(range(START, START + (2 + seed) * SPAN), 300)
        right += Run().add(times).pause(None).window() == window_of(times)
    assert right >= 38


def test_live_a_basket_of_the_present_waits_only_for_the_next_clock_record():
    run = Run().add(steady(10)).add([NOW]).pause(NOW + SECOND)
    assert (run.position(), run.window()) == (11, [NOW])


def test_live_a_basket_from_the_future_is_refused_though_none_follows():
    run = Run().add(good := steady(10, NOW - MINUTE)).add([NOW + FAST])
    run.pause(NOW, NOW + SECOND, NOW + 2 * SECOND)
    assert (run.left_out, run.window()) == ([("stray", NOW + FAST)], good)


def test_live_a_sparse_stream_in_local_time_loses_nothing():
    run = Run()
    for now in steady(20, NOW, HOUR):
        run.add([now + FAST], now=now).pause(now, now + 2 * SECOND)
    assert (run.left_out, run.position()) == ([], 20)


@pytest.mark.parametrize("was_live", [False, True])
def test_a_backlog_in_local_time_may_end_with_a_jump(was_live):
    run, times = Run(), steady(5, NOW + FAST - 4 * HOUR, HOUR)
    if was_live:
        run.add([NOW + FAST - DAY], now=NOW - DAY).pause(NOW - DAY, NOW - DAY + 2 * SECOND)
        run.pause(NOW - DAY + 3 * SECOND).add(steady(10, NOW + FAST - 10 * HOUR))
    run.add(times).pause(*steady(10, NOW))
    assert (run.left_out, run.window()) == ([], times[-1:])


def test_live_a_stream_in_local_time_still_refuses_a_basket_from_its_future():
    run = Run().add(good := steady(100, NOW + FAST - 100 * SECOND)).pause(NOW)
    run.add([stray := NOW + FAST + HOUR]).pause(*steady(10, NOW))
    assert (run.left_out, run.window()) == ([("stray", stray)], good)


def test_a_lead_that_proved_wrong_excuses_no_later_stray():
    run = Run().add(steady(500, NOW + FAST)).pause(NOW).add(good := steady(50, NOW)).pause(NOW)
    run.add([stray := NOW + HOUR]).pause(*steady(10, NOW))
    assert (run.left_out, run.window()) == ([("stray", stray)], good)


def test_a_jump_that_was_taken_on_trust_is_undone():
    run = Run().add(steady(100)).add([START + FAST]).pause(NOW, NOW + 8 * SECOND)
    assert run.window() == [START + FAST]
    run.add(more := steady(100, START + 100 * SECOND))
    assert (run.left_out, run.window()) == ([], more)


@pytest.mark.parametrize("followers", [1, 100])
@pytest.mark.parametrize("behind", [FAST, 400 * DAY], ids=["local time", "a replay"])
def test_live_a_busy_stream_keeps_its_window_though_a_lull_follows_the_stray(behind, followers):
    good = steady(900 + followers, NOW - behind - 900 * SECOND)
    run = Run().add(good[:900]).pause(NOW).add([stray := good[900] + FAST])
    run.pause(NOW + SECOND, NOW + 5 * SECOND).add(good[900:]).pause(NOW + 10 * SECOND)
    assert (run.left_out, run.window()) == ([("stray", stray)], window_of(good))


def test_a_stream_behind_the_present_recovers_from_a_basket_that_is_stamped_now():
    good = steady(110, NOW - FAST)
    run = Run().add(good[:10]).pause(NOW).add([NOW]).pause(NOW + SECOND).add(good[10:])
    assert (run.left_out, run.window()) == ([], good[10:])


def test_a_late_upload_does_not_undo_a_window_at_the_present():
    run = Run().add(steady(100, NOW - 10 * HOUR)).add(today := steady(100, NOW - 100 * SECOND))
    run.pause(NOW).add(upload := steady(300, NOW - 9 * HOUR)).pause(NOW + SECOND)
    assert (run.left_out, run.window()) == ([("late", time) for time in upload], today)


def test_a_basket_from_the_future_is_not_taken_at_the_end_of_a_file_or_for_a_snapshot():
    good, stray = steady(102, wall_clock() - 200 * SECOND), wall_clock() + FAST
    run = Run().add([*good, stray]).pause(None)
    assert (run.left_out, run.window()) == ([("stray", stray)], good)
    pipeline, sizes = Pipeline(window="15m", detector="off"), []
    for times in (good[:100], [stray], good[100:101], good[101:]):
        pipeline.add(batch_at(times))
        sizes.append(pipeline.snapshot().baskets)
    assert (sizes, pipeline.strays) == ([100, 100, 100, 102], 1)


@pytest.mark.parametrize(("burst", "lost"), [(9, 0), (200, 200)])
def test_a_window_recovers_from_a_burst_of_a_fast_clock(burst, lost):
    good = steady(3_000)
    run = Run().add([*good[:1_000], *steady(burst, START + FAST), *good[1_000:]])
    assert len(run.left_out) <= lost
    assert run.window() == window_of(good)


def test_a_window_in_the_future_recovers_however_full_it_is():
    run = Run().add(steady(500, NOW + FAST)).pause(NOW).add(good := steady(50, NOW))
    assert (run.left_out, run.window()) == ([], good)


def test_a_fast_clock_that_began_the_stream_is_judged_when_it_comes_again():
    good, stray = steady(1_000), START + FAST + 500 * SECOND
    run = Run().add([START + FAST]).pause(NOW).add([*good[:500], stray, *good[500:]])
    assert (run.left_out, run.window()) == ([("stray", stray)], window_of(good))


skewed = st.lists(st.sampled_from([0] * 8 + [FAST, -FAST, 10 * MINUTE, DAY]), max_size=120)


@settings(max_examples=40)
@given(skewed, st.sampled_from([SECOND, 5 * MINUTE]), st.sets(st.integers(0, 120), max_size=6))
def test_the_books_balance_and_batching_changes_nothing(skews, gap, cuts):
    times = [START + n * gap + skew for n, skew in enumerate([0, *skews])]
    whole, pieces = Run().add(times).pause(None), Run()
    for start, end in pairwise(sorted({0, len(times), *(cut % len(times) for cut in cuts)})):
        pieces.add(times[start:end])
    pieces.pause(None)
    assert whole.position() + len(whole.left_out) == len(times)
    assert (sorted(pieces.left_out), pieces.window()) == (sorted(whole.left_out), whole.window())


def test_a_window_empties_while_all_input_is_quiet_but_not_in_a_short_lull():
    run = Run().add(times := steady(900)).pause(NOW, NOW + 50 * SECOND)
    assert run.window() == times
    assert run.pause(NOW + 5 * MINUTE).window() == times[300:]
    assert run.pause(NOW + 15 * MINUTE).window() == []
    snapshot = run.router.snapshot("all")
    assert (snapshot.position, snapshot.revision, snapshot.itemsets.counts) == (900, 900, {})


def test_a_quiet_stream_ages_as_the_others_go_on():
    run = Run().add(times := steady(900), "quiet").add(steady(300, times[-1] + SECOND), "busy")
    assert run.pause(None).window("quiet") == times[298:]  # the last two baskets are not agreed


def test_a_store_that_uploads_a_day_late_loses_nothing():
    run = Run().add(steady(100), "late").add(steady(100, START + DAY), "busy").pause(NOW)
    assert run.window("late") == []
    run.add(upload := steady(1_000, START + 100 * SECOND), "late")
    run.add(steady(10, START + DAY + 100 * SECOND), "busy").pause(NOW + SECOND)
    assert (run.left_out, run.position("late")) == ([], 1_100)
    assert run.window("late") == window_of(upload)


@pytest.mark.parametrize(("count", "start"), [(1, START), (100, NOW - 100 * SECOND)])
def test_another_streams_fast_clock_ages_nothing(count, start):
    run = Run().add(times := steady(100, start), "right").add(steady(count, start + FAST), "fast")
    assert run.pause(NOW).window("right") == times


def test_a_reader_that_starts_again_does_not_age_a_stream_that_it_has_just_read():
    run = Run().add(steady(10, START + DAY), "busy").add(late := steady(10), "late")
    run.clock = InputClock()
    run.add([START + 10 * SECOND], "late").add(steady(10, START + DAY), "busy").pause(NOW)
    assert run.window("late") == [*late, START + 10 * SECOND]


def test_the_inputs_time_is_unknown_before_a_few_baskets():
    assert InputClock().observe(np.array([5, 6, 7, 99, 8]), NOW).tolist() == [NEVER, NEVER, 5, 6, 7]


def test_baskets_that_overtake_the_last_ones_before_a_closure_are_sorted_by_their_times():
    before, after = np.arange(200) * 1_000, 10**9 + np.arange(200) * 1_000
    times = np.concatenate([before[:150], after[:4], before[150:], after[4:]])
    assert sort_keys(times, span=900_000).tolist() == times.tolist()
