"""Lets the agents of one process compute one after the other."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """Two busy threads pass the GIL back and forth, which takes half as much CPU again."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def one(self, seconds: float) -> AsyncIterator["asyncio.Future[None]"]:
        """Gives a future that is done after `seconds`. From then on others run alongside."""
        await self._lock.acquire()
        turn = asyncio.ensure_future(asyncio.sleep(seconds))
        turn.add_done_callback(lambda _: self._lock.release())
        try:
            yield turn
        finally:
            turn.cancel()
