"""The flat topics over lists for logs, where any interleaving of workers can be staged."""

import json
import random
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.control import Origin
from tests.oracles import closed_by_intersection
from tests.related import naive
from tests.streaming.samples import config_of, pack_of


class CrashError(Exception):
    pass


class Worker:
    """It mines from the start, and shares nothing with the others but the logs."""

    def __init__(self, logs, writes=10**9, **options):
        self.logs, self.writes, self.position = logs, writes, 0
        defaults = {"window": 12, "min_count": 2, "detector": "off", "rows": True, "related": 3}
        self.config, self.table = config_of(**defaults | options), {}
        self.restart()

    def restart(self):
        self.partition = Partition(0, self.config, Origin(), self.table, self)
        self.check()

    def send(self, topic, value, key=None, partition=0, **options):
        self.writes -= 1
        if self.writes < 0:
            raise CrashError
        self.logs[topic].append((key, value))

    def confirm(self):
        pass

    def take(self, baskets, stream="all", time=0):
        if baskets:
            pack = pack_of([(stream, basket) for basket in baskets], self.position, time=time)
            self.position += len(baskets)
            self.partition.take([pack.encode()])
        self.publish()

    def publish(self):
        for stream in list(self.partition.shard.router.changed):
            self.partition.publish(stream)

    def check(self):
        for flat in self.partition.flat_topics:
            log = self.logs[flat.topic]
            flat.check(
                len(log), lambda start, log=log: map(record, range(start, 10**9), log[start:])
            )
        self.partition.tidy()
        self.publish()


def record(offset, pair):
    fields = {"topic": "", "partition": 0, "offset": offset, "key": pair[0], "value": pair[1]}
    return SimpleNamespace(**{name: lambda value=value: value for name, value in fields.items()})


def assert_current(logs, window, stream="all", limit=3):
    rows, related = (naive.compacted(logs[f"driftset.{name}"]) for name in ("rows", "related"))
    assert rows.keys() <= {stream} >= related.keys()
    assert naive.counts_of(rows.get(stream, [])) == closed_by_intersection(window, 2)
    assert naive.related_is_current(related[stream], window, limit)


def turning_over(count, draw):
    return [{chr(97 + n // 8 + draw.randrange(6)) for _ in range(3)} for n in range(count)]


@settings(max_examples=8)
@given(st.randoms(use_true_random=True))
def test_the_owner_leaves_no_stale_row_after_crashed_and_unfenced_workers(random):
    logs, baskets = defaultdict(list), turning_over(100, random)
    owner, others = Worker(logs), []
    while owner.position < len(baskets):
        owner.take(baskets[owner.position :][: random.randint(1, 9)])
        if random.random() < 0.3:
            others.append(owner)
            owner.writes, position = random.randrange(30), owner.position
            (owner := Worker(logs)).take(baskets[:position])
        elif others and random.random() < 0.6:
            woken = others.pop(random.randrange(len(others)))
            with suppress(CrashError):
                woken.take(baskets[woken.position :][: random.randint(1, 20)])
                woken.check()
                woken.check()
            owner.take(baskets[owner.position :][: random.randrange(3)])
            owner.check()
            owner.check()
        assert_current(logs, baskets[: owner.position][-12:])


def test_rows_follow_single_baskets_within_the_tolerance_and_few_are_written():
    draw = random.Random(0)
    baskets = [{str(int(200 ** draw.random())) for _ in range(4)} for _ in range(700)]
    worker = Worker(logs := defaultdict(list), window=300, min_count=300)
    worker.take(baskets[:100])
    for end in range(101, len(baskets)):
        if end == 600:
            written = len(logs["driftset.related"])
        worker.take([baskets[end - 1]])
        if end % 25 == 0:
            rows = naive.compacted(logs["driftset.related"])["all"]
            assert naive.related_is_current(rows, baskets[:end][-300:], 3)
    assert len(logs["driftset.related"]) - written < 100 * len(rows) / 15


def test_only_changed_itemsets_are_written_also_after_a_restart():
    logs, baskets = defaultdict(list), ["ab", "ab", "cd", "cd", "e", "e"]
    (worker := Worker(logs)).take(baskets)
    worker.restart()
    worker.take(["ab"])
    [(key, value)] = logs["driftset.rows"][3:]
    assert json.loads(key) == ["all", sha256(b'["a","b"]').hexdigest()[:16]]
    assert naive.counts_of([json.loads(value)]) == {("a", "b"): 3}


def test_an_expired_stream_loses_its_rows():
    worker = Worker(logs := defaultdict(list), stream_expiry="10s")
    worker.take(["ab", "ab"], "idle")
    worker.take(["cd", "cd"], "busy", time=99_000)
    assert_current(logs, ["cd", "cd"], "busy")


def test_a_change_of_options_leaves_nothing_of_the_old_ones():
    logs, baskets = defaultdict(list), ["abcd", "abcd", "ae"]
    Worker(logs).take(baskets)
    Worker(logs, related=1).take(baskets)
    assert_current(logs, baskets, limit=1)
    Worker(logs, rows=False, related=None).take(baskets)
    assert naive.compacted(logs["driftset.rows"]) == naive.compacted(logs["driftset.related"]) == {}


def test_a_recreated_topic_is_filled_again_and_junk_is_survived():
    worker = Worker(logs := defaultdict(list))
    worker.take(baskets := ["ab", "ab", "abc"])
    for log in logs["driftset.rows"], logs["driftset.related"]:
        log.clear()
    for _ in range(2):
        worker.check()
    assert_current(logs, baskets)
    for log in logs["driftset.rows"], logs["driftset.related"]:
        log += [(log[0][0], b"\xff"), (None, None), (b"[", None), (b'["all","x"]', None)]
    for _ in range(2):
        worker.check()
    assert_current(logs, baskets)
