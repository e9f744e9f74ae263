"""The loops that keep a board current. Each has a thread, and runs until `stop` is set."""

import logging
import time
from contextlib import suppress
from threading import Event

from confluent_kafka import KafkaError, KafkaException

from driftset.client.reader import Reader
from driftset.client.recommender import Recommender
from driftset.dashboard.board import Board
from driftset.dashboard.health import Status
from driftset.dashboard.probe import Probe
from driftset.errors import DriftsetError
from driftset.settings.connection import ConnectionSettings

_PAUSE = 1  # seconds
_MOST_BEHIND = 3  # seconds of reading without a break, after which snapshots are skipped
_RELATED_RETRY = 10  # seconds

log = logging.getLogger(__name__)


def follow_messages(connection: ConnectionSettings, board: Board, stop: Event) -> None:
    """Wait for a worker to create the topics, then follow them."""
    health = board.health
    while not stop.is_set():
        try:
            with Reader(connection, start="earliest", timeout=5, on_expiry=board.forget) as reader:
                health.problem = None
                _follow(reader, board, stop)
        except DriftsetError as error:
            if health.problem != str(error):
                log.warning("Waiting: %s", error)
            health.problem = str(error)
            stop.wait(_PAUSE)
        except Exception:
            health.problem = "The dashboard has stopped reading: see its log."
            raise


def _follow(reader: Reader, board: Board, stop: Event) -> None:
    """Take all that the topics hold for the chart's sake, and from then on never lag far."""
    health, idle = board.health, time.monotonic()
    while not stop.is_set():
        try:
            if health.replaying:
                for stored in reader.drain():
                    board.add(stored)
                    if stop.is_set():
                        return
                health.replaying, health.problem, idle = False, None, time.monotonic()
            elif health.problem or time.monotonic() > idle + _MOST_BEHIND:
                reader.catch_up()
                health.problem, idle = None, time.monotonic()
            if message := reader.poll(0):
                board.add(message)
            else:
                stop.wait(0.05)
                idle = time.monotonic()
        except DriftsetError as error:
            health.problem = str(error)
            stop.wait(_PAUSE)


def follow_workers(connection: ConnectionSettings, board: Board, stop: Event) -> None:
    probe = None
    while not stop.is_set():
        try:
            probe = probe or Probe(connection)
            board.health.add(probe.read())
        except DriftsetError as error:
            board.health.unanswered = Status("failure", "No broker", str(error))
        except KafkaException as failure:
            board.health.unanswered = _status_of(failure.args[0])
        stop.wait(_PAUSE)


def _status_of(error: KafkaError) -> Status:
    if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
        return Status("failure", "No broker", f"Kafka does not answer: {error.str()}")
    return Status("warning", "Workers unknown", f"Kafka does not say if they run: {error.str()}")


def follow_related(connection: ConnectionSettings, board: Board, stop: Event) -> None:
    """The topic appears once a worker runs with --related."""
    while not stop.is_set():
        with suppress(DriftsetError), Recommender(connection, timeout=5) as recommender:
            board.recommender = recommender
            try:
                while not stop.wait(_RELATED_RETRY):
                    recommender.catch_up()  # raises if it has stopped following
            finally:
                board.recommender = None
        stop.wait(_RELATED_RETRY)
