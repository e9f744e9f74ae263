"""Options of the worker."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from driftset.settings.base import Duration, Settings

DEFAULT_PARTITIONS = 4
MAX_RELATED = 100


class SnapshotSettings(Settings):
    every: int | None = Field(None, ge=1, title="N")
    """Also take a snapshot at each multiple of N baskets."""

    related: int | None = Field(None, ge=1, le=MAX_RELATED, title="N")
    """Also give each item's N best companions, to recommend from. 20 suits most uses."""


class ExpirySettings(Settings):
    stream_expiry: Duration | None = Field(None, title="DURATION")
    """Forget a stream that has been idle for this long, by the records' Kafka timestamps."""


class WorkerSettings(Settings):
    role: Literal["all", "miner", "genetic"] = "all"
    """What this process does: read and mine, run the genetic searches, or both."""

    interval: Duration = Field(timedelta(seconds=1), title="DURATION")
    """How often a changed stream gets a snapshot; less often if that would crowd out mining."""

    rows: bool = False
    """Also publish each closed itemset as a record of its own, for a database to follow."""

    partitions: int | None = Field(None, ge=1, le=1_000, title="N")
    """The partitions of a new application, and so the most workers that can share its streams.
    By default 4."""

    start: Literal["earliest", "latest"] = "earliest"
    """Where a new or reset application starts to read its input."""

    skip_lost: bool = False
    """Log an error and carry on, instead of stopping, when retention has deleted unread records."""

    session_timeout: Duration = Field(timedelta(seconds=20), title="DURATION")
    """How long a worker may be silent before the others take over its streams."""

    stall_timeout: Duration = Field(timedelta(minutes=5), title="DURATION")
    """End the process once it has had work and made no progress for this long."""
