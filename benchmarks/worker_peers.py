"""The programs that the worker is compared with: `python worker_peers.py NAME BROKER TOPIC ...`.

Quix Streams runs in an environment of its own, so this file imports nothing from the project.
Each peer prints its position every 1,000 baskets.
"""

import json
import sys
from collections import deque
from pathlib import Path
from typing import Any

STEP = 1_000


def count_with_faust(broker: str, topic: str, folder: str) -> None:
    """The least that a Faust agent can do: it neither parses a message nor keeps a table."""
    import faust

    app = faust.App(
        f"{topic}-counter",
        broker=f"kafka://{broker}",
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
    )

    @app.agent(app.topic(topic, value_serializer="raw"))
    async def count(messages: faust.StreamT[bytes]) -> None:
        position = 0
        async for _ in messages:
            position += 1
            if position % STEP == 0:
                print(f"position {position}", flush=True)

    faust.Worker(app, loglevel="error", redirect_stdouts=False).execute_from_commandline()


def mine_with_quix(
    broker: str, topic: str, folder: str, size: str, min_count: str, end: str
) -> None:
    """A window in memory alone, which pyfim mines again at each step.

    It only counts the itemsets, except at the end, when it writes them out to be checked.
    """
    import fim
    from quixstreams import Application  # type: ignore[import-not-found]

    window: deque[list[str]] = deque(maxlen=int(size))
    position = 0

    def take(record: dict[str, Any]) -> None:
        nonlocal position
        window.append(record["items"])
        position += 1
        if position % STEP:
            return
        report = "a" if position == int(end) else "#"
        found = fim.fpgrowth(window, target="c", supp=-int(min_count), report=report)
        if report == "a":
            Path(folder, "itemsets.json").write_text(json.dumps(found))
        print(f"position {position}", flush=True)

    app = Application(
        broker,
        consumer_group=f"{topic}-quix",
        auto_offset_reset="earliest",
        state_dir=folder,
        loglevel="ERROR",
    )
    app.dataframe(app.topic(topic)).update(take)
    app.run()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
