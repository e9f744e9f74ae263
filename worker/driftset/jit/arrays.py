"""Arrays that grow, and scratch memory for kernels that cannot afford to allocate."""

from typing import Any, TypeVar

import numpy as np
from numba import extending
from numba.core import imputils, types
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from driftset.arrays import Int64s
from driftset.jit.decorators import macro, subkernel
from driftset.jit.structs import struct

Scalar = TypeVar("Scalar", bound=np.generic)
Records = NDArray[np.void]

_GRID = types.int64[:, ::1]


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
    return _grid(buffer.cells, height, width)


@subkernel
def _enlarge(buffer: Buffer, size: int) -> None:
    cells = np.empty(size + size // 2 + 8, np.int64)
    buffer.cells = cells[-int(cells.ctypes.data) // 8 % 8 :]  # lanes want to start on a cache line


def _grid(cells: Int64s, height: int, width: int) -> Int64s:
    """Numba's own `reshape` is a call into its runtime."""
    return cells[: height * width].reshape(height, width)


def _lower_grid(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    flat = context.make_array(signature.args[0])(context, builder, arguments[0])
    grid = context.make_array(_GRID)(context, builder)
    strides = [builder.mul(arguments[2], flat.itemsize), flat.itemsize]
    populate_array(grid, flat.data, arguments[1:], strides, flat.itemsize, flat.meminfo)
    return imputils.impl_ret_borrowed(context, builder, _GRID, grid._getvalue())


extending.type_callable(_grid)(
    lambda _: lambda cells, height, width: _GRID(cells, types.int64, types.int64)
)
extending.lower_builtin(_grid, types.Array, types.int64, types.int64)(_lower_grid)
