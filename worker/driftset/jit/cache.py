"""Keeps Numba's disk cache from serving a kernel after something that it calls has changed."""

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from numba.core import caching

_IMPORT = re.compile(r"^(?:from|import) (driftset[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def track_imports(dispatcher: Any) -> None:
    """Name a kernel's cache after all the modules that it imports. Numba checks only its own."""
    digest, store = _sources_digest(dispatcher.__module__), dispatcher._cache
    name = f"{store._impl.filename_base}.{digest}"
    store._cache_file = caching.IndexDataCacheFile(store.cache_path, name, digest)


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
