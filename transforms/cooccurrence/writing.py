"""Writing the matrix: as tables, or in the files that GloVe trains on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import AsSingleton

from transforms.blocks.dictionary import Dictionary
from transforms.blocks.errors import InputError
from transforms.blocks.ledger import LEDGER, Audited, received, sent
from transforms.blocks.parcels import Packed, Shared, consume, pack, pack_values, unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.cooccurrence.cells import Cells, schema_of
from transforms.cooccurrence.pairs import grid_side
from transforms.cooccurrence.results import GLOVE_RECORD, GLOVE_VOCABULARY
from transforms.cooccurrence.settings import Settings
from transforms.io.writing import Destination, ParquetTuning, announce, write_bytes, write_part
from transforms.text.vocabulary import GatherTerms, TermCounts, code_point_order

# A dictionary is quicker to write than plain strings once its entries repeat this often.
_REPEATS = 4
_STORED = "parts of the matrix"


@dataclass(eq=False)
class WriteTables(Composite):
    """(key, Cells) -> Audited `Part`s."""

    destination: Destination
    settings: Settings
    sizing: Sizing
    format: str

    def expand(self, cells: beam.PCollection) -> Audited:
        write = flat_map(_write_tables, self.destination, self.settings, self.sizing, self.format)
        written = cells | "Write" >> write.with_outputs(LEDGER, main="parts")
        return Audited(written.parts, (written[LEDGER],))


def _write_tables(
    keyed: tuple[Any, Cells],
    destination: Destination,
    settings: Settings,
    sizing: Sizing,
    format: str,
) -> list[Any]:
    key, cells = keyed
    whole_counts = {} if settings.weighted else {"count": "DELTA_BINARY_PACKED"}
    # Bit-packed columns are as small as they will get, and compressing them only takes time.
    packed = {"term", "neighbor", *whole_counts}
    tables, schema = cells.tables(settings), schema_of(settings)
    if settings.method == "pairs" and _REPEATS * len(cells.neighbors) > cells.counts.offsets[-1]:
        tables = map(_with_plain_neighbors, tables)
        packed.remove("neighbor")
    tuning = ParquetTuning(
        row_group_rows=1 << 26,
        encodings=whole_counts,
        compression={name: "none" if name in packed else "snappy" for name in settings.columns},
        page_checksums=True,
    )
    info = _whereabouts(key, cells, settings, sizing)
    return announce(write_part(destination, key, tables, schema, format, tuning, info))


def _with_plain_neighbors(table: pa.Table) -> pa.Table:
    return table.set_column(1, "neighbor", table["neighbor"].cast(pa.string()))


def _whereabouts(key: Any, cells: Cells, settings: Settings, sizing: Sizing) -> dict[str, Any]:
    """Which terms a part may hold, so that a look-up can pass over it."""
    if settings.method == "pairs":
        return {"band": key[0], "bands": grid_side(settings, sizing)}
    # Cut short, as a term may be of any length.
    ends = cells.terms.take(code_point_order(cells.terms)[[0, -1]]).to_list()
    return {"term_prefixes": [term[:32] for term in ends]}


@dataclass(eq=False)
class WriteGlove(Composite):
    """((key, Cells), term counts by partition) -> Audited `Part`s, with `vocab.txt`."""

    destination: Destination
    settings: Settings
    sizing: Sizing

    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> Audited:
        cells, term_counts = inputs
        settings, scratch = self.settings, self.sizing.scratch
        gather = GatherTerms("vocab.txt", scratch, settings.min_count, settings.max_vocabulary)
        terms = term_counts | "Gather terms" >> gather
        ranked = terms.output | "Rank terms" >> flat_map(_rank, scratch)
        write_terms = flat_map(_write_vocabulary, beam.pvalue.AsList(ranked), self.destination)
        write_cells = flat_map(
            _write_records, AsSingleton(ranked), self.destination, settings, self.sizing
        )
        store = flat_map(_store, scratch, keyed=True).with_outputs(LEDGER, main="main")
        stored = cells | "Store" >> store
        written = (
            cells.pipeline
            | "Once" >> beam.Impulse()
            | "Write terms" >> write_terms.with_outputs(LEDGER, main="parts"),
            stored.main | "Write records" >> write_cells.with_outputs(LEDGER, main="parts"),
        )
        parts = tuple(step.parts for step in written) | "All parts" >> beam.Flatten()
        return Audited(parts, (*terms.entries, *(step[LEDGER] for step in (stored, *written))))


@dataclass(frozen=True, eq=False)
class _Ranked:
    table: TermCounts

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary.of(self.table.terms)


def _rank(packed: Packed[TermCounts], scratch: str | None) -> Iterator[Shared[_Ranked]]:
    table = unpack(packed).ranked()
    data, offsets = table.terms.data, table.terms.offsets
    spaces = np.flatnonzero(np.isin(data, list(b" \t\n\v\f\r\0")))
    if len(spaces):
        row = int(np.searchsorted(offsets, spaces[0], side="right")) - 1
        raise InputError(
            f"The term {table.terms.slice(row, row + 1).to_list()[0]!r} holds white space or a "
            "NUL, which GloVe's vocab.txt cannot. Choose another --output_format."
        )
    yield Shared(pack(_Ranked(table), scratch))


def _write_vocabulary(_: bytes, ranked: list[Shared[_Ranked]], to: Destination) -> list[Any]:
    from transforms.io.writing.lines import joined, text_bytes  # Slow to import.

    chunks = []
    for table in (shared.value.table for shared in ranked):
        lines = joined(table.terms.to_arrow(), " ", pa.array(table.counts[0]), "\n")
        chunks.append((text_bytes(lines), len(table)))
    return announce(write_bytes(to, (), chunks, ".txt", name=GLOVE_VOCABULARY))


def _store(keyed: tuple[Any, Cells], scratch: str | None) -> list[Any]:
    return [*pack_values([keyed], scratch), sent(_STORED, 1)]


def _write_records(
    keyed: tuple[Any, Packed[Cells]],
    ranked: Shared[_Ranked],
    to: Destination,
    settings: Settings,
    sizing: Sizing,
) -> list[Any]:
    def records(table: pa.Table) -> tuple[np.ndarray, int]:
        chunk = np.empty(len(table), GLOVE_RECORD)
        for name in ("term", "neighbor"):
            column = table[name].chunk(0)
            lines = ranked.value.dictionary.find(Strings.from_arrow(column.dictionary)) + 1
            chunk[name] = lines.take(column.indices.to_numpy())
        chunk["count"] = table["count"].to_numpy()
        return chunk.view(np.uint8), len(chunk)

    key, cells = keyed[0], consume(keyed[1])
    chunks = map(records, cells.tables(settings))
    part = write_bytes(to, key, chunks, ".bin", _whereabouts(key, cells, settings, sizing))
    return [*announce(part), received(_STORED, 1)]
