"""Options that say how records and files become baskets."""

import fnmatch
import io
import re
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from driftset.batch import MAX_CLOCK_LEAD, item_names
from driftset.settings.base import Duration, Settings
from driftset.settings.conditions import Bins, Condition, split_commas

KAFKA_KEY = "@key"
DEFAULT_ITEMS = ""
"""The path under which rows give their items when no option says where they are."""


def _checked_by(parse: Callable[[str], object]) -> AfterValidator:
    return AfterValidator(lambda texts: tuple(filter(parse, texts)))


def _check_delimiter(value: str) -> str:
    delimiter = "\t" if value in ("tab", "\\t") else value
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"expected one character or 'tab', not {value!r}")
    return delimiter


def _check_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"there is no text encoding {name!r}") from None
    return name


def _check_url(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("expected an address that starts with http:// or https://")
    if "@" in url:
        raise ValueError("put the user and password in DRIFTSET_SCHEMA_REGISTRY_AUTH")
    return url


Names = AfterValidator(lambda texts: split_commas(*texts))
Conditions = _checked_by(Condition.parse)
TimeFormat = Literal["auto", "day-first", "month-first", "s", "ms", "spreadsheet"]


class InputSettings(Settings):
    items: str | None = Field(None, title="PATH", min_length=1)
    """The column that holds the items, or the JMESPath to them, as in lines[*].sku. By default
    the field `items`, or a record that is a bare array."""

    fields: Annotated[tuple[str, ...], Names] = Field((), title="A,B")
    """Fields or columns that become the items A=value and B=value: for logs and events."""

    split: str | None = Field(None, title="TEXT", min_length=1)
    """For several items in one cell or string: what separates them."""

    each: str | None = Field(None, title="PATH", min_length=1)
    """For records that hold many events: the path to them. Each is then taken as a record."""

    basket: Annotated[tuple[str, ...], Names] = Field((), title="PATH")
    """For an item a record or row: the fields or columns that together identify its basket."""

    basket_wait: Duration = Field(timedelta(seconds=10), title="DURATION")
    """How long a basket on a topic must be quiet to enter its window. A later record amends it."""

    session_gap: Duration | None = Field(None, title="DURATION")
    """With --basket: after this much quiet, the same value starts a new basket."""

    id: Annotated[tuple[str, ...], Names] = Field((), title="PATH")
    """A record replaces the earlier one with this value or @key, and a tombstone withdraws it."""

    envelope: Literal["none", "debezium"] = "none"
    """For change events: paths see the row, and updates and deletes apply to it."""

    where: Annotated[tuple[str, ...], Conditions] = Field((), title="CONDITION")
    """Take only the records that meet every one, such as 'status>=500' or 'url!=/health*'."""

    target: Annotated[tuple[str, ...], Conditions] = Field((), title="CONDITION")
    """The baskets to explain: those that meet any one, such as level=error,fatal."""

    bin: Annotated[tuple[str, ...], _checked_by(Bins.parse)] = Field((), title="FIELD=A,B")
    """Turn a field's numbers into the items FIELD<A, FIELD=A..B and FIELD>=B."""

    mask: Annotated[tuple[str, ...], Names] = Field((), title="FIELD")
    """Replace the ids in a field's URLs or messages (numbers, UUIDs, long hex) with *."""

    stream: str | None = Field(None, title="PATH", min_length=1)
    """Keep a window for each value of this field or column; @key is the Kafka key."""

    time: str | None = Field(None, title="PATH", min_length=1)
    """The field or column with a basket's time, or two as in Date,Time. By default the Kafka
    timestamp."""

    time_format: TimeFormat = "auto"
    """Settles times that can be read in two ways: the order in 01/02/2026, or a number's unit."""

    max_future: Duration = Field(MAX_CLOCK_LEAD, title="DURATION")
    """How far ahead of the clock a basket's time may be in a time window."""

    exclude: tuple[str, ...] = Field((), title="GLOB")
    """Items to leave out, such as 'bag*' or 'level=info'."""

    max_streams: int = Field(10_000, ge=1, title="N")
    """The most streams, in a worker for each of its --partitions. A basket that would open another
    one is bad input."""

    schema_registry: Annotated[str, AfterValidator(_check_url)] | None = Field(None, title="URL")
    """A Confluent Schema Registry, for Avro, Protobuf and JSON Schema records."""

    schema_registry_auth: SecretStr | None = None
    """The registry's USER:PASSWORD."""

    schema_registry_ca: str | None = Field(None, title="FILE")
    """The certificates to trust for the registry, if not the public ones."""

    @model_validator(mode="after")
    def _check_assembly(self) -> Self:
        if self.session_gap and not self.basket:
            raise ValueError("--session-gap needs --basket, to say whose session a record is")
        if self.each and self.is_debezium:
            raise ValueError("--each cannot be used with --envelope: an event holds one row")
        if self.each and KAFKA_KEY in self.id:
            raise ValueError(f"--id {KAFKA_KEY} cannot be used with --each: name the events' id")
        return self

    @property
    def is_debezium(self) -> bool:
        return self.envelope == "debezium"

    @property
    def id_paths(self) -> tuple[str, ...]:
        return self.id or (KAFKA_KEY,) * self.is_debezium

    @property
    def has_ids(self) -> bool:
        return bool(self.id_paths)

    @property
    def ids_span_streams(self) -> bool:
        """A key is unique in its topic. Other ids, such as receipt numbers, only in a stream."""
        return self.is_debezium or self.id == (KAFKA_KEY,)

    @property
    def assembles(self) -> bool:
        """Whether a record can change the basket of another."""
        return bool(self.basket) or self.has_ids

    @property
    def filters(self) -> list[Condition]:
        return list(map(Condition.parse, self.where))

    @property
    def targets(self) -> list[Condition]:
        return list(map(Condition.parse, self.target))

    @property
    def bins(self) -> list[Bins]:
        return list(map(Bins.parse, self.bin))

    @property
    def _listed(self) -> list[str]:
        return [*filter(None, [self.items]), *self.fields] or [DEFAULT_ITEMS]

    @property
    def item_paths(self) -> list[str]:
        """--items first, if it applies. A field to bin or mask need not be listed in --fields."""
        listed = self._listed
        more = map(self.item_path, [*(bins.field for bins in self.bins), *self.mask])
        return [*listed, *(path for path in dict.fromkeys(more) if path not in listed)]

    def item_path(self, field: str) -> str:
        """A field as --items or --fields spells it."""
        listed = self._listed
        same = (path for path in listed if (path or "items").casefold() == field.casefold())
        return field if field in listed else next(same, field)

    @property
    def condition_paths(self) -> list[str]:
        return [condition.path for condition in (*self.filters, *self.targets)]

    @property
    def time_paths(self) -> list[str]:
        """A comma before a space is part of a column's name."""
        time = self.time or ""
        return [time] if ", " in time else list(split_commas(time))

    @property
    def paths(self) -> list[str]:
        """All that is read of a row."""
        stream, keys = filter(None, [self.stream]), (*self.basket, *self.id)
        return [*self.item_paths, *stream, *self.time_paths, *self.condition_paths, *keys]

    def excludes(self, item: str) -> bool:
        """A table's 0.0 is left out with 0, as in JSON."""
        return bool(self._excluded.match(item) or self._excluded.match(item.removesuffix(".0")))

    @cached_property
    def _excluded(self) -> re.Pattern[str]:
        return re.compile("|".join(map(fnmatch.translate, item_names(self.exclude))) or "(?!)")


class FileSettings(Settings):
    ignore: Annotated[tuple[str, ...], Names] = Field((), title="COLS")
    """Columns that hold no items. Here and in other options, 1 is a file's first column."""

    format: Literal["auto", "words", "csv", "jsonl", "one-hot"] = "auto"
    """Items separated by whitespace, delimited text, JSON, or a column for each item."""

    delimiter: Annotated[str, AfterValidator(_check_delimiter)] | None = Field(None, title="CHAR")
    """What separates cells. By default a comma, semicolon, tab or bar, as the file shows."""

    header: bool = False
    """Whether a file starts with a title or a header to skip. Without either option, a file with
    a basket a line that seems to is refused."""

    encoding: Annotated[str, AfterValidator(_check_encoding)] = Field("utf-8", title="NAME")
    """The file's text encoding, such as cp1252 or utf-16."""

    @property
    def header_unknown(self) -> bool:
        return "header" not in self.model_fields_set
