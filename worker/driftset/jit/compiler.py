"""Two ways to spare Numba repeated work. Neither changes what a function means."""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.types.misc import unliteral


def widen_arguments(dispatcher: Any) -> Any:
    """Compile a function once, and not again for each constant and each width of integer."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: resolve(tuple(map(_widened, args)), named)
    return dispatcher


def _widened(kind: Any) -> Any:
    kind = unliteral(kind)
    return types.int64 if kind in (types.int32, types.uint32) else kind


class CalleeCompiler(compiler.Compiler):  # type: ignore[misc]
    """Stops at LLVM's IR, as only the copy that is linked into a kernel ever runs.

    Numba would optimise it and make machine code of it at each level of calls.
    """

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _IROnly(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _IROnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
