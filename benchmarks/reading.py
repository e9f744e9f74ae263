"""How fast each kind of record and file becomes baskets, on the baskets of retail.dat."""

import gzip
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.common import Baskets, arguments, cpu_seconds, print_table, read_baskets
from driftset.baskets.files import read_file
from driftset.baskets.records import RecordDecoder
from driftset.settings.input import FileSettings, InputSettings
from tests.baskets.orders import WRITERS
from tests.baskets.registry_server import RegistryServer

BATCH = 5_000
NESTED = {"items": "lines[*].sku"}


def order(number: int, basket: list[str]) -> dict[str, Any]:
    at = datetime.fromtimestamp(1_700_000_000 + 7 * number, UTC)
    return {"store_id": number % 20, "at": at, "lines": [{"sku": item} for item in basket]}


def as_json(records: Any) -> list[bytes]:
    return [json.dumps(record, default=datetime.isoformat).encode() for record in records]


def record_rows(baskets: Baskets) -> Iterator[list[object]]:
    orders = [order(*entry) for entry in enumerate(baskets)]
    plain = as_json({"items": basket} for basket in baskets)
    events = as_json(
        {"level": "error", "status": 500 + n % 4, "route": b[0], "zone": n % 3, "retry": n % 2 == 0}
        for n, b in enumerate(baskets)
    )
    cases: list[tuple[str, list[bytes], dict[str, Any]]] = [
        ('`{"items": [...]}`', plain, {}),
        ("The same, 1% bad", [v[:-1] if n % 100 == 0 else v for n, v in enumerate(plain)], {}),
        ("A bare array of numbers", as_json(list(map(int, basket)) for basket in baskets), {}),
        ("`lines[*].sku`", as_json(orders), NESTED),
        (
            "With stream and ISO time",
            as_json(orders),
            NESTED | {"stream": "store_id", "time": "at"},
        ),
        ("A JMESPath filter", as_json(orders[:BATCH]), {"items": "lines[?sku != '39'].sku"}),
        ("Five `--fields`", events, {"fields": ["level,status,route,zone,retry"]}),
    ]
    with RegistryServer() as registry:
        for kind, writer in WRITERS.items():
            values = list(map(writer(registry), orders[:BATCH]))
            cases.append(
                (f"{kind}, `lines[*].sku`", values, NESTED | {"schema_registry": registry.url})
            )
        for name, values, options in cases:
            decoder = RecordDecoder(InputSettings(**options), timed=False)
            seconds = cpu_seconds(partial(decode_all, decoder, values), repeats=3)
            yield rate_row(name, len(values), seconds)


def decode_all(decoder: RecordDecoder, values: list[bytes]) -> None:
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        if len(decoder.decode(batch).baskets) < 0.98 * len(batch):
            raise SystemExit("good records were rejected")


def file_rows(baskets: Baskets) -> Iterator[list[object]]:
    def lines(separator: str) -> bytes:
        return "".join(separator.join(basket) + "\n" for basket in baskets).encode()

    def table(time_format: str) -> bytes:
        times = [f"{order(n, [])['at']:{time_format}}" for n in range(len(baskets))]
        rows = (f"{n},{item},{times[n]}\n" for n, basket in enumerate(baskets) for item in basket)
        return f"order,sku,at\n{''.join(rows)}".encode()

    by_order = {"basket": ["order"], "items": "sku", "time": "at"}
    cases: list[tuple[str, bytes, dict[str, Any]]] = [
        ("Whitespace", lines(" "), {}),
        ("Whitespace, gzip", gzip.compress(lines(" "), 6), {}),
        ("CSV, a basket a line", lines(","), {}),
        ("JSON Lines", b"\n".join(as_json({"items": basket} for basket in baskets)), {}),
        ("CSV, an item a row, ISO times", table("%Y-%m-%d %H:%M:%S"), by_order),
        ("CSV, an item a row, US times", table("%m/%d/%Y %I:%M:%S %p"), by_order),
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "baskets")
        for name, content, options in cases:
            path.write_bytes(content)
            seconds = cpu_seconds(partial(read_all, path, options, len(baskets)), repeats=3)
            yield rate_row(name, len(baskets), seconds)


def read_all(path: Path, options: dict[str, Any], expected: int) -> None:
    pieces = read_file(path, InputSettings.among(options), FileSettings.among(options), timed=False)
    if sum(len(decoded.baskets) for decoded in pieces) != expected:
        raise SystemExit("baskets were lost")


def rate_row(name: str, baskets: int, seconds: float) -> list[object]:
    return [name, f"{seconds / baskets * 1e6:.1f}", f"{round(baskets / seconds, -3):,.0f}"]


def main() -> None:
    baskets = read_baskets(arguments(__doc__).parse_args().data / "retail.dat")
    rates = ["CPU µs a basket", "Baskets a second"]
    print_table(f"Records, in batches of {BATCH:,}", ["Record", *rates], record_rows(baskets))
    print_table("Files", ["File", *rates], file_rows(baskets))


if __name__ == "__main__":
    main()
