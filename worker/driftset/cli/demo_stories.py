"""What the demo is fed without a file: a shop's orders and a service's log, in a view each."""

from collections.abc import Iterator
from itertools import chain, count, islice, repeat

import orjson

from driftset.baskets.files.export import Record
from driftset.baskets.synthetic import quest_stream
from driftset.baskets.synthetic.requests import request_log
from driftset.settings.input import KAFKA_KEY, InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.synthetic import SyntheticSettings
from driftset.settings.views import ViewSettings

LOG_WINDOW = 2_000
"""Shorter than an incident, so that the window's rate shows where it starts and ends."""

_HEAD_START = 750
"""So many orders come first. The view then opens on the shop, whose kernels are ready sooner."""

_START, _STEP = 1_709_539_200_000, 250  # in ms: 4 March 2024, and four baskets a second


def story_options(
    source: InputSettings, mining: MiningSettings
) -> tuple[InputSettings, ViewSettings]:
    log = {"where": "view=log", "target": "failed=true"}
    window = {} if "window" in mining.model_fields_set else {"window": LOG_WINDOW}
    views = ViewSettings(views={"shop": {"where": "view=shop"}, "log": log | window})
    return InputSettings(stream=KAFKA_KEY, time="time", exclude=source.exclude), views


def story_records(settings: SyntheticSettings, seed: int) -> Iterator[Record]:
    """An order and a request in turn. Their times are made up, so that every run gives the same."""
    baskets = zip(
        quest_stream(settings, seed), request_log(seed), count(_START, _STEP), strict=False
    )
    for size in chain([_HEAD_START], repeat(1)):
        if not (some := list(islice(baskets, size))):
            return
        for order, _, time in some:
            yield b"orders", orjson.dumps({"view": "shop", "items": order, "time": time})
        for _, request, time in some:
            yield b"requests", orjson.dumps({"view": "log", **request._asdict(), "time": time})
