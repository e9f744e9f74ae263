"""A generated log of requests, in which one kind of request fails for a while now and then.

>>> from itertools import islice
>>> log = list(islice(request_log(seed=7), 9_000))
>>> [sum(request.failed for request in log[at : at + 3_000]) > 100 for at in (0, 3_000, 6_000)]
[False, False, True]
"""

from collections.abc import Iterator
from itertools import count
from random import Random
from typing import NamedTuple

PERIOD = 15_000
INCIDENT = range(6_000, 9_000)
"""The requests of each period in which a cause is at work."""
CAUSES = (
    ("region=eu-west", "version=2.4.1"),
    ("client=ios", "route=/checkout"),
    ("region=us-east", "route=/search"),
)
USUAL_RATE, INCIDENT_RATE = 0.01, 0.6

_FIELDS = {
    "client": {"android": 3, "ios": 3, "web": 4},
    "region": {"ap-south": 2, "eu-west": 3, "us-east": 3, "us-west": 2},
    "route": {"/cart": 2, "/checkout": 2, "/login": 1, "/product": 4, "/search": 3},
    "version": {"2.3.9": 2, "2.4.0": 5, "2.4.1": 3},
}


class Request(NamedTuple):
    items: tuple[str, ...]
    failed: bool


def request_log(seed: int = 0) -> Iterator[Request]:
    """Endless. The mix of requests never changes, so only their failures show an incident."""
    random = Random(seed)
    fields = [
        [f"{field}={value}" for value, weight in values.items() for _ in range(weight)]
        for field, values in _FIELDS.items()
    ]
    for position in count():
        period, place = divmod(position, PERIOD)
        items = tuple(map(random.choice, fields))
        struck = place in INCIDENT and set(items).issuperset(CAUSES[period % len(CAUSES)])
        yield Request(items, random.random() < (INCIDENT_RATE if struck else USUAL_RATE))
