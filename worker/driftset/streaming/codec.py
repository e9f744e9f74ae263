"""The stored form of packs, jobs, checkpoints and control records.

A value is `DRFT`, the format as two big-endian bytes, and MessagePack. Extension type 1 is a NumPy
array: MessagePack of `[dtype, stored dtype, shape, bytes]`.
"""

from typing import Any

import numpy as np
from msgspec import msgpack

from driftset.batch import State
from driftset.errors import DriftsetError

FORMAT = 2
MAX_RECORD_BYTES = 900_000  # brokers take 1 MiB by default

_MAGIC = b"DRFT"
_HEADER_BYTES = len(_MAGIC) + 2
_ARRAY = 1


class NewerFormatError(DriftsetError):
    """What a later release has stored must be left alone."""


class MalformedError(ValueError):
    """Bytes that no release has written."""


def encode(state: State) -> bytes:
    body = msgpack.encode(state, enc_hook=_encode_numpy)
    del state  # a large window's dump goes before the body is copied
    return _MAGIC + FORMAT.to_bytes(2) + body


def format_of(value: bytes) -> int:
    return int.from_bytes(value[len(_MAGIC) : _HEADER_BYTES])


def decode(value: bytes) -> State:
    if not value.startswith(_MAGIC):
        raise MalformedError("it was not written by driftset")
    if (found := format_of(value)) > FORMAT:
        raise NewerFormatError(
            f"the stored state has format {found}, and this release reads up to {FORMAT}: "
            "upgrade driftset, or use another --app"
        )
    try:
        return msgpack.decode(memoryview(value)[_HEADER_BYTES:], type=dict, ext_hook=_decode_array)
    except (TypeError, ValueError) as error:
        raise MalformedError(str(error)) from error


def chunks_of(value: bytes) -> list[memoryview]:
    """Pieces that each fit in a record."""
    view = memoryview(value)
    return [view[at : at + MAX_RECORD_BYTES] for at in range(0, len(value), MAX_RECORD_BYTES)]


def _encode_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    stored = value.dtype
    if stored.kind in "iu" and value.size and value.min() >= 0:
        stored = np.min_scalar_type(value.max())
    cells = np.ascontiguousarray(value, stored).reshape(-1).view(np.uint8).data
    return msgpack.Ext(_ARRAY, msgpack.encode([value.dtype.str, stored.str, value.shape, cells]))


def _decode_array(_: int, data: memoryview) -> Any:
    dtype, stored, shape, cells = msgpack.decode(data, type=tuple[str, str, list[int], memoryview])
    return np.frombuffer(cells, stored).astype(dtype).reshape(shape)
