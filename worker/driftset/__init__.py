"""Exact closed itemsets and drift events over a sliding window of baskets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftset.client.reader import Reader
    from driftset.client.recommender import Recommender
    from driftset.errors import DriftsetError
    from driftset.genetic.windows import evolve
    from driftset.mining.miner import Miner
    from driftset.pipeline import Pipeline
    from driftset.results.messages import Drift, Mining, Snapshot

__all__ = [
    "Drift",
    "DriftsetError",
    "Miner",
    "Mining",
    "Pipeline",
    "Reader",
    "Recommender",
    "Snapshot",
    "evolve",
]

# Imported on first use, so that a consumer never loads Numba and a miner never loads Kafka.
_HOMES = {
    "Drift": "driftset.results.messages",
    "DriftsetError": "driftset.errors",
    "Miner": "driftset.mining.miner",
    "Mining": "driftset.results.messages",
    "Pipeline": "driftset.pipeline",
    "Reader": "driftset.client.reader",
    "Recommender": "driftset.client.recommender",
    "Snapshot": "driftset.results.messages",
    "evolve": "driftset.genetic.windows",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'driftset' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
