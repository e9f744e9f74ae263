"""What kernels need and NumPy lacks: three instructions, and arrays that grow."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from driftset.jit.decorators import subkernel

Scalar = TypeVar("Scalar", bound=np.generic)
Records = NDArray[np.void]


def popcount(word: Any) -> int:
    """The number of set bits in a 64-bit word, signed or not."""
    return (int(word) & 0xFFFF_FFFF_FFFF_FFFF).bit_count()


def lowest_bit(word: Any) -> int:
    """The index of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


def prefetch(array: NDArray[Any], cell: Any) -> None:
    """Start to load a cell of a flat array, for a loop whose branches hide what it reads next."""


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _cttz(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(word), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, cell: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, args[1:])
        to_read, into_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
        hints = [builder.bitcast(address, cgutils.voidptr_t), to_read, into_all_caches, as_data]
        kind = ir.FunctionType(ir.VoidType(), [hint.type for hint in hints])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), hints)

    return types.void(array, cell), emit


overload(prefetch)(lambda array, cell: lambda array, cell: _prefetch(array, cell))
overload(popcount)(lambda word: lambda word: _ctpop(word))
overload(lowest_bit)(lambda word: lambda word: _cttz(word))


@subkernel
def grown(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """The array if it has `size` cells, else a zero-padded copy with room to spare."""
    if size <= len(array):
        return array
    larger = np.zeros(size + min(size // 2, size // 8 + 2**19), array.dtype)
    for cell in range(len(array)):
        larger[cell] = array[cell]
    return larger
