"""Compiling loops with Numba.

Kernels release the GIL unless brief. They allocate nothing and check no bounds, so their callers
size the outputs, and whoever reads data from outside validates it.
"""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting in inner loops, and less to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compiles `function` on first use. Arrays are read-only unless annotated `Out[...]`."""
    return _compiled(function, _OPTIONS)


def brief_kernel(function: _Function) -> _Function:
    """A kernel that keeps the GIL, as it is done sooner than it would get it back."""
    return _compiled(function, _OPTIONS | {"nogil": False})


def _compiled(function: _Function, options: dict[str, Any]) -> _Function:
    try:
        compiled = numba.njit(cache=True, **options)(function)
        compiled._cache.load_overload = functools.partial(_load_cached, compiled._cache)
        # Numba's own stamp would miss a change to a helper in another file. It will do in a zip.
        with contextlib.suppress(OSError):
            compiled._cache._cache_file._source_stamp = _source_stamp(function.__module__)
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        compiled = numba.njit(**options)(function)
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

    # By this attribute, Numba lets another kernel call this one.
    call._numba_type_ = compiled._numba_type_  # type: ignore[attr-defined]
    return cast(_Function, call)


def inlined(function: _Function) -> _Function:
    """Compiles a helper that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@functools.cache
def _source_stamp(name: str) -> int:
    """A hash of a module's source, and of the package's modules whose functions it imports."""
    module, package = sys.modules[name], name.partition(".")[0] + "."
    origins = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in vars(module).values()
        if not inspect.isclass(value)
    }
    imported = sorted(o for o in origins if o and o.startswith(package) and o != name)
    source = Path(inspect.getfile(module)).read_bytes()
    return xxhash.xxh3_64_intdigest(source + repr([*map(_source_stamp, imported)]).encode())


def _load_cached(cache: Any, signature: Any, context: Any) -> Any:
    # Numba's own method first imports its whole compiler, and SciPy, and builds its runtime. That
    # is a fifth of a small job's time, and code that does not use the runtime needs none of it.
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def _read_only(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        argument = argument.view()
        argument.setflags(write=False)
    return argument
