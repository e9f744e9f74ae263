"""All the options of one worker, and their stored form."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, TypeVar

from driftset.batch import State
from driftset.kafka.names import TopicNames
from driftset.settings.base import Settings
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.worker import ExpirySettings, SnapshotSettings, WorkerSettings

Group = TypeVar("Group", bound=Settings)


@dataclass(frozen=True)
class Config:
    connection: ConnectionSettings
    topics: TopicSettings
    input: InputSettings
    mining: MiningSettings
    drift: DriftSettings
    genetic: GeneticSettings
    snapshots: SnapshotSettings
    expiry: ExpirySettings
    worker: WorkerSettings

    @property
    def names(self) -> TopicNames:
        return TopicNames(self.connection.app)

    @property
    def timed(self) -> bool:
        return isinstance(self.mining.window, timedelta)


def dump_settings(*groups: Settings) -> State:
    return {
        name: _dump_value(getattr(group, name))
        for group in groups
        for name in type(group).model_fields
    }


def load_settings(group: type[Group], state: State) -> Group:
    """An option that was added after the state was stored takes its default."""
    return group.among(
        {
            name: timedelta(**value) if isinstance(value, dict) else value
            for name, value in state.items()
            if value is not None
        }
    )


def _dump_value(value: Any) -> Any:
    match value:
        case timedelta():
            return {"seconds": value.total_seconds()}
        case Decimal():
            return f"{value.normalize():f}"
        case tuple():
            return list(value)
    return value
