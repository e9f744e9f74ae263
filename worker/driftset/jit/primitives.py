"""What kernels need and NumPy lacks: two bit instructions, and arrays that grow."""

from typing import Any, TypeVar

import numpy as np
from numba.core import types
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


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _cttz(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(word), emit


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
