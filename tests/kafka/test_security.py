"""Each way to log in, through both Kafka clients, against one secured Apache Kafka."""

import asyncio
import json
import os
import subprocess
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote_plus

import pytest
from aiokafka import AIOKafkaProducer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth

from driftset import DriftsetError, Reader
from driftset.kafka.connection import check_reachable
from driftset.kafka.publisher import Publisher
from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.settings.connection import ConnectionSettings
from driftset.streaming.faust_app.credentials import faust_credentials
from driftset.testing.support import wait_for
from driftset.testing.worker import DRIFTSET
from tests.kafka.certificates import Authority

PASSWORD = "correct horse:battery=staple"
LOGIN = "org.apache.kafka.common.security"
WAYS = ["tls", "mtls", "mtls in one file", "plain", "scram-256", "scram-512", "cleartext", "oauth"]


class TokenEndpoint(BaseHTTPRequestHandler):
    """Grants the unsigned tokens that Kafka's default validator takes."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        client = b64encode(f"root:{quote_plus(PASSWORD)}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {client}":
            return self.send_error(401)
        claims = {"sub": "root", "iat": int(time.time()) - 5, "exp": int(time.time()) + 600}
        parts = (urlsafe_b64encode(json.dumps(p).encode()) for p in ({"alg": "none"}, claims))
        token = "".join(part.decode().rstrip("=") + "." for part in parts)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps({"access_token": token, "expires_in": 600}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def token_url():
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "authority")


@pytest.fixture(scope="module")
def cluster(driftset_start_cluster, authority):
    """Anonymous clients and `root` may do anything; others only what an ACL allows."""
    scram = f"{LOGIN}.scram.ScramLoginModule required;"
    cluster = driftset_start_cluster(
        listeners={"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL", "CLEAR": "SASL_PLAINTEXT"},
        properties={
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": authority.issue("broker")[2],
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": authority.certificate,
            "listener.name.mtls.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": (
                "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"
            ),
            "listener.name.sasl.plain.sasl.jaas.config": (
                f'{LOGIN}.plain.PlainLoginModule required user_root="{PASSWORD}";'
            ),
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.oauthbearer.sasl.jaas.config": (
                f"{LOGIN}.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.clear.scram-sha-512.sasl.jaas.config": scram,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:root;User:CN=root",
        },
    )
    for user in ("root", "limited", "viewer"):
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            info = ScramCredentialInfo(mechanism, 4096)
            change = UserScramCredentialUpsertion(user, info, PASSWORD.encode())
            cluster.admin.alter_user_scram_credentials([change])[user].result()
    cluster.create_topic("after-the-users")  # brokers learn of changes in order
    return cluster


@pytest.fixture(scope="module")
def ways(cluster, authority, token_url):
    """The options for each way to connect."""
    at, trust = cluster.addresses, {"tls_ca": authority.certificate}
    certificate, key, _ = authority.issue("root", password=PASSWORD)
    locked = {"broker": at["MTLS"], "tls_key_password": PASSWORD, **trust}
    user = {"sasl_username": "root", "sasl_password": PASSWORD}
    sasl = {"broker": at["SASL"], **trust, **user}
    return {
        "tls": {"broker": at["TLS"], **trust},
        "mtls": {**locked, "tls_cert": certificate, "tls_key": key},
        "mtls in one file": {**locked, "tls_cert": key.with_suffix(".pem")},
        "plain": {**sasl, "sasl_mechanism": "plain"},
        "scram-256": {**sasl, "sasl_mechanism": "scram-sha-256"},
        "scram-512": {**sasl, "sasl_mechanism": "SCRAM-SHA-512"},
        "cleartext": {
            "broker": at["CLEAR"],
            **user,
            "sasl_mechanism": "scram-sha-512",
            "tls": False,
        },
        "oauth": {
            **sasl,
            "sasl_mechanism": "oauthbearer",
            "oauth_token_url": token_url,
            "kafka_option": "sasl.oauthbearer.extensions=cluster=a,pool=b",
        },
    }


def variables(options):
    return {f"DRIFTSET_{name.upper()}": str(value) for name, value in options.items()}


def run(options, *arguments, text=""):
    env = os.environ | variables(options)
    return subprocess.run(
        [*DRIFTSET, *arguments], env=env, input=text, capture_output=True, text=True, timeout=120
    )


async def send_as_faust_would(connection, topic, value):
    security = credentials_to_aiokafka_auth(faust_credentials(connection))
    producer = AIOKafkaProducer(bootstrap_servers=connection.servers, **security)
    try:
        await producer.start()
        await producer.send_and_wait(topic, value)
    finally:
        await producer.stop()


def allow(cluster, resource, prefix, *operations, user="limited"):
    bindings = [
        AclBinding(
            resource,
            prefix,
            ResourcePatternType.PREFIXED,
            f"User:{user}",
            "*",
            operation,
            AclPermissionType.ALLOW,
        )
        for operation in operations
    ]
    for outcome in cluster.admin.create_acls(bindings).values():
        outcome.result()
    cluster.create_topic(f"after-{time.monotonic_ns()}")


@pytest.mark.parametrize("way", WAYS)
def test_both_clients_get_in(cluster, ways, way, driftset_app):
    connection = ConnectionSettings(**ways[way])
    ensure_topics(connection, [TopicSpec(driftset_app)])
    with Publisher(connection) as publisher:
        publisher.send(driftset_app, b"confluent-kafka")
    asyncio.run(send_as_faust_would(connection, driftset_app, b"aiokafka"))
    assert [r.value() for r in cluster.records(driftset_app)] == [b"confluent-kafka", b"aiokafka"]


@pytest.mark.parametrize(
    ("way", "mistake", "cause"),
    [
        ("scram-512", {"sasl_password": "wrong horse"}, "refused the login of 'root'"),
        ("plain", {"sasl_password": "wrong horse"}, "refused the login of 'root'"),
        ("oauth", {"sasl_password": "wrong horse"}, "cannot get an OAuth token.*401"),
        ("cleartext", {"sasl_mechanism": "plain"}, "mechanisms: SCRAM-SHA-512"),
        ("cleartext", {"tls": True}, "--no-tls"),
        ("cleartext", {"sasl_mechanism": None, "sasl_username": None}, "--sasl-mechanism"),
        ("tls", {"tls_ca": None, "tls": True}, "certificate.*--tls-ca"),
        ("tls", {"tls_ca": None}, "--tls"),
        ("mtls", {"tls_key_password": "wrong horse"}, "DRIFTSET_TLS_KEY_PASSWORD"),
        ("mtls", {"tls_cert": None, "tls_key": None}, "--tls-cert"),
    ],
)
def test_a_mistake_is_named_and_no_secret_shown(ways, way, mistake, cause):
    with pytest.raises(DriftsetError, match=cause) as refusal:
        check_reachable(ConnectionSettings(**ways[way] | mistake))
    assert "horse" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_both_clients_verify_the_host_name(ways):
    named = ways["tls"]["broker"].replace("127.0.0.1", "localhost")
    connection = ConnectionSettings(**ways["tls"] | {"broker": named})
    with pytest.raises(DriftsetError, match="certificate"):
        check_reachable(connection)
    with pytest.raises(Exception, match="Unable to bootstrap"):
        asyncio.run(send_as_faust_would(connection, "after-the-users", b""))


@pytest.mark.parametrize("command", [["worker", "--http=off"], ["watch"], ["feed", "-"]])
def test_a_wrong_password_is_one_line(ways, command):
    result = run(ways["scram-512"] | {"sasl_password": "wrong horse"}, *command)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert "refused the login" in line
    assert "horse" not in line


def test_a_topic_that_cannot_be_created_is_named(ways):
    connection = ConnectionSettings(**ways["scram-512"] | {"sasl_username": "limited"})
    with pytest.raises(DriftsetError, match=r"topic theirs .* 3 partition.*policy=compact"):
        ensure_topics(connection, [TopicSpec("theirs", 3, cleanup="compact")])


def test_a_forbidden_write_is_an_error(cluster, ways, driftset_app):
    cluster.create_topic(driftset_app)
    allow(cluster, ResourceType.TOPIC, driftset_app, AclOperation.READ)
    limited = ways["scram-512"] | {"sasl_username": "limited"}
    result = run(limited, "feed", "-", "--topic", driftset_app, text="a b\n" * 50)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert "authorization failed" in line.lower()


@pytest.mark.slow
def test_a_worker_needs_only_the_documented_rights(
    cluster, ways, driftset_app, driftset_start_worker, monkeypatch
):
    """An administrator's run over OAuth makes the topics; a user without rights then takes over."""

    def start(options):
        return driftset_start_worker(
            "--min-count=1", "--log-level=debug", on=cluster, broker=None, env=variables(options)
        )

    first = start(ways["oauth"])
    assert first.stop() == 0
    operations = AclOperation.READ, AclOperation.WRITE, AclOperation.DESCRIBE_CONFIGS
    allow(cluster, ResourceType.TOPIC, f"{driftset_app}.", *operations)
    allow(cluster, ResourceType.GROUP, f"{driftset_app}.", AclOperation.READ)

    limited = ways["scram-512"] | {"sasl_username": "limited"}
    second = start(limited)
    assert run(limited, "feed", "-", "--topic", second.topic, text="a b\na\n").returncode == 0
    for topic in ("itemsets", "drift", "mining"):
        allow(
            cluster, ResourceType.TOPIC, f"{driftset_app}.{topic}", AclOperation.READ, user="viewer"
        )
    for name, value in variables(limited).items():
        monkeypatch.setenv(name, value)
    with Reader(app=driftset_app, sasl_username="viewer") as reader:
        wait_for(lambda: (latest := reader.latest()) and latest.position == 2, "both baskets")
        assert reader.latest().itemsets.counts == {("a",): 2, ("a", "b"): 1}
    assert "horse" not in first.log + second.log
