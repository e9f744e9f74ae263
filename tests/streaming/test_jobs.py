import pytest

from driftset.batch import Batch
from driftset.genetic.job import Job
from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from driftset.streaming.genetic import jobs
from driftset.streaming.genetic.jobs import ABANDONED_AFTER, JobQueue, job_records


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(codec, "MAX_RECORD_BYTES", 200)
    monkeypatch.setattr(jobs, "LINGER", 0)


def chunks(start, trigger="drift", stream="all", epoch=1):
    job = Job(stream, epoch, trigger, None, start, Batch.of([["a", "b"], ["b", "c"]]), None)
    return list(job_records(job, MiningSettings(min_count=7)))


def queue_of(*sent, first_epoch=1):
    queue = JobQueue(first_epoch, 0)
    for offset, (key, chunk) in enumerate(record for job in sent for record in job):
        queue.add(offset, 0, key, chunk)
    return queue


def run_all(queue):
    done = []
    while order := queue.start():
        job, mining = order.load()
        assert mining.min_count == 7
        done.append((job.stream, job.trigger, job.start, *["superseded"] * order.superseded))
        queue.finish()
    assert queue.waiting_bytes == 0
    return done


def test_every_job_is_run_and_a_newer_one_supersedes_only_its_own_kind():
    jobs = chunks(0, "filled"), chunks(1), chunks(2, stream="b"), chunks(4), chunks(3)
    assert run_all(queue_of(*jobs)) == [
        ("all", "filled", 0),
        ("all", "drift", 1, "superseded"),
        ("b", "drift", 2),
        ("all", "drift", 4),
        ("all", "drift", 3),
    ]


def test_two_workers_copies_are_not_mixed():
    first, second = chunks(1), chunks(1)
    assert run_all(queue_of(first[:1], second[1:])) == []
    queue = queue_of(first[:1], second)
    assert run_all(queue) == [("all", "drift", 1)]
    assert queue.done_below() == 1 + len(second)


def test_the_commit_stays_before_each_unfinished_job():
    size = len(chunks(1))
    queue = queue_of(chunks(1), chunks(2, stream="b"), chunks(3, stream="c")[:1])
    queue.start()
    assert queue.done_below() == 0
    queue.finish()
    assert queue.done_below() == size
    run_all(queue)
    assert queue.done_below() == 2 * size
    with pytest.raises(ValueError, match="JSON"):
        queue.add(99, ABANDONED_AFTER, b"no label", b"")
    assert queue.done_below() == 100


def test_jobs_from_before_a_reset_are_dropped():
    queue = queue_of(chunks(9, stream="old"), chunks(1, epoch=2), first_epoch=2)
    assert run_all(queue) == [("all", "drift", 1)]


def test_only_the_newest_job_of_a_backlog_lingers(monkeypatch):
    monkeypatch.setattr(jobs, "LINGER", 3_600)
    assert not queue_of(chunks(1)).start().superseded
    queue = queue_of(chunks(1), chunks(2), chunks(3))
    for _ in range(2):
        assert queue.start().superseded
        queue.finish()
    assert (len(queue), queue.start()) == (1, None)
