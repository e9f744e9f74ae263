import pytest

from tests.client.topics import OutputTopics


@pytest.fixture
def topics(driftset_broker, driftset_app):
    return OutputTopics(driftset_broker, driftset_app)
