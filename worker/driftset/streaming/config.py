"""All the options of one worker, and their stored form."""

from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

from driftset.batch import State
from driftset.errors import SettingsError
from driftset.kafka.names import TopicNames
from driftset.settings.base import Settings
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.views import View, ViewSettings
from driftset.settings.worker import ExpirySettings, SnapshotSettings, WorkerSettings

MINERS_INPUT = ("basket", "basket_wait", "session_gap", "id", "envelope", "target", "max_streams")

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
    view_options: ViewSettings = field(default_factory=ViewSettings)

    def __post_init__(self) -> None:
        expiry = self.expiry.stream_expiry
        if self.input.basket and expiry and expiry <= self.input.basket_wait:
            raise SettingsError("--stream-expiry must be longer than --basket-wait")

    @cached_property
    def views(self) -> list[View]:
        return self.view_options.resolve(self.input, self.mining, self.drift)

    @property
    def names(self) -> TopicNames:
        return TopicNames(self.connection.app)

    @property
    def timed(self) -> bool:
        return any(view.timed for view in self.views)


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
            if value is not None and name in group.model_fields
        }
    )


def dump_view(view: View) -> State:
    """The settings that a miner needs of a view."""
    source = dump_settings(view.input)
    return dump_settings(view.mining, view.drift) | {name: source[name] for name in MINERS_INPUT}


def load_view(name: str, state: State) -> View:
    mining, drift = load_settings(MiningSettings, state), load_settings(DriftSettings, state)
    return View(name, load_settings(InputSettings, state), mining, drift)


def views_in(settings: State) -> dict[str, State]:
    """By name, the stored settings of each view, with those that all share."""
    shared = {name: value for name, value in settings.items() if name != "views"}
    return {name: shared | own for name, own in (settings.get("views") or {"": {}}).items()}


def _dump_value(value: Any) -> Any:
    match value:
        case timedelta():
            return {"seconds": value.total_seconds()}
        case Decimal():
            return f"{value.normalize():f}"
        case tuple():
            return list(value)
    return value
