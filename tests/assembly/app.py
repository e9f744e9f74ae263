"""An application without Kafka: the worker's decoder, packer and shards, joined by lists."""

import json
from types import SimpleNamespace

import numpy as np

from driftset.baskets.records.decoder import RecordDecoder
from driftset.pipeline import LeftOut
from driftset.results.messages import Snapshot
from driftset.streaming import codec
from driftset.streaming.intake.packer import Packer
from driftset.streaming.miner.recovery import shard_settings
from driftset.streaming.miner.shard import Shard
from driftset.streaming.pack import Pack
from tests.streaming.samples import config_of

PARTITIONS = 3
START = 1_700_000_000_000


class App:
    """With `restarting`, every shard is stored and loaded after each pack, which comes twice."""

    def __init__(self, restarting=False, **options):
        self.config = config = config_of(**{"min_count": 1, "detector": "off"} | options)
        self.shards = [Shard(shard_settings(config), 1, 0) for _ in range(PARTITIONS)]
        self.now, self.passed_over = START, 0
        self.rejected, self.left_out, self.snapshots = [], [], []
        self._decoder = RecordDecoder(config.input, timed=config.timed, views=config.views)
        publisher = SimpleNamespace(send=self._take, confirm=lambda: None)
        self._packer = Packer(publisher, config, PARTITIONS)
        self._restarting, self._offset = restarting, 0

    def send(self, *records):
        """Each record is a value, or a key and a value. They are read at once."""
        pairs = [record if isinstance(record, tuple) else (None, record) for record in records]
        keys = [key.encode() if isinstance(key, str) else key for key, _ in pairs]
        values = [json.dumps(v).encode() if isinstance(v, dict) else v for _, v in pairs]
        times, offsets = np.full(len(pairs), self.now), self._offset + np.arange(len(pairs))
        self._offset += len(pairs)
        decoded = self._decoder.decode(values, keys, times)
        self.rejected += [reason for _, reason in decoded.rejected]
        codes = np.zeros(len(pairs), np.int32)
        read = SimpleNamespace(
            sources=["in/0/id"], source_codes=codes, offsets=offsets, turns=times, awaited=None
        )
        self._packer.send(read, decoded)

    def wait(self, seconds):
        self.now += int(1_000 * seconds)
        for partition in range(PARTITIONS):
            self._take(
                "packs", Pack.empty(clock=self.now, input_time=0).encode(), partition=partition
            )

    def windows(self):
        """Each stream that has baskets, with those as sorted strings of one-letter items."""
        pipelines = (p for shard in self.shards for p in shard.router.pipelines.values())
        found = {p.stream: ["".join(sorted(b)) for b in p.miner.baskets()] for p in pipelines}
        return {stream: baskets for stream, baskets in found.items() if baskets}

    def snapshot(self, stream="all"):
        [router] = [shard.router for shard in self.shards if stream in shard.router.pipelines]
        return router.snapshot(stream)

    def _take(self, _, value, partition):
        # A second clock record is no repeat: it may decide on baskets that wait.
        for _ in range(1 + (self._restarting and not Pack.decode(value).clock)):
            shard = self.shards[partition]
            before = shard.router.passed_over
            for result in shard.add([Pack.decode(value)], self.config.snapshots.every):
                if isinstance(result, LeftOut):
                    self.left_out += [(result.reason, sorted(b)) for b in result.baskets]
                elif isinstance(result, Snapshot):
                    self.snapshots.append(result)
            assert not shard.router.failed
            self.passed_over += shard.router.passed_over - before
            if self._restarting:
                self.shards[partition] = Shard.load(codec.decode(codec.encode(shard.dump())))


def line(order, sku, **more):
    return {"order": order, "sku": sku, **more}


def change(op, number, row=None, wrapped=False):
    """As Debezium writes it under the default replica identity: `before` has only the key."""
    before = {"id": number, "order": 0, "sku": "", "country": None} if op == "d" else None
    event = {"before": before, "after": row and {"id": number, **row}, "source": {}, "op": op}
    key = {"id": number}
    if wrapped:
        key, event = ({"schema": {"type": "struct"}, "payload": part} for part in (key, event))
    return json.dumps(key), event
