"""Each function strikes a running trial once, and leaves it able to recover."""

import signal
import time
from contextlib import contextmanager, suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    ResourceType,
)

from driftset.testing.support import wait_for
from tests.faults import traps

WRITTEN_TOPICS = (
    "packs",
    "state",
    "itemsets",
    "drift",
    "jobs",
    "dead-letters",
    "control",
    "rows",
    "related",
)


def kill(trial):
    time.sleep(trial.random.random() / 2)
    trial.random.choice(trial.workers).kill()


def kill_during_recovery(trial):
    kill(trial)
    trial.supervise()
    time.sleep(1 + trial.random.random())
    trial.random.choice(trial.workers).kill()


def crash_at(trial, write, stored):
    _spring(trial, write, stored, signal.SIGKILL)


def pause_at(trial, write, stored):
    """The worker wakes in the middle of a step, long after another has taken its partitions."""
    worker = _spring(trial, write, stored, signal.SIGSTOP)
    _outlast_session(trial, worker)


def wake_when_quiet(trial, write):
    """Its old row lands on a newer one, and no further basket comes to overwrite it by chance."""
    worker = _spring(trial, write, False, signal.SIGSTOP)
    time.sleep(2)
    trial.catch_up()
    with trial.feed.lock:
        trial.drain()
        trial.await_flat_topics()
        seen = trial.observer.flat_records
        worker.resume()
        trial.until(lambda: trial.observer.flat_records > seen, "the old row")
        trial.await_flat_topics()


def pause(trial):
    worker = trial.random.choice(trial.workers).wait_ready()
    worker.pause()
    _outlast_session(trial, worker)


def join_or_leave(trial):
    if len(trial.workers) < 3:
        trial.add_worker().wait_ready()
    else:
        worker = trial.workers.pop(trial.random.randrange(3))
        assert worker.wait_ready().stop() == 0, worker.log[-3_000:]


def restart_broker(trial):
    node = trial.random.choice(trial.cluster.nodes)
    trial.random.choice([node.kill, node.stop])()
    node.start()
    trial.cluster.wait_ready()


def lose_leader(trial):
    topic = trial.random.choice(["transactions", "packs", "state", "itemsets"])
    node = trial.cluster.leader(f"{trial.app}.{topic}", trial.random.randrange(3))
    node.kill()
    time.sleep(1)
    trial.catch_up()  # on the two that are left
    node.start()
    trial.cluster.wait_ready()


def reject_writes(trial, topic, patience=8):
    trial.exits_allowed = True
    with _configured(trial, topic, {"max.message.bytes": 70}), suppress(TimeoutError):
        wait_for(lambda: not all(worker.running for worker in trial.workers), "an exit", patience)
    for _ in range(2):  # the second round sees off any worker that was still leaving
        trial.catch_up()
        trial.until(lambda: all(w.get("/readyz")[0] == 200 for w in trial.workers), "the workers")
    trial.exits_allowed = False


def kill_all_after_compaction(trial):
    """Workers keep nothing on disk, so all must come from what compaction has left."""

    def removed(topic):
        records = trial.cluster.records(f"{trial.app}.{topic}")
        return sum({r.partition(): r.offset() + 1 for r in records}.values()) - len(records)

    before = {topic: removed(topic) for topic in ("state", "itemsets")}
    eager = {"segment.ms": 500, "min.compaction.lag.ms": 2_000, "delete.retention.ms": 2_000}
    with _configured(trial, "state", eager), _configured(trial, "itemsets", eager):
        for topic, count in before.items():
            wait_for(lambda t=topic, c=count: time.sleep(0.5) or removed(t) > c, "compaction")
    for worker in trial.workers:
        worker.kill()


def abort_transactions(trial):
    with trial.feed.lock:
        trial.feed.transact()
        trial.drain()  # with a marker as the last offset of each partition


def add_partition(trial):
    topic = trial.feed.topic
    count = _partition_count(trial) + 1
    with trial.feed.lock:
        trial.cluster.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        wait_for(lambda: _partition_count(trial) == count, "the new partition")
        trial.feed.add_stream(count - 1)
        trial.feed.reconnect()


def recreate_topic(trial):
    """Workers may sleep through it, and find their offsets valid again in the new topic."""
    topic, count = trial.feed.topic, _partition_count(trial)
    sleepers = trial.random.choice([trial.workers, []])
    with trial.feed.lock:
        trial.drain()
        for worker in sleepers:
            worker.wait_ready().pause()
        trial.cluster.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: topic not in trial.cluster.admin.list_topics().topics, "the deletion")
        time.sleep(0.5)
        trial.cluster.create_topic(topic, count)
        trial.feed.reconnect()
        for _ in range(100):
            trial.feed.step()
    for worker in sleepers:
        worker.resume()


def _spring(trial, write, stored, signal_number):
    traps.arm(trial.folder, write, stored, signal_number)
    processes = {}

    def victim():
        processes.update({worker.child.pid: worker for worker in trial.workers})
        return traps.victim(trial.folder)

    victim()
    return processes[trial.until(victim, f"a worker to come to the {write}")]


def _outlast_session(trial, worker):
    time.sleep(2)
    trial.catch_up()
    worker.resume()


def _partition_count(trial):
    topic = trial.feed.topic
    return len(trial.cluster.admin.list_topics(topic, 30).topics[topic].partitions)


@contextmanager
def _configured(trial, suffix, settings):
    name, admin = f"{trial.app}.{suffix}", trial.cluster.admin

    def alter(values):
        change = AlterConfigOpType.SET
        entries = [ConfigEntry(k, str(values[k]), incremental_operation=change) for k in settings]
        resource = ConfigResource(ResourceType.TOPIC, name, incremental_configs=entries)
        with suppress(KafkaException):
            return admin.incremental_alter_configs([resource])[resource].result() is None

    resource = ConfigResource(ResourceType.TOPIC, name)
    found = admin.describe_configs([resource])[resource].result()
    wait_for(lambda: alter(settings), "the new settings")
    yield
    wait_for(lambda: alter({key: found[key].value for key in settings}), "the old settings")
