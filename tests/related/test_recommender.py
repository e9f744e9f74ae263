"""`Recommender` on records that no worker of today would write."""

from concurrent.futures import ThreadPoolExecutor

import msgspec

from driftset import Recommender
from driftset.kafka.publisher import Publisher
from driftset.results.related import Companion, Related
from driftset.results.wire import row_key


def test_junk_and_other_streams_are_passed_over_while_threads_ask(driftset_broker, driftset_app):
    driftset_broker.create_topic(topic := f"{driftset_app}.related", 1)

    def publish(*records):
        with Publisher(driftset_broker.connection) as publisher:
            for key, value in records:
                publisher.send(topic, value, key)

    def row(stream, item, companion):
        value = Related(stream, item, 1, [Companion(companion, 0.5)])
        return row_key(stream, item), msgspec.json.encode(value)

    gin = row("all", "gin", "tonic")
    publish(gin, row("x", "gin", "lime"), (None, b"{}"), (gin[0], b"\xff"), (b"[", None))
    with (
        Recommender(driftset_broker.address, app=driftset_app, streams="all") as shop,
        ThreadPoolExecutor(2) as threads,
    ):
        answers = threads.map(lambda _: shop.recommend("gin")[0], range(2_000))
        publish(*(row("all", str(n), "gin") for n in range(500)))
        shop.catch_up()
        assert set(answers) == {Companion("tonic", 0.5)}
        assert (shop.streams(), len(shop.related())) == (["all"], 501)
        assert shop.recommend("gin", stream="x") == []
