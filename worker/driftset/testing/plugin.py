"""pytest fixtures that give a broker and a running worker.

pytest loads this module wherever driftset is installed, so it imports nothing more until a test
asks for a fixture.
"""

from __future__ import annotations

import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

if TYPE_CHECKING:
    from driftset.testing.broker import Broker
    from driftset.testing.cluster import KafkaCluster
    from driftset.testing.worker import WorkerProcess

REQUIRE_VARIABLE = "DRIFTSET_TEST_REQUIRE_KAFKA"


@pytest.fixture(scope="session")
def driftset_broker() -> Iterator[Broker]:
    """The best broker that this machine can give; at worst, the embedded one."""
    from driftset.testing.choice import best_broker

    with best_broker() as broker:
        if not broker.is_kafka and _kafka_required():
            _lacking(f"needs Apache Kafka, not {broker.description}")
        yield broker


@pytest.fixture(scope="session")
def driftset_kafka(driftset_broker: Broker) -> Broker:
    """The same broker, for tests that are skipped unless it is real Kafka."""
    if not driftset_broker.is_kafka:
        _lacking(f"needs Apache Kafka, not {driftset_broker.description}")
    return driftset_broker


@pytest.fixture
def driftset_app() -> str:
    """An application name that no other test has, and so topics of its own."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def driftset_start_worker(
    request: pytest.FixtureRequest, driftset_app: str, tmp_path: Path
) -> Iterator[Callable[..., WorkerProcess]]:
    """Starts workers of `driftset_app`, on `driftset_broker` unless `on=` gives another.

    Other arguments are those of `WorkerProcess`. With `wait=False` it does not await readiness.
    """
    from driftset.testing.worker import WorkerProcess

    def start(
        *flags: str, on: Broker | None = None, wait: bool = True, **options: Any
    ) -> WorkerProcess:
        broker = on or request.getfixturevalue("driftset_broker")
        _note_use(request.node, broker)
        worker = WorkerProcess(
            broker, options.pop("app", driftset_app), tmp_path, *flags, **options
        )
        stack.callback(lambda: print(worker.log))  # pytest shows it if the test fails
        stack.enter_context(worker)
        return worker.wait_ready() if wait else worker

    with ExitStack() as stack:
        yield start


@pytest.fixture
def driftset_worker(driftset_start_worker: Callable[..., WorkerProcess]) -> WorkerProcess:
    """A worker with default options, ready for baskets."""
    return driftset_start_worker()


@pytest.fixture(scope="module")
def driftset_start_cluster(
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Callable[..., KafkaCluster]]:
    """Starts Apache Kafka clusters that are a module's own to configure and to break."""
    from driftset.testing.cluster import KafkaCluster
    from driftset.testing.support import UnavailableError

    def start(**options: Any) -> KafkaCluster:
        try:
            return stack.enter_context(KafkaCluster(tmp_path_factory.mktemp("kafka"), **options))
        except UnavailableError as error:
            _lacking(f"needs a cluster of its own: {error}")

    with ExitStack() as stack:
        yield start


def _kafka_required() -> bool:
    return os.getenv(REQUIRE_VARIABLE, "") not in ("", "0")


def _lacking(reason: str) -> NoReturn:
    if _kafka_required():
        pytest.fail(f"{reason}, and {REQUIRE_VARIABLE} is set", pytrace=False)
    pytest.skip(reason)


def _note_use(test: pytest.Item, broker: Broker) -> None:
    """In the test's report, which also reaches the main process under pytest-xdist."""
    if "driftset_broker" not in dict(test.user_properties):
        test.user_properties.append(("driftset_broker", broker.description))


def pytest_runtest_call(item: pytest.Item) -> None:
    fixtures = getattr(item, "funcargs", {})
    if "driftset_broker" in fixtures:
        _note_use(item, fixtures["driftset_broker"])


def _brokers_used(terminal: pytest.TerminalReporter) -> Counter[str]:
    reports = terminal.stats.get("passed", []) + terminal.stats.get("failed", [])
    notes = (note for report in reports for note in getattr(report, "user_properties", ()))
    return Counter(broker for name, broker in notes if name == "driftset_broker")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    used = _brokers_used(terminalreporter)
    for broker, tests in used.items():
        terminalreporter.line(f"driftset: {tests} test(s) ran on {broker}")
    if _kafka_required() and not used:
        terminalreporter.line(
            f"driftset: no test ran on Kafka, and {REQUIRE_VARIABLE} is set", red=True
        )


def pytest_sessionfinish(session: pytest.Session) -> None:
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if _kafka_required() and terminal and not _brokers_used(terminal):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
