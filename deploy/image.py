"""The image's entry point, which picks the best kernels that this processor can run.

Numba reuses compiled kernels only for the same target, so the image holds one set for each level of
x86-64. `image.py --build` compiles them, also for levels that the building machine lacks.
"""

import os
import pickle
import subprocess
import sys
from importlib import import_module

from llvmlite import binding

BASELINE = "x86-64-v2"
_V3 = {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
LEVELS = [("x86-64-v4", _V4 | {"avx512vpopcntdq"}), ("x86-64-v4", _V4), ("x86-64-v3", _V3)]
"""The best first, each with the features that it needs."""


def variables(name: str, features: set[str]) -> dict[str, str]:
    listed = ",".join(f"+{feature}" for feature in sorted(features))
    return {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": listed}


def best_level(features: dict[str, bool]) -> dict[str, str]:
    """The variables to set, if any level above the baseline will run."""
    for name, needed in LEVELS:
        if all(map(features.get, needed)):
            return variables(name, needed)
    return {}


def build() -> None:
    """Run every kernel at the baseline, and compile the others from the signatures that it had."""
    from numba.extending import is_jitted

    from driftset.compilation import PARTS, Compilation, compile_kernels

    Compilation(list(PARTS))
    compile_kernels()
    signatures = [
        (module.__name__, name, signature)
        for module in list(sys.modules.values())
        if module and module.__name__.startswith("driftset.")
        for name, value in vars(module).items()
        if is_jitted(value) and value.stats.cache_path and value.__module__ == module.__name__
        for signature in value.signatures
    ]
    for level in LEVELS if os.environ.get("NUMBA_CPU_NAME") == BASELINE else ():
        command, environment = [sys.executable, __file__, "--level"], os.environ | variables(*level)
        subprocess.run(command, env=environment, input=pickle.dumps(signatures), check=True)


def main() -> None:
    if sys.argv[1:] == ["--build"]:
        build()
    elif sys.argv[1:] == ["--level"]:
        for module, name, signature in pickle.load(sys.stdin.buffer):
            getattr(import_module(module), name).compile(signature)
    else:
        if os.environ.get("NUMBA_CPU_NAME") == BASELINE:  # neither Arm nor a user's own choice
            os.environ.update(best_level(binding.get_host_cpu_features()))
        os.execvp("driftset", ["driftset", *sys.argv[1:]])


if __name__ == "__main__":
    main()
