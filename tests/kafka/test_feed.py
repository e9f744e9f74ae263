import json
from itertools import groupby

import pytest
from click.testing import CliRunner

from driftset.cli.feed import feed
from driftset.errors import BrokerError, InputError
from driftset.kafka import feeder
from driftset.kafka.publisher import Publisher


@pytest.fixture
def run_feed(driftset_broker, driftset_app, tmp_path):
    def run(name, text, *flags):
        (tmp_path / name).write_text(text)
        where = ["--broker", driftset_broker.address, "--topic", driftset_app]
        CliRunner().invoke(feed, [str(tmp_path / name), *where, *flags], catch_exceptions=False)
        return driftset_broker.records(driftset_app)

    return run


def test_one_stream_keeps_its_order_on_many_partitions(driftset_broker, driftset_app, run_feed):
    driftset_broker.create_topic(driftset_app, 12)
    records = run_feed("baskets.dat", "".join(f"a{n} b\n" for n in range(5_000)), "--no-header")
    assert len({record.partition() for record in records}) == 1
    assert [json.loads(r.value()) for r in records] == [
        {"items": [f"a{n}", "b"]} for n in range(5_000)
    ]


def test_each_stream_keeps_its_order_and_its_times(driftset_broker, driftset_app, run_feed):
    driftset_broker.create_topic(driftset_app, 12)
    rows = [(f"s{n % 7}", f"2024-03-01T10:{n:02}:00.000Z", f"i{n}") for n in range(60)]
    text = "".join(",".join(row) + "\n" for row in [("store", "when", "sku"), *rows])
    records = run_feed("orders.csv", text, "--fields=sku", "--stream=store", "--time=when")

    assert len({record.partition() for record in records}) > 1
    for key, group in groupby(sorted(records, key=lambda r: r.key()), lambda r: r.key()):
        assert [json.loads(record.value()) for record in group] == [
            {"items": [f"sku={item}"], "time": time, "stream": stream}
            for stream, time, item in rows
            if stream == key.decode()
        ]
    assert len(records) == len(rows)


def test_json_lines_go_as_they_are_to_a_topic_that_was_missing(run_feed):
    lines = ['{"lines": [{"sku": 7}]}', '["a", "b"]']
    assert [r.value().decode() for r in run_feed("orders.jsonl", "\n".join(lines))] == lines


@pytest.mark.parametrize(
    ("name", "text", "flags", "advice"),
    [
        ("t.csv", "sku\na b\n", ["--items=sku", "--split= "], "--topic {}\n"),
        ("t.csv", "shop,sku\nx,a\n", ["--fields=sku", "--stream=shop"], "{} --stream @key\n"),
        ("t.csv", "at,sku\n2024-03-01,a\n", ["--fields=sku", "--time=at"], "{} --time time\n"),
        ("t.jsonl", '{"shop": "x", "items": []}', ["--stream=shop"], "baskets to {}.\n"),
        ("t.dat", "a b\n", [], "baskets to {}.\n"),
    ],
)
def test_it_says_when_the_worker_needs_other_options(
    driftset_broker, driftset_app, tmp_path, name, text, flags, advice
):
    (tmp_path / name).write_text(text)
    where = ["--broker", driftset_broker.address, "--topic", driftset_app]
    result = CliRunner().invoke(feed, [str(tmp_path / name), *where, *flags])
    assert result.stderr.endswith(advice.format(driftset_app))


def test_a_late_bad_line_is_named_with_what_was_published(driftset_broker, driftset_app, run_feed):
    with pytest.raises(InputError, match=r"line 3,?001") as refusal:
        run_feed("orders.jsonl", f'["{"a" * 900}"]\n' * 3_000 + "{oops\n")
    stored = len(driftset_broker.records(driftset_app))
    assert f"the first {stored:,} baskets are published" in str(refusal.value)


def test_a_wrong_file_creates_no_topic(driftset_broker, driftset_app, run_feed):
    with pytest.raises(InputError, match="line 1"):
        run_feed("orders.jsonl", "{oops\n")
    assert driftset_app not in driftset_broker.admin.list_topics(timeout=30).topics


def test_a_record_that_kafka_refuses_is_an_error(driftset_kafka, driftset_app, run_feed):
    driftset_kafka.create_topic(driftset_app, cleanup_policy="compact")  # it takes only keys
    with pytest.raises(BrokerError, match=f"cannot write to {driftset_app}"):
        run_feed("baskets.dat", "a b\n")


class Clock:
    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize("rate", [0.5, 70, 2_000])
def test_a_rate_spreads_the_records_out(driftset_broker, driftset_app, monkeypatch, rate):
    driftset_broker.create_topic(driftset_app)
    monkeypatch.setattr(feeder, "time", clock := Clock())
    with Publisher(driftset_broker.connection) as publisher:
        paced = feeder.Feeder(publisher, driftset_app, 1, rate)
        for size in (300, 1, 699, 1):
            paced.send([(None, b"[]")] * size)
    assert clock.now - 100 == pytest.approx(1_000 / rate)
    assert len(driftset_broker.records(driftset_app)) == 1_001
