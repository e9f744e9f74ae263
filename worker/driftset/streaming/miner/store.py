"""A shard's place in the state table: a checkpoint in chunks, and a log of the packs since."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, MutableMapping
from typing import NamedTuple, Self

from driftset.streaming import codec

# A checkpoint is due once the log has half its size, so table traffic follows the input.
LOG_SHARE = 0.5
MIN_LOG_BYTES = 4_000_000
RECORD_WEIGHT = 4_000  # to recovery, a record costs as much as this many bytes

Table = MutableMapping[bytes, bytes | None]

_KEY = re.compile(rb"\d+/\d+/\d+(/\w+/\d+/\d+)?")


class Key(NamedTuple):
    """Names a logged pack, or with a token one chunk of a checkpoint taken before `offset`.

    Every record has a key of its own, so a worker that has lost its partition without knowing it
    overwrites nothing. The token keeps two workers' checkpoints of the same moment apart.
    """

    partition: int
    epoch: int
    offset: int
    token: str = ""
    chunk: int = 0
    chunks: int = 0

    def __bytes__(self) -> bytes:
        return "/".join(map(str, self if self.token else self[:3])).encode()

    @classmethod
    def parse(cls, key: bytes) -> Self:
        partition, epoch, offset, *rest = key.decode().split("/")
        token, chunk, chunks = rest or ("", "0", "0")
        return cls(int(partition), int(epoch), int(offset), token, int(chunk), int(chunks))


class Store:
    """Writes go to the table at once; the caller confirms them.

    The table may give None for what was written since its last recovery.
    """

    def __init__(self, table: Table, partition: int) -> None:
        self._table = table
        self.partition = partition
        self._checkpoint = Key(partition, 0, 0)
        self._checkpoint_bytes = self._log_bytes = 0

    @property
    def epoch(self) -> int:
        return self._checkpoint.epoch

    @property
    def highest_epoch(self) -> int:
        return max((key.epoch for key in self._keys()), default=0)

    def open(self, first_epoch: int) -> int | None:
        """Find the newest whole checkpoint, if any. Give the offset at which its log ends."""
        found: defaultdict[Key, int] = defaultdict(int)
        for key in self._keys():
            if key.token and key.epoch >= first_epoch:
                found[key._replace(chunk=0)] += 1
        if not (whole := [key for key, chunks in found.items() if chunks == key.chunks]):
            return None
        self._checkpoint = max(whole)
        self._checkpoint_bytes = sum(map(len, self._chunks()))
        packs = list(self.logged_packs())
        self._log_bytes = _weight(packs)
        return self._checkpoint.offset + len(packs)

    def checkpoint(self) -> bytes:
        return b"".join(self._chunks())

    def logged_packs(self) -> Iterator[bytes]:
        """Up to the first gap. What lies behind one is read from the pack topic again."""
        offset = self._checkpoint.offset
        while (pack := self._table.get(bytes(Key(self.partition, self.epoch, offset)))) is not None:
            yield pack
            offset += 1

    def has_room_for(self, packs: list[bytes]) -> bool:
        limit = max(MIN_LOG_BYTES, LOG_SHARE * self._checkpoint_bytes)
        return self._log_bytes + _weight(packs) <= limit

    def log(self, offset: int, packs: list[bytes]) -> None:
        for at, value in enumerate(packs, offset):
            self._table[bytes(Key(self.partition, self.epoch, at))] = value
        self._log_bytes += _weight(packs)

    def write_checkpoint(self, epoch: int, offset: int, value: bytes) -> None:
        chunks = codec.chunks_of(value)
        self._checkpoint = Key(self.partition, epoch, offset, secrets.token_hex(4), 0, len(chunks))
        for index, chunk in enumerate(chunks):
            self._table[bytes(self._checkpoint._replace(chunk=index))] = bytes(chunk)
        self._checkpoint_bytes, self._log_bytes = len(value), 0

    def reserve(self, epoch: int) -> None:
        """Raise `highest_epoch` before the checkpoint of that epoch can be written."""
        self._table[bytes(Key(self.partition, epoch, 0, "reserved"))] = b"reserved"

    def delete_superseded(self) -> None:
        """Only for a confirmed checkpoint. Whoever calls it, the newest whole one survives."""
        for key in self._keys():
            if (key.epoch, key.offset) < (self.epoch, self._checkpoint.offset):
                del self._table[bytes(key)]

    def _chunks(self) -> Iterator[bytes]:
        for index in range(self._checkpoint.chunks):
            yield self._table[bytes(self._checkpoint._replace(chunk=index))] or b""

    def _keys(self) -> list[Key]:
        prefix = b"%d/" % self.partition
        return parse_keys(key for key in self._table if key and key.startswith(prefix))


def parse_keys(keys: Iterable[bytes]) -> list[Key]:
    """Keys that driftset did not write are passed over."""
    return [Key.parse(key) for key in keys if _KEY.fullmatch(key)]


def _weight(packs: list[bytes]) -> int:
    return sum(map(len, packs)) + RECORD_WEIGHT * len(packs)
