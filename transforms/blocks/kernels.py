"""Compiling loops with Numba.

Kernels release the GIL, allocate nothing and check no bounds, so their callers size the outputs
and whoever reads data from outside validates it. Numba's disk cache notices changes to a kernel's
own file only: keep a kernel and its `inlined` helpers in one file.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting in inner loops, and less to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compiles `function` on first use. Arrays are read-only unless annotated `Out[...]`."""
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
        compiled._cache.load_overload = functools.partial(_load_cached, compiled._cache)
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        compiled = numba.njit(**_OPTIONS)(function)
    written = [
        hasattr(parameter.annotation, "__metadata__")
        for parameter in inspect.signature(function).parameters.values()
    ]

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        # Numba would otherwise compile once for each mix of writable and read-only inputs.
        return compiled(
            *[a if out else _read_only(a) for a, out in zip(arguments, written, strict=True)]
        )

    return cast(_Function, call)


def inlined(function: _Function) -> _Function:
    """Compiles a helper that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def _load_cached(cache: Any, signature: Any, context: Any) -> Any:
    # Numba's own method first imports its whole compiler, and SciPy, and builds its runtime. That
    # is a fifth of a small job's time, and code that does not use the runtime needs none of it.
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def _read_only(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        argument = argument.view()
        argument.flags.writeable = False
    return argument
