"""Bringing the marginals to the tiles of the pairs method: `WithMarginals`, once for each side."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsSingleton

from transforms.blocks.arrays import Numbers
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary
from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, Audited, received, sent
from transforms.blocks.parcels import Packed, Packer, consume, pack, unpack
from transforms.blocks.sparse import Sparse
from transforms.blocks.steps import Composite, Deal, flat_map
from transforms.blocks.strings import Strings
from transforms.cooccurrence.batches import Batches
from transforms.cooccurrence.cells import Cells
from transforms.cooccurrence.contexts import CONTEXTS_WITH_TERM
from transforms.cooccurrence.measures import Marginals
from transforms.cooccurrence.settings import Settings
from transforms.patterns.block_sums import SumBlocks
from transforms.patterns.local_aggregation import SumInBatches
from transforms.patterns.order_inversion import WithMarginals
from transforms.text.vocabulary import TermCounts

_TILES = "tiles"
_LOST = "The runner lost or repeated data (a share of the marginals)."


@dataclass(frozen=True, eq=False)
class _Side:
    """A tile's rows or columns. A term's first number is its sum, and its last is n.

    Attributes:
      share: What this tile adds to the marginals.
      marginals: The whole matrix's numbers for the same terms, added up from `shares` tiles.
    """

    band: int
    share: Packed[TermCounts]
    marginals: Packed[Numbers] | None = None
    shares: int = 0


@dataclass(frozen=True, eq=False)
class _Tile:
    """All packed, so that a join reads only the side it needs. Without cells, it only adds n."""

    cells: Packed[Sparse] | None
    sides: tuple[_Side, _Side]


class _Shares(NamedTuple):
    table: TermCounts
    tiles: int


class _Totals(NamedTuple):
    """N and its smoothed form; and tiles by (side, band, shares that their marginals had)."""

    sums: Numbers
    tiles: Counter[tuple[int, int, int]]


@dataclass(eq=False)
class AddMarginals(Composite):
    """(tiles as CountTables, Batches, term counts for set contexts) -> Audited (tile, Cells)."""

    settings: Settings
    scratch: str | None

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> Audited:
        tables, batches, *term_counts = inputs
        settings, scratch = self.settings, self.scratch
        store = flat_map(_store, settings, scratch, keyed=True).with_outputs(LEDGER, main="main")
        stored = tables | "Store" >> store
        tiles, entries = stored.main, [stored[LEDGER]]
        if settings.needs_totals and not settings.in_windows:
            count = flat_map(_store_contexts, scratch, keyed=True).with_outputs(LEDGER, main="main")
            counts = term_counts[0] | "Contexts by term" >> count
            tiles = (tiles, counts.main) | "With contexts" >> beam.Flatten()
            entries.append(counts[LEDGER])

        def invert() -> WithMarginals:
            attach = partial(_attach, scratch)
            return WithMarginals(_share, SumInBatches(_add_shares), attach, None, scratch)

        tiles = tiles | "Of terms" >> invert()
        if settings.needs_totals:
            tiles = (
                tiles
                | "Transpose" >> flat_map(_transposed, keyed=True)
                | "Of neighbors" >> invert()
                | "Transpose back" >> flat_map(_transposed, keyed=True)
            )
        totals = (
            tiles
            | "Shares of totals" >> flat_map(_share_of_totals, settings, keyed=True)
            | "Totals" >> SumBlocks("totals", _add_totals)
        )
        known = AsSingleton(totals.output | "Check" >> flat_map(_checked)), AsSingleton(batches)
        load = flat_map(_load, *known, settings, keyed=True).with_outputs(LEDGER, main="main")
        loaded = tiles | "Deal" >> Deal() | "Load" >> load
        return Audited(loaded.main, (*entries, *totals.entries, loaded[LEDGER]))


def _store(keyed: tuple[Any, CountTable], settings: Settings, scratch: str | None) -> Iterator[Any]:
    key, table = keyed

    def side(band: int, terms: Strings, sums: Numbers) -> _Side:
        numbers = sums[None] if settings.in_windows else np.stack([sums, np.zeros_like(sums)])
        return _Side(band, packer.pack(TermCounts(terms, numbers)))

    with Packer(scratch) as packer:
        rows = side(key[0], table.terms, table.cells.row_sums())
        columns = side(key[1], table.columns, table.cells.column_sums(len(table.columns)))
        tile = _Tile(packer.pack(table.cells), (rows, columns))
    yield key, tile
    yield sent(_TILES, 1)


def _store_contexts(keyed: tuple[int, TermCounts], scratch: str | None) -> Iterator[Any]:
    band, table = keyed
    with_term = table.counts[CONTEXTS_WITH_TERM]
    share = TermCounts(table.terms, np.stack([np.zeros_like(with_term), with_term]))
    side = _Side(band, pack(share, scratch))
    yield (band, band), _Tile(None, (side, side))
    yield sent(_TILES, 1)


def _share(tile: _Tile) -> _Shares:
    return _Shares(unpack(tile.sides[0].share), 1)


def _add_shares(shares: list[_Shares]) -> _Shares:
    return _Shares(TermCounts.sum([s.table for s in shares]), sum(s.tiles for s in shares))


def _attach(scratch: str | None, marginals: _Shares) -> Callable[[_Tile], _Tile]:
    terms = Dictionary.of(marginals.table.terms)

    def with_marginals(tile: _Tile) -> _Tile:
        side, other = tile.sides
        side = replace(side, shares=marginals.tiles)
        if tile.cells is not None:
            rows = terms.find(unpack(side.share).terms)
            if (rows == MISSING).any():
                raise ConservationError(_LOST)
            side = replace(side, marginals=pack(marginals.table.counts.take(rows, axis=1), scratch))
        return _Tile(tile.cells, (side, other))

    return with_marginals


def _transposed(keyed: tuple[tuple[int, int], _Tile]) -> Iterator[Any]:
    key, tile = keyed
    yield key[::-1], _Tile(tile.cells, tile.sides[::-1])


def _share_of_totals(keyed: tuple[Any, _Tile], settings: Settings) -> Iterator[Any]:
    sides, sums = keyed[1].sides, np.zeros(2)
    if settings.in_windows and sides[1].marginals is not None:
        own, whole = unpack(sides[1].share).counts[0], unpack(sides[1].marginals)[0]
        # A column's n to the power is spread over its tiles in proportion to their shares.
        sums[:] = own.sum(), np.sum(own * whole ** (settings.context_smoothing - 1.0))
    yield 0, _Totals(sums, Counter((n, s.band, s.shares) for n, s in enumerate(sides) if s.shares))


def _add_totals(parts: list[_Totals]) -> _Totals:
    tiles: Counter[tuple[int, int, int]] = Counter()
    for part in parts:
        tiles.update(part.tiles)
    return _Totals(np.sum([part.sums for part in parts], axis=0), tiles)


def _checked(keyed: tuple[int, _Totals]) -> Iterator[list[float]]:
    sums, tiles = keyed[1]
    if any(shares != count for (_, _, shares), count in tiles.items()):
        raise ConservationError(_LOST)
    yield sums.tolist()


def _load(tile: _Tile, sums: list[float], batches: Batches, settings: Settings) -> Iterator[Any]:
    yield received(_TILES, 1)
    if tile.cells is None:
        return
    rows, columns = tile.sides
    assert rows.marginals is not None
    by_row = unpack(rows.marginals)
    marginals = Marginals(by_row[0])
    if columns.marginals is not None:
        total = sums[0] if settings.in_windows else batches.contexts
        marginals = Marginals(by_row[0], by_row[-1], unpack(columns.marginals)[-1], total, sums[1])
    terms, neighbors = unpack(rows.share).terms, unpack(columns.share).terms
    yield (rows.band, columns.band), Cells(terms, neighbors, consume(tile.cells), marginals)
