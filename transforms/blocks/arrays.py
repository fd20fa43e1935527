"""Array type names, and the few operations on offsets that every block needs."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Bools: TypeAlias = NDArray[np.bool_]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
UInt64s: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]

_Array = TypeVar("_Array")
Out: TypeAlias = Annotated[_Array, "written"]
"""Marks a kernel's parameter as an array that it writes to."""


def offsets_from(lengths: Numbers | Sequence[int]) -> Int64s:
    """[2, 0, 3] -> [0, 2, 2, 5]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def join_offsets(parts: Sequence[Int64s]) -> Int64s:
    """The offsets of several ragged arrays laid end to end."""
    return offsets_from(np.concatenate([np.zeros(0, np.int64), *map(np.diff, parts)]))


def runs_within(offsets: Int64s, limit: int) -> Iterator[tuple[int, int]]:
    """Cuts rows into (first, stop) runs of at most `limit` items; a longer row stands alone."""
    first, rows = 0, len(offsets) - 1
    while first < rows:
        # Not `np.searchsorted`, after which this thread would queue for the GIL.
        stop = max(bisect_right(offsets, offsets[first] + limit, first) - 1, first + 1)
        yield first, stop
        first = stop


def size_of(value: Any) -> int:
    """Roughly the bytes that a block, or a collection of blocks, holds. Never walks array data."""
    # With tuples of types, as `|` would build a union for each of a library user's elements.
    if isinstance(value, (str, bytes)):
        return len(value)
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, (tuple, list)):
        return sum(map(size_of, value))
    if hasattr(value, "__dataclass_fields__"):
        return sum(map(size_of, vars(value).values()))
    return 8
