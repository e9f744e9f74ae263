import asyncio

from driftset.streaming.process import turns


def order_of_two(first_work):
    steps = []

    async def both():
        shared, second_began = turns.Turns(), asyncio.Event()

        async def first():
            async with shared.one():
                await first_work(second_began)
                steps.append("first ended")

        async def second():
            async with shared.one():
                steps.append("second began")
                second_began.set()

        await asyncio.wait_for(asyncio.gather(first(), second()), 60)

    asyncio.run(both())
    return steps


def test_a_turn_begins_when_the_one_before_has_ended(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN", 3_600)
    assert order_of_two(lambda _: asyncio.sleep(0.05)) == ["first ended", "second began"]


def test_long_work_holds_up_nobody_past_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN", 0.01)
    assert order_of_two(asyncio.Event.wait) == ["second began", "first ended"]
