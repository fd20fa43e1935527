"""From blocks of documents to the filtered matrix, by either method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np

from transforms.blocks.dictionary import rows_by_partition
from transforms.blocks.ledger import LEDGER, Audited, received
from transforms.blocks.parcels import unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.cooccurrence import pairs
from transforms.cooccurrence.cells import Cells
from transforms.cooccurrence.contexts import FOR_TERM_COUNTS, Contexts, MakeContexts, Source
from transforms.cooccurrence.settings import Settings
from transforms.cooccurrence.stripes import CountStripes
from transforms.patterns.block_sums import SumBlocks
from transforms.patterns.partitioned_sums import SumByPartition
from transforms.text.vocabulary import TermCounts


class Matrix(NamedTuple):
    """`cells` are (key, Cells), and `term_counts` (partition, TermCounts) before pruning.

    Neither is packed, so the steps that take them must have no side inputs.
    """

    cells: beam.PCollection
    term_counts: beam.PCollection | None
    entries: tuple[beam.PCollection, ...]
    rejected: tuple[beam.PCollection, ...]


def build_matrix(
    blocks: beam.PCollection,
    settings: Settings,
    source: Source,
    sizing: Sizing,
    count_terms: bool = False,
) -> Matrix:
    """Adds the steps. `term_counts` is None unless they are needed, or `count_terms` asks."""
    by_pairs, side = settings.method == "pairs", pairs.grid_side(settings, sizing)
    count_terms = count_terms or not by_pairs or pairs.needs_term_counts(settings)
    make = MakeContexts(settings, source, sizing, count_terms)
    contexts, entries, rejected = blocks | "Tokenize" >> make
    inputs, term_counts = [contexts], None
    if count_terms:
        count = _CountTerms(replace(sizing, partitions=side) if by_pairs else sizing)
        term_counts, counted = contexts | "Count terms" >> count
        inputs, entries = [contexts, term_counts], entries + counted
    method = pairs.CountPairs if by_pairs else CountStripes
    cells, counted = tuple(inputs) | "Count pairs" >> method(settings, sizing)
    entries += counted
    if settings.top_k and (by_pairs or settings.sub_stripes > 1):
        cells = cells | "Shorten rows" >> flat_map(_filtered, settings, False, keyed=True)
        # A band's best cells are cut up again, as k of them for each term may be too many.
        merge = _MergeBest(settings, side**2 if by_pairs else 1, sizing.scratch)
        cells, merged = cells | "Merge the best" >> merge
        entries += merged
    if settings.min_pair_count or settings.top_k:
        cells = cells | "Filter" >> flat_map(_filtered, settings, True, keyed=True)
    return Matrix(cells, term_counts, entries, rejected)


@dataclass(eq=False)
class _CountTerms(Composite):
    sizing: Sizing

    def expand(self, contexts: beam.PCollection) -> Audited:
        tables = contexts | "Of blocks" >> flat_map(_term_counts).with_outputs(LEDGER, main="main")
        sums = tables.main | "Sum" >> SumByPartition("term counts", TermCounts.sum, self.sizing)
        return Audited(sums.output, (tables[LEDGER], *sums.entries))


def _term_counts(block: Contexts) -> Iterator[Any]:
    yield unpack(block.terms)
    yield received(FOR_TERM_COUNTS, block.size)


def _filtered(keyed: tuple[Any, Cells], settings: Settings, final: bool) -> Iterator[Any]:
    cells = keyed[1].filtered(settings, final)
    if len(cells.terms):
        yield keyed[0], cells


@dataclass(eq=False)
class _MergeBest(Composite):
    """The best cells of each part of a row -> Audited, those of the whole row, in no order."""

    settings: Settings
    partitions: int
    scratch: str | None

    def expand(self, cells: beam.PCollection) -> Any:
        return (
            cells
            | "By term" >> flat_map(_by_term, self.partitions, keyed=True)
            | "Merge" >> SumBlocks("best cells", _Best(self.settings), self.scratch)
        )


def _by_term(keyed: tuple[tuple[int, int], Cells], partitions: int) -> Iterator[Any]:
    (band, _), cells = keyed
    for partition, rows in rows_by_partition(cells.terms, partitions):
        yield (band, partition), cells.take(rows)


@dataclass(frozen=True)
class _Best:
    settings: Settings

    def __call__(self, parts: list[Cells]) -> Cells:
        best = Cells.union(parts).filtered(self.settings, final=False)
        return best.take(np.arange(len(best.terms)))
