"""The flat topics, `Recommender` and the two recipes, with real workers on Kafka."""

import json
import random
import subprocess
import sys
from urllib.request import urlopen

import pytest
from click.testing import CliRunner

from driftset import DriftsetError, Recommender
from driftset.cli import driftset
from driftset.kafka.names import partition_of
from driftset.kafka.publisher import Publisher
from driftset.testing.process import Process
from driftset.testing.support import free_port, wait_for
from tests.client.test_real_run import blocks, example
from tests.oracles import closed_by_intersection
from tests.recipes.test_recipes import documented
from tests.related import naive


def compacted(worker, suffix):
    records = worker.broker.records(f"{worker.app}.{suffix}")
    return naive.compacted((record.key(), record.value()) for record in records)


def items(recommended):
    return [row.item for row in recommended]


def run(worker, *arguments):
    where = ["--broker", worker.broker.address, "--app", worker.app]
    return CliRunner().invoke(driftset, [*arguments, *where], catch_exceptions=False)


@pytest.mark.slow
def test_no_stale_row_outlives_a_foreign_write_a_dropped_option_or_a_reset(
    driftset_kafka, driftset_start_worker
):
    options = {"window": 4, "min_count": 2, "role": "miner", "partitions": 2, "related": 2}
    worker = driftset_start_worker(rows=True, **options)

    def current(window):
        rows, related = (compacted(worker, name).get("all", []) for name in ("rows", "related"))
        closed = closed_by_intersection(window, 2)
        return naive.counts_of(rows) == closed and naive.related_is_current(related, window, 2)

    with Recommender(driftset_kafka.address, app=worker.app) as shop:
        for window in [["gin", "lime"]] * 4, [["gin", "tonic"]] * 3 + [["tea"]]:
            worker.send(window)
            wait_for(lambda window=window: current(window), "the rows follow")
        wait_for(lambda: items(shop.recommend(["gin"])) == ["tonic", "tea"], "it follows")
        assert items(shop.companions("tonic")) == ["gin"]
        printed = run(worker, "watch", "--once", "--start=now", "--related=1", "--json").stdout
        assert [json.loads(line).get("item") for line in printed.splitlines()][-3:] == [
            *("gin", "tonic", "tea")
        ]

        with Publisher(driftset_kafka.connection) as publisher:  # as a worker that wakes would
            for topic in f"{worker.app}.rows", f"{worker.app}.related":
                for record in driftset_kafka.records(topic)[::-1]:
                    publisher.send(topic, record.value(), record.key(), partition_of("all", 2))
        wait_for(lambda: current(window), "the owner puts them right")

        assert worker.stop() == 0
        worker = driftset_start_worker(**options)
        wait_for(lambda: not compacted(worker, "rows"), "the rows are deleted")
        assert worker.stop() == 0
        assert shop.streams() == ["all"]
        assert run(worker, "reset", "--yes").exit_code == 0
        shop.catch_up()
        assert (shop.streams(), shop.recommend(["gin"])) == ([], [])
    with pytest.raises(DriftsetError, match="closed"):
        shop.recommend(["gin"])


def test_a_recommender_needs_the_option_and_neither_numba_nor_faust(driftset_broker):
    with pytest.raises(DriftsetError, match="start a worker with --related"):
        Recommender(driftset_broker.address, app="unheard-of")
    code = (
        "import sys; from driftset import Recommender; print({'numba', 'faust'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_recipes_service_answers_from_a_store_and_its_fallback(
    driftset_kafka, driftset_start_worker, tmp_path
):
    [views] = (block for block in blocks("recipes.md", "toml") if "views.chain" in block)
    (config := tmp_path / "shop.toml").write_text(views)
    flags = [str(config) if flag == config.name else flag for flag in documented("worker", "shop")]
    worker = driftset_start_worker(*flags, role="miner")
    orders = [("1", ["gin", "tonic"])] * 50 + [("1", ["tea", "milk"])] * 20
    orders += [("2", ["gin", "lime"])] * 9
    worker.send({"store_id": s, "lines": [{"sku": sku} for sku in skus]} for s, skus in orders)
    port = free_port()
    script = example("recipes.md", "python", "Recommender(", driftset_kafka, worker.app)
    script = script.replace('app="shop"', f'app="{worker.app}"').replace("8000", str(port))

    def answer(query):
        with urlopen(f"http://127.0.0.1:{port}/?{query}") as response:
            return json.load(response)

    with Process([sys.executable, "-c", script], tmp_path / "log") as service:
        service.wait_until(lambda: "serving" in service.log, "it serves")
        wait_for(lambda: answer("store=2&item=gin") == ["lime", "tonic", "milk", "tea"], "answers")
        assert answer("store=2&item=tea")[:2] == ["milk", "gin"]
        assert answer("store=new&item=gin")[0] == "tonic"


@pytest.mark.slow
def test_the_recipes_sink_keeps_a_table_equal_to_the_snapshots(
    driftset_kafka, driftset_start_worker, connect, database
):
    worker = driftset_start_worker(*documented("worker", "sales"), window=200, role="miner")
    [config] = (block for block in blocks("recipes.md", "json") if "JdbcSink" in block)
    sink = {k: v for k, v in json.loads(config).items() if not k.startswith("connection.")}
    connect.add_sink("sink", database, sink | {"topics": f"{worker.app}.rows"})
    draw, odd = random.Random(0), ["thé", "it's", 'a "b", {c}', "back\\slash", "NULL"]
    wide = [f"{n:04}-{draw.random()}" for n in range(2_000)]  # too long for a primary key
    position, seen = 0, []

    def table():
        connect.check("sink")
        rows = database.rows("TABLE itemsets") if database.has_table("itemsets") else []
        return sorted((row["stream"], tuple(row["items"]), row["count"]) for row in rows)

    for skus, extra in (odd, [wide] * 5), ([*odd[2:], "rye", "ice"], []), (list("abcde"), []):
        baskets = [draw.sample(skus, draw.randint(1, 4)) for _ in range(200)] + extra
        worker.send(baskets)
        if position:
            worker.kill()
            worker.start().wait_ready()
        position += len(baskets)
        with worker.reader() as reader:
            wait_for(lambda end=position: reader.latest(wait=60).position == end, "a snapshot")
            counts = reader.latest().itemsets.counts
        assert counts == closed_by_intersection(baskets[-200:], 5)
        expected = sorted(("all", items, count) for items, count in counts.items())
        wait_for(lambda expected=expected: table() == expected, "the table", 120)
        seen.append(set(counts))
    assert seen[0] & seen[1]
    assert seen[0] - seen[1]
    [query] = blocks("recipes.md", "sql")
    assert database.rows(query.replace("gin", "a").rstrip(";\n"))
