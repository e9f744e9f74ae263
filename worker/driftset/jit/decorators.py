"""The kinds of compiled function. Each is `numba.njit` with some options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from driftset.jit.cache import KernelCache
from driftset.jit.compiler import CalleeCompiler, widen_arguments

Function = TypeVar("Function", bound=Callable[..., Any])

# Spelled out, since a callee would otherwise take them from a `hot` caller.
_DEFAULTS = {"_nrt": True, "forceinline": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_CALLEE = {"no_cpython_wrapper": True, "pipeline_class": CalleeCompiler}


def kernel(function: Function) -> Function:
    """Called from Python: compiled on first use, cached on disk, and run without the GIL."""
    compiled = _compiled(function, nogil=True)
    if compiled is not function:
        cast(Any, compiled)._cache = KernelCache(function)
    return compiled


def subkernel(function: Function) -> Function:
    """Called by compiled functions only, which makes it quicker to compile."""
    return _compiled(function, **_CALLEE)


def hot(function: Function) -> Function:
    """An inlined subkernel that counts no references, which would cost more than its work.

    So it cannot allocate or return an array, and a tuple of arrays may go only to a `hot` caller.
    It may call a subkernel that grows a struct's array, and must then read that field again.
    """
    return _compiled(function, _nrt=False, forceinline=True, **_CALLEE)


def macro(function: Function) -> Function:
    """A one-liner that is pasted into its caller, and so may return an array."""
    return _compiled(function, inline="always")


def _compiled(function: Function, **options: object) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, widen_arguments(numba.njit(**_DEFAULTS | options)(function)))
