"""Kernels over ragged arrays: flat values, with row i at values[offsets[i]:offsets[i + 1]]."""

from collections.abc import Sequence

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Numbers, Out, offsets_from
from transforms.blocks.intrinsics import copy_bytes, prefetch
from transforms.blocks.kernels import kernel


def group_offsets(groups: Int32s, count: int) -> Int64s:
    """Where each group would start if they were sorted. `np.bincount` would hold the GIL."""
    offsets = np.zeros(count + 1, np.int64)
    if not _count_groups(groups, offsets):
        raise IndexError(f"Not all of the groups are among the {count} that there are.")
    return offsets


@kernel
def _count_groups(groups: Int32s, offsets: Out[Int64s]) -> bool:
    for group in groups:
        if not 0 <= group < len(offsets) - 1:
            return False
        offsets[group + 1] += 1
    for group in range(1, len(offsets)):
        offsets[group] += offsets[group - 1]
    return True


def group_order(groups: Numbers, count: int) -> tuple[Int32s, Int64s]:
    """A stable counting sort: the indices in order of their group, and each group's offsets."""
    groups = groups.astype(np.int32, copy=False)
    offsets = group_offsets(groups, count)
    order = np.empty(len(groups), np.int32)
    _place_in_groups(groups, offsets.copy(), order)
    return order, offsets


@kernel
def _place_in_groups(groups: Int32s, cursors: Out[Int64s], order: Out[Int32s]) -> None:
    for index in range(len(groups)):
        order[cursors[groups[index]]] = index
        cursors[groups[index]] += 1


def row_of_each(offsets: Int64s) -> Int32s:
    """[0, 2, 2, 3] -> [0, 0, 2]. `np.repeat` would hold the GIL."""
    rows = np.empty(offsets[-1] - offsets[0], np.int32)
    _fill_rows(offsets, rows)
    return rows


@kernel
def _fill_rows(offsets: Int64s, rows: Out[Int32s]) -> None:
    first = offsets[0]
    for row in range(len(offsets) - 1):
        for index in range(np.uint64(offsets[row] - first), np.uint64(offsets[row + 1] - first)):
            rows[index] = row


def take_spans(starts: Int64s, ends: Int64s, *arrays: Numbers) -> tuple[Int64s, list[Numbers]]:
    """Copies the same spans out of each array, end to end. Returns the new offsets and arrays."""
    return _copied(starts, offsets_from(ends - starts), arrays)


def take_rows(offsets: Int64s, rows: Numbers, *arrays: Numbers) -> tuple[Int64s, list[Numbers]]:
    """Copies the given rows out of ragged arrays that share their offsets."""
    starts, new_offsets = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    if not _locate_rows(offsets, np.ascontiguousarray(rows), starts, new_offsets):
        raise IndexError(f"Not all of the rows are among the {len(offsets) - 1} that there are.")
    return _copied(starts, new_offsets, arrays)


def _copied(
    starts: Int64s, offsets: Int64s, arrays: Sequence[Numbers]
) -> tuple[Int64s, list[Numbers]]:
    taken = [np.empty(offsets[-1], array.dtype) for array in arrays]
    for array, target in zip(arrays, taken, strict=True):
        # As bytes, so that one compiled loop serves every element type.
        _copy_spans(array.view(np.uint8), array.itemsize, starts, offsets, target.view(np.uint8))
    return offsets, taken


@kernel
def _locate_rows(
    offsets: Int64s, rows: Numbers, starts: Out[Int64s], new_offsets: Out[Int64s]
) -> bool:
    new_offsets[0] = length = 0
    for index in range(len(rows)):
        row = rows[index]
        if not 0 <= row < len(offsets) - 1:
            return False
        starts[index] = offsets[row]
        length += offsets[row + 1] - offsets[row]
        new_offsets[index + 1] = length
    return True


@kernel
def _copy_spans(
    source: Bytes, width: int, starts: Int64s, offsets: Int64s, target: Out[Bytes]
) -> None:
    for span in range(len(starts)):
        if span + 8 < len(starts):
            prefetch(source, starts[span + 8] * width)
        length = (offsets[span + 1] - offsets[span]) * width
        copy_bytes(source, starts[span] * width, target, offsets[span] * width, length)
