import socket

import pytest

from driftset.errors import BrokerError, SettingsError
from driftset.kafka import connection as connecting
from driftset.kafka.connection import check_reachable, confluent_config
from driftset.settings.connection import ConnectionSettings
from driftset.testing.support import free_port

LOGIN = {"sasl_mechanism": "plain", "sasl_username": "ann", "sasl_password": "hunter2"}


@pytest.mark.parametrize(
    ("typed", "servers"),
    [
        ("a:1, b:2", ["a:1", "b:2"]),
        (["a:1", "b"], ["a:1", "b:9092"]),
        ("kafka://a:1", ["a:1"]),
        ("[::1]:9093", ["[::1]:9093"]),
    ],
)
def test_servers_as_people_write_them(typed, servers):
    assert ConnectionSettings(broker=typed).servers == servers


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"broker": "a:99999"}, "--broker: expected HOST:PORT"),
        ({"broker": []}, "--broker: expected HOST:PORT"),
        ({"broker": "kafka://ann:hunter2@a:1"}, "--broker: expected HOST:PORT"),
        ({"app": "my app"}, "--app: a Kafka name"),
        ({"tls_ca": "absent.pem"}, "--tls-ca: cannot read absent.pem"),
        ({"tls_key": __file__}, "--tls-key needs --tls-cert"),
        ({"tls_ca": __file__, "tls": False}, "no use with --no-tls"),
        ({**LOGIN, "sasl_password": None}, "set DRIFTSET_SASL_PASSWORD"),
        ({**LOGIN, "sasl_mechanism": None}, "--sasl-username needs --sasl-mechanism"),
        ({**LOGIN, "sasl_mechanism": "oauthbearer"}, "--oauth-token-url"),
        ({**LOGIN, "oauth_token_url": "http://login.example/token"}, "https://"),
    ],
)
def test_impossible_options_are_named(options, cause):
    with pytest.raises(SettingsError, match=cause) as refusal:
        ConnectionSettings(**{"broker": "a:1"} | options)
    assert "hunter2" not in str(refusal.value)


def test_a_password_goes_over_tls_unless_told_otherwise():
    def protocol(**options):
        return confluent_config(ConnectionSettings(broker="a", **options))["security.protocol"]

    assert protocol() == "plaintext"
    assert protocol(**LOGIN) == "sasl_ssl"
    assert protocol(**LOGIN, tls=False) == "sasl_plaintext"


def test_a_password_file_loses_only_its_line_end(tmp_path):
    (tmp_path / "password").write_bytes(b" two words \r\n")
    options = LOGIN | {"sasl_password_file": tmp_path / "password"}
    assert ConnectionSettings(broker="a", **options).password() == " two words "


def test_keywords_win_over_the_environment_and_secrets_stay_masked(monkeypatch):
    for name, value in (LOGIN | {"broker": "a:1", "app": "theirs"}).items():
        monkeypatch.setenv(f"DRIFTSET_{name.upper()}", value)
    connection = ConnectionSettings.from_environment(broker=None, app="ours")
    assert (connection.broker, connection.app, connection.password()) == ("a:1", "ours", "hunter2")
    assert "hunter2" not in f"{connection} {connection!r} {connection.model_dump_json()}"


def test_a_file_that_is_no_certificate_is_named():
    with pytest.raises(SettingsError, match="holds no PEM certificate"):
        check_reachable(ConnectionSettings(broker=f"127.0.0.1:{free_port()}", tls_ca=__file__))


def test_a_closed_port_is_one_line_without_waiting_it_out(monkeypatch, capfd):
    monkeypatch.setattr(connecting, "ATTEMPTS", [0.25] * 10_000)
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(BrokerError, match=f"^cannot reach Kafka at {address}: .*refused$"):
        check_reachable(ConnectionSettings(broker=address))
    assert capfd.readouterr().err == ""


def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setattr(connecting, "ATTEMPTS", [0.25])
    with socket.create_server(("127.0.0.1", 0)) as server:
        connection = ConnectionSettings(broker=f"127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(BrokerError, match="no answer within"):
            check_reachable(connection)


def test_one_dead_bootstrap_server_does_no_harm(driftset_broker):
    servers = f"127.0.0.1:{free_port()},{driftset_broker.address}"
    assert check_reachable(ConnectionSettings(broker=servers)).brokers
