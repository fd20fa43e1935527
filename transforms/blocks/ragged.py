"""Kernels over ragged arrays: flat values, with row i at values[offsets[i]:offsets[i + 1]]."""

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Numbers, Out, offsets_from
from transforms.blocks.intrinsics import copy_bytes, prefetch
from transforms.blocks.kernels import kernel


def group_order(groups: Numbers, count: int) -> tuple[Int32s, Int64s]:
    """A stable counting sort: the indices in order of their group, and each group's offsets."""
    groups = groups.astype(np.int32, copy=False)
    offsets = offsets_from(np.bincount(groups, minlength=count))
    order = np.empty(len(groups), np.int32)
    _place_in_groups(groups, offsets.copy(), order)
    return order, offsets


@kernel
def _place_in_groups(groups: Int32s, cursors: Out[Int64s], order: Out[Int32s]) -> None:
    for index in range(len(groups)):
        order[cursors[groups[index]]] = index
        cursors[groups[index]] += 1


def take_spans(starts: Int64s, ends: Int64s, *arrays: Numbers) -> tuple[Int64s, list[Numbers]]:
    """Copies the same spans out of each array, end to end. Returns the new offsets and arrays."""
    offsets = offsets_from(ends - starts)
    taken = [np.empty(offsets[-1], array.dtype) for array in arrays]
    for array, target in zip(arrays, taken, strict=True):
        # As bytes, so that one compiled loop serves every element type.
        _copy_spans(array.view(np.uint8), array.itemsize, starts, ends, target.view(np.uint8))
    return offsets, taken


def take_rows(offsets: Int64s, rows: Numbers, *arrays: Numbers) -> tuple[Int64s, list[Numbers]]:
    """Copies the given rows out of ragged arrays that share their offsets."""
    return take_spans(offsets[:-1].take(rows), offsets[1:].take(rows), *arrays)


@kernel
def _copy_spans(
    source: Bytes, width: int, starts: Int64s, ends: Int64s, target: Out[Bytes]
) -> None:
    written = 0
    for span in range(len(starts)):
        if span + 8 < len(starts):
            prefetch(source, starts[span + 8] * width)
        length = (ends[span] - starts[span]) * width
        copy_bytes(source, starts[span] * width, target, written, length)
        written += length
