"""The two ends of a trial: a feed that never stops, and a consumer that sees every message."""

import json
import random
import threading
import time
from collections import defaultdict
from contextlib import closing
from itertools import count

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from tests.faults.oracle import SnapshotTopic

ITEMS = "abcdefgh"
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
CONCEPT_LENGTH = 600
FIRST_LAUNCH = 0x4E00
BURST = 40
SPREAD = "everywhere"
WRONG_BY = (19_800_000, 7_200_000, -3_600_000)  # milliseconds


class Loop(threading.Thread):
    """Repeats `step` inside a `with` block. Whoever holds `lock` keeps it waiting."""

    pause = 0.0

    def __init__(self):
        super().__init__(daemon=True)
        self.lock = threading.Lock()
        self._done = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join(60)

    def run(self):
        while not self._done.wait(self.pause):
            with self.lock:
                self.step()


class Feed(Loop):
    """Each stream keeps to one partition, so its order is known. Its concept keeps changing.

    One more is spread over the partitions, and so over the readers. Its baskets are all alike.
    """

    pause = 0.04

    def __init__(self, broker, topic, seed, wrong_clocks=False):
        super().__init__()
        self.wrong_clocks = wrong_clocks
        self.times = defaultdict(list)
        self.topic = topic
        self.partitions = {f"store-{index}": index % 3 for index in range(5)}
        if not wrong_clocks:
            self.partitions[SPREAD] = None
        self.baskets = {stream: [] for stream in self.partitions}
        self.bad_records = set()
        self.failures = []
        self._config = {
            "bootstrap.servers": broker.address,
            "enable.idempotence": True,
            "message.timeout.ms": 0,
            "reconnect.backoff.max.ms": 500,
            "log_level": 0,
        }
        self._random = random.Random(seed)
        self._serial = count()
        self.reconnect()

    def reconnect(self):
        self._producers = [Producer(self._config | {"compression.type": c}) for c in CODECS]

    def add_stream(self, partition):
        stream = f"store-{len(self.partitions)}"
        self.baskets[stream] = []
        self.partitions[stream] = partition

    def positions(self):
        return {stream: len(baskets) for stream, baskets in list(self.baskets.items())}

    def step(self, producer=None):
        producer = self._random.choice(self._producers) if producer is None else producer
        for stream in self._random.choices(list(self.partitions), k=BURST):
            self._send(producer, stream, self._value(stream))
        producer.flush()

    def transact(self):
        """A transaction that is aborted, one that is committed, and another that is aborted."""
        config = self._config | {"transactional.id": self.topic, "message.timeout.ms": 60_000}
        producer = Producer(config)
        producer.init_transactions(120)
        for commit in (False, True, False):
            producer.begin_transaction()
            if commit:
                self.step(producer)
                producer.commit_transaction(120)
            else:
                for stream in self.partitions:
                    self._send(producer, stream, b'["aborted"]')
                producer.flush()
                producer.abort_transaction(120)

    def _value(self, stream):
        draw = self._random.random()
        if draw < 0.005:
            return None
        if draw < 0.015:
            self.bad_records.add(value := f"bad record {next(self._serial)}".encode())
            return value
        baskets, now = self.baskets[stream], time.time_ns() // 1_000_000
        if draw < 0.025 and self.wrong_clocks and len(baskets) > BURST:
            record = {"items": ["wrong"], "t": now + self._random.choice(WRONG_BY)}
            self.bad_records.add(value := json.dumps(record | {"n": next(self._serial)}).encode())
            return value
        self.times[stream].append(now)
        # Each concept has a new item of its own: a mere alternation would be learned as a cycle.
        own = chr(FIRST_LAUNCH + len(baskets) // CONCEPT_LENGTH)
        chances = {item: 0.7 if item in ITEMS[::2] else 0.15 for item in ITEMS} | {own: 0.6}
        if stream == SPREAD:
            chances = {"a": 1}
        baskets.append("".join(i for i in chances if self._random.random() < chances[i]))
        return json.dumps({"items": list(baskets[-1]), "t": now}).encode()

    def _send(self, producer, stream, value):
        partition = self._random.randrange(3) if stream == SPREAD else self.partitions[stream]
        producer.produce(self.topic, value, stream, partition, on_delivery=self._note_failure)

    def _note_failure(self, error, _):
        if error:
            self.failures.append(error)


class Observer(Loop):
    pause = 0.02

    def __init__(self, broker, app, partitions):
        super().__init__()
        self.snapshots = SnapshotTopic()
        self.published_at = []  # of each in `snapshots.whole`
        self.flat = {"rows": {}, "related": {}}  # the last value under each key
        self.flat_records = 0
        self.drifts = []
        self.minings = []
        self.dead_letters = set()
        config = {"bootstrap.servers": broker.address, "group.id": "observer", "log_level": 0}
        quick = {"fetch.wait.max.ms": 50, "reconnect.backoff.max.ms": 500}
        self._consumer = Consumer(config | quick | {"enable.auto.commit": False})
        places = [
            (t, p) for t in ("itemsets", "drift", "mining", *self.flat) for p in range(partitions)
        ]
        places.append(("dead-letters", 0))
        self._consumer.assign(
            [TopicPartition(f"{app}.{t}", p, OFFSET_BEGINNING) for t, p in places]
        )

    def run(self):
        with closing(self._consumer):
            super().run()

    def step(self):
        for record in self._consumer.consume(10_000, 0):
            match None if record.error() else record.topic().rpartition(".")[2]:
                case "itemsets":
                    self.snapshots.add(record.key(), record.value())
                    new = len(self.snapshots.whole) - len(self.published_at)
                    self.published_at += [record.timestamp()[1]] * new
                case "rows" | "related" as topic:
                    self.flat[topic][record.key()] = record.value()
                    self.flat_records += 1
                case "drift":
                    self.drifts.append(json.loads(record.value()))
                case "mining":
                    self.minings.append(json.loads(record.value()))
                case "dead-letters":
                    self.dead_letters.add(record.value())
