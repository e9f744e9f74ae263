"""Numba's disk cache, made safe against edits and quick to load."""

import logging
import re
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, ClassVar

from numba.core import caching
from numba.core.runtime.nrt import rtsys

_IMPORT = re.compile(r"^(?:from|import) (driftset[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    wait_for_more: ClassVar[Callable[[], bool] | None] = None
    """Waits until other processes have cached more kernels. False once they have no more."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """The file is named after all the modules that it imports. Numba checks only its own."""
        super().__init__(function)
        digest = _sources_digest(function.__module__)
        name = f"{self._impl.filename_base}.{digest}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set up its whole compiler, which takes a seventh of a short run."""
        rtsys.initialize(context)
        while True:
            with self._guard_against_spurious_io_errors():
                if found := self._load_overload(signature, context):
                    return found
            _announce_compilation()
            if not (KernelCache.wait_for_more and KernelCache.wait_for_more()):
                return None


@cache
def _announce_compilation() -> None:
    notice = "Compiling kernels for this machine. Later runs will find them cached."
    logging.getLogger("driftset").warning(notice)


@cache
def _sources_digest(module: str) -> str:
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
