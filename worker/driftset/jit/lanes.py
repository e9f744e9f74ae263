"""Sixteen 64-bit integers at once, for loops too short to be vectorised by the compiler.

Lanes take `&`, `|` and `+`, with other lanes or with one integer. Comparisons give a mask, whose
bit `n` is the answer for lane `n`. With the JIT off, lanes are NumPy arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numpy.typing import NDArray

from driftset.jit.decorators import hot
from driftset.jit.instructions import WORD, call_llvm, compiles_to, has_feature, plain

LANES = 16
Lanes = NDArray[np.int64]

_VECTOR, _FLAGS = ir.VectorType(WORD, LANES), ir.VectorType(cgutils.bool_t, LANES)
_BITS = 1 << np.arange(LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
extending.register_model(_LanesType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _vector(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _cells(builder: Any, array: Any, start: Any, size: int) -> Any:
    kind = ir.VectorType(array.type.pointee, size)
    return builder.bitcast(builder.gep(array, [start]), kind.as_pointer())


def _mask(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        flags = builder.icmp_signed(comparison, left, _vector(builder, right))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), WORD)

    return emit


def _load(builder: Any, array: Any, start: Any) -> Any:
    return builder.sext(builder.load(_cells(builder, array, start, LANES), align=1), _VECTOR)


def _store(builder: Any, array: Any, start: Any, values: Any) -> None:
    cells = _cells(builder, array, start, values.type.count)
    builder.store(builder.trunc(values, cells.type.pointee), cells, align=1)


def _popcounts(builder: Any, words: Any) -> Any:
    return call_llvm(builder, "llvm.ctpop", _VECTOR, words)


def _total(builder: Any, values: Any) -> Any:
    return call_llvm(builder, "llvm.vector.reduce.add", WORD, values)


def _as_bits(builder: Any, values: Any, mask: Any) -> Any:
    flags = builder.bitcast(builder.trunc(mask, ir.IntType(LANES)), _FLAGS)
    bits = builder.shl(builder.zext(flags, _VECTOR), builder.and_(values, _VECTOR([63] * LANES)))
    return call_llvm(builder, "llvm.vector.reduce.or", WORD, bits)


def _store_some(builder: Any, array: Any, start: Any, values: Any, mask: Any) -> None:
    # AVX-512 packs eight lanes at once. LLVM's portable `vector.compress` crashes on sixteen.
    step = 8 if has_feature("avx512f") else 1
    for first in range(0, LANES, step):
        lanes = ir.VectorType(cgutils.int32_t, step)(list(range(first, first + step)))
        part = builder.shuffle_vector(values, values, lanes)
        bits = builder.trunc(builder.lshr(mask, WORD(first)), ir.IntType(step))
        if step > 1:
            flags = builder.bitcast(bits, ir.VectorType(cgutils.bool_t, step))
            name = "llvm.x86.avx512.mask.compress"
            part = call_llvm(builder, name, part.type, part, part.type(None), flags)
        _store(builder, array, start, part)
        start = builder.add(start, builder.ctpop(builder.zext(bits, WORD)))


@hot
def padded(size: int) -> int:
    """Rounded up to whole lanes."""
    return (size + LANES - 1) & -LANES


@compiles_to(_LANES, _vector)
def spread(value: Any) -> Lanes:
    """The same integer in every lane."""
    return np.full(LANES, value, np.int64)


@compiles_to(_LANES, _load)
def load(array: NDArray[Any], start: Any) -> Lanes:
    """The cells of a flat, signed array from `start` on. All sixteen must exist."""
    return array[start : start + LANES].reshape(LANES).astype(np.int64)


@compiles_to(types.void, _store)
def store(array: NDArray[Any], start: Any, values: Lanes) -> None:
    array[start : start + LANES] = values


@compiles_to(_LANES, _popcounts)
def popcounts(words: Lanes) -> Lanes:
    return np.bitwise_count(words.view(np.uint64)).astype(np.int64)


@compiles_to(types.int64, _total)
def total(values: Lanes) -> int:
    return int(values.sum())


@compiles_to(types.int64, _as_bits)
def as_bits(values: Lanes, mask: Any) -> int:
    """A word with the bit `value % 64` set for each lane in the mask."""
    return int(np.bitwise_or.reduce(1 << (values[_BITS & mask != 0] & 63)))


@compiles_to(types.int64, _mask("=="))
def equal(left: Lanes, right: Any) -> int:
    return int(_BITS[left == right].sum())


@compiles_to(types.int64, _mask(">="))
def at_least(left: Lanes, right: Any) -> int:
    return int(_BITS[left >= right].sum())


@compiles_to(types.void, _store_some)
def store_some(array: NDArray[Any], start: Any, values: Lanes, mask: Any) -> None:
    """Store the lanes in the mask, side by side. The rest of the sixteen cells may be spoiled."""
    store(array, start, values[np.argsort(_BITS & mask == 0, kind="stable")])


def _define(operation: Callable[..., Any], instruction: str) -> None:
    extending.type_callable(operation)(lambda _: lambda a, b: _LANES if a == _LANES else None)

    @extending.lower_builtin(operation, _LanesType, types.Any)  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        right = _vector(builder, plain(context, builder, signature.args[1], right))
        return getattr(builder, instruction)(left, right)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.add, "add")
