"""The stripes method: every worker holds the vocabulary, and a row meets in one place.

Columns are numbered commonest first, which keeps the busy ones together in the cache. Rows are
numbered in code-point order, and a partition is a range of them.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsIter, AsSingleton, TaggedOutput

from transforms.blocks.arrays import Int32s, Numbers
from transforms.blocks.dictionary import MISSING, Dictionary
from transforms.blocks.ledger import LEDGER, Audited, received, tally
from transforms.blocks.parcels import Packed, Shared, consume, pack, unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.cooccurrence.batches import Batches, MergeCounts, PlanBatches, in_two_levels
from transforms.cooccurrence.cells import Cells
from transforms.cooccurrence.columns import split_columns
from transforms.cooccurrence.contexts import (
    CONTEXTS_WITH_TERM,
    FOR_COUNTING,
    NEIGHBORS,
    OCCURRENCES,
    Contexts,
)
from transforms.cooccurrence.counting import Stripes, Tape
from transforms.cooccurrence.halos import RIMS, halos_of, rim_of
from transforms.cooccurrence.measures import Marginals
from transforms.cooccurrence.settings import Settings
from transforms.patterns.partitioned_sums import SumByPartition
from transforms.text.vocabulary import GatherTerms, TermCounts, code_point_order

_CELLS_PER_PARTITION = 6_000_000
_POSITIONS_PER_BLOCK_BYTE = 0.8
_SUMS = "sums"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms, commonest first. Row r is term `rows[r]`; partition p has rows from `cuts[p]`."""

    table: TermCounts
    rows: Int32s
    cuts: list[int]

    @classmethod
    def of(cls, table: TermCounts, settings: Settings, sizing: Sizing) -> "Vocabulary":
        by_name = code_point_order(table.terms)
        ranks = np.argsort(-table.counts[OCCURRENCES, by_name], kind="stable")
        rows = np.empty(len(table), np.int32)
        rows[ranks] = np.arange(len(table))
        table = table.take(by_name[ranks])
        if settings.in_windows:
            sides = 2 if settings.direction == "both" else 1
            neighbors = table.counts[OCCURRENCES, rows] * float(sides * settings.window)
        else:
            neighbors = table.counts[NEIGHBORS, rows]
        # Distinct neighbours grow as distinct words do in any text: by about this power.
        cells = np.cumsum(np.minimum(1 + neighbors**0.85, len(table)))
        total = cells[-1] if len(cells) else 0
        count = max(sizing.partitions, total / _CELLS_PER_PARTITION)
        count = sizing.workers * math.ceil(count / sizing.workers)
        cuts = np.searchsorted(cells, np.arange(1, count) * total / count, side="right")
        return cls(table, rows, sorted({0, *cuts.tolist(), len(table)}))

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(self.table.terms)

    def names(self, rows: Int32s) -> Strings:
        return self.table.terms.take(self.rows.take(rows))


@dataclass(eq=False)
class CountStripes(Composite):
    """(Contexts, term counts by partition) -> Audited ((partition, sub-stripe), Cells)."""

    settings: Settings
    sizing: Sizing

    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> Audited:
        blocks, term_counts = inputs
        settings, sizing, scratch = self.settings, self.sizing, self.sizing.scratch
        gather = GatherTerms("vocabulary", scratch, settings.min_count, settings.max_vocabulary)
        terms = term_counts | "Gather terms" >> gather
        number = flat_map(_number_terms, settings, sizing).with_outputs(LEDGER, main="main")
        numbered = terms.output | "Number terms" >> number
        positions = min(math.ceil(_POSITIONS_PER_BLOCK_BYTE * sizing.block_bytes), 2**30)
        plan = blocks | "Plan batches" >> PlanBatches(positions, sizing.workers)
        known = AsSingleton(numbered.main), AsSingleton(plan.output)

        assign = flat_map(_into_batch, *known, settings, keyed=True)
        assigned = blocks | "Assign" >> assign.with_outputs(RIMS, main="main")
        count = flat_map(_count, *known, AsIter(assigned[RIMS]), settings, sizing, keyed=True)
        counted = (
            assigned.main
            | "Batch" >> beam.GroupByKey()
            | "Count" >> count.with_outputs(LEDGER, _SUMS, main="main")
        )
        entries = [*terms.entries, numbered[LEDGER], *plan.entries, counted[LEDGER]]
        beside: tuple[Any, ...] = known[:1]
        if _needs_marginals(settings):
            sums = counted[_SUMS] | "Sum marginals" >> SumByPartition(
                "sums", TermCounts.sum, sizing
            )
            whole = sums.output | "Gather marginals" >> GatherTerms("marginals", scratch)
            aligned = whole.output | "Align" >> flat_map(_align, *known, settings, scratch)
            beside += (AsSingleton(aligned),)
            entries += [*sums.entries, *whole.entries]
        split = partial(_split_band, settings.sub_stripes)
        merged = counted.main | "Merge" >> MergeCounts(
            "stripes", Stripes.sum, split, sizing, beside
        )
        cells = merged.output | "Name" >> flat_map(_as_cells, keyed=True)
        return Audited(cells, (*entries, *merged.entries))


