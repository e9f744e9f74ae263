"""What the miner agent and the GA agent have in common."""

from abc import ABC, abstractmethod
from typing import Any

from driftset.kafka.publisher import Publisher
from driftset.streaming.config import Config
from driftset.streaming.faust_app.app import App
from driftset.streaming.process.turns import Turns
from driftset.streaming.process.watchdog import Watchdog
from driftset.streaming.topics.control import Origin


class GroupAgent(ABC):
    """Reads an app's topic. After each rebalance it does no work until `_resume` has run."""

    name: str

    def __init__(
        self, app: App, config: Config, origin: Origin, watchdog: Watchdog, turns: Turns
    ) -> None:
        self._app = app
        self._config = config
        self._origin = origin
        self._watchdog = watchdog
        self._turns = turns
        self._publisher = Publisher(config.connection, patient=True)
        self._generation = -1
        self._committed: dict[int, int] = {}
        app.add_agent(self.name, app.input, self._agent)
        app.when_assigned(self._resume)
        self._beat()

    @property
    def ready(self) -> bool:
        return self._owns_partitions and not self._app.closing

    @abstractmethod
    async def drained(self) -> None:
        """Wait, once the app is closing, until it may leave its group."""

    @abstractmethod
    async def _agent(self, stream: Any) -> None: ...

    @abstractmethod
    async def _resume(self) -> None:
        """Take up the assigned partitions, note the generation, and call `App.read_from`."""

    @property
    def _owns_partitions(self) -> bool:
        return self._app.is_in(self._generation)

    async def _commit_if_moved(self, offsets: dict[int, int]) -> None:
        if offsets != self._committed:
            self._committed = offsets
            await self._app.commit_offsets(offsets)

    def _beat(self) -> None:
        self._watchdog.beat(self.name)
