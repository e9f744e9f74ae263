"""Writes records in order, and does not let a failed write pass unnoticed."""

from collections.abc import Callable
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, open_client
from driftset.settings.connection import ConnectionSettings

ANY_PARTITION = -1


class WriteError(BrokerError):
    def __init__(self, topic: str | None, error: KafkaError) -> None:
        super().__init__(f"cannot write to {topic or 'Kafka'}: {error.str()}")
        self.too_large = error.code() == KafkaError.MSG_SIZE_TOO_LARGE


def _reason(error: BaseException | None) -> KafkaError:
    """A delivery report that follows a fatal error wraps it in a SystemError, or erases it."""
    while isinstance(error, SystemError):
        error = error.__cause__
    if error is None:
        return KafkaError(KafkaError._FATAL)
    if not isinstance(error, KafkaException):
        raise error from None
    reason: KafkaError = error.args[0]
    return reason


class Publisher:
    """Each task needs its own. Leaving a `with` block confirms, except on Ctrl-C.

    A `patient` one waits out any outage, for a worker whose watchdog sets the limit.
    """

    def __init__(self, connection: ConnectionSettings, *, patient: bool = False) -> None:
        self._failures: list[WriteError] = []
        self._producer = open_client(
            Producer,
            connection,
            {
                "enable.idempotence": True,  # retries neither repeat nor reorder records
                "compression.type": "lz4",
                "on_delivery": self._note_failure,
                "delivery.report.only.error": True,
                "delivery.timeout.ms": 0 if patient else REQUEST_TIMEOUT * 1_000,
                "message.max.bytes": 100_000_000,  # the topic sets the limit
                "queue.buffering.max.kbytes": 64 * 1024,
                "allow.auto.create.topics": False,
            },
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        if not isinstance(error, BrokerError | KeyboardInterrupt):
            self.confirm()

    def send(
        self,
        topic: str,
        value: bytes | None,
        key: bytes | None = None,
        partition: int = 0,
        **options: Any,
    ) -> None:
        """Queue a record, waiting for room if the broker is behind."""
        while True:
            try:
                return self._producer.produce(topic, value, key, partition, **options)
            except BufferError:
                self.check(wait=0.01)
            except KafkaException as error:
                self.check()
                raise WriteError(topic, error.args[0]) from None

    def check(self, wait: float = 0) -> None:
        """Raise the first failure since the last check."""
        self._serve(self._producer.poll, wait)

    def confirm(self) -> None:
        """Return once everything sent is stored, or raise if any of it was rejected."""
        while self._serve(self._producer.flush, 0.25):
            pass
        self.check()

    def _serve(self, call: Callable[[float], int], wait: float) -> int:
        """Run the producer's callbacks, and raise the first failure that they report."""
        try:
            result = call(wait)
        except (KafkaException, SystemError) as error:
            self._failures.append(WriteError(None, _reason(error)))
        failures, self._failures = self._failures, []
        if failures:
            raise failures[0]
        return result

    def _note_failure(self, error: KafkaError | None, record: Message) -> None:
        if error:
            self._failures.append(WriteError(record.topic(), error))
