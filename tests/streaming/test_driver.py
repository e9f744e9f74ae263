import asyncio
import inspect
from dataclasses import replace

import pytest
from faust.types import TP

from driftset.settings.connection import ConnectionSettings
from driftset.streaming.faust_app import driver
from driftset.streaming.faust_app.app import App, GeneratorChannel
from driftset.streaming.miner.table import StateTable
from tests.streaming.samples import config_of

PACKS = TP("driftset.packs", 0)


class SlowThread:
    """Stands where aiokafka would, with a fetch that is still waiting for records."""

    def __init__(self):
        self.calls = []

    async def getmany(self, partitions, timeout):
        await asyncio.sleep(0.01)
        self.calls.append(("fetched", set(partitions)))
        return {}

    async def seek_wait(self, offsets):
        self.calls.append(("sought", set(offsets)))


def test_a_fetch_from_before_a_pause_takes_no_record_from_after_a_seek():
    async def pause_and_seek():
        consumer = App("miner", PACKS.topic, config_of()).consumer
        consumer._thread = thread = SlowThread()
        consumer.let_flow([PACKS])
        fetch = asyncio.create_task(consumer._wait_next_records(1))
        await asyncio.sleep(0)
        consumer.pause_partitions([PACKS])
        await consumer.seek_wait({PACKS: 0})
        await fetch
        return thread.calls

    assert asyncio.run(pause_and_seek()) == [("fetched", {PACKS}), ("sought", {PACKS})]


OVERRIDES = {
    App: "on_rebalance_end _new_transport _init_fixups _create_directories",
    GeneratorChannel: "clone __anext__",
    StateTable: "on_key_del apply_changelog_batch",
    driver.Tables: "sleep",
    driver._ConsumerThread: "_create_consumer getmany",
    driver.Consumer: "seek_wait _getmany _set_active_tps resume_partitions perform_seek "
    "on_buffer_full verify_event_path _wait_next_records _new_consumer_thread",
}


@pytest.mark.parametrize(
    ("ours", "name"), [(ours, name) for ours, names in OVERRIDES.items() for name in names.split()]
)
def test_each_override_fits_a_method_that_faust_has(ours, name):
    override, original = vars(ours)[name], getattr(ours.__mro__[1], name)
    assert inspect.iscoroutinefunction(override) == inspect.iscoroutinefunction(original)
    parameters = inspect.signature(original).parameters.values()
    inspect.signature(override).bind(*(p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD))


def test_the_hooks_are_called_and_the_options_reach_aiokafka(
    driftset_broker, tmp_path, monkeypatch
):
    options = ["client.rack=a", "metadata.max.age.ms=7000", "connections.max.idle.ms=8000"]
    connection = ConnectionSettings(broker=driftset_broker.address, kafka_option=options)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "shop.settings")

    async def start():
        app = App("miner", PACKS.topic, replace(config_of(), connection=connection))
        app.add_agent("idle", app.input, asyncio.sleep)
        await app.on_first_start()
        assert app.fixups == []
        assert type(app.consumer) is driver.Consumer
        consumer = app.consumer._thread._create_consumer(asyncio.get_running_loop())
        await consumer.start()
        await consumer.stop()
        return consumer._fetcher, consumer._client

    fetcher, client = asyncio.run(start())
    assert (fetcher._fetch_max_wait_ms, fetcher._client_rack) == (driver.FETCH_WAIT_MS, "a")
    assert (client._metadata_max_age_ms, client._connections_max_idle_ms) == (7_000, 8_000)
    assert list(tmp_path.iterdir()) == []
