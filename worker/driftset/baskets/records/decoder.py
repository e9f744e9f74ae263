"""From the bytes of Kafka records to baskets."""

from collections.abc import Sequence

from driftset.arrays import Int64s
from driftset.baskets.builder import BasketBuilder
from driftset.baskets.decoded import Decoded
from driftset.baskets.records.parser import RecordParser
from driftset.baskets.registry.client import RegistryUnavailable
from driftset.collector import collector_paused
from driftset.settings.input import KAFKA_KEY, InputSettings

__all__ = ["RecordDecoder", "RegistryUnavailable"]


class RecordDecoder:
    """Turns batches of records into baskets. What a record gives never depends on the others."""

    def __init__(self, settings: InputSettings, *, timed: bool) -> None:
        self._parser = RecordParser(settings)
        self._builder = BasketBuilder(settings, timed=timed)
        self.needs_keys = KAFKA_KEY in settings.paths

    def decode(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None] | None = None,
        timestamps: Int64s | None = None,
    ) -> Decoded:
        """Raises RegistryUnavailable while a schema cannot be fetched: call again later."""
        with collector_paused():
            rows = self._parser.parse(values, keys)
            if rows.records is None:
                return self._builder.build(rows, timestamps)
            timestamps = None if timestamps is None else timestamps[rows.records]
            return self._builder.build(rows, timestamps).by_record(rows.records)