def _needs_marginals(settings: Settings) -> bool:
    return settings.needs_totals or (bool(settings.computed) and settings.sub_stripes > 1)


def _number_terms(table: Packed[TermCounts], settings: Settings, sizing: Sizing) -> Iterator[Any]:
    vocabulary = Vocabulary.of(unpack(table), settings, sizing)
    yield Shared(pack(vocabulary, sizing.scratch))
    yield tally("terms", len(vocabulary.table))


def _into_batch(
    block: Contexts, vocabulary: Shared[Vocabulary], batches: Batches, settings: Settings
) -> Iterator[Any]:
    # A block that the plan lacks shows in the ledger.
    yield batches.numbers.get(block.key, 0), block
    if block.piece:
        terms = unpack(block.terms).terms
        yield rim_of(block, terms, vocabulary.value.dictionary.find(terms) != MISSING, settings)


def _count(
    group: tuple[int, Iterable[Contexts]],
    shared: Shared[Vocabulary],
    batches: Batches,
    rims: Iterable[Any],
    settings: Settings,
    sizing: Sizing,
) -> Iterator[Any]:
    batch, blocks, vocabulary = group[0], sorted(group[1], key=lambda b: b.key), shared.value
    width, find = len(vocabulary.table), vocabulary.dictionary.find
    halos = [halo and halo.ids(find) for halo in halos_of(blocks, rims, settings.window)]
    borrowed = sum(len(side) for halo in halos for side in halo or ())
    tape = Tape(settings, width, sum(b.size for b in blocks) + borrowed)
    for block, halo in zip(blocks, halos, strict=True):
        tape.add(*consume(block.body), find(unpack(block.terms).terms), halo)
        yield received(FOR_COUNTING, block.size)

    wants_columns = settings.needs_totals and settings.direction != "both"
    sums = np.zeros((1 + wants_columns, width), tape.dtype)
    bands = _bands(vocabulary.cuts, sizing)
    tape.sort(vocabulary.rows)
    for band, stripes, row_sums in tape.count([*(cuts[0] for cuts in bands), width]):
        yield (bands[band], batches.merge_group(batch, len(bands))), stripes
        sums[0, vocabulary.rows.take(stripes.rows)] = row_sums
        if wants_columns:
            sums[1] += stripes.decoded().column_sums(width)
    if _needs_marginals(settings):
        yield TaggedOutput(
            _SUMS, TermCounts(vocabulary.table.terms, sums).where(sums.sum(axis=0) > 0)
        )


def _bands(cuts: list[int], sizing: Sizing) -> list[tuple[int, ...]]:
    """Runs of partitions, each as its cuts."""
    step = math.isqrt(len(cuts)) if in_two_levels(sizing) else 1
    return [tuple(cuts[first : first + step + 1]) for first in range(0, len(cuts) - 1, step)]


def _split_band(sub_stripes: int, cuts: tuple[int, ...], band: Stripes) -> Iterator[Any]:
    """A partition is named by its first row."""
    edges = np.searchsorted(band.rows, cuts).tolist()
    buckets = min(sub_stripes, band.width)
    for partition, (first, stop) in zip(cuts, itertools.pairwise(edges), strict=False):
        if first == stop:
            continue
        stripes = band.slice(first, stop)
        if buckets == 1:
            yield (partition, 0), stripes
            continue
        owners = np.arange(band.width, dtype=np.int32) % buckets
        for bucket, cells in split_columns(stripes.decoded(), owners, buckets):
            yield (partition, bucket), Stripes.of(stripes.rows, band.width, cells)


def _align(
    packed: Packed[TermCounts],
    shared: Shared[Vocabulary],
    batches: Batches,
    settings: Settings,
    scratch: str | None,
) -> Iterator[Shared[Marginals]]:
    """The marginals of the whole matrix, all by term id."""
    table, vocabulary = unpack(packed), shared.value
    sums: Numbers = np.zeros((len(table.counts), len(vocabulary.table)))
    sums[:, vocabulary.dictionary.find(table.terms)] = table.counts
    if settings.in_windows:
        smoothed = float(np.sum(sums[-1] ** settings.context_smoothing))
        marginals = Marginals(sums[0], sums[0], sums[-1], float(sums[0].sum()), smoothed)
    else:
        with_term = vocabulary.table.counts[CONTEXTS_WITH_TERM].astype(np.float64)
        marginals = Marginals(sums[0], with_term, with_term, batches.contexts)
    yield Shared(pack(marginals, scratch))


def _as_cells(merged: tuple[Any, tuple[Any, ...]]) -> Iterator[tuple[Any, Cells]]:
    key, (stripes, shared, *known) = merged
    vocabulary = shared.value
    marginals = known[0].value if known else Marginals()
    marginals = marginals.for_rows(vocabulary.rows.take(stripes.rows))
    yield key, Cells(vocabulary.names(stripes.rows), vocabulary.table.terms, stripes, marginals)
