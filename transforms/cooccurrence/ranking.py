"""Choosing each row's best cells."""

import numpy as np

from transforms.blocks.arrays import Bytes, Floats, Int32s, Int64s, Out, offsets_from
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings


def best_cells(cells: Sparse, scores: Floats, names: Strings, limit: int) -> Sparse:
    """Each row's `limit` highest-scoring cells, best first; ties go by the column's name."""
    offsets = offsets_from(np.minimum(np.diff(cells.offsets), limit))
    chosen = np.empty(offsets[-1], np.int64)
    _choose(cells.offsets, scores, cells.columns, names.data, names.offsets, offsets, chosen)
    return Sparse(offsets, cells.columns.take(chosen), cells.values.take(chosen))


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
