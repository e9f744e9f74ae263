"""Where an application's records go."""

from dataclasses import dataclass
from zlib import crc32


@dataclass(frozen=True)
class TopicNames:
    """All names start with `APP.`, so that one prefixed ACL covers them."""

    app: str

    def named(self, suffix: str) -> str:
        return f"{self.app}.{suffix}"

    @property
    def itemsets(self) -> str:
        return self.named("itemsets")

    @property
    def drift(self) -> str:
        return self.named("drift")

    @property
    def mining(self) -> str:
        return self.named("mining")

    @property
    def rows(self) -> str:
        return self.named("rows")

    @property
    def related(self) -> str:
        return self.named("related")

    @property
    def dead_letters(self) -> str:
        return self.named("dead-letters")

    @property
    def packs(self) -> str:
        return self.named("packs")

    @property
    def jobs(self) -> str:
        return self.named("jobs")

    @property
    def control(self) -> str:
        return self.named("control")

    @property
    def state(self) -> str:
        return self.named("state")

    @property
    def all(self) -> set[str]:
        outputs = {self.itemsets, self.drift, self.mining, self.rows, self.related}
        return outputs | {self.dead_letters, self.packs, self.jobs, self.control, self.state}


def partition_of(stream: str, partitions: int) -> int:
    """The partition that holds a stream. Stored state depends on it, so it must never change."""
    return crc32(stream.encode()) % partitions
