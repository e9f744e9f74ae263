"""Which faults strike, and in what order."""

import random
import time
from functools import partial
from itertools import product

from tests.faults import faults
from tests.faults.traps import WRITES
from tests.faults.trial import Trial

CRASHES = [partial(faults.crash_at, write=w, stored=s) for w, s in product(WRITES, (False, True))]
PAUSES = [partial(faults.pause_at, write=write, stored=False) for write in WRITES]
PAUSES += [partial(faults.wake_when_quiet, write=write) for write in ("row", "related items")]
REJECTIONS = [partial(faults.reject_writes, topic=topic) for topic in faults.WRITTEN_TOPICS]
OTHERS = [
    faults.kill,
    faults.kill_during_recovery,
    faults.pause,
    faults.join_or_leave,
    faults.join_or_leave,
    faults.restart_broker,
    faults.kill_all_after_compaction,
    faults.abort_transactions,
    faults.add_partition,
    faults.recreate_topic,
]
EVERY_FAULT = CRASHES + PAUSES + REJECTIONS + OTHERS
UNDER_A_STEADY_FEED = [
    fault for fault in EVERY_FAULT if getattr(fault, "func", None) is not faults.wake_when_quiet
]
_OF_DRIFT = {"drift event", "second chunk of a job", "mining result", "drift", "jobs"}
WITHOUT_DRIFT = [
    fault
    for fault in UNDER_A_STEADY_FEED  # the others need a window that stays
    if _OF_DRIFT.isdisjoint(getattr(fault, "keywords", {}).values())
]


def shuffled(plan, seed):
    return random.Random(seed).sample(plan, len(plan))


def name_of(fault):
    if isinstance(fault, partial):
        return f"{fault.func.__name__} {', '.join(map(str, fault.keywords.values()))}"
    return fault.__name__


def run(cluster, folder, plan, seed, bug=None, timed=False, kind=Trial):
    """Strike with each fault in turn, and give the number of snapshots found right."""
    with kind(cluster, folder, seed, bug, timed) as trial:
        for fault in plan:
            started = time.monotonic()
            fault(trial)
            time.sleep(0.1)  # so that catching up needs records fed after the fault
            trial.catch_up()
            print(f"{time.monotonic() - started:5.1f} s  {name_of(fault)}", flush=True)
        return trial.verdict()
