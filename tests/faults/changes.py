"""A trial on Debezium's events for a table of order lines, in two views.

When a basket closes depends on timing. So each snapshot is checked against the window that an
undisturbed shard makes of the same packs, and the end against the table itself.
"""

import json
import tomllib
from collections import defaultdict

from driftset.results.messages import Drift, Snapshot
from driftset.streaming.miner.recovery import shard_settings
from driftset.streaming.miner.shard import Shard
from driftset.streaming.pack import Pack
from tests.assembly.app import change
from tests.faults.oracle import counts_in
from tests.faults.traffic import Feed
from tests.faults.trial import EVERY, MIN_COUNT, OPTIONS, PARTITIONS, WINDOW, Trial
from tests.oracles import closed_by_intersection
from tests.related import naive
from tests.streaming.samples import config_of

CONFIG = """
envelope = "debezium"
basket = ["order"]
items = "sku"
basket_wait = "300ms"
[views.recent]
stream = "store"
[views.ever]
window = 1_000_000
where = "sku=[a-g],z"
detector = "off"
"""
SHARED = {name: value for name, value in OPTIONS.items() if name != "stream"}
ORDERS_A_STEP = 10


class ChangeFeed(Feed):
    """An order's lines go to different partitions. All but its first may later change or go."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.table = {}
        self._changeable = []

    def positions(self):
        stores = {f"recent/{store}": count for store, count in super().positions().items()}
        return stores | {"ever/all": sum(stores.values())}

    def orders(self):
        """What the view `ever` must hold."""
        orders = defaultdict(set)
        for row in self.table.values():
            orders[row["order"]] |= {row["sku"]} & set("abcdefgz")
        return list(orders.values())

    def step(self, producer=None):
        producer = self._random.choice(self._producers) if producer is None else producer
        for store in self._random.choices(list(self.partitions)[:2], k=ORDERS_A_STEP):
            value = self._value(store)
            if value in self.bad_records:
                self._send(producer, store, value)
            elif value:
                self._insert(producer, store, self.baskets[store][-1])
        for _ in range(3 * bool(self._changeable)):
            self._alter(producer)
        producer.flush()

    def mark_ends(self):
        """An order at the end of each partition: once they count, all before them has been read."""
        for _ in range(3):
            self.baskets["store-0"].append("")
            self._insert(self._producers[0], "store-0", "")
        self._producers[0].flush()

    def _insert(self, producer, store, skus):
        order = f"{store}/{len(self.baskets[store])}"
        for sku in ["z", *skus]:
            self._changeable.append(number := next(self._serial))
            self._write(producer, "c", number, {"store": store, "order": order, "sku": sku})
        del self._changeable[-len(skus) - 1]

    def _alter(self, producer):
        """Mostly of an order that is open, but often of one that has entered its window or left."""
        back = int(self._random.expovariate(1 / 1_000)) % len(self._changeable) + 1
        number, draw = self._changeable[-back], self._random.random()
        if draw < 0.4:
            self._write(producer, "d", self._changeable.pop(-back), None)
        elif draw < 0.8:
            self._write(producer, "u", number, self.table[number] | {"sku": "bch"[number % 3]})
        else:  # into the newest order, which may be another store's
            newest = self.table[next(reversed(self.table))]
            self._write(producer, "u", number, newest | {"sku": self.table[number]["sku"]})

    def _write(self, producer, op, number, row):
        key, event = change(op, number, row)
        for value in [json.dumps(event)] if row else [json.dumps(event), None]:
            producer.produce(self.topic, value, key, number % 3, on_delivery=self._note_failure)
        if row:
            self.table[number] = row
        else:
            del self.table[number]


class ChangeTrial(Trial):
    feed_type = ChangeFeed

    @property
    def options(self):
        path = self.folder / "driftset.toml"
        if not path.exists():
            path.write_text(CONFIG)
        return SHARED | {"config": path}

    def drain(self):
        self.feed.mark_ends()
        super().drain()

    def verdict(self):
        with self.feed.lock:
            assert not self.feed.failures
            self.drain()
            seen, expected = self.observer, closed_by_intersection(self.feed.orders(), MIN_COUNT)
            self.until(lambda: self._newest()["ever/all"] == expected, "the table's contents", 30)
            self.until(self._rows_are_current, "the flat topic to hold no stale row", 60)
            self.until(lambda: not seen.snapshots.stale_keys(), "stale snapshots to be deleted")
            assert {worker.wait_ready().stop() for worker in self.workers} == {0}
            assert seen.dead_letters == self.feed.bad_records
            assert {
                s: seen.snapshots.position(s) for s in self.feed.positions()
            } == self.feed.positions()
            with seen.lock:
                return self._check_against_replay()

    def _check_snapshots(self):
        assert not self.observer.snapshots.faults

    def _newest(self):
        topic = self.observer.snapshots
        newest = [p for p in topic.whole if _identity(p[0])[1:] == topic.newest[p[0]["stream"]]]
        return {parts[0]["stream"]: counts_in(parts) for parts in newest}

    def _rows_are_current(self):
        rows = naive.compacted(self.observer.flat["rows"])
        return {stream: naive.counts_of(some) for stream, some in rows.items()} == self._newest()

    def _check_against_replay(self):
        unchecked = {_identity(p[0]): counts_in(p) for p in self.observer.snapshots.whole}
        total, drifts = len(unchecked), set()
        settings = shard_settings(config_of(**SHARED | tomllib.loads(CONFIG)))
        shards = [Shard(settings, 1, 0) for _ in range(PARTITIONS)]

        def check(identity, counts):
            if identity in unchecked:
                assert unchecked.pop(identity) == counts(), f"wrong snapshot {identity}"

        for record in self.cluster.records(f"{self.app}.packs"):
            shard = shards[record.partition()]
            for result in shard.add([Pack.decode(record.value())], EVERY):
                if isinstance(result, Snapshot):
                    check((result.stream, *result.version), lambda r=result: r.itemsets.counts)
                elif isinstance(result, Drift):
                    drifts.add((result.stream, result.id))
            for stream, pipeline in shard.router.pipelines.items():
                miner = pipeline.miner
                check((stream, 1, miner.position, miner.revision), lambda m=miner: _counts(m))
        assert not unchecked, f"wrong snapshots, of windows that never were: {list(unchecked)[:5]}"
        assert {(d["stream"], d["id"]) for d in self.observer.drifts} == drifts
        return total


def _identity(head):
    return head["stream"], head["epoch"], head["position"], head["revision"]


def _counts(miner):
    if len(miner) > WINDOW:  # the oracle would take minutes
        return miner.itemsets().counts
    return closed_by_intersection(miner.baskets(), MIN_COUNT)
