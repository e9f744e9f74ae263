"""--kafka-option"""

import pytest

from driftset.errors import SettingsError
from driftset.kafka.connection import check_reachable
from driftset.kafka.publisher import Publisher, WriteError
from driftset.settings.connection import ConnectionSettings


def test_a_variable_holds_several_and_values_keep_their_commas(monkeypatch):
    text = "debug=broker,topic, client.rack = a\nsasl.oauthbearer.extensions=cluster=c,pool=p"
    monkeypatch.setenv("DRIFTSET_KAFKA_OPTION", text)
    connection = ConnectionSettings.from_environment(broker="a")
    assert connection.client_properties["debug"] == "broker,topic"
    assert connection.client_properties["client.rack"] == "a"
    assert connection.oauth_extensions == {"cluster": "c", "pool": "p"}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("hunter2", "expected KEY=VALUE"),
        ("sasl.password=hunter2", "use the --tls and --sasl options in place of sasl.password"),
        ("client.id=a,ssl.key.password=hunter2", "in place of ssl.key.password"),
        ("enable.ssl.certificate.verification=false", "use the --tls"),
        ("bootstrap.servers=ann:hunter2@a", "use --broker"),
        ("acks=0", "the guarantees rest on it"),
        ("topic.auto.offset.reset=latest", "the guarantees rest on it"),
        ("enable.idempotence=false", "the guarantees rest on it"),
        ("metadata.max.age.ms=3m", "takes a whole number"),
        ("no.such=hunter2", 'No such configuration property: "no.such"'),
    ],
)
def test_a_refusal_names_the_property_and_not_its_value(driftset_broker, option, cause):
    with pytest.raises(SettingsError, match=f"^--kafka-option: .*{cause}") as refusal:
        check_reachable(ConnectionSettings(broker=driftset_broker.address, kafka_option=[option]))
    assert "hunter2" not in str(refusal.value)


def test_it_wins_over_driftsets_own_choice(driftset_kafka, driftset_app):
    """The topic takes this record only if it is compressed."""

    def send(*options):
        connection = ConnectionSettings(broker=driftset_kafka.address, kafka_option=options)
        with Publisher(connection) as publisher:
            publisher.send(driftset_app, b"a" * 100_000)

    driftset_kafka.create_topic(driftset_app, max_message_bytes=10_000)
    send()
    for name in ("compression.codec", "compression.type"):
        with pytest.raises(WriteError, match="too large"):
            send(f"{name}=none")
