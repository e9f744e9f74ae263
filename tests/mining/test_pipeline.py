"""A pipeline's results depend on its baskets alone."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset import Pipeline, Snapshot
from driftset.batch import Batch
from driftset.errors import InputError, SettingsError
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from tests.oracles import closed_by_brute_force, within_limit

OFF = DriftSettings(detector="off")
streams = st.lists(st.lists(st.sampled_from("abcde"), max_size=5), min_size=1, max_size=40)
mining = st.builds(
    MiningSettings,
    window=st.integers(1, 20) | st.sampled_from(["3s", "9s"]),
    min_count=st.integers(1, 4),
    max_itemsets=st.integers(1, 20),
)


def timed(stream):
    """A second apart, but some come early and some late."""
    return Batch.of(stream, np.array([n - n * n % 7 for n in range(len(stream))]))


@settings(max_examples=60)
@given(streams, mining, st.integers(1, 7), st.sets(st.integers(0, 40)))
def test_batching_and_restarts_change_nothing(stream, mining, every, cuts):
    batch = timed(stream)
    whole = Pipeline(mining, OFF, every=every)
    expected = list(whole.add(batch))
    assert [s.position for s in expected] == list(range(every, whole.position + 1, every))

    pipeline, results = Pipeline(mining, OFF, every=every), []
    for start, end in pairwise(sorted({0, len(batch), *(cut % len(batch) for cut in cuts)})):
        results += pipeline.add(batch.slice(start, end))
        pipeline = Pipeline.load(pipeline.dump(), mining, OFF, every=every)
    assert results == expected
    assert pipeline.snapshot() == whole.snapshot()
    assert pipeline.late == len(stream) - pipeline.position


@settings(max_examples=60)
@given(streams, mining, mining)
def test_new_settings_apply_to_the_stored_window(stream, old, new):
    pipeline = Pipeline(old, OFF)
    list(pipeline.add(timed(stream)))
    stored = pipeline.miner.baskets()
    if isinstance(new.window, int):
        window = list(stored)[-new.window :]
    else:
        oldest = max(stored.times) - new.window.total_seconds() * 1_000
        window = [basket for basket, t in zip(stored, stored.times, strict=True) if t > oldest]

    snapshot = Pipeline.load(pipeline.dump(), new, OFF, epoch=2).snapshot()
    expected = within_limit(closed_by_brute_force(window), new.min_count, new.max_itemsets)
    assert isinstance(snapshot, Snapshot)
    assert (snapshot.itemsets.counts, snapshot.min_count) == expected
    assert (snapshot.epoch, snapshot.position) == (2, pipeline.position)


def test_baskets_without_times_cannot_enter_a_time_window():
    pipeline = Pipeline(MiningSettings(), OFF)
    list(pipeline.add(Batch.of([["a"]])))
    with pytest.raises(SettingsError, match="no times"):
        Pipeline.load(pipeline.dump(), MiningSettings(window="1h"), OFF)


def test_a_dump_stays_as_it_was_while_the_pipeline_goes_on():
    mining = MiningSettings(window="3s", min_count=1)
    pipeline, batch = Pipeline(mining, OFF), timed([["a"], ["b"]] * 100)
    list(pipeline.add(batch.slice(0, 100)))
    state, expected = pipeline.dump(), pipeline.snapshot()
    list(pipeline.add(batch.slice(100, 200)))
    pipeline.dump()
    assert Pipeline.load(state, mining, OFF).snapshot() == expected


def test_options_are_keywords_as_for_a_miner():
    baskets = Batch.of([["a", "b"]] * 1_000 + [["c", "d"]] * 1_000)
    assert list(Pipeline(window=100).add(baskets))
    pipeline = Pipeline(window=100, detector="off")
    assert not list(pipeline.add(baskets))
    assert pipeline.snapshot().itemsets.counts == {("c", "d"): 100}


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda: Pipeline(100), "by name"),
        (lambda: Pipeline(OFF, MiningSettings()), "by name"),
        (lambda: Pipeline(MiningSettings(), window=100), "by name"),
        (lambda: Pipeline(windows=100), "no option 'windows'"),
        (lambda: Pipeline(every=-1), "every must be"),
        (lambda: Pipeline(every="10"), "every must be"),
        (lambda: Pipeline().add(Batch.of([["a"]]), [0]), "its own times"),
    ],
)
def test_a_mistaken_call_says_what_to_do(mistake, reason):
    with pytest.raises((SettingsError, InputError), match=reason):
        mistake()
