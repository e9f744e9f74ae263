"""How kernels are compiled. With `NUMBA_DISABLE_JIT=1` the same source runs as plain Python."""

from driftset.jit.decorators import hot, kernel, macro, subkernel
from driftset.jit.primitives import Records, grown, lowest_bit, popcount, prefetch
from driftset.jit.structs import struct

__all__ = [
    "Records",
    "grown",
    "hot",
    "kernel",
    "lowest_bit",
    "macro",
    "popcount",
    "prefetch",
    "struct",
    "subkernel",
]
