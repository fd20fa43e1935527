"""Choosing each row's best cells."""

import numpy as np

from transforms.blocks.arrays import Bytes, Floats, Int32s, Int64s, Numbers, Out, offsets_from
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings

_SMALL_COUNTS = 7
_WORTH_SIFTING = 2
_BIN_BITS = 7
_BINS = 1 << _BIN_BITS


def best_cells(cells: Sparse, scores: Floats, names: Strings, limit: int) -> Sparse:
    """Each row's `limit` highest-scoring cells, best first; ties go by the column's name."""
    offsets = offsets_from(np.minimum(np.diff(cells.offsets), limit))
    chosen = np.empty(offsets[-1], np.int64)
    _choose(cells.offsets, scores, cells.columns, names.data, names.offsets, offsets, chosen)
    return Sparse(offsets, cells.columns.take(chosen), cells.values.take(chosen))


def contenders(cells: Sparse, of_neighbors: Numbers, limit: int) -> Sparse:
    """The cells less many that cannot be among a row's `limit` best by signed `llr`.

    Most cells have a small count, and are beaten by any with as high a count and a rarer neighbour.
    """
    if np.diff(cells.offsets).max(initial=0) <= _WORTH_SIFTING * limit:
        return cells
    offsets, kept = np.zeros_like(cells.offsets), np.empty(len(cells.columns), np.int64)
    tallies = np.empty((_SMALL_COUNTS + 1) * _BINS, np.int32)
    last_places = np.empty(_SMALL_COUNTS + 1, np.int64)
    # Read as integers, positive floats keep their order, on a nearly logarithmic scale.
    commonness = of_neighbors.astype(np.float64, copy=False).view(np.int64)
    source = (cells.offsets, cells.columns, cells.values, commonness, limit)
    _sift(*source, tallies, last_places, offsets, kept)
    kept = kept[: offsets[-1]]
    return Sparse(offsets, cells.columns.take(kept), cells.values.take(kept))


@inlined
def _tally(
    columns: Int32s, counts: Numbers, commonness: Int64s, tallies: Int32s, places: Int64s
) -> None:
    """Gives each cell of a row a place in `tallies`: by its count, then by a bin of commonness."""
    least = most = commonness[columns[0]]
    for cell in range(len(columns)):
        places[cell] = commonness[np.uint32(columns[cell])]
        least, most = min(least, places[cell]), max(most, places[cell])
    shift = 0
    while (most - least) >> shift >= _BINS:
        shift += 1
    for place in range(len(tallies)):
        tallies[place] = 0
    for cell in range(len(columns)):
        level = min(int(counts[cell]) - 1, _SMALL_COUNTS)
        place = level << _BIN_BITS | (places[cell] - least) >> shift
        places[cell] = place
        tallies[np.uint64(place)] += 1


@inlined
def _find_last_places(tallies: Int32s, limit: int, last_places: Int64s) -> None:
    """For each small count, the place by which `limit` cells have that count or a higher one."""
    last_places[_SMALL_COUNTS] = len(tallies) - 1
    for level in range(_SMALL_COUNTS - 1, -1, -1):
        seen, place = 0, level * _BINS - 1
        while seen < limit and place < last_places[level + 1] - _BINS:
            place += 1
            tallies[np.uint64(place)] += tallies[np.uint64(place + _BINS)]
            seen += tallies[np.uint64(place)]
        last_places[level] = place


@kernel
def _sift(
    offsets: Int64s,
    columns: Int32s,
    counts: Numbers,
    commonness: Int64s,
    limit: int,
    tallies: Out[Int32s],
    last_places: Out[Int64s],
    kept_offsets: Out[Int64s],
    kept: Out[Int64s],
) -> None:
    """Until a cell is judged, `kept` holds its place in `tallies`."""
    filled = 0
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        if stop - first > _WORTH_SIFTING * limit:
            _tally(columns[first:stop], counts[first:stop], commonness, tallies, kept[first:stop])
            _find_last_places(tallies, limit, last_places)
            for cell in range(np.uint64(first), np.uint64(stop)):
                place = kept[cell]
                kept[np.uint64(filled)] = cell
                filled += place <= last_places[np.uint64(place >> _BIN_BITS)]
        else:
            for cell in range(first, stop):
                kept[np.uint64(filled)] = cell
                filled += 1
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
