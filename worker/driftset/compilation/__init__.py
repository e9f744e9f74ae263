"""Gets the kernels ready: from Numba's cache, or else compiled by several processes at once."""

from driftset.compilation.parts import PARTS, compile_kernels, parts_for
from driftset.compilation.processes import in_parallel, prepare

__all__ = ["PARTS", "compile_kernels", "in_parallel", "parts_for", "prepare"]
