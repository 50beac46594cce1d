"""Numba decorators for the hot loops, with machine code kept in decifra's own cache.

Numba's disk cache raises on a damaged file or a read-only home directory, and does not notice a
change in a function called from another file. This one is checksummed and follows the imports.

Compiled code runs without the GIL and without reference counts, so it cannot allocate arrays:
the caller passes every buffer. With `NUMBA_DISABLE_JIT=1` the functions run as plain Python.
"""

import inspect
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import caching, compiler, serialize

from decifra import cache
lazy from decifra.build_progress import report_build

IS_JIT_DISABLED = bool(numba.config.DISABLE_JIT)

# Casts in compiled code. An unsigned index skips Numba's test for negative indices.
signed: Callable[[Any], int] = cast(Any, int if IS_JIT_DISABLED else np.int64)
unsigned: Callable[[Any], int] = cast(Any, int if IS_JIT_DISABLED else np.uint64)

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# Lets LLVM reorder floating-point sums, which it must do to vectorize a reduction.
_REASSOCIATION_FLAGS = {"reassoc", "nsz", "nnan", "arcp"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    if IS_JIT_DISABLED:
        return function
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    # Numba calls this only if the cache has no entry.
    dispatcher._compiler.compile = report_build("compiling")(dispatcher._compiler.compile)
    return cast(Function, dispatcher)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile_callee(function)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function of an inner loop into its callers."""
    return _compile_callee(function, forceinline=True)


def reduction[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inline`, for a floating-point sum or minimum that may be evaluated in any order."""
    return _compile_callee(function, forceinline=True, fastmath=_REASSOCIATION_FLAGS)


def intrinsic(
    fallback: Callable[..., Any],
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Define a function in LLVM instructions; see `numba.extending.intrinsic`.

    `fallback` is the same function in Python, which is used when the JIT is disabled.
    """
    return (lambda _definition: fallback) if IS_JIT_DISABLED else numba.extending.intrinsic


def _compile_callee[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile `function` once, where Numba would for each literal and each integer width."""
    if IS_JIT_DISABLED:
        return function
    dispatcher = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    get_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda argument_types, keyword_types: get_template(
        [*map(_widen_type, argument_types)], keyword_types
    )
    return cast(Function, dispatcher)


def _widen_type(argument_type: Any) -> Any:
    argument_type = numba.types.unliteral(argument_type)
    return numba.int64 if argument_type == numba.int32 else argument_type


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        data = cache.load_entry(*self._identify_entry(signature, context.codegen()))
        return data and compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, result: Any) -> None:
        data = serialize.dumps(result._reduce())
        cache.save_entry(*self._identify_entry(signature, result.codegen), data)

    def _identify_entry(self, signature: Any, codegen: Any) -> tuple[str, str]:
        """Return the name and the cache key of the machine code for `signature`."""
        function, bounds_check = self._function, os.environ.get("NUMBA_BOUNDSCHECK")
        versions = sys.version, numba.__version__
        target = repr((signature, codegen.magic_tuple(), versions, bounds_check))
        name = f"{function.__module__}.{function.__name__}-{zlib.crc32(target.encode()):08x}"
        return f"kernels/{name}", target + cache.compute_source_key(inspect.getfile(function))
