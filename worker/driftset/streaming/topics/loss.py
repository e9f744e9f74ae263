"""What happens when retention deletes records before they are read."""

import logging

from driftset.errors import BrokerError
from driftset.settings.worker import WorkerSettings

log = logging.getLogger(__name__)


def report_loss(topic: str, partition: int, start: int, end: int, worker: WorkerSettings) -> None:
    """Stop, unless the user has accepted such losses."""
    loss = (
        f"offsets {start} to {end - 1} of {topic} partition {partition} "
        "were deleted before they were read"
    )
    if not worker.skip_lost:
        raise BrokerError(f"{loss}: carry on with --skip-lost, or start over with `driftset reset`")
    log.error("%s: carrying on without them", loss)
