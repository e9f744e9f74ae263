"""Real services for slow tests. Each starts once, when a test first asks for it."""

import pytest

from driftset.testing.support import UnavailableError


@pytest.fixture(scope="session")
def postgres():
    from tests.services.postgres import postgres_server

    try:
        with postgres_server() as server:
            yield server
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def database(postgres, driftset_app):
    """An empty database of the test's own."""
    return postgres.create_database(driftset_app.replace("-", "_"))


@pytest.fixture(scope="session")
def connect_worker(driftset_kafka, tmp_path_factory):
    from tests.services.connect import Connect

    with Connect(driftset_kafka, tmp_path_factory.mktemp("connect")) as worker:
        yield worker.wait_ready()


@pytest.fixture
def connect(connect_worker):
    """Kafka Connect on `driftset_kafka`. The test's connectors end with it."""
    yield connect_worker
    print(connect_worker.log[-8_000:])  # pytest shows it if the test fails
    connect_worker.remove_all()
