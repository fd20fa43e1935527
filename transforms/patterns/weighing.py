"""Estimating the memory that a Python value holds."""

import sys
from typing import Any

_ATOMS = frozenset({int, float, bool, str, bytes, type(None)})
# Deep enough for any accumulator; the limit is what ends a walk through a cycle.
_DEEPEST = 6


def weigh(value: Any, depth: int = 0) -> int:
    """Bytes held by `value` and what it refers to. An `nbytes` attribute is taken at its word."""
    size = sys.getsizeof(value, 0)
    if type(value) in _ATOMS or depth == _DEEPEST:
        return size
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, dict):
        parts: Any = (*value, *value.values())
    elif isinstance(value, tuple | list | set | frozenset):
        parts = value
    else:
        parts = getattr(value, "__dict__", {}).values()
    return size + sum(weigh(part, depth + 1) for part in parts)
