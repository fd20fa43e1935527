"""A finished part of the matrix: how it is filtered, and turned into rows of output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Numbers, runs_within
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.ragged import row_of_each
from transforms.blocks.sizing import MIB
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.cooccurrence.columns import compact_columns, filled_rows
from transforms.cooccurrence.counting import Stripes
from transforms.cooccurrence.measures import Marginals, Measures
from transforms.cooccurrence.ranking import best_cells, contenders
from transforms.cooccurrence.settings import Settings

# Large, because Parquet encodes the dictionary of neighbours anew for each table.
TABLE_BYTES = 128 * MIB
_CELLS_IN_CACHE = 1 << 17


def schema_of(settings: Settings) -> pa.Schema:
    types = {"term": pa.string(), "neighbor": pa.string()}
    types["count"] = pa.float64() if settings.weighted else pa.int64()
    # Columns that cannot be null are quicker to write.
    return pa.schema(pa.field(n, types.get(n, pa.float64()), False) for n in settings.columns)


@dataclass(frozen=True, eq=False)
class Cells:
    """Final counts, in `Settings.unit`s: row i is `terms[i]`, and column j `neighbors[j]`."""

    terms: Strings
    neighbors: Strings
    counts: Sparse | Stripes
    marginals: Marginals

    @classmethod
    def union(cls, parts: Sequence["Cells"]) -> "Cells":
        """Puts together parts that may share rows, but no cell."""
        table = CountTable.sum([CountTable(p.terms, p.neighbors, p.sparse()) for p in parts])
        terms, neighbors = Dictionary.of(table.terms), Dictionary.of(table.columns)
        rows = np.concatenate([terms.find(part.terms) for part in parts])
        columns = np.concatenate([neighbors.find(part.neighbors) for part in parts])

        def gathered(name: str, places: Numbers, size: int) -> Numbers | None:
            if getattr(parts[0].marginals, name) is None:
                return None
            numbers = np.zeros(size)
            numbers[places] = np.concatenate([getattr(part.marginals, name) for part in parts])
            return numbers

        marginals = replace(
            parts[0].marginals,
            row_sums=gathered("row_sums", rows, len(terms)),
            of_terms=gathered("of_terms", rows, len(terms)),
            of_neighbors=gathered("of_neighbors", columns, len(neighbors)),
        )
        return cls(table.terms, table.columns, table.cells, marginals)

    def sparse(self) -> Sparse:
        return self.counts.decoded() if isinstance(self.counts, Stripes) else self.counts

    def take(self, rows: Numbers) -> "Cells":
        """Some of the rows, with no other neighbours than they have."""
        used, counts = compact_columns(self.sparse().take(rows), len(self.neighbors))
        marginals = self.marginals.for_rows(rows).for_columns(used)
        return Cells(self.terms.take(rows), self.neighbors.take(used), counts, marginals)

    def filtered(self, settings: Settings, final: bool = True) -> "Cells":
        """The cells that pass `min_pair_count` and `top_k`, and the rows that still have any.

        Unless this is the `final` choice, rows that are short enough are not ranked.
        """
        if not len(self.terms) or not (settings.min_pair_count or settings.top_k):
            return self
        kept, own_sums = [], []
        for _, counts, marginals in self._runs(_CELLS_IN_CACHE):
            if marginals.row_sums is None and "relative_frequency" in settings.computed:
                own_sums.append(counts.row_sums())
                marginals = replace(marginals, row_sums=own_sums[-1])
            if settings.min_pair_count:
                passed = np.flatnonzero(
                    Measures(counts, marginals, settings).count >= settings.min_pair_count
                )
                offsets = np.searchsorted(passed, counts.offsets)
                counts = Sparse(offsets, counts.columns.take(passed), counts.values.take(passed))
            if settings.top_k:
                counts = (self._best if final else self._shortened)(counts, marginals, settings)
            kept.append(counts)
        marginals = self.marginals
        if own_sums:
            marginals = replace(marginals, row_sums=np.concatenate(own_sums))
        rows, counts = filled_rows(Sparse.concat(kept))
        return Cells(self.terms.take(rows), self.neighbors, counts, marginals.for_rows(rows))

    def _best(self, counts: Sparse, marginals: Marginals, settings: Settings) -> Sparse:
        assert settings.top_k
        if settings.rank_by == "llr":
            assert marginals.of_neighbors is not None
            counts = contenders(counts, marginals.of_neighbors, settings.top_k)
        scores = Measures(counts, marginals, settings).ranking()
        return best_cells(counts, scores, self.neighbors, settings.top_k)

    def _shortened(self, counts: Sparse, marginals: Marginals, settings: Settings) -> Sparse:
        rows = np.arange(len(counts))
        long = rows[np.diff(counts.offsets) > (settings.top_k or 0)]
        best = self._best(counts.take(long), marginals.for_rows(long), settings)
        rows[long] = np.arange(len(long)) + len(counts)
        return Sparse.concat([counts, best]).take(rows)

    def tables(self, settings: Settings) -> Iterator[pa.Table]:
        """The output's rows. Each table's dictionaries hold only the strings that it uses."""
        for rows, counts, marginals in self._runs(TABLE_BYTES // (8 * (len(settings.columns) - 1))):
            terms = self.terms.slice(rows.start, rows.stop)
            yield Cells(terms, self.neighbors, counts, marginals)._table(settings)

    def _table(self, settings: Settings) -> pa.Table:
        used, compact = compact_columns(self.sparse(), len(self.neighbors))
        rows = row_of_each(compact.offsets)
        numbers: dict[str, list[Numbers]] = {name: [] for name in settings.columns[2:]}
        for _, counts, marginals in self._runs(_CELLS_IN_CACHE):
            measures = Measures(counts, marginals, settings)
            for name, chunks in numbers.items():
                chunks.append(getattr(measures, name))
        names = _encoded(rows, self.terms), _encoded(compact.columns, self.neighbors.take(used))
        return pa.table([*names, *map(pa.chunked_array, numbers.values())], names=settings.columns)

    def _runs(self, limit: int) -> Iterator[tuple[slice, Sparse, Marginals]]:
        """Whole rows, about `limit` cells at a time."""
        cells = int(self.counts.offsets[-1])
        # Runs of even length, lest the last be a sliver.
        limit = min(limit, int(1.1 * cells / max(1, -(-cells // limit))) + 1)
        for first, stop in runs_within(self.counts.offsets, limit):
            counts, rows = self.counts.slice(first, stop), slice(first, stop)
            counts = counts.decoded() if isinstance(counts, Stripes) else counts
            yield rows, counts, self.marginals.for_rows(rows)


def _encoded(indices: Numbers, strings: Strings) -> pa.Array:
    return pa.DictionaryArray.from_arrays(indices, strings.to_arrow(), safe=False)
