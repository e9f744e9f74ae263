"""How kernels are compiled. With `NUMBA_DISABLE_JIT=1` the same source runs as plain Python."""

from driftset.jit.arrays import Buffer, Records, extended, grown, new_buffer, reuse, unsigned
from driftset.jit.decorators import hot, kernel, macro, subkernel
from driftset.jit.instructions import has_feature, highest_bit, lowest_bit, popcount, prefetch
from driftset.jit.structs import struct

__all__ = [
    "Buffer",
    "Records",
    "extended",
    "grown",
    "has_feature",
    "highest_bit",
    "hot",
    "kernel",
    "lowest_bit",
    "macro",
    "new_buffer",
    "popcount",
    "prefetch",
    "reuse",
    "struct",
    "subkernel",
    "unsigned",
]
