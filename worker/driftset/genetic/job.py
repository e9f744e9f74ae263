"""All that one genetic search needs, so that it can run in another process."""

from dataclasses import dataclass, replace
from typing import Self

from driftset.batch import Batch, State
from driftset.results.itemsets import Items
from driftset.results.messages import Trigger

MAX_ITEMS = 4_000_000
"""In all the baskets on one side of a job. A search takes about 40 bytes for each."""
_CELLS_PER_NAME = 32  # with more, dropping the unused names costs more than sending them


@dataclass(frozen=True)
class Job:
    """Mine `baskets`, which are the stream's from `start` on. No basket repeats an item."""

    stream: str
    epoch: int
    trigger: Trigger
    drift_id: str | None
    start: int
    baskets: Batch
    before: Batch | None
    """Baskets from before the change, to compare with."""
    suspects: tuple[Items, ...] = ()
    """Itemsets that the scan saw change, its best cause first."""

    @property
    def end(self) -> int:
        return self.start + len(self.baskets)

    def bounded(self) -> Self:
        """The job with the latest baskets of each side that fit `MAX_ITEMS`."""
        baskets, before = _latest(self.baskets), self.before and _latest(self.before)
        return replace(self, start=self.end - len(baskets), baskets=baskets, before=before)

    def dump(self) -> State:
        """The earlier baskets go without times, which no search reads, and share the names."""
        if not self.before:
            return vars(self) | {"baskets": self.baskets.dump(), "before": None}
        baskets, before = Batch.with_shared_names([self.baskets, self.before])
        before, cells = replace(before, times=None), len(baskets.codes)
        if len(baskets.names) * _CELLS_PER_NAME > cells + len(before.codes):
            both = Batch.join([baskets, before]).compact()
            baskets = replace(baskets, names=both.names, codes=both.codes[:cells])
            before = replace(before, names=both.names, codes=both.codes[cells:])
        earlier: State = before.dump(compact=False) | {"names": []}
        return vars(self) | {"baskets": baskets.dump(compact=False), "before": earlier}

    @classmethod
    def load(cls, state: State) -> Self:
        job, baskets, before = cls(**state), Batch.load(state["baskets"]), state["before"]
        if before:  # until format 3, with names of its own
            before = Batch.load(before | {"names": before["names"] or state["baskets"]["names"]})
        suspects = tuple(map(tuple, job.suspects))
        return replace(job, baskets=baskets, before=before, suspects=suspects)


def _latest(batch: Batch) -> Batch:
    return batch.slice(int(batch.offsets.searchsorted(len(batch.codes) - MAX_ITEMS)), len(batch))
