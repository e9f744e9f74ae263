"""What a worker tells Prometheus. No label holds an item or a stream, as neither is bounded."""

import time
from collections.abc import Iterable

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram

from driftset.results.messages import Snapshot

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

RECORDS = Counter("driftset_records", "Input records read.")
BASKETS = Counter("driftset_baskets", "Baskets taken into a window.")
DEAD_LETTERS = Counter("driftset_dead_letters", "Records sent to the dead letters.")
FILTERED_RECORDS = Counter("driftset_filtered_records", "Records that --where left out.")
OPEN_BASKETS = Gauge("driftset_open_baskets", "Baskets that wait for further records.")
PASSED_OVER = Counter(
    "driftset_passed_over_changes", "Changes to baskets that had already left their window."
)
LATE_BASKETS = Counter("driftset_late_baskets", "Baskets too old for their time window.")
FAILED_STREAMS = Counter("driftset_failed_streams", "Streams that failed and lost their window.")
SNAPSHOTS = Counter("driftset_snapshots", "Snapshots published.")
LIMITED_SNAPSHOTS = Counter(
    "driftset_limited_snapshots", "Snapshots whose threshold rose to fit --max-itemsets."
)
DRIFT_EVENTS = Counter("driftset_drift_events", "Drift events published.")
DRIFT_ALARMS = Counter("driftset_drift_alarms", "Drift events that report a new change.")
GA_SECONDS = Histogram("driftset_ga_seconds", "Time of a genetic search.", buckets=_SECONDS)
RECOVERY_SECONDS = Histogram(
    "driftset_recovery_seconds", "Time from being assigned partitions to serving.", buckets=_SECONDS
)
LAG = Gauge("driftset_lag_records", "Records that a stage has yet to read.", ["stage"])
STREAMS = Gauge("driftset_streams", "Streams that this worker has published and still owns.")
ITEMSETS = Gauge("driftset_itemsets", "Itemsets in the latest snapshots of those streams.")
SNAPSHOT_AGE = Gauge(
    "driftset_snapshot_age_seconds", "Time since this worker's last snapshot, or since its start."
)

_itemset_counts: dict[str, int] = {}


def snapshot_published(snapshot: Snapshot) -> None:
    SNAPSHOTS.inc()
    LIMITED_SNAPSHOTS.inc(int(snapshot.itemsets.limited))
    _itemset_counts[snapshot.stream] = len(snapshot.itemsets)
    _restart_snapshot_age()


def forget_streams(streams: Iterable[str]) -> None:
    """For streams that have expired or moved to another worker."""
    for stream in streams:
        _itemset_counts.pop(stream, None)


def _restart_snapshot_age() -> None:
    since = time.monotonic()
    SNAPSHOT_AGE.set_function(lambda: time.monotonic() - since)


STREAMS.set_function(lambda: len(_itemset_counts))
ITEMSETS.set_function(lambda: sum(_itemset_counts.copy().values()))
_restart_snapshot_age()
