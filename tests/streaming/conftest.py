import json
from contextlib import ExitStack

import pytest

from driftset.testing.support import wait_for
from tests.faults.oracle import SnapshotTopic
from tests.streaming.forked import ForkedWorker


class App(ExitStack):
    """One application on Apache Kafka: its input, its workers and what they have published."""

    def __init__(self, broker, name, folder):
        super().__init__()
        self.broker, self.name, self._folder = broker, name, folder
        self.topic = f"{name}.transactions"

    def launch(self, **options):
        worker = ForkedWorker(self.broker, self.name, self._folder, **options)
        self.callback(lambda: print(worker.log))
        return self.enter_context(worker)

    def start(self, **options):
        return self.launch(**options).wait_ready()

    def refusal(self, **options):
        """The line with which a worker gives up."""
        worker = self.launch(**options)
        assert worker.wait() == 2
        assert "Traceback" not in worker.log
        [line] = [line for line in worker.log.splitlines() if line.startswith("driftset: ")]
        return line

    def send(self, baskets, **options):
        self.broker.produce(self.topic, map(list, baskets), **options)

    def records(self, suffix):
        return self.broker.records(f"{self.name}.{suffix}")

    def messages(self, suffix):
        return [json.loads(record.value()) for record in self.records(suffix) if record.value()]

    def snapshots(self):
        topic = SnapshotTopic()
        for record in self.records("itemsets"):
            topic.add(record.key(), record.value())
        return topic

    def snapshot(self, position, stream="all", epoch=1):
        """The parts of this snapshot, once it is there."""

        def found():
            wanted = {"stream": stream, "epoch": epoch, "position": position}.items()
            return next((p for p in self.snapshots().whole if wanted <= p[0].items()), None)

        return wait_for(found, f"the snapshot of {stream} at {position} in epoch {epoch}", 60)

    def await_records(self, suffix, count):
        def enough():
            return records if len(records := self.records(suffix)) >= count else None

        return wait_for(enough, f"{count} records in {suffix}", 60)


@pytest.fixture
def app(driftset_kafka, driftset_app, tmp_path):
    with App(driftset_kafka, driftset_app, tmp_path) as app:
        yield app
