"""A self-contained order for one genetic search."""

from dataclasses import dataclass
from typing import Self

from driftset.batch import Batch, State
from driftset.results.messages import Trigger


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

    @property
    def end(self) -> int:
        return self.start + len(self.baskets)

    def dump(self) -> State:
        before = self.before.dump() if self.before else None
        return vars(self) | {"baskets": self.baskets.dump(), "before": before}

    @classmethod
    def load(cls, state: State) -> Self:
        before = Batch.load(state["before"]) if state["before"] else None
        batches: State = {"baskets": Batch.load(state["baskets"]), "before": before}
        return cls(**state | batches)
