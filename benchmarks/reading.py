"""How fast each kind of record and file becomes baskets, on the baskets of retail.dat.

The peer is what one would write by hand with the format's usual library. It checks nothing and
sets no bad record aside. Its lists of strings are then numbered by `Batch.of`, since a miner needs
that, and driftset's reading includes it.
"""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jmespath
import orjson
import pandas as pd
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer

from benchmarks.common import Baskets, arguments, cpu_seconds, print_table, read_baskets
from driftset.baskets.files.read import read_file
from driftset.baskets.records.decoder import RecordDecoder
from driftset.batch import Batch
from driftset.settings.input import FileSettings, InputSettings
from tests.baskets.orders import WRITERS, order_class
from tests.baskets.registry_server import RegistryServer

BATCH = 5_000
NESTED = {"items": "lines[*].sku"}
FIELDS = ["level", "status", "route", "zone", "retry"]
ISO_TIME, US_TIME = "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"

Options = dict[str, Any]
Work = Callable[[], list[Batch]]
RecordPeer = tuple[str, Callable[[bytes], list[Any]]]


def order(number: int, basket: list[str]) -> dict[str, Any]:
    at = datetime.fromtimestamp(1_700_000_000 + 7 * number, UTC)
    return {"store_id": number % 20, "at": at, "lines": [{"sku": item} for item in basket]}


def as_json(records: Any) -> list[bytes]:
    return [json.dumps(record, default=datetime.isoformat).encode() for record in records]


def skus(record: Any) -> list[str]:
    return [line["sku"] for line in record["lines"]]


def json_cases(baskets: Baskets) -> Iterator[tuple[str, list[bytes], Options, RecordPeer]]:
    def with_stream_and_time(value: bytes) -> list[str]:
        record = orjson.loads(value)
        str(record["store_id"]), datetime.fromisoformat(record["at"]).timestamp()
        return skus(record)

    def fields(value: bytes) -> list[str]:
        record = orjson.loads(value)
        return [f"{name}={record[name]}" for name in FIELDS]

    def filtered(records: Any, path: str) -> tuple[str, list[bytes], Options, RecordPeer]:
        search = jmespath.compile(path).search
        peer = "orjson, jmespath", lambda value: search(orjson.loads(value))
        return f"`` {path} ``", as_json(islice(records, 4 * BATCH)), {"items": path}, peer

    orders = [order(*entry) for entry in enumerate(baskets)]
    plain = as_json({"items": basket} for basket in baskets)
    yield '`{"items": [...]}`', plain, {}, ("orjson", lambda value: orjson.loads(value)["items"])
    numbers = as_json(list(map(int, basket)) for basket in baskets)
    yield "A bare array of numbers", numbers, {}, ("orjson", orjson.loads)
    yield "`lines[*].sku`", as_json(orders), NESTED, ("orjson", lambda v: skus(orjson.loads(v)))
    labelled = NESTED | {"stream": "store_id", "time": "at"}
    yield "With stream and ISO time", as_json(orders), labelled, ("orjson", with_stream_and_time)
    priced = (
        {"lines": [{"sku": item, "qty": (n + int(item)) % 9, "price": 1.99} for item in basket]}
        for n, basket in enumerate(baskets)
    )
    yield filtered(priced, "lines[?qty > `0`].sku")
    yield filtered(orders, "lines[?sku != '39'].sku")
    events = as_json(
        dict(zip(FIELDS, ["error", 500 + n % 4, basket[0], n % 3, n % 2], strict=True))
        for n, basket in enumerate(baskets)
    )
    yield "Five `--fields`", events, {"fields": FIELDS}, ("orjson", fields)

    def request(value: bytes) -> list[str]:
        record = orjson.loads(value)
        if record["url"].startswith("/health"):
            return []
        _, ms = record["status"] >= 500, record["ms"]
        speed = "ms<100" if ms < 100 else "ms=100..500" if ms < 500 else "ms>=500"
        return ["url=" + re.sub(r"\d+", "*", record["url"]), speed]

    requests = as_json(
        {"url": f"/orders/{basket[-1]}", "status": 200 + n % 302, "ms": n % 9_973 / 10}
        for n, basket in enumerate(baskets)
    )
    options = {"fields": ["url,ms"], "mask": ["url"], "bin": ["ms=100,500"]}
    options |= {"where": ["url!=/health*"], "target": ["status>=500"]}
    yield "`--where`, `--target`, `--bin` and `--mask`", requests, options, ("orjson", request)


def framed_cases(
    baskets: Baskets, registry: RegistryServer
) -> Iterator[tuple[str, list[bytes], Options, RecordPeer]]:
    client = SchemaRegistryClient({"url": registry.url})
    avro, protobuf = AvroDeserializer(client), ProtobufDeserializer(order_class())
    unchecked = {"validate": False, "subject.name.strategy": lambda *_: None}
    json_schema = JSONDeserializer(None, schema_registry_client=client, conf=unchecked)
    peers: dict[str, Callable[[bytes], list[str]]] = {
        "Avro": lambda value: skus(avro(value)),
        "Protobuf": lambda value: [line.sku for line in protobuf(value).lines],
        "JSON Schema": lambda value: skus(json_schema(value)),
    }
    orders = [order(*entry) for entry in enumerate(baskets[: 4 * BATCH])]
    options = NESTED | {"schema_registry": registry.url}
    for kind, peer in peers.items():
        values = list(map(WRITERS[kind](registry), orders))
        yield f"{kind}, `lines[*].sku`", values, options, ("confluent-kafka", peer)


