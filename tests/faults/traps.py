"""Patches for a worker process: traps at its writes, small limits, and deliberate bugs."""

import json
import os
import re
import signal
from contextlib import suppress

from driftset.kafka.publisher import Publisher
from driftset.streaming import codec
from driftset.streaming.miner import store
from driftset.streaming.miner.flat.topic import FlatTopic
from driftset.streaming.miner.marks import HighWaterMarks

RECORD_BYTES = 2_500

# Each write of the commit order: its topic, a pattern for its key, and whether it is a tombstone.
WRITES = {
    "dead letter": ("dead-letters", r".*", False),
    "pack": ("packs", r"", False),
    "cursor": ("control", r"cursor/.*", False),
    "drift event": ("drift", r".*", False),
    "second chunk of a job": ("jobs", r".*,1,\d+]", False),
    "logged pack": ("state", r"\d+/\d+/\d+", False),
    "second chunk of a checkpoint": ("state", r"(\w+/){4}1/\d+", False),
    "last chunk of a checkpoint": ("state", r"(\w+/){4}(?P<chunk>\d+)/(?P<chunks>\d+)", False),
    "deletion of state": ("state", r".*", True),
    "second part of a snapshot": ("itemsets", r'\[".*",\d+,\d+,1(,\d+)?]', False),
    "deletion of a snapshot": ("itemsets", r".*", True),
    "row": ("rows", r".*", False),
    "deletion of a row": ("rows", r".*", True),
    "related items": ("related", r".*", False),
    "mining result": ("mining", r".*", False),
}


def arm(folder, write, stored, signal_number):
    """The next worker to come to this write signals itself, before it or once it is stored."""
    (folder / "draft").write_text(json.dumps([write, stored, signal_number]))
    (folder / "draft").rename(folder / "trap")


def victim(folder):
    """The process id of the worker that has sprung the trap, once."""
    for path in folder.glob("sprung-*"):
        path.unlink()
        return int(path.name.removeprefix("sprung-"))
    return None


def replace(owner, name, value):
    """Unlike an assignment, this fails if the name has moved."""
    assert name in vars(owner), f"{owner.__name__} has no {name} to patch"
    setattr(owner, name, value)


def install(folder, bug):
    _shrink_limits()
    send, confirm = Publisher.send, Publisher.confirm

    def send_past_trap(self, topic, value, key=None, partition=0, **options):
        stored, signal_number = _claim(folder, topic, key, value)
        if signal_number and not stored:
            os.kill(os.getpid(), signal_number)
        send(self, topic, value, key, partition, **options)
        if signal_number and stored:
            confirm(self)
            os.kill(os.getpid(), signal_number)

    replace(Publisher, "send", send_past_trap)
    if bug == "no deduplication":
        replace(HighWaterMarks, "without_repeats", lambda self, pack: pack)
    elif bug == "no awaited writes":
        replace(Publisher, "confirm", lambda self: None)
    elif bug == "no repair of rows":
        replace(FlatTopic, "check", lambda self, end, read: None)


def _shrink_limits():
    """So that packs are split, snapshots and jobs come in parts, and checkpoints come often."""
    replace(codec, "MAX_RECORD_BYTES", RECORD_BYTES)
    replace(store, "MIN_LOG_BYTES", 60_000)


def _claim(folder, topic, key, value):
    with suppress(FileNotFoundError):
        write, stored, signal_number = json.loads((folder / "trap").read_text())
        suffix, pattern, tombstone = WRITES[write]
        match = re.fullmatch(pattern, (key or b"").decode())
        fits = match and topic.endswith(f".{suffix}") and (value is None) == tombstone
        if fits and ("chunks" not in pattern or int(match["chunk"]) + 1 == int(match["chunks"])):
            (folder / "trap").rename(folder / f"sprung-{os.getpid()}")  # only one can
            return stored, signal.Signals(signal_number)
    return False, None
