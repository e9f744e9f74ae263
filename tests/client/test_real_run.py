"""The schemas and the consumers in the docs, against what a real worker publishes."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import jsonschema
import orjson
import pytest
import yaml

from driftset.kafka.names import TopicNames
from driftset.results import wire
from driftset.testing.process import Process
from driftset.testing.support import wait_for
from driftset.testing.worker import WorkerProcess
from schemas.generate import FOLDER, RECORDS, schema_of
from tests.client.topics import records
from tests.results.samples import drift, snapshot

DOCS = Path(__file__).parents[2] / "docs"
ASYNCAPI = yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())
BASKETS = [["ice", "lime"]] * 1_000 + [["bread", "milk"], ["bread", "milk"], ["tea"], []] * 250

needs_kcat = pytest.mark.skipif(
    not (shutil.which("kcat") and shutil.which("jq")), reason="needs kcat and jq on PATH"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def example(page, language, having, broker, app):
    """The block of a page that holds some text, aimed at our broker and app."""
    (block,) = (block for block in blocks(page, language) if having in block)
    block = re.sub(r'(?<=app=")driftset|(?<=-t )driftset', app, block)
    return block.replace("localhost:9092", broker.address).removeprefix("$ ")


def strict(schema):
    """The schema, with every field required and no other allowed."""
    if isinstance(schema, dict) and "properties" in schema:
        schema = schema | {"required": list(schema["properties"]), "additionalProperties": False}
    return {k: strict(v) for k, v in schema.items()} if isinstance(schema, dict) else schema


def validate(message):
    schema = json.loads((FOLDER / f"{message['type']}.schema.json").read_text())
    jsonschema.validate(message, strict(schema))


@pytest.fixture(scope="module")
def worker(driftset_broker, tmp_path_factory):
    """A worker that has taken a drift and a bad record."""
    app = f"consumers-{secrets.token_hex(4)}"
    folder = tmp_path_factory.mktemp("worker")
    options = {"window": 400, "rules": True, "every": 500, "rows": True, "related": 2}
    with WorkerProcess(driftset_broker, app, folder, **options) as worker:
        worker.wait_ready().send([b"{", *BASKETS])
        with worker.reader() as reader:
            worker.wait_until(
                lambda: getattr(reader.poll(), "trigger", "") == "settled", "a search"
            )
            wait_for(lambda: reader.latest(wait=60).position == len(BASKETS), "the last snapshot")
        yield worker


@pytest.mark.parametrize("name", RECORDS)
def test_the_schemas_are_those_of_the_code(name):
    stored = json.loads((FOLDER / f"{name}.schema.json").read_text())
    assert stored == schema_of(name), "run: python -m schemas.generate"


def test_the_messages_in_the_docs_are_valid():
    examples = list(map(json.loads, blocks("messages.md", "json")))
    assert [message["type"] for message in examples] == list(RECORDS)
    for message in examples:
        validate(message)


@pytest.mark.parametrize("name", ASYNCAPI["channels"])
def test_a_workers_records_are_as_asyncapi_says(worker, name):
    channel = ASYNCAPI["channels"][name]
    ((kind, described),) = channel["messages"].items()
    topic = channel["address"].format(app=worker.app)
    assert topic == getattr(TopicNames(worker.app), name)
    stored = [record for record in worker.broker.records(topic) if record.value()]
    assert stored
    for record in stored:
        if kind == "dead_letter":
            headers = {header: value.decode() for header, value in record.headers()}
            jsonschema.validate(headers, described["headers"])
            continue
        message = json.loads(record.value())
        assert described["payload"] == {"$ref": f"./{message['type']}.schema.json"}
        validate(message)
        key_fields = re.findall(r"\w+", described["bindings"]["kafka"]["key"]["description"])
        if kind == "row":
            message["hash"] = sha256(orjson.dumps(message["items"])).hexdigest()[:16]
        assert json.loads(record.key()) == [message[field] for field in key_fields]


def test_the_readers_example_prints_the_latest_snapshot_and_the_events(worker, tmp_path):
    script = example("messages.md", "python", "Reader(", worker.broker, worker.app)
    with Process([sys.executable, "-c", script], tmp_path / "log") as consumer:
        consumer.wait_until(lambda: "mining all" in consumer.log, "it prints the events", 30)
    assert re.match(
        r"\d+ \[Itemset\(items=\('bread', 'milk'\), count=\d+.*\ndrift all\n", consumer.log
    )


def test_the_recipes_service_joins_late_and_stays_current(worker, tmp_path):
    script = example("recipes.md", "python", "current = {}", worker.broker, worker.app)
    with Process([sys.executable, "-c", script], tmp_path / "log") as service:
        service.wait_until(lambda: "\n" in service.log, "it has a view", 30)
        assert service.log == "all 2000 200 ['milk']\n"
        worker.send([["bread", "jam"]] * 400)
        service.wait_until(lambda: service.log.endswith("all 2400 400 ['jam']\n"), "it follows", 30)


def kcat(topic, broker, app):
    command = example("messages.md", "console", f"-t driftset.{topic}", broker, app)
    lines = subprocess.check_output(["bash", "-o", "pipefail", "-c", command], timeout=60)
    return [wire.decode(line) for line in lines.splitlines()]


@needs_kcat
def test_kcat_and_jq_read_a_worker_as_reader_does(worker):
    with worker.reader() as reader:
        assert kcat("itemsets", worker.broker, worker.app) == [reader.latest()]


@needs_kcat
def test_kcat_and_jq_cope_with_parts_repeats_and_torn_snapshots(topics):
    newest, other = snapshot(5, epoch=2, rows=150), snapshot(stream="x")
    topics.publish(snapshot(9), newest, newest, other, snapshot(4, epoch=2), drift(), drift())
    topics.delete(snapshot(9))
    topics.write(newest, records(snapshot(6, epoch=2, rows=40))[1:])
    assert kcat("itemsets", topics.broker, topics.app) == [newest, other]
    assert kcat("drift", topics.broker, topics.app) == [drift()]
