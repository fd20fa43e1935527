"""Kernels that find where lines, tab-separated cells and CSV records lie."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from transforms.blocks.arrays import Bytes, Int64s, Out
from transforms.blocks.intrinsics import WORD, pointer_to, trailing_zeros
from transforms.blocks.kernels import inlined, kernel

IRREGULAR = -1
"""In place of the number of cells, for a CSV record whose quoting Arrow would misread."""

_TAB, _LF, _CR, _SPACE, _QUOTE = b'\t\n\r "'
_LANES = 32
_ROWS_AT_ONCE = 1 << 16


def scan_lines(data: Bytes, newline: int, cells: int) -> Int64s:
    """A column for each line that is not blank: where it starts, then where each cell ends.

    The last cell takes any further tabs. In a line with too few, the missing cells are empty and
    end where the line does.
    """
    return _scan(lambda at, found: _scan_lines(data, at, newline, found), cells + 1, len(data))[0]


def scan_csv(data: Bytes, newline: int, delimiter: int, final: bool) -> tuple[Int64s, int]:
    """A column for each record that is not blank: its start, the next line's, its number of cells.

    Also where the last whole record ends; that is the end of the data if it is `final`. A record
    with a quote that does not close properly ends with its first line.
    """
    return _scan(
        lambda at, found: _scan_csv(data, at, newline, delimiter, final, found), 3, len(data)
    )


def _scan(
    resume: Callable[[int, Int64s], tuple[int, int]], height: int, size: int
) -> tuple[Int64s, int]:
    parts, at = [], 0
    while True:
        found = np.empty((height, min(size + 1, _ROWS_AT_ONCE)), np.int64)
        count, at = resume(at, found)
        parts.append(found[:, :count])
        if count < found.shape[1]:
            return np.concatenate(parts, axis=1), at


@intrinsic
def _equal_lanes(_: Any, array: Any, index: Any, byte: Any) -> Any:
    """A bit for each of the _LANES bytes at `index`: whether it is `byte`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, lane = ir.VectorType(ir.IntType(8), _LANES), ir.IntType(32)
        address = pointer_to(context, builder, array, arguments[:2], vector, _LANES)
        one = builder.insert_element(
            vector(None), builder.trunc(arguments[2], vector.element), lane(0)
        )
        wanted = builder.shuffle_vector(one, one, ir.VectorType(lane, _LANES)(None))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
        return builder.zext(builder.bitcast(equal, ir.IntType(_LANES)), WORD)

    return types.uint64(array, types.int64, types.int64), generate


@inlined
def _find(data: Bytes, at: int, a: int, b: int, c: int) -> int:
    """Where the first of three bytes next occurs, or the end of the data."""
    while at + _LANES <= len(data):
        found = _equal_lanes(data, at, a) | _equal_lanes(data, at, b) | _equal_lanes(data, at, c)
        if found:
            return at + trailing_zeros(found)
        at += _LANES
    while at < len(data) and data[at] != a and data[at] != b and data[at] != c:
        at += 1
    return at


@inlined
def _after_bom(data: Bytes, at: int) -> int:
    """Files that were joined end to end have their byte order marks at the starts of lines."""
    if at + 2 < len(data) and data[at] == 0xEF and data[at + 1] == 0xBB and data[at + 2] == 0xBF:
        return at + 3
    return at


@inlined
def _is_blank(data: Bytes, at: int, end: int, a: int, b: int) -> bool:
    """Whether there is nothing but ASCII white space and the two given bytes."""
    while at < end and (
        data[at] == _SPACE or _TAB <= data[at] <= _CR or data[at] == a or data[at] == b
    ):
        at += 1
    return at == end


@kernel
def _scan_lines(data: Bytes, at: int, newline: int, found: Out[Int64s]) -> tuple[int, int]:
    count, cells = 0, len(found) - 1
    while at < len(data) and count < found.shape[1]:
        start = _after_bom(data, at)
        at, cell = start, 1
        while cell < cells:
            at = _find(data, at, _TAB, newline, newline)
            if at == len(data) or data[at] == newline:
                break
            found[cell, count] = at
            at, cell = at + 1, cell + 1
        end = _find(data, at, newline, newline, newline)
        at = end + 1
        while end > start and data[end - 1] == _CR:
            end -= 1
        found[0, count] = start
        for rest in range(cell, cells + 1):
            found[rest, count] = end
        if not _is_blank(data, start, end, newline, newline):
            count += 1
    return count, at


@inlined
def _after_quotes(data: Bytes, at: int, quote: int) -> int:
    """The position after the quote that closes a cell; past the end of the data if none does."""
    while True:
        at = _find(data, at + 1, quote, quote, quote) + 1
        if at >= len(data) or data[at] != quote:
            return at


@kernel
def _scan_csv(
    data: Bytes, done: int, newline: int, delimiter: int, final: bool, found: Out[Int64s]
) -> tuple[int, int]:
    count, size = 0, len(data)
    # Arrow ends a record at CR and at LF alike, so the other of the two needs watching as well.
    other = _LF + _CR - newline
    quote: Any = np.int64(_QUOTE)  # A literal would have the helpers compiled once more.
    while done < size and count < found.shape[1]:
        start = _after_bom(data, done)
        at, cells, regular = start, 1, True
        while True:
            first = at
            while at < size and data[at] == _SPACE and delimiter != _TAB:
                at += 1
            if at < size and data[at] == quote:
                regular &= at == first
                at = _after_quotes(data, at, quote)
                while at < size and data[at] == other:
                    at += 1
                    regular &= at == size or data[at] == other or data[at] == newline
                if at >= size and not final:
                    return count, done
                if at > size or (at < size and data[at] != delimiter and data[at] != newline):
                    at, regular = _find(data, start, newline, newline, newline), False
                    break
            else:
                at = _find(data, at, delimiter, newline, other)
                while at < size and data[at] == other:
                    regular &= at + 1 == size or data[at + 1] == other or data[at + 1] == newline
                    at = _find(data, at + 1, delimiter, newline, other)
            if at == size or data[at] == newline:
                break
            at, cells = at + 1, cells + 1
        if at == size and not final:
            break
        done = min(at + 1, size)
        found[0, count], found[1, count] = start, done
        found[2, count] = cells if regular else IRREGULAR
        # A lone "" is how an empty text is written when there is no other column.
        if not _is_blank(data, start, at, delimiter, _QUOTE if cells > 1 else delimiter):
            count += 1
    return count, done
