"""The pairs method: no worker holds the vocabulary or a whole row.

The matrix is a square grid of tiles. A pair belongs to the tile (hash of term, hash of neighbor),
and travels with its strings. Marginals reach the tiles by order inversion.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsIter, AsSingleton

from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary, partitions_of
from transforms.blocks.ledger import LEDGER, Audited, received
from transforms.blocks.parcels import consume, unpack
from transforms.blocks.ragged import group_order
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.cooccurrence.batches import Batches, MergeCounts, PlanBatches
from transforms.cooccurrence.cells import Cells
from transforms.cooccurrence.columns import compact_table, split_columns
from transforms.cooccurrence.contexts import FOR_COUNTING, Contexts
from transforms.cooccurrence.counting import Tape
from transforms.cooccurrence.halos import RIMS, halos_of, rim_of
from transforms.cooccurrence.measures import Marginals
from transforms.cooccurrence.pruning import PruneBlocks, Pruned
from transforms.cooccurrence.settings import Settings
from transforms.cooccurrence.tile_marginals import AddMarginals

_TILES_PER_PARTITION = 16


def grid_side(settings: Settings, sizing: Sizing) -> int:
    """The parts that rows and columns are each cut into."""
    density = min(max(1, settings.window / 5), 4) if settings.in_windows else 4
    return math.ceil(math.sqrt(_TILES_PER_PARTITION * density * sizing.partitions))


def needs_term_counts(settings: Settings) -> bool:
    return settings.prunes or (settings.needs_totals and not settings.in_windows)


@dataclass(eq=False)
class CountPairs(Composite):
    """(Contexts, term counts in `grid_side` partitions if needed) -> Audited (tile, Cells)."""

    settings: Settings
    sizing: Sizing

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> Audited:
        blocks, *term_counts = inputs
        settings, sizing, side = self.settings, self.sizing, grid_side(self.settings, self.sizing)
        if settings.prunes:
            pruned, entries = inputs | "Prune" >> PruneBlocks(settings, side, sizing.scratch)
        else:
            pruned, entries = blocks | "Keep all terms" >> flat_map(_unpruned), ()
        plan = blocks | "Plan batches" >> PlanBatches(None, sizing.workers)
        batches = AsSingleton(plan.output)
        rims = AsIter((pruned | "Rims" >> flat_map(_rim, settings).with_outputs(RIMS))[RIMS])
        count = flat_map(_count, batches, rims, settings, side, keyed=True)
        counted = pruned | "Count" >> count.with_outputs(LEDGER, main="main")
        merge = MergeCounts("pairs", _add_tables, partial(_split_band, side), sizing)
        merged = counted.main | "Merge" >> merge
        tiles = merged.output | "Widen" >> flat_map(_widened_tile, keyed=True)
        entries = (*entries, *plan.entries, counted[LEDGER], *merged.entries)
        if not settings.computed:
            return Audited(tiles | "Name" >> flat_map(_as_cells, keyed=True), entries)
        add = AddMarginals(settings, sizing.scratch)
        cells = (tiles, plan.output, *term_counts) | "Marginals" >> add
        return Audited(cells.output, (*entries, *cells.entries))


def _unpruned(block: Contexts) -> Iterator[Pruned]:
    yield Pruned(block)


def _rim(pruned: Pruned, settings: Settings) -> Iterator[Any]:
    block = pruned.block
    if block.piece:
        yield rim_of(block, unpack(block.terms).terms, pruned.kept(), settings)


def _count(
    pruned: Pruned, batches: Batches, rims: Iterable[Any], settings: Settings, side: int
) -> Iterator[Any]:
    block, keep = pruned.block, pruned.kept()
    terms = unpack(block.terms).terms
    new_ids = np.arange(len(terms), dtype=np.int32)
    if keep is not None:
        terms = terms.take(np.flatnonzero(keep))
        new_ids = np.where(keep, np.cumsum(keep, dtype=np.int32) - 1, np.int32(MISSING))
    halo_ids = []
    if halo := next(halos_of([block], rims, settings.window)):
        dictionary = Dictionary.of(terms)
        halo_ids, terms = halo.ids(dictionary.add), dictionary.strings
        del dictionary
    tape = Tape(settings, len(terms), block.size + sum(map(len, halo_ids)))
    tape.add(*consume(block.body), new_ids, halo_ids)
    yield received(FOR_COUNTING, block.size)
    group = batches.merge_group(batches.numbers.get(block.key, 0), side)
    order, cuts = group_order(partitions_of(terms, side), side)
    tape.sort(order)
    for band, stripes, _ in tape.count(cuts.tolist()):
        names = terms.take(order.take(stripes.rows))
        yield (band, group), _narrowed(compact_table(CountTable(names, terms, stripes.decoded())))


def _split_band(side: int, band: int, table: CountTable) -> Iterator[Any]:
    for column, cells in split_columns(table.cells, partitions_of(table.columns, side), side):
        tile = compact_table(replace(table, cells=cells))
        # A view would keep the whole band in memory for as long as any of its tiles is held.
        yield (band, column), _with_values(tile, tile.cells.values.copy())


def _add_tables(tables: list[CountTable]) -> CountTable:
    return _narrowed(CountTable.sum([*map(_widened, tables)]))


def _narrowed(table: CountTable) -> CountTable:
    """With four bytes a count for the journey, if that is enough."""
    values = table.cells.values
    if values.dtype != np.int64 or values.max() >= 2**31:
        return table
    return _with_values(table, values.astype(np.int32))


def _widened(table: CountTable) -> CountTable:
    values = table.cells.values
    return _with_values(table, values.astype(np.int64)) if values.dtype == np.int32 else table


def _with_values(table: CountTable, values: np.ndarray) -> CountTable:
    return replace(table, cells=replace(table.cells, values=values))


def _widened_tile(keyed: tuple[Any, CountTable]) -> Iterator[tuple[Any, CountTable]]:
    yield keyed[0], _widened(keyed[1])


def _as_cells(keyed: tuple[Any, CountTable]) -> Iterator[tuple[Any, Cells]]:
    key, table = keyed
    yield key, Cells(table.terms, table.columns, table.cells, Marginals())
