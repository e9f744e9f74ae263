"""Which jobs reach the job topic, and which the miner answers itself."""

import json
from dataclasses import replace

import pytest

from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.pipeline import Pipeline
from driftset.results import wire
from driftset.streaming.genetic.jobs import JobQueue
from driftset.streaming.miner.dispatcher import Dispatcher
from tests.streaming.samples import MemoryPublisher, baskets_of, config_of

CONFIG = config_of(window=5_000)


@pytest.fixture(scope="module")
def jobs():
    baskets = [b for usual in ("abc", "fgh", "abc", "def") for b in baskets_of(1_200, usual)]
    found = [r for r in Pipeline(window=5_000).add(map(list, baskets)) if isinstance(r, Job)]
    assert [(job.trigger, bool(job.suspects)) for job in found] == [("drift", True)] * 3
    return found


def dispatch(jobs, role="all"):
    publisher = MemoryPublisher()
    dispatcher = Dispatcher(publisher, config_of(role=role), 0)
    for job in jobs:
        dispatcher.add(job, CONFIG.mining)
    dispatcher.flush()
    return publisher


def queued(publisher):
    queue = JobQueue(first_epoch=1, start=0)
    for offset, (topic, key, value) in enumerate(publisher.records):
        if topic == "jobs":
            queue.add(offset, 0, key, value)
    return [pending.load()[0] for pending in queue._whole]


def test_superseded_jobs_get_the_answer_that_they_would_get_by_way_of_the_topic(jobs):
    *earlier, last = queued(dispatch(jobs, "miner"))
    expected = [run_job(job, CONFIG.mining, CONFIG.genetic, superseded=True) for job in earlier]
    assert [bool(result.causes) for result in expected] == [True, True]
    publisher = dispatch(jobs)
    assert publisher.values("mining") == list(map(wire.encode, expected))
    assert [job.end for job in queued(publisher)] == [last.end]


def test_a_job_supersedes_only_those_of_its_stream_and_trigger(jobs):
    apart = [jobs[0], replace(jobs[1], stream="other"), replace(jobs[2], trigger="settled")]
    assert [job.end for job in queued(dispatch(apart))] == [job.end for job in jobs]


def test_a_job_without_suspects_needs_the_genetic_search_and_is_left_to_its_agent(jobs):
    publisher = dispatch([jobs[0], replace(jobs[1], suspects=()), jobs[2]])
    assert [json.loads(value)["end"] for value in publisher.values("mining")] == [jobs[0].end]
    assert [job.end for job in queued(publisher)] == [jobs[1].end, jobs[2].end]
