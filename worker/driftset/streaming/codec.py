"""The stored form of packs, jobs, checkpoints and control records.

A value is `DRFT`, the format as two big-endian bytes, and MessagePack. Its extension types are
NumPy arrays, each as MessagePack: 1 is `[dtype, stored dtype, shape, bytes]`, 2 is `[values, how
often each repeats]`, and 3 is `[a number, the array less that number]`. Format 3 added 2 and 3.
"""

from typing import Any

import numpy as np
from msgspec import msgpack

from driftset.batch import State
from driftset.errors import DriftsetError

FORMAT = 3
MAX_RECORD_BYTES = 900_000  # brokers take 1 MiB by default

_MAGIC = b"DRFT"
_HEADER_BYTES = len(_MAGIC) + 2
_ARRAY, _RUNS, _SHIFTED = 1, 2, 3
_LONG = 64  # cells, from which an array is worth shrinking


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
    if stored.kind in "biu" and value.ndim == 1 and len(value) >= _LONG:
        changes = value[1:] != value[:-1]
        if 8 * np.count_nonzero(changes) < len(value):
            ends = np.append(np.flatnonzero(changes), len(value) - 1)
            return _extension(_RUNS, value[ends], np.diff(ends, prepend=-1))
    if stored.kind in "iu" and value.size and (least := value.min()) >= 0:
        stored = np.min_scalar_type(most := value.max())
        if value.size >= _LONG and np.min_scalar_type(most - least) != stored:  # such as times
            return _extension(_SHIFTED, least, (value - least).astype(value.dtype, copy=False))
    cells = np.ascontiguousarray(value, stored).reshape(-1).view(np.uint8).data
    return _extension(_ARRAY, value.dtype.str, stored.str, value.shape, cells)


def _extension(kind: int, *parts: object) -> msgpack.Ext:
    return msgpack.Ext(kind, msgpack.encode(parts, enc_hook=_encode_numpy))


def _decode_array(kind: int, data: memoryview) -> Any:
    if kind == _RUNS:
        return np.repeat(*msgpack.decode(data, type=tuple[Any, Any], ext_hook=_decode_array))
    if kind == _SHIFTED:
        least, array = msgpack.decode(data, type=tuple[int, Any], ext_hook=_decode_array)
        return np.add(array, least, out=array)
    dtype, stored, shape, cells = msgpack.decode(data, type=tuple[str, str, list[int], memoryview])
    return np.frombuffer(cells, stored).astype(dtype).reshape(shape)
