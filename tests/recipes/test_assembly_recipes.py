"""The recipes that build baskets from several records, as written."""

import json
import math
import random
from collections import defaultdict
from contextlib import suppress

import pytest

from driftset.kafka.publisher import Publisher
from driftset.testing.support import wait_for
from tests.assembly.app import change
from tests.oracles import closed_by_intersection
from tests.recipes.test_recipes import documented

SKUS = ["gin", "tonic", "lime", "ice", "rye"]


def await_baskets(worker, baskets):
    expected = closed_by_intersection(baskets, max(5, math.ceil(len(baskets) / 100)))
    with worker.reader() as reader:

        def window():
            found = reader.latest("all")
            return found and (found.baskets, found.itemsets.counts)

        with suppress(TimeoutError):  # the assertion shows what differs
            wait_for(lambda: window() == (len(baskets), expected), "the oracle", 60)
        assert window() == (len(baskets), expected)
    assert worker.metric("driftset_dead_letters_total") == 0


def orders_in(rows):
    orders = defaultdict(set)
    for row in rows:
        if row["quantity"] > 0:
            orders[row["order_id"]].add(row["sku"])
    return list(orders.values())


def test_order_lines_from_events_of_debeziums_shape(driftset_start_worker, driftset_kafka):
    rng, table = random.Random(0), {}
    worker = driftset_start_worker(*documented("worker", "lines"), basket_wait="500ms")
    events = []
    for number in [*range(150), *rng.sample(range(150), 40)]:
        row = {"order_id": number // 3, "sku": rng.choice(SKUS), "quantity": rng.randrange(4)}
        op = "c" if number not in table else rng.choice("ud")
        table[number] = row
        key, event = change(op, number, None if op == "d" else row, wrapped=True)
        events += [(key, event), (key, None)] if op == "d" else [(key, event)]
        if op == "d":
            del table[number]
    with Publisher(driftset_kafka.connection) as publisher:
        for key, event in events:
            publisher.send(worker.topic, event and json.dumps(event).encode(), key.encode())
    await_baskets(worker, orders_in(table.values()))


@pytest.mark.slow
def test_order_lines_from_postgresql_through_debezium(
    connect, database, driftset_kafka, driftset_app, driftset_start_worker
):
    def insert(orders):
        rows = (
            f"({n}, '{rng.choice(SKUS)}', 1)"
            for _ in range(3)
            for n in rng.sample(orders, k=len(orders))
        )
        database.run(f"INSERT INTO order_lines (order_id, sku, quantity) VALUES {', '.join(rows)}")

    def await_table():
        await_baskets(worker, orders_in(database.rows("TABLE order_lines")))

    rng, topic = random.Random(0), f"{driftset_app}.public.order_lines"
    database.run(
        "CREATE TABLE order_lines (id serial PRIMARY KEY, order_id int NOT NULL, "
        "sku text NOT NULL, quantity int NOT NULL)"
    )
    insert(range(300))
    driftset_kafka.create_topic(topic, 6)
    connect.add_source(driftset_app, database, {"table.include.list": "public.order_lines"})
    worker = driftset_start_worker(*documented("worker", "lines"), topic=topic)
    insert(range(250, 600))
    await_table()

    database.run("UPDATE order_lines SET sku = 'tea' WHERE id % 7 = 0")
    database.run("UPDATE order_lines SET quantity = 0 WHERE id % 11 = 0")
    database.run("DELETE FROM order_lines WHERE id % 5 = 0 OR order_id % 20 = 0")
    worker.kill()
    database.run("UPDATE order_lines SET order_id = order_id + 1 WHERE id % 13 = 0")
    database.run("UPDATE order_lines SET id = -id, quantity = 2 WHERE id % 17 = 0")
    worker.start().wait_ready()
    await_table()


def test_viewed_together(driftset_start_worker):
    rng, views, sessions = random.Random(0), [], []
    for visitor in range(20):
        for hour in range(0, 6, 2):
            sessions.append(pages := rng.sample(SKUS, rng.randint(1, 4)))
            for turn, page in enumerate(pages):
                at = f"2026-03-14T{10 + hour}:{15 * turn:02}:00Z"
                views.append({"visitor": f"v{visitor}", "type": "view", "product": page, "at": at})
        views.append({"visitor": f"v{visitor}", "type": "ping"})
    rng.shuffle(views)
    flags = documented("worker", "viewed")
    del flags[(wait := flags.index("--basket-wait")) : wait + 2]
    worker = driftset_start_worker(*flags, basket_wait="500ms")
    worker.broker.produce(worker.topic, views)
    await_baskets(worker, sessions)
