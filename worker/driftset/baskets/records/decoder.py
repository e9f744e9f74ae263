"""From the bytes of Kafka records to baskets."""

from collections.abc import Sequence

from driftset.arrays import Int64s
from driftset.baskets.builder import BasketBuilder, builders_for
from driftset.baskets.decoded import Decoded, join_views
from driftset.baskets.records.parser import RecordParser
from driftset.baskets.registry.client import RegistryUnavailable
from driftset.collector import collector_paused
from driftset.settings.input import KAFKA_KEY, InputSettings
from driftset.settings.views import View

__all__ = ["RecordDecoder", "RegistryUnavailable"]


class RecordDecoder:
    """Turns batches of records into baskets. What a record gives never depends on the others."""

    def __init__(self, settings: InputSettings, *, timed: bool, views: Sequence[View] = ()) -> None:
        paths = [path for view in views for path in view.input.paths]
        self._parser = RecordParser(settings, paths)
        self._builders = builders_for(BasketBuilder, settings, timed, views)
        self.needs_keys = settings.has_ids or KAFKA_KEY in (*settings.paths, *paths)

    @collector_paused()  # around the call, so that the parsed records are gone when it resumes
    def decode(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None] | None = None,
        timestamps: Int64s | None = None,
    ) -> Decoded:
        """Raises RegistryUnavailable while a schema cannot be fetched: call again later.

        Tombstones may be among the values only if the records have ids.
        """
        rows = self._parser.parse(values, keys)
        if rows.records is not None and timestamps is not None:
            timestamps = timestamps[rows.records]
        decoded = join_views({n: b.build(rows, timestamps) for n, b in self._builders.items()})
        return decoded if rows.records is None else decoded.by_record(rows.records)
