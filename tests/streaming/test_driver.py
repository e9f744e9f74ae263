import asyncio

from faust.types import TP

from driftset.streaming.faust_app.app import App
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
