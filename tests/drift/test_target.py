"""With a target, drift is a change in its rate within some itemset."""

from dataclasses import replace
from statistics import median

import numpy as np
import pytest

from benchmarks.planted import COHORT, INCIDENT, holding, monitored, with_cohort
from driftset.batch import Batch
from tests.drift.streams import drawn, during, web_log

LENGTH = 16_000


def events_when(baskets, rates, seed=0):
    targets = np.random.default_rng([seed, 1]).random(len(baskets)) < rates
    return monitored(replace(baskets, targets=targets))[0]


@pytest.mark.parametrize(("factor", "delay"), [(5, 3_500), (25, 450)])
def test_a_failing_cohort_is_found_named_and_resolved(factor, delay):
    delays, named, resolved, others = [], 0, 0, 0
    for seed in range(10):
        events, _ = monitored(with_cohort(web_log(), seed, factor=factor, start=12_000))
        first, *rest = events
        delays.append(first.position - 12_000)
        named += first.changes[0].items == COHORT
        ends = [e for e in rest if e.resolves == first.id and e.position > 12_000 + INCIDENT]
        resolved, others = resolved + len(ends), others + len(rest) - len(ends)
    assert 0 < median(delays) <= delay
    assert (named >= 9, resolved >= 9, others <= 1) == (True, True, True)


def test_an_event_and_its_job_give_exact_rates():
    (event, _), (_, job, *_) = monitored(with_cohort(web_log(), 0, factor=25, start=12_000))
    cause = event.changes[0]
    held = holding(job.baskets, COHORT)
    assert (cause.support_after, cause.rate_after) == (
        held.mean(),
        job.baskets.targets[held].mean(),
    )
    assert cause.rate_before == job.before.targets[holding(job.before, COHORT)].mean()
    assert job.suspects[0] == COHORT


def test_a_rise_in_all_baskets_has_the_empty_itemset_as_its_cause():
    began, ended = events_when(
        drawn(LENGTH, 0, a=0.5, b=0.2), during(LENGTH, 0.02, (8_000, 11_000, 0.2))
    )
    assert (began.changes[0].items, ended.resolves) == ((), began.id)


def test_a_rise_in_rare_failures_is_found():
    rates = during(40_000, 0.0002, (30_000, 40_000, 0.004))
    (event,) = events_when(drawn(40_000, 0, a=0.5), rates)
    assert event.changes[0].rate_after > 10 * event.changes[0].rate_before


def test_a_rise_after_a_fall_is_an_incident_and_no_resolution():
    events = events_when(drawn(LENGTH, 0, a=0.5), during(LENGTH, 0.2, (5_000, 10_000, 0.02)))
    assert [event.resolves for event in events] == [None, None]


@pytest.mark.parametrize(("others", "delay"), [(["version=old"], 300), ([], 1_500)])
def test_a_new_version_that_fails_is_named_and_its_rollback_resolves(others, delay):
    new = np.random.default_rng(0).random(LENGTH) < during(LENGTH, 0, (8_000, 11_000, 0.3))
    baskets = Batch.of([["version=new"] if row else others for row in new])
    began, ended = events_when(baskets, np.where(new, 0.4, 0.02))
    assert (began.changes[0].items, ended.resolves) == (("version=new",), began.id)
    assert began.position < 8_000 + delay


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fragile", [("a",), ("a", "b")])
@pytest.mark.parametrize("shares", [(0.1, 0.7), (0.7, 0.1)], ids=["more", "fewer"])
def test_a_change_in_the_mix_alone_is_no_event(shares, fragile, seed):
    share = during(LENGTH, shares[0], (8_000, LENGTH, shares[1]))
    baskets = drawn(LENGTH, seed, a=share, b=0.5, c=0.3, d=1 - share)
    assert events_when(baskets, np.where(holding(baskets, fragile), 0.2, 0.01), seed) == []


def test_an_incident_is_found_while_the_mix_changes():
    baskets = drawn(LENGTH, 0, a=during(LENGTH, 0.1, (8_000, LENGTH, 0.7)), b=0.2)
    struck = holding(baskets, ["b"]) & (np.arange(LENGTH) >= 8_000)
    events = events_when(
        baskets, np.where(struck, 0.6, np.where(holding(baskets, ["a"]), 0.2, 0.01))
    )
    assert "b" in events[0].changes[0].items


@pytest.mark.parametrize(("length", "step"), [(40, 1), (400, 1), (2_000, 4)])
@pytest.mark.parametrize("known", [False, True], ids=["new client", "regular client"])
def test_failures_from_one_client_are_no_incident(length, step, known):
    clients = np.random.default_rng(0).integers(50, size=LENGTH)
    rates = np.full(LENGTH, 0.02)
    clients[8_000 : 8_000 + length : step], rates[8_000 : 8_000 + length : step] = 50 - known, 1
    baskets = Batch.of([[f"client={n}", f"version={n % 3}"] for n in clients])
    assert events_when(baskets, rates) == []


def test_a_page_that_fails_for_many_clients_is_an_incident():
    log = web_log().slice(0, LENGTH)
    struck = holding(log, ["url=/3"]) & (np.arange(LENGTH) >= 12_000)
    (event,) = events_when(log, np.where(struck, 0.9, 0.02))
    assert event.changes[0].items == ("url=/3",)


def test_taking_a_failing_cohort_out_of_service_resolves():
    baskets = drawn(LENGTH, 0, a=during(LENGTH, 0.3, (11_000, LENGTH, 0)), b=0.5)
    struck = holding(baskets, ["a"]) & (np.arange(LENGTH) >= 8_000)
    began, ended = events_when(baskets, np.where(struck, 0.4, 0.02))
    assert (began.changes[0].items, ended.resolves) == (("a",), began.id)
