"""Arrays that grow, and scratch memory for kernels that cannot afford to allocate."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int64s
from driftset.jit.decorators import hot, macro, subkernel
from driftset.jit.structs import struct

Scalar = TypeVar("Scalar", bound=np.generic)
Records = NDArray[np.void]


@hot
def unsigned(index: Any) -> int:
    """An index from 0 to 2³², marked so that Numba need not test if it counts from the end."""
    return int(index) & 0xFFFF_FFFF


@subkernel
def extended(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """The array if it has `size` cells, else a copy with room to spare.

    The new cells are arbitrary, and cost no memory until they are written.
    """
    if size <= len(array):
        return array
    larger = np.empty(size + size // 2, array.dtype)
    for cell in range(len(array)):
        larger[cell] = array[cell]
    return larger


@subkernel
def grown(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """As `extended`, but the new cells are zero."""
    larger = extended(array, size)
    for cell in range(len(array), len(larger)):
        larger[cell] = 0
    return larger


@struct
class Buffer:
    cells: Int64s


@subkernel
def new_buffer() -> Buffer:
    return Buffer(np.empty(0, np.int64))


@macro
def reuse(buffer: Buffer, height: int, width: int) -> Int64s:
    """A grid with arbitrary contents, which lasts until the buffer is next used."""
    if height * width > len(buffer.cells):
        _enlarge(buffer, height * width)
    return buffer.cells[: height * width].reshape(height, width)


@subkernel
def _enlarge(buffer: Buffer, size: int) -> None:
    cells = np.empty(size + size // 2 + 8, np.int64)
    buffer.cells = cells[-int(cells.ctypes.data) // 8 % 8 :]  # lanes want to start on a cache line
