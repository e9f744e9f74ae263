"""The kinds of compiled function, from the one that Python calls to the innermost."""

import logging
import re
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, types
from numba.core.types.misc import unliteral

from driftset.jit.tight import TightCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Spelled out, since a callee would otherwise take them from a `hot` caller.
_DEFAULTS = {"_nrt": True, "forceinline": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_IMPORT = re.compile(r"^from (driftset[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_LEAN = {"no_cpython_wrapper": True, "_nrt": False, "pipeline_class": TightCompiler}


def kernel(function: Function) -> Function:
    """Compiled on first use, cached on disk, and run without the GIL."""
    compiled: Any = _compiled(function, cache=True, nogil=True)
    if compiled is not function:
        # Numba would look at the kernel's own file only, and miss a change in what it calls.
        digest, store = _sources_digest(function.__module__), compiled._cache
        name = f"{store._impl.filename_base}.{digest}"
        store._cache_file = caching.IndexDataCacheFile(store.cache_path, name, digest)
    return cast(Function, compiled)


def subkernel(function: Function) -> Function:
    """Called by kernels only. It compiles faster, having no way in from Python."""
    return _compiled(function, no_cpython_wrapper=True)


def lean(function: Function) -> Function:
    """A subkernel that counts no references, which would cost more than its work.

    So it cannot allocate, or give an array to a caller that does count. It may call a subkernel
    that grows a struct's array, and must then read that field again. An index that is not a
    constant must not be negative.
    """
    return _compiled(function, **_LEAN)


def hot(function: Function) -> Function:
    """A `lean` function that is inlined."""
    return _compiled(function, forceinline=True, **_LEAN)


def macro(function: Function) -> Function:
    """A one-liner that is pasted into its caller, and so may give a view to any."""
    return _compiled(function, inline="always")


def _compiled(function: Function, **options: object) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(**_DEFAULTS | options)(function)
    resolve = compiled.get_call_template
    # Otherwise each width of integer and each constant would compile a copy of its own.
    compiled.get_call_template = lambda args, keywords: resolve(
        tuple(map(_widened, args)), keywords
    )
    return cast(Function, compiled)


def _widened(kind: Any) -> Any:
    kind = unliteral(kind)
    return types.int64 if kind in (types.int32, types.uint32) else kind


@cache
def _sources_digest(module: str) -> str:
    """Of a module and all of this package that it imports, directly or not."""
    modules = [module]
    for name in modules:
        modules += sorted(_imports(name).difference(modules))
    return blake2b(b"".join(map(_source, modules)), digest_size=8).hexdigest()


@cache
def _imports(module: str) -> set[str]:
    found: set[str] = set()
    for home, names in _IMPORT.findall(_source(module).decode()):
        found |= {home, *(f"{home}.{name}" for name in re.findall(r"\w+", names))}
    return set(filter(_source, found))


@cache
def _source(module: str) -> bytes:
    """Empty for a name that is no module."""
    stem = Path(__file__).parents[2].joinpath(*module.split("."))
    files = filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])
    return b"".join(map(Path.read_bytes, files))


class _FirstRunNotice(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, compilation: Any) -> None:
        if not self.told and compilation.data["dispatcher"].__module__.startswith("driftset."):
            self.told = True
            logging.getLogger("driftset").warning(
                "Compiling kernels for this machine. It takes up to half a minute, once."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
