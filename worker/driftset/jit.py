"""How kernels are compiled. With `NUMBA_DISABLE_JIT=1` the same source runs as plain Python."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast, dataclass_transform

import numba
import numpy as np
from numba.core import types
from numba.core.types import unliteral
from numba.experimental import structref
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Record = TypeVar("Record")
Scalar = TypeVar("Scalar", bound=np.generic)

_NARROW = (types.int32, types.uint32)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    return _compiled(function, cache=True, nogil=True)


def subkernel(function: Function) -> Function:
    """A function that only kernels call. It compiles faster, having no way in from Python."""
    return _compiled(function, no_cpython_wrapper=True)


def _compiled(function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(no_cfunc_wrapper=True, error_model="numpy", **options)(function)
    resolve = compiled.get_call_template

    def resolve_widened(arguments: Any, keywords: Any) -> Any:
        # Otherwise each width of integer and each constant would compile a copy of its own.
        widened = (types.int64 if kind in _NARROW else kind for kind in map(unliteral, arguments))
        return resolve(tuple(widened), keywords)

    compiled.get_call_template = resolve_widened
    return cast(Function, compiled)


@dataclass_transform()
def struct(cls: type[Record]) -> type[Record]:
    """A mutable record that kernels build and change, and that Python holds as a handle.

    Passing one costs far less than passing its arrays, and a kernel can replace an array to grow
    it. Only kernels can read its fields.
    """
    if numba.config.DISABLE_JIT:
        return dataclass(cls)
    # Numba's cache pickles the type by name, so it has to be reachable from the module.
    where = {"__module__": cls.__module__, "__qualname__": f"{cls.__name__}.numba_type"}
    numba_type = structref.register(type(f"{cls.__name__}Type", (_StructType,), where))
    members = {"__module__": cls.__module__, "__doc__": cls.__doc__, "numba_type": numba_type}
    handle = type(cls.__name__, (structref.StructRefProxy,), members)
    structref.define_proxy(handle, numba_type, list(cls.__annotations__))
    return cast(type[Record], handle)


class _StructType(types.StructRef):  # type: ignore[misc]
    def preprocess_fields(self, fields: Any) -> Any:
        return tuple((name, unliteral(kind)) for name, kind in fields)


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
    larger = np.zeros(size + size // 2, array.dtype)
    for cell in range(len(array)):
        larger[cell] = array[cell]
    return larger
