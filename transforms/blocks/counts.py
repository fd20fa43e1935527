"""Counts keyed by two strings, such as a term and a label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from transforms.blocks.arrays import Numbers
from transforms.blocks.dictionary import Dictionary, rows_by_partition
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse, sum_rows
from transforms.blocks.strings import Strings


@dataclass(frozen=True, eq=False)
class CountTable:
    """Row i of `cells` belongs to `terms[i]`, column j to `columns[j]`. Counts are positive."""

    terms: Strings
    columns: Strings
    cells: Sparse

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def nbytes(self) -> int:
        return self.terms.nbytes + self.columns.nbytes + self.cells.nbytes

    @property
    def total(self) -> int | float:
        return self.cells.values.sum().item()

    @classmethod
    def empty(cls) -> "CountTable":
        cells = Sparse(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64))
        return cls(Strings.of([]), Strings.of([]), cells)

    @classmethod
    def sum(cls, tables: Sequence["CountTable"]) -> "CountTable":
        """Adds tables up by term and column, also where one table repeats either."""
        if not tables:
            return cls.empty()
        terms, columns = Dictionary.for_union([*map(len, tables)]), Dictionary()
        rows = np.concatenate([terms.add(table.terms) for table in tables])
        renumbered = [
            Sparse(t.cells.offsets, columns.add(t.columns).take(t.cells.columns), t.cells.values)
            for t in tables
        ]
        cells = sum_rows(Sparse.concat(renumbered), *group_order(rows, len(terms)), len(columns))
        return cls(terms.strings, columns.strings, cells)

    def take(self, rows: Numbers) -> "CountTable":
        return CountTable(self.terms.take(rows), self.columns, self.cells.take(rows))

    def split(self, partitions: int) -> Iterator[tuple[int, "CountTable"]]:
        """The rows of each partition that owns any."""
        for partition, rows in rows_by_partition(self.terms, partitions):
            yield partition, self.take(rows)
