"""Reads the results in a topic without any of driftset's code."""

import json
from collections import defaultdict


def counts_in(parts):
    return {tuple(row["items"]): row["count"] for part in parts for row in part["itemsets"]}


class SnapshotTopic:
    """Follows the topic record by record, as compaction at any moment would leave it."""

    def __init__(self):
        self.live = defaultdict(dict)  # stream -> (epoch, position, revision, part) -> message
        self.newest = {}  # stream -> the (epoch, position, revision) of the newest that was whole
        self.whole = []  # the parts of each snapshot, as often as it was completed
        self.faults = []

    def add(self, key, value):
        stream, epoch, position, part, *revision = json.loads(key)
        live, version = self.live[stream], (epoch, position, sum(revision))
        if value is None:
            live.pop((*version, part), None)
            if version == self.newest.get(stream):
                self.faults.append(f"the newest whole snapshot lost its part {key}")
            return
        message = json.loads(value)
        if live.setdefault((*version, part), message) != message:
            self.faults.append(f"two different records under {key}")
        parts = [live.get((*version, index)) for index in range(message["parts"])]
        if all(parts):
            self.whole.append(parts)
            self.newest[stream] = max(self.newest.get(stream, (0, 0, 0)), version)

    def position(self, stream):
        return self.newest.get(stream, (0, 0))[1]

    def stale_keys(self):
        """Revision 0 of the newest position stays, for consumers that know no revisions."""
        return [
            (stream, key)
            for stream, live in self.live.items()
            for key in live
            if key[:3] not in (self.newest[stream], (*self.newest[stream][:2], 0))
        ]
