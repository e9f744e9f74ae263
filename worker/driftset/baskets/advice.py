"""Warnings about paths that are valid, but can hardly be what the user meant."""

import logging

from driftset.batch import Batch
from driftset.settings.input import InputSettings

log = logging.getLogger(__name__)

_SAMPLE = 1_000
_NEARLY_ALL = 0.9
_ENOUGH_BASKETS = 20
_ENOUGH_MOVES = 3


class Adviser:
    """Looks at the first values under each path that gives items, and warns once."""

    def __init__(self, settings: InputSettings) -> None:
        self._samples: dict[str, list[str]] = {field: [] for field in settings.fields}
        self._empty_rows = dict.fromkeys(filter(None, settings.item_paths), 0)
        self._conditions = [
            path for path in settings.condition_paths if path not in self._empty_rows
        ]
        self._empty_rows |= dict.fromkeys(self._conditions, 0)
        self._single_items: int | None = 0
        self.bad_rows = 0
        """Of the rows in hand, those that are empty because they could not be read."""

    @property
    def untried_conditions(self) -> list[str]:
        """The paths of conditions that have shown no value yet."""
        return [path for path in self._conditions if path in self._empty_rows]

    def see(self, path: str, values: Batch) -> None:
        if len(values.codes):
            self._empty_rows.pop(path, None)
        elif path in self._empty_rows:
            self._empty_rows[path] += len(values) - self.bad_rows
            if self._empty_rows[path] >= _SAMPLE:
                self._warn_if_empty(path)
        if path in self._samples:
            self._sample(path, values)

    def see_baskets(self, baskets: Batch) -> None:
        if self._single_items is None or baskets.lengths.max(initial=0) > 1:
            self._single_items = None
            return
        self._single_items += len(baskets.codes)
        if self._single_items >= _ENOUGH_BASKETS:
            self._single_items = None
            log.warning(
                "Each basket so far has one item, so there are no itemsets to find. If a record "
                "is one line of a basket, give --basket; if its items are joined, give --split"
            )

    def finish(self) -> None:
        """There will be no more rows."""
        for path in list(self._empty_rows):
            self._warn_if_empty(path)

    def _warn_if_empty(self, path: str) -> None:
        if rows := self._empty_rows.pop(path):
            log.warning("%r gave no value up to record %d: check its spelling", path, rows)

    def _sample(self, field: str, values: Batch) -> None:
        sample = self._samples[field]
        sample += (values.names[code] for code in values.codes[: _SAMPLE - len(sample)])
        if len(sample) < _SAMPLE:
            return
        del self._samples[field]
        if len(set(sample)) >= _NEARLY_ALL * _SAMPLE:
            log.warning(
                "Nearly all values of the field %r are distinct, so it will be in no frequent "
                "itemset and only costs memory: give --bin or --mask, or leave it out",
                field,
            )


class MoveAdviser:
    """Warns once if the ids of lines seem to repeat, within a basket or from one to the next."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._rows = self._moves = self._overwritten = 0

    @property
    def samples(self) -> bool:
        return self._rows <= _SAMPLE

    def see(self, id_: str, basket: str, former_basket: str, *, overwrites: bool) -> None:
        """`overwrites` if the line takes the place of a basket's only line, with other items."""
        self._rows += 1
        self._moves += basket != former_basket
        self._overwritten += overwrites
        if self._moves >= max(_ENOUGH_MOVES, self._rows / 4):
            self._rows += _SAMPLE
            log.warning(
                "Lines keep replacing those of other baskets: the id %.40r is in both %.40r and "
                "%.40r. If each basket numbers its own lines, these are being lost: give --id %s",
                *(id_, former_basket, basket),
                ",".join((*self._settings.basket, *self._settings.id_paths)),
            )
        elif self._overwritten >= max(_ENOUGH_BASKETS, self._rows / 4):
            self._rows += _SAMPLE
            log.warning(
                "Lines keep replacing the only line of their basket, as with the id %.40r in "
                "%.40r. If they are different lines, all but the last are being lost: give an "
                "--id that tells them apart",
                *(id_, basket),
            )
