"""The worker among other programs' variables, and on a loop that has no signal handlers."""

import asyncio
import select
import socket

from tests.streaming.conftest import App


def test_only_driftsets_own_variables_count(driftset_kafka, driftset_start_worker):
    with socket.create_server(("127.0.0.1", 0)) as other:
        url = f"kafka://127.0.0.1:{other.getsockname()[1]}"
        env = {
            "APP_VERSION": "1.4.2",
            "WEB_PORT": "tcp://web:80",
            "BROKER_URL": url,
            "BROKER_CONSUMER_URL": url,
            "FAUST_LOOP": "nonsense",
            "F_WEB_PORT": "nonsense",
            "DJANGO_SETTINGS_MODULE": "shop.settings",
        }
        worker = driftset_start_worker(env=env, role="genetic", kafka_option="client.id=named")
        assert select.select([other], [], [], 0)[0] == []
    group = f"{worker.app}.genetic"
    [member] = driftset_kafka.admin.describe_consumer_groups([group])[group].result().members
    assert member.client_id == "named"
    assert "Django" not in worker.log


def without_signal_handlers():
    base = asyncio.AbstractEventLoop
    asyncio.SelectorEventLoop.add_signal_handler = base.add_signal_handler


def test_a_worker_starts_and_stops_on_a_loop_like_that_of_windows(
    driftset_kafka, driftset_app, tmp_path
):
    with App(driftset_kafka, driftset_app, tmp_path) as app:
        worker = app.start(patch=without_signal_handlers)
        assert worker.stop() == 0
    assert "stopping" in worker.log
