"""Workers under a steady feed, for faults to strike, and the verdict on all that they published."""

import random
import signal
import uuid
from bisect import bisect_right
from contextlib import ExitStack
from functools import partial

from driftset.genetic.job import Job
from driftset.pipeline import Pipeline
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from driftset.testing.support import wait_for
from tests.faults import traps
from tests.faults.oracle import counts_in
from tests.faults.traffic import Feed, Observer
from tests.oracles import closed_by_intersection
from tests.related import naive
from tests.streaming.forked import ForkedWorker

PARTITIONS = 3
WINDOW, MIN_COUNT, EVERY, RELATED = 200, 3, 250, 3
OPTIONS = {
    "stream": "@key",
    "partitions": PARTITIONS,
    "window": WINDOW,
    "min_count": MIN_COUNT,
    "every": EVERY,
    "rows": True,
    "related": RELATED,
    "interval": "200ms",
    "session_timeout": "1500ms",
}
SPAN = 4_000  # milliseconds: short enough for windows to age during a fault
TIMED_OPTIONS = OPTIONS | {"window": f"{SPAN}ms", "time": "t", "detector": "off"}
BROKER_PROPERTIES = {"auto.create.topics.enable": "false"}


class Trial(ExitStack):
    """It starts again each worker that has ended, as a supervisor would."""

    feed_type = Feed

    def __init__(self, cluster, folder, seed, bug=None, timed=False):
        super().__init__()
        self.cluster = cluster
        self.random = random.Random(seed)
        self.app = f"trial-{uuid.uuid4().hex[:8]}"
        self.folder = folder / self.app
        self.folder.mkdir()
        self.workers = []
        self.exits_allowed = False
        self.feed = self.feed_type(cluster, f"{self.app}.transactions", seed, wrong_clocks=timed)
        self._timed = timed
        self._bug = bug
        self._checked = 0

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.cluster.create_topic(self.feed.topic, 3)
            for worker in [self.add_worker(), self.add_worker()]:
                worker.wait_ready()
            self.observer = self.enter_context(Observer(self.cluster, self.app, PARTITIONS))
            self.enter_context(self.feed)
            self.catch_up()
            self.until(self._all_read, "both workers to read")
            on_failure.pop_all()
        return self

    @property
    def options(self):
        return TIMED_OPTIONS if self._timed else OPTIONS

    def _all_read(self):
        return all(worker.metric("driftset_records_total") for worker in self.workers)

    def add_worker(self):
        patch = partial(traps.install, self.folder, self._bug)
        worker = ForkedWorker(self.cluster, self.app, self.folder, patch=patch, **self.options)
        self.workers.append(self.enter_context(worker))
        return worker

    def until(self, condition, what, timeout=120):
        def supervised():
            assert self.feed.is_alive()
            self.supervise()
            self._check_snapshots()
            with self.observer.lock:
                return condition()

        return wait_for(supervised, f"{what} (logs are in {self.folder})", timeout)

    def supervise(self):
        for worker in self.workers:
            if not worker.running:
                status = worker.wait()
                expected = status == -signal.SIGKILL or (self.exits_allowed and status == 2)
                assert expected, f"a worker ended with status {status}:\n{worker.log[-3_000:]}"
                worker.start()

    def catch_up(self):
        """Wait until the snapshots cover all that has been fed so far."""
        targets, snapshots = self.feed.positions().items(), self.observer.snapshots
        self.until(lambda: all(snapshots.position(s) >= n for s, n in targets), "the snapshots")

    def drain(self):
        """With the feed held: wait until each record is counted or is a dead letter."""
        self.catch_up()
        self.until(lambda: self.observer.dead_letters >= self.feed.bad_records, "the dead letters")

    def verdict(self):
        """Stop the feed, and check the whole promise. Give the number of snapshots checked."""
        with self.feed.lock:
            assert not self.feed.failures
            self.drain()
            seen = self.observer
            if self._timed:
                self.until(self._all_empty, "the windows to empty")
            else:
                self._check_events()
            self.until(lambda: not seen.snapshots.stale_keys(), "stale snapshots to be deleted")
            self.await_flat_topics()
            assert [worker.wait_ready().stop() for worker in self.workers] == [0] * len(
                self.workers
            )
            self._check_snapshots()
            assert seen.dead_letters == self.feed.bad_records
            published = {(p[0]["stream"], p[0]["position"]) for p in seen.snapshots.whole}
            for stream, fed in self.feed.positions().items():
                assert seen.snapshots.position(stream) == fed
                assert {(stream, n) for n in range(EVERY, fed + 1, EVERY)} <= published
        return self._checked

    def await_flat_topics(self):
        """With the feed held and drained: both must come to hold just what the windows give."""
        baskets = self.feed.baskets.items()
        windows = {} if self._timed else {stream: fed[-WINDOW:] for stream, fed in baskets}
        closed = {s: closed_by_intersection(window, MIN_COUNT) for s, window in windows.items()}

        def current():
            rows, related = map(naive.compacted, self.observer.flat.values())
            return (
                rows.keys() | related.keys() <= windows.keys()
                and all(naive.counts_of(rows.get(s, [])) == closed[s] for s in windows)
                and all(
                    naive.related_is_current(related.get(s, []), window, RELATED)
                    for s, window in windows.items()
                )
            )

        self.until(current, "the flat topics to hold no stale row", 10 if self._bug else 60)

    def _all_empty(self):
        empty = {
            parts[0]["stream"]: parts[0]
            for parts in self.observer.snapshots.whole
            if not parts[0]["baskets"]
        }
        return {s: head["position"] for s, head in empty.items()} == self.feed.positions()

    def _check_snapshots(self):
        seen = self.observer
        assert not seen.snapshots.faults
        with seen.lock:
            new = list(zip(seen.snapshots.whole, seen.published_at, strict=True))[self._checked :]
        for parts, published_at in new:
            stream, epoch, position = (parts[0][name] for name in ("stream", "epoch", "position"))
            baskets, size = self.feed.baskets[stream], parts[0]["baskets"]
            right = (
                epoch == 1
                and position <= len(baskets)
                and size in self._sizes(parts[0], published_at)
                and counts_in(parts)
                == closed_by_intersection(baskets[position - size : position], MIN_COUNT)
            )
            assert right, (
                f"wrong snapshot of {stream} at {position}, epoch {epoch}: {size} baskets, "
                f"of {self._sizes(parts[0], published_at)}, with {sorted(counts_in(parts))[-3:]}"
            )
            self._checked += 1

    def _sizes(self, snapshot, published_at):
        """A time window ends at its newest basket or, once it has aged, at most at the present."""
        position = snapshot["position"]
        if not self._timed:
            return [min(position, WINDOW)]
        times = self.feed.times[snapshot["stream"]]
        newest = times[position - 1]
        latest_end = max(newest, published_at + 1_000) if snapshot["revision"] else newest
        most, least = (
            position - bisect_right(times, end - SPAN, hi=position) for end in (newest, latest_end)
        )
        return range(least, most + 1)

    def _check_events(self):
        """Events are compared with those of one undisturbed pipeline for each stream."""
        drifts, jobs = set(), {}
        for stream, baskets in self.feed.baskets.items():
            mining = MiningSettings(window=WINDOW, min_count=MIN_COUNT)
            for result in Pipeline(mining, DriftSettings(), stream=stream).add(map(list, baskets)):
                if isinstance(result, Drift):
                    drifts.add((stream, result.id, result.position))
                elif isinstance(result, Job):
                    jobs.setdefault((stream, result.trigger), []).append(result.end)

        def seen_drifts():
            return {(d["stream"], d["id"], d["position"]) for d in self.observer.drifts}

        def seen_jobs():
            return {(m["stream"], m["trigger"], m["end"]) for m in self.observer.minings}

        self.until(lambda: seen_drifts() >= drifts, "every drift event", 30)
        assert seen_drifts() == drifts
        expected = {(*slot, end) for slot, ends in jobs.items() for end in ends}
        self.until(lambda: seen_jobs() >= expected, "a result for every job")
        assert seen_jobs() == expected
        for mining in self.observer.minings:
            baskets = self.feed.baskets[mining["stream"]][mining["start"] : mining["end"]]
            assert counts_in([mining]).items() <= closed_by_intersection(baskets, 1).items()
