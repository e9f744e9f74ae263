"""Writes records in order, and does not let a failed write pass unnoticed."""

from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, producer_config
from driftset.settings.connection import ConnectionSettings


class Publisher:
    """Leaving the `with` block waits until Kafka has stored every record, except on Ctrl-C."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._failures: list[str] = []
        self._producer = Producer(
            producer_config(connection)
            | {
                "on_delivery": self._note_failure,
                "delivery.report.only.error": True,
                "delivery.timeout.ms": REQUEST_TIMEOUT * 1_000,
            }
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type not in (BrokerError, KeyboardInterrupt):
            self.flush()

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
                self.check(patience=0.01)
            except KafkaException as error:
                self.check()
                raise BrokerError(f"cannot write to {topic}: {error.args[0].str()}") from None

    def check(self, patience: float = 0) -> None:
        """Raise the first failure so far."""
        try:
            self._producer.poll(patience)
        except KafkaException as error:
            self._failures.append(f"cannot write: {error.args[0].str()}")
        if self._failures:
            raise BrokerError(self._failures[0])

    def flush(self) -> None:
        while len(self._producer):
            self.check(patience=0.005)
        self.check()

    def _note_failure(self, error: KafkaError, record: Message) -> None:
        self._failures.append(f"cannot write to {record.topic()}: {error.str()}")
