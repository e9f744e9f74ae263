"""From records that come in parts, late or twice, to whole messages in order. No I/O here."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import msgspec

from driftset.errors import DriftsetError, InputError
from driftset.results import wire
from driftset.results.messages import Message, Snapshot
from driftset.results.records import SCHEMA

REMEMBERED = 100_000
"""How many events, and how many expired streams, are remembered in order to drop repeats."""
_UNFINISHED_PER_STREAM = 4  # a stream has one writer, and for a moment perhaps a former one
_STORED_PER_STREAM = 16

_log = logging.getLogger(__name__)

Version = tuple[int, int, int]
"""A snapshot's epoch, position and revision."""
_NONE: Version = (-1, -1, -1)
OnExpiry = Callable[[str], object]


class Header(msgspec.Struct, frozen=True):
    """What tells one message from another. Reading it skips the rows."""

    type: str
    schema: int
    stream: str
    epoch: int = 1
    position: int = 0
    revision: int = 0
    id: str = ""
    trigger: str = ""
    start: int = 0
    end: int = 0
    part: int = 0
    parts: int = 1

    @property
    def identity(self) -> "Header":
        return msgspec.structs.replace(self, part=0, parts=1)


class Joiner:
    """Keeps the parts of each stream's last few unfinished messages."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[tuple[Header, int], dict[int, bytes]]] = {}

    def add(self, header: Header, value: bytes) -> list[bytes] | None:
        """All parts of the message, if this one was the last that was missing."""
        if header.parts == 1:
            return [value]
        messages = self._unfinished.setdefault(header.stream, {})
        name = header.identity, header.parts
        parts = messages.setdefault(name, {})
        parts[header.part] = value
        if len(parts) < header.parts:
            if len(messages) > _UNFINISHED_PER_STREAM:
                del messages[next(iter(messages))]
            return None
        del messages[name]
        if not messages:
            self.forget(header.stream)
        return list(parts.values())

    def forget(self, stream: str) -> None:
        self._unfinished.pop(stream, None)


class Events:
    """Drift events and mining results, each once."""

    def __init__(self, streams: Collection[str] | None = None) -> None:
        self._streams = streams
        self._joiner = Joiner()
        self._seen: OrderedDict[Header, None] = OrderedDict()

    def add(self, value: bytes | None) -> Message | None:
        if not value:
            return None
        header = _header(value, ("drift", "mining"), self._streams)
        if not header or header.identity in self._seen:
            return None
        parts = self._joiner.add(header, value)
        if not parts or not (message := _decode(parts)):
            return None
        _remember(self._seen, header.identity, None)
        return message


@dataclass
class _Stream:
    version: Version = _NONE
    parts: list[bytes] | None = None
    """Of the newest whole snapshot, until it is asked for."""
    snapshot: Snapshot | None = None
    stored: list[Version] = field(default_factory=list)
    """The snapshots that the topic has some of."""


class Snapshots:
    """The newest whole snapshot of each stream. One that nobody takes is never decoded."""

    def __init__(
        self, streams: Collection[str] | None = None, on_expiry: OnExpiry = lambda stream: None
    ) -> None:
        self._wanted = streams
        self._on_expiry = on_expiry
        self._joiner = Joiner()
        self._streams: dict[str, _Stream] = {}
        self._gone: OrderedDict[str, Version] = OrderedDict()
        self.unread: dict[str, None] = {}
        """The streams whose newest snapshot has not been taken, longest waiting first."""

    @property
    def streams(self) -> list[str]:
        return sorted(
            name for name, state in self._streams.items() if state.parts or state.snapshot
        )

    def add(self, key: bytes | None, value: bytes | None) -> str | None:
        """Take a record, and name its stream if that now has a newer snapshot."""
        if value is None:
            self._remove(key or b"")
            return None
        if not (header := _header(value, ("snapshot",), self._wanted)):
            return None
        version = header.epoch, header.position, header.revision
        if version <= self._gone.get(header.stream, _NONE):
            return None
        state = self._streams.setdefault(header.stream, _Stream())
        if version not in state.stored:
            state.stored = sorted([*state.stored, version])[-_STORED_PER_STREAM:]
        if version <= state.version or not (parts := self._joiner.add(header, value)):
            return None
        state.version, state.parts = version, parts
        self.unread[header.stream] = None
        return header.stream

    def take(self, stream: str) -> Snapshot | None:
        self.unread.pop(stream, None)
        if not (state := self._streams.get(stream)):
            return None
        if state.parts:
            if isinstance(decoded := _decode(state.parts), Snapshot):
                state.snapshot = decoded
            # If the parts were damaged, the last good snapshot is the one to beat.
            good = state.snapshot
            state.version = good.version if good else _NONE
            state.parts = None
        return state.snapshot

    def _remove(self, key: bytes) -> None:
        """A stream whose snapshots are all deleted has expired, or was reset."""
        try:
            deleted = wire.SnapshotKey.parse(key)
        except InputError:
            return
        if (
            state := self._streams.get(stream := deleted.stream)
        ) and deleted.version in state.stored:
            state.stored.remove(deleted.version)
            if not state.stored:
                del self._streams[stream]
                _remember(self._gone, stream, state.version)
                self.unread.pop(stream, None)
                self._joiner.forget(stream)
                if state.snapshot:
                    self._on_expiry(stream)


def _remember(memory: OrderedDict[Any, Any], key: object, value: object) -> None:
    memory[key] = value
    if len(memory) > REMEMBERED:
        memory.popitem(last=False)


def _header(value: bytes, types: Collection[str], streams: Collection[str] | None) -> Header | None:
    try:
        header = msgspec.json.decode(value, type=Header)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        _log.warning("Skipped a record that is no driftset message: %s", error)
        return None
    if header.schema > SCHEMA:
        raise DriftsetError(
            f"the worker writes schema {header.schema}: upgrade driftset to read it"
        )
    wanted = header.type in types and (streams is None or header.stream in streams)
    return header if wanted and 0 <= header.part < header.parts else None


def _decode(parts: list[bytes]) -> Message | None:
    try:
        return wire.decode(*parts)
    except InputError as error:
        _log.warning("Skipped a record: %s", error)
        return None
