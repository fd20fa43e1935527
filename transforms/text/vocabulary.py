"""Tables of numbers by term: how they add up, are pruned, and are gathered in one place."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.blocks.arrays import Bools, Int32s, Numbers
from transforms.blocks.dictionary import Dictionary, sortable_words
from transforms.blocks.ledger import Audited
from transforms.blocks.parcels import pack
from transforms.blocks.sparse import ONES, add_at
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.patterns.block_sums import SumBlocks

_BYTES_SORTED_AS_NUMBERS = 24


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
        add_at(counts[0], ids, ONES)
        return cls(terms, counts)

    @classmethod
    def sum(cls, tables: Sequence["TermCounts"]) -> "TermCounts":
        """Adds up one or more tables by term."""
        terms = Dictionary.for_union([*map(len, tables)])
        ids = [terms.add(table.terms) for table in tables]
        dtype = np.result_type(*{table.counts.dtype for table in tables})
        sums = np.zeros((len(tables[0].counts), len(terms)), dtype)
        for table, rows in zip(tables, ids, strict=True):
            for target, counts in zip(sums, table.counts, strict=True):
                add_at(target, rows, counts)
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


def code_point_order(terms: Strings) -> Int32s:
    """Sorts by a few bytes at a time, as numbers, and compares strings only where all those tie."""
    order = np.arange(len(terms), dtype=np.int32)
    places, groups, depth = np.arange(len(terms)), np.zeros(len(terms), np.uint64), 0
    while len(places) and depth < _BYTES_SORTED_AS_NUMBERS:
        # A key is the number of a group of ties, then as many further bytes as fit.
        group_bits = 8 * math.ceil(int(groups[-1]).bit_length() / 8)
        tied = order.take(places)
        keys = sortable_words(terms.data, terms.starts.take(tied) + depth, terms.ends.take(tied))
        if group_bits:
            keys = keys >> np.uint64(group_bits) | groups << np.uint64(64 - group_bits)
        by_key = np.argsort(keys)
        order[places], keys = tied.take(by_key), keys.take(by_key)
        same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
        left = np.flatnonzero(same[1:] | same[:-1])
        places, groups = places.take(left), np.cumsum(~same.take(left), dtype=np.uint64)
        depth += 8 - group_bits // 8
    if len(places):
        import pyarrow.compute as pc  # Slow to import.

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
