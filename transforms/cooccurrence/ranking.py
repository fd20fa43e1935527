"""Choosing each row's best cells."""

import numpy as np

from transforms.blocks.arrays import Bytes, Floats, Int32s, Int64s, Numbers, Out, offsets_from
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings

_SMALL_COUNTS = 4
_WORTH_SIFTING = 8


def best_cells(cells: Sparse, scores: Floats, names: Strings, limit: int) -> Sparse:
    """Each row's `limit` highest-scoring cells, best first; ties go by the column's name."""
    offsets = offsets_from(np.minimum(np.diff(cells.offsets), limit))
    chosen = np.empty(offsets[-1], np.int64)
    _choose(cells.offsets, scores, cells.columns, names.data, names.offsets, offsets, chosen)
    return Sparse(offsets, cells.columns.take(chosen), cells.values.take(chosen))


def contenders(cells: Sparse, of_neighbors: Numbers, limit: int) -> Sparse:
    """The cells less many that cannot be among a row's `limit` best by signed `llr`.

    Most cells have a small count, and among equal counts the rarer neighbour scores higher.
    """
    if np.diff(cells.offsets).max(initial=0) <= _WORTH_SIFTING * limit:
        return cells
    offsets, kept = np.zeros_like(cells.offsets), np.empty(len(cells.columns), np.int64)
    rarest = np.empty((_SMALL_COUNTS, limit))
    _sift(cells.offsets, cells.columns, cells.values, of_neighbors, rarest, offsets, kept)
    kept = kept[: offsets[-1]]
    return Sparse(offsets, cells.columns.take(kept), cells.values.take(kept))


@inlined
def _replace_greatest(heap: Floats, number: float) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap):
            child += heap[child + 1] > heap[child]
        if heap[child] <= number:
            break
        heap[at], at = heap[child], child
    heap[at] = number


@kernel
def _sift(
    offsets: Int64s,
    columns: Int32s,
    counts: Numbers,
    of_neighbors: Numbers,
    rarest: Out[Floats],
    kept_offsets: Out[Int64s],
    kept: Out[Int64s],
) -> None:
    """For each small count, `rarest` is a heap of a row's least n_b, with the greatest on top."""
    filled, limit = 0, rarest.shape[1]
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        is_long = stop - first > _WORTH_SIFTING * limit
        for heap in range(_SMALL_COUNTS * is_long):
            for place in range(limit):
                rarest[heap, place] = np.inf
        # Backwards, since the longest rows list their commonest neighbours first.
        for cell in range(stop - 1, first - 1 if is_long else stop - 1, -1):
            heap, n_b = int(counts[cell]) - 1, of_neighbors[np.uint32(columns[cell])]
            if heap < _SMALL_COUNTS and n_b < rarest[heap, 0]:
                _replace_greatest(rarest[heap], n_b)
        for cell in range(first, stop):
            heap, n_b = int(counts[cell]) - 1, of_neighbors[np.uint32(columns[cell])]
            is_rare = n_b <= rarest[min(heap, _SMALL_COUNTS - 1), 0]
            kept[np.uint64(filled)] = cell
            filled += is_rare | (heap >= _SMALL_COUNTS) | (not is_long)
        kept_offsets[row + 1] = filled


@inlined
def _is_worse(
    cell: int, other: int, scores: Floats, columns: Int32s, text: Bytes, names: Int64s
) -> bool:
    if scores[cell] != scores[other]:
        return scores[cell] < scores[other]
    start, other_start = names[columns[cell]], names[columns[other]]
    length, other_length = names[columns[cell] + 1] - start, names[columns[other] + 1] - other_start
    for index in range(min(length, other_length)):
        if text[start + index] != text[other_start + index]:
            return text[start + index] > text[other_start + index]
    return length > other_length


@inlined
def _sink(
    heap: Int64s,
    size: int,
    at: int,
    cell: int,
    scores: Floats,
    columns: Int32s,
    text: Bytes,
    names: Int64s,
) -> None:
    """Puts `cell` at or below `at`, in a heap with the worst on top."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += _is_worse(heap[child + 1], heap[child], scores, columns, text, names)
        if not _is_worse(heap[child], cell, scores, columns, text, names):
            break
        heap[at], at = heap[child], child
    heap[at] = cell


@kernel
def _choose(
    offsets: Int64s,
    scores: Floats,
    columns: Int32s,
    text: Bytes,
    names: Int64s,
    chosen_offsets: Int64s,
    chosen: Out[Int64s],
) -> None:
    for row in range(len(offsets) - 1):
        heap = chosen[chosen_offsets[row] : chosen_offsets[row + 1]]
        size, first = len(heap), offsets[row]
        for at in range(size - 1, -1, -1):
            _sink(heap, size, at, first + at, scores, columns, text, names)
        for cell in range(first + size, offsets[row + 1]):
            if _is_worse(heap[0], cell, scores, columns, text, names):
                _sink(heap, size, 0, cell, scores, columns, text, names)
        for last in range(size - 1, 0, -1):
            cell, heap[last] = heap[last], heap[0]
            _sink(heap, last, 0, cell, scores, columns, text, names)
