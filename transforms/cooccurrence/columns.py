"""Rearranging the columns of sparse rows."""

from collections.abc import Iterator

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, Out
from transforms.blocks.counts import CountTable
from transforms.blocks.kernels import kernel
from transforms.blocks.sparse import Sparse


def compact_columns(cells: Sparse, width: int) -> tuple[Int32s, Sparse]:
    """The columns in use, in ascending order, and the same cells numbered by those."""
    new_numbers = np.zeros(width, np.int32)
    used = np.empty(min(width, len(cells.columns)) + 1, np.int32)
    columns = np.empty_like(cells.columns)
    count = _compact(cells.columns, new_numbers, used, columns)
    return used[:count], Sparse(cells.offsets, columns, cells.values)


def compact_table(table: CountTable) -> CountTable:
    """Without the names of rows and columns that have no cells."""
    rows, cells = filled_rows(table.cells)
    used, cells = compact_columns(cells, len(table.columns))
    return CountTable(table.terms.take(rows), table.columns.take(used), cells)


def split_columns(cells: Sparse, buckets: Int32s, count: int) -> Iterator[tuple[int, Sparse]]:
    """For each bucket that has cells, all the rows with only those; column j is in `buckets[j]`."""
    rows = len(cells)
    offsets = np.zeros(count * rows + 1, np.int64)
    _measure_buckets(cells.offsets, cells.columns, buckets, offsets)
    np.cumsum(offsets, out=offsets)
    split = Sparse(offsets, np.empty_like(cells.columns), np.empty_like(cells.values))
    cursors = offsets[::rows].copy()
    _fill_buckets(cells.columns, cells.values, buckets, cursors, split.columns, split.values)
    for bucket in np.flatnonzero(np.diff(offsets[::rows])).tolist():
        yield bucket, split.slice(bucket * rows, (bucket + 1) * rows)


def filled_rows(cells: Sparse) -> tuple[Int64s, Sparse]:
    """The rows that have cells, and the matrix of only those."""
    rows = np.flatnonzero(np.diff(cells.offsets))
    return rows, Sparse(cells.offsets[np.append(rows, len(cells))], cells.columns, cells.values)


@kernel
def _compact(
    columns: Int32s, new_numbers: Out[Int32s], used: Out[Int32s], new_columns: Out[Int32s]
) -> int:
    for cell in range(len(columns)):
        new_numbers[np.uint32(columns[cell])] = 1
    count = 0
    for column in range(len(new_numbers)):
        used[np.uint64(count)] = column
        is_used = new_numbers[column]
        new_numbers[column] = count
        count += is_used
    for cell in range(len(columns)):
        new_columns[cell] = new_numbers[np.uint32(columns[cell])]
    return count


@kernel
def _measure_buckets(offsets: Int64s, columns: Int32s, buckets: Int32s, sizes: Out[Int64s]) -> None:
    rows = len(offsets) - 1
    for row in range(rows):
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            sizes[np.uint64(buckets[np.uint32(columns[cell])] * rows + row + 1)] += 1


@kernel
def _fill_buckets(
    columns: Int32s,
    values: Numbers,
    buckets: Int32s,
    cursors: Out[Int64s],
    new_columns: Out[Int32s],
    new_values: Out[Numbers],
) -> None:
    for cell in range(len(columns)):
        bucket = np.uint32(buckets[np.uint32(columns[cell])])
        target = np.uint64(cursors[bucket])
        cursors[bucket] += 1
        new_columns[target], new_values[target] = columns[cell], values[cell]
