import asyncio

from driftset.streaming.process import turns


def order_of_two(first_work, seconds):
    steps = []

    async def both():
        shared, second_began = turns.Turns(), asyncio.Event()

        async def first():
            async with shared.one(seconds):
                await first_work(second_began)
                steps.append("first ended")

        async def second():
            async with shared.one(seconds):
                steps.append("second began")
                second_began.set()

        await asyncio.wait_for(asyncio.gather(first(), second()), 60)

    asyncio.run(both())
    return steps


def test_a_turn_begins_when_the_one_before_has_ended():
    assert order_of_two(lambda _: asyncio.sleep(0.05), 3_600) == ["first ended", "second began"]


def test_long_work_holds_up_nobody_past_its_turn():
    assert order_of_two(asyncio.Event.wait, 0.01) == ["second began", "first ended"]
