"""Arrays that grow outside kernels, where `jit.grown` cannot be called."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)

_MAPPED_BYTES = 2**20
"""From here on spare room is cheap: the system gives its pages only once they are written."""


def with_room(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """The array if it has `size` cells, else a longer copy padded with zeros."""
    if size <= len(array):
        return array
    is_large = size * array.itemsize >= _MAPPED_BYTES
    longer = np.zeros(size + size // (2 if is_large else 8), array.dtype)
    longer.view(np.uint8)[: array.nbytes] = array.view(np.uint8)  # records copy slowly otherwise
    return longer
