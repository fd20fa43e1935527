"""Tables of numbers by term: how they add up, are pruned, and are gathered in one place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.blocks.arrays import Bools, Int32s, Int64s, Numbers, Out
from transforms.blocks.dictionary import Dictionary, sortable_prefixes
from transforms.blocks.kernels import kernel
from transforms.blocks.ledger import Audited
from transforms.blocks.parcels import pack
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.patterns.block_sums import SumBlocks


@dataclass(frozen=True, eq=False)
class TermCounts:
    """`counts[k, i]` is the k-th number of `terms[i]`. Terms are ranked by the first of them."""

    terms: Strings
    counts: Numbers

    def __len__(self) -> int:
        return len(self.terms)

    @classmethod
    def of(cls, terms: Strings, ids: Int32s) -> "TermCounts":
        """How often each term's id occurs."""
        counts = np.zeros((1, len(terms)), np.int64)
        _count_ids(ids, counts[0])
        return cls(terms, counts)

    @classmethod
    def sum(cls, tables: Sequence["TermCounts"]) -> "TermCounts":
        """Adds up one or more tables by term."""
        terms = Dictionary(max(map(len, tables)))
        ids = [terms.add(table.terms) for table in tables]
        dtype = np.result_type(*{table.counts.dtype for table in tables})
        sums = np.zeros((len(tables[0].counts), len(terms)), dtype)
        for table, rows in zip(tables, ids, strict=True):
            for target, counts in zip(sums, table.counts, strict=True):
                np.add.at(target, rows, counts)
        return cls(terms.strings, sums)

    @classmethod
    def concat(cls, tables: Sequence["TermCounts"]) -> "TermCounts":
        """One or more tables that share no term, as one."""
        terms = Strings.concat([table.terms for table in tables])
        return cls(terms, np.concatenate([table.counts for table in tables], axis=1))

    def take(self, rows: Numbers) -> "TermCounts":
        return TermCounts(self.terms.take(rows), self.counts.take(rows, axis=1))

    def where(self, keep: Bools) -> "TermCounts":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def at_least(self, count: int) -> "TermCounts":
        return self.where(self.counts[0] >= count)

    def ranked(self, limit: int | None = None) -> "TermCounts":
        """The `limit` commonest terms, commonest first; ties in code-point order."""
        order = code_point_order(self.terms)
        return self.take(order[np.argsort(-self.counts[0, order], kind="stable")[:limit]])


@kernel
def _count_ids(ids: Int32s, counts: Out[Int64s]) -> None:
    for index in range(len(ids)):
        counts[np.uint32(ids[index])] += 1


def code_point_order(terms: Strings) -> Int32s:
    """Sorts by the first eight bytes as numbers, and compares strings only where those tie."""
    import pyarrow.compute as pc  # Slow to import.

    prefixes = sortable_prefixes(terms)
    order = np.argsort(prefixes).astype(np.int32)
    prefixes = prefixes.take(order)
    same = prefixes[1:] == prefixes[:-1]
    places = np.flatnonzero(np.append(same, False) | np.append(False, same))
    tied = order.take(places)
    order[places] = tied.take(pc.sort_indices(terms.take(tied).to_arrow()).to_numpy())
    return order


@dataclass(eq=False)
class GatherTerms(Composite):
    """(partition, TermCounts) -> Audited: one packed TermCounts, or none if there is no input.

    It holds, in no order, the `limit` commonest of the terms that occur `min_count` times.
    """

    name: str
    scratch: str | None = None
    min_count: int = 0
    limit: int | None = None

    def expand(self, partitions: beam.PCollection) -> Audited:
        gathered = (
            partitions
            | "Prune" >> flat_map(_pruned, self.min_count, self.limit, keyed=True)
            | "Gather" >> SumBlocks(self.name, _Commonest(self.limit), self.scratch)
        )
        return Audited(
            gathered.output | "Pack" >> flat_map(_packed, self.scratch), gathered.entries
        )


@dataclass(frozen=True)
class _Commonest:
    limit: int | None

    def __call__(self, tables: list[TermCounts]) -> TermCounts:
        table = TermCounts.concat(tables)
        if self.limit is None or len(table) <= self.limit:
            return table
        lowest = np.partition(table.counts[0], -self.limit)[-self.limit]
        return table.at_least(lowest).ranked(self.limit)


def _pruned(keyed: tuple[int, TermCounts], min_count: int, limit: int | None) -> Iterator[Any]:
    yield 0, _Commonest(limit)([keyed[1].at_least(min_count)])


def _packed(keyed: tuple[int, TermCounts], scratch: str | None) -> Iterator[Any]:
    yield pack(keyed[1], scratch)