def record_row(name: str, values: list[bytes], options: Options, peer: RecordPeer) -> list[str]:
    decoder, (library, items_of) = RecordDecoder(InputSettings(**options), timed=False), peer
    batches = [values[start : start + BATCH] for start in range(0, len(values), BATCH)]
    return race(
        name,
        lambda: [decoder.decode(batch).baskets for batch in batches],
        library,
        lambda: numbered(map(items_of, values)),
    )


def record_rows(baskets: Baskets) -> Iterator[list[str]]:
    with RegistryServer() as registry:
        for cases in (json_cases(baskets), framed_cases(baskets, registry)):
            yield from (record_row(*case) for case in cases)


def file_rows(baskets: Baskets, path: Path) -> Iterator[list[str]]:
    def row(name: str, content: bytes, options: Options, library: str, peer: Any) -> list[str]:
        path.write_bytes(content)
        settings = InputSettings.among(options), FileSettings.among(options)
        return race(
            name,
            lambda: [decoded.baskets for decoded in read_file(path, *settings, timed=False)],
            library,
            lambda: numbered(peer()),
        )

    def lines(separator: str) -> bytes:
        return "".join(separator.join(basket) + "\n" for basket in baskets).encode()

    def parsed(parse: Callable[[Any], Iterable[list[str]]], opener: Any = open) -> Iterator[Any]:
        with opener(path, "rt") as file:
            yield from parse(file)

    words = partial(map, str.split)
    yield row("Whitespace", lines(" "), {}, "`str.split`", lambda: parsed(words))
    zipped = gzip.compress(lines(" "), 6)
    yield row("Whitespace, gzip", zipped, {}, "`str.split`", lambda: parsed(words, gzip.open))
    yield row("CSV, a basket a line", lines(","), {}, "csv", lambda: parsed(csv.reader))
    records = b"\n".join(as_json({"items": basket} for basket in baskets))
    items = partial(map, lambda line: orjson.loads(line)["items"])
    yield row("JSON Lines", records, {}, "orjson", lambda: parsed(items))
    by_order = {"basket": ["order"], "items": "sku", "time": "at"}
    for name, form in (("ISO", ISO_TIME), ("US", US_TIME)):
        content, peer = table(baskets, form), partial(by_pandas, path, form)
        yield row(f"CSV, an item a row, {name} times", content, by_order, "pandas", peer)
    content, peer = table(baskets, ISO_TIME), partial(by_pandas, path, ISO_TIME)
    content = re.sub(rb",(\w+),", rb',"\1",', content)
    yield row("The same, ISO times, quoted items", content, by_order, "pandas", peer)
    content = pd.read_csv(path, dtype={"sku": object}, parse_dates=["at"]).to_parquet()
    yield row("Parquet", content, by_order, "pandas", lambda: grouped(pd.read_parquet(path)))


def table(baskets: Baskets, time_format: str) -> bytes:
    times = [f"{order(n, [])['at']:{time_format}}" for n in range(len(baskets))]
    rows = (f"{n},{item},{times[n]}\n" for n, basket in enumerate(baskets) for item in basket)
    return f"order,sku,at\n{''.join(rows)}".encode()


def by_pandas(path: Path, time_format: str) -> Any:
    rows = pd.read_csv(path, dtype={"sku": object})
    rows["at"] = pd.to_datetime(rows["at"], format=time_format)
    return grouped(rows)


def grouped(rows: pd.DataFrame) -> Any:
    orders = rows.groupby("order", sort=False).agg(items=("sku", list), at=("at", "min"))
    return orders.sort_values("at", kind="stable")["items"].tolist()


def numbered(baskets: Iterable[list[Any]]) -> list[Batch]:
    rest = iter(baskets)
    return list(map(Batch.of, iter(lambda: list(islice(rest, BATCH)), [])))


def race(name: str, ours: Work, library: str, theirs: Work) -> list[str]:
    found = list(Batch.join(ours()))
    if found != list(Batch.join(theirs())):
        raise SystemExit(f"Results differ: {name}")
    rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(4)]
    own, peer = (min(seconds) / len(found) * 1e6 for seconds in zip(*rounds, strict=True))
    return [name, f"{own:.1f}", library, f"{peer:.1f}", f"{peer / own:.1f}x"]


def main() -> None:
    baskets = read_baskets(arguments(__doc__).parse_args().data / "retail.dat")
    columns = ["CPU µs a basket", "Peer", "Its µs", "Ratio"]
    print_table(f"Records, in batches of {BATCH:,}", ["Record", *columns], record_rows(baskets))
    with TemporaryDirectory() as folder:
        print_table("Files", ["File", *columns], file_rows(baskets, Path(folder, "baskets")))


if __name__ == "__main__":
    main()
