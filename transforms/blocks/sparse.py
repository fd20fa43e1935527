"""A sparse matrix stored by rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, Out, join_offsets
from transforms.blocks.kernels import kernel
from transforms.blocks.ragged import group_offsets, take_rows

ONES = np.zeros(0, np.int64)
"""Stands for the values of a matrix whose every entry is 1, in `sum_rows`."""


@dataclass(frozen=True, eq=False)
class Sparse:
    """Row i has `values[j]` at `columns[j]`, for j from offsets[i] to offsets[i + 1], unsorted."""

    offsets: Int64s
    columns: Int32s
    values: Numbers

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.columns.nbytes + self.values.nbytes

    @classmethod
    def concat(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The rows of one or more matrices, one below the other."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            join_offsets([part.offsets for part in parts]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def take(self, rows: Numbers) -> "Sparse":
        offsets, (columns, values) = take_rows(self.offsets, rows, self.columns, self.values)
        return Sparse(offsets, columns, values)

    def slice(self, first: int, stop: int) -> "Sparse":
        offsets = self.offsets[first : stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return Sparse(offsets - offsets[0], self.columns[cells], self.values[cells])

    def row_sums(self) -> Numbers:
        sums = np.zeros(len(self), self.values.dtype)
        filled = np.flatnonzero(np.diff(self.offsets))
        sums[filled] = np.add.reduceat(self.values, self.offsets[filled])
        return sums

    def column_sums(self, width: int) -> Numbers:
        sums = np.zeros(width, self.values.dtype)
        add_at(sums, self.columns, self.values)
        return sums

    def transposed(self, width: int) -> "Sparse":
        """The transpose, with each row's columns in ascending order."""
        offsets = group_offsets(self.columns, width)
        columns, values = np.empty_like(self.columns), np.empty_like(self.values)
        _transpose(self.offsets, self.columns, self.values, offsets.copy(), columns, values)
        return Sparse(offsets, columns, values)


def sum_rows(rows: Sparse, members: Int32s, groups: Int64s, width: int) -> Sparse:
    """Adds rows up: row g of the result is the sum of rows `members[groups[g]:groups[g + 1]]`.

    Values must be positive, or ONES. A column may repeat within a row; in the result none does.
    """
    cells = int(np.diff(rows.offsets).take(members).sum())
    capacity = min(cells, (len(groups) - 1) * width) + 1
    offsets = np.zeros(len(groups), np.int64)
    columns, values = np.empty(capacity, np.int32), np.empty(capacity, rows.values.dtype)
    source = (rows.offsets, rows.columns, rows.values)
    _sum_rows(*source, members, groups, np.zeros(width, values.dtype), offsets, columns, values)
    return Sparse(offsets, columns[: offsets[-1]], values[: offsets[-1]])


def bags(occurrences: Sparse, width: int) -> Sparse:
    """Each row with its repeats added up: distinct columns and their counts."""
    rows = len(occurrences)
    return sum_rows(occurrences, np.arange(rows, dtype=np.int32), np.arange(rows + 1), width)


@kernel
def add_at(sums: Out[Numbers], places: Int32s, values: Numbers) -> None:
    """`np.add.at`, without the GIL. `values` may be ONES."""
    for index in range(len(places)):
        sums[np.uint32(places[index])] += values[index] if len(values) else 1


@kernel
def _sum_rows(
    offsets: Int64s,
    columns: Int32s,
    values: Numbers,
    members: Int32s,
    groups: Int64s,
    sums: Out[Numbers],
    summed_offsets: Out[Int64s],
    summed_columns: Out[Int32s],
    summed_values: Out[Numbers],
) -> None:
    filled = 0
    for group in range(len(groups) - 1):
        first, rows = filled, members[groups[group] : groups[group + 1]]
        cells = 0
        for row in rows:
            cells += offsets[row + 1] - offsets[row]
        # A column is always written, and kept only when new: a branch would be a coin toss. With
        # many cells it is cheaper still to look for the columns afterwards.
        sweeps = 2 * cells > len(sums)
        for row in rows:
            for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                column = np.uint32(columns[cell])
                if not sweeps:
                    summed_columns[np.uint64(filled)] = column
                    filled += sums[column] == 0
                sums[column] += values[cell] if len(values) else 1
        if sweeps:
            for swept in range(len(sums)):
                summed_columns[np.uint64(filled)] = swept
                filled += sums[swept] != 0
        for cell in range(np.uint64(first), np.uint64(filled)):
            column = np.uint32(summed_columns[cell])
            summed_values[cell] = sums[column]
            sums[column] = 0
        summed_offsets[group + 1] = filled


@kernel
def _transpose(
    offsets: Int64s,
    columns: Int32s,
    values: Numbers,
    cursors: Out[Int64s],
    new_columns: Out[Int32s],
    new_values: Out[Numbers],
) -> None:
    for row in range(len(offsets) - 1):
        for cell in range(offsets[row], offsets[row + 1]):
            target = cursors[columns[cell]]
            cursors[columns[cell]] = target + 1
            new_columns[target] = row
            new_values[target] = values[cell]
