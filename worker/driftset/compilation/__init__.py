"""Gets the kernels ready: from Numba's cache, or else compiled by several processes at once."""

from driftset.compilation.parts import PARTS, compile_kernels, parts_for
from driftset.compilation.processes import Compilation, cores, prepare, serve

__all__ = ["PARTS", "Compilation", "compile_kernels", "cores", "parts_for", "prepare", "serve"]
