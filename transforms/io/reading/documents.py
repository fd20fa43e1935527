"""The transform that reads files as blocks of documents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import TaggedOutput

from transforms.blocks import ledger
from transforms.blocks.arrays import Int64s, offsets_from
from transforms.blocks.documents import DocumentBlock, Piece
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.io.reading import packing, positions, small_files
from transforms.io.reading.chunks import Chunk
from transforms.io.reading.files import InputFile
from transforms.io.reading.layout import Kind
from transforms.io.reading.locations import with_locations
from transforms.io.reading.options import Purpose, ReadOptions
from transforms.io.reading.records import Records, records_of
from transforms.io.reading.tasks import BigFile, Reading, SmallFiles, chunks_of, deal_tasks, plan

COUNTS = "counts"
BAD = "bad"


class Documents(NamedTuple):
    """What `ReadDocuments` gives.

    Attributes:
      blocks: `DocumentBlock`s, none of them empty. Their step has no side input, so the next one
        fuses with it.
      entries: For the ledger. The tallies are `<purpose> records` (those in `blocks`),
        `<purpose> bad records` and `training unlabelled records`.
      rejected: `Rejected` rows, or None if no bad record is allowed. A job with several sources
        of them passes all through `LimitRejected`.
      numbering: One `Numbering` for `with_ids`, or None if every id is final. It is complete only
        after all blocks are read, so it can be a side input only beyond a shuffle.
    """

    blocks: beam.PCollection
    entries: tuple[beam.PCollection, ...]
    rejected: beam.PCollection | None
    numbering: beam.PCollection | None


class ReadDocuments(Composite):
    """The start of a pipeline -> `Documents`. Mistakes in the first files raise at once."""

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, sizing: Sizing) -> None:
        super().__init__()
        self._reading = Reading(options.purpose.value, options, sizing, len(files) > 1)
        self._tasks = plan(files, options, sizing)

    def expand(self, begin: Any) -> Documents:
        options = self._reading.options
        needs_numbers = options.purpose is Purpose.CLASSIFYING and any(
            isinstance(task, BigFile) and (not task.source or task.source.layout.columns.id is None)
            for task in self._tasks
        )
        counted = needs_numbers or options.max_bad_records > 0
        tags = [ledger.LEDGER, *[COUNTS] * counted, *[BAD] * (options.max_bad_records > 0)]
        tasks, entries = deal_tasks(begin, self._tasks, self._reading)
        read = tasks | "Read" >> flat_map(read_task, self._reading, counted).with_outputs(
            *tags, main="blocks"
        )
        numbering = rejected = None
        if counted:
            numbering = (
                read[COUNTS]
                | "Collect counts" >> beam.combiners.ToList()
                | "Number" >> flat_map(_numbering)
            )
        if options.max_bad_records:
            side = beam.pvalue.AsSingleton(numbering)
            placed = read[BAD] | "Place bad records" >> flat_map(positions.place, side)
            rejected = (placed,) | "Limit" >> positions.LimitRejected(options.max_bad_records)
        entries = (*entries, read[ledger.LEDGER])
        return Documents(read.blocks, entries, rejected, numbering if needs_numbers else None)


def _numbering(counts: Iterable[positions.ChunkCount]) -> list[positions.Numbering]:
    return [positions.numbering_of(counts)]


def read_task(task: SmallFiles | Chunk, reading: Reading, counted: bool) -> Iterator[Any]:
    """A task's blocks, then its side outputs."""
    reader = _TaskReader(reading, counted, whole_files=isinstance(task, SmallFiles))
    chunks = chunks_of(task, reading, reader.side_outputs)
    if reader.whole_files:
        blocks = packing.join_small(reader.blocks_of_files(chunks), reading.sizing.block_bytes)
    else:
        blocks = reader.blocks(chunks)
    for block in blocks:
        yield block
        yield ledger.worked()
    yield from reader.side_outputs
    yield from (ledger.tally(reading.account(what), n) for what, n in reader.tallies.items())


class _TaskReader:
    def __init__(self, reading: Reading, counted: bool, whole_files: bool) -> None:
        self.side_outputs: list[Any] = []
        self.tallies = Counter({"records": 0, "bad records": 0})
        self.whole_files = whole_files
        self._reading = reading
        self._counted = counted
        self._records_above: Counter[int] = Counter()

    def blocks(self, chunks: Iterable[Chunk]) -> Iterator[DocumentBlock]:
        options = self._reading.options
        for chunk in chunks:
            records = records_of(chunk, options)
            self._reject(chunk, records)
            continues = bool(chunk.long_line and chunk.long_line.position)
            fields = self._fields(chunk, records, continues)
            self._count_chunk(chunk, 0 if continues else len(records) + len(records.bad))
            if not continues:
                self._tally(records)
            if not len(records):
                continue
            if options.locations:
                fields = with_locations(fields, chunk, records.places)
            piece = None
            if line := chunk.long_line:
                piece = Piece((chunk.source.index, line.offset, 0), line.position)
            block = DocumentBlock((*chunk.key, 0), *records.texts, fields, piece)
            if options.cuts_records:
                yield from packing.cut_long(block, self._reading.sizing.block_bytes)
            else:
                yield block

    def blocks_of_files(self, chunks: Iterable[Chunk]) -> Iterator[DocumentBlock]:
        options = self._reading.options
        if options.locations:
            yield from self.blocks(chunks)
            return
        for run in small_files.similar_runs(chunks, self._reading.sizing.block_bytes):
            parsed = small_files.parse_together(run, options) if len(run) > 1 else None
            yield from self._joined_block(run, *parsed) if parsed else self.blocks(run)

    def _joined_block(
        self, run: list[Chunk], records: Records, counts: Int64s
    ) -> Iterator[DocumentBlock]:
        above = []
        for chunk, count in zip(run, counts.tolist(), strict=True):
            above.append(self._records_above[chunk.source.index])
            self._count_chunk(chunk, count)
        self._tally(records)
        fields = records.fields
        if self._lacks_ids(records):
            numbers = records.numbers + np.repeat(above - offsets_from(counts)[:-1], counts)
            fields = {
                "id": positions.numbered([*map(self._prefix, run)], counts, numbers),
                **fields,
            }
        if len(records):
            yield DocumentBlock((*run[0].key, 0), *records.texts, _table(fields))

    def _lacks_ids(self, records: Records) -> bool:
        return self._reading.options.purpose is Purpose.CLASSIFYING and "id" not in records.fields

    def _prefix(self, chunk: Chunk) -> str:
        return f"{chunk.source.file.name}:" if self._reading.several_files else ""

    def _fields(self, chunk: Chunk, records: Records, continues: bool) -> pa.Table:
        fields = records.fields
        if self._lacks_ids(records):
            # A later piece belongs to the last record above its chunk.
            numbers = records.numbers - continues
            if self.whole_files:
                above = self._records_above[chunk.source.index]
                ids = positions.numbered([self._prefix(chunk)], [len(numbers)], numbers + above)
            else:
                ids = positions.as_arrow(numbers)
            fields = {"id": ids, **fields}
        return _table(fields)

    def _tally(self, records: Records) -> None:
        self.tallies["records"] += len(records)
        if self._reading.options.purpose is Purpose.TRAINING:
            self.tallies["unlabelled records"] += records.unlabelled

    def _count_chunk(self, chunk: Chunk, started: int) -> None:
        options = self._reading.options
        self._records_above[chunk.source.index] += started
        if self._counted:
            lines = _lines_in(chunk, 0, chunk.length) if options.max_bad_records else 0
            count = positions.ChunkCount(chunk.key, self._prefix(chunk), started, lines)
            self.side_outputs.append(TaggedOutput(COUNTS, count))

    def _reject(self, chunk: Chunk, records: Records) -> None:
        source, options = chunk.source, self._reading.options
        self.tallies["bad records"] += len(records.bad)
        if self.tallies["bad records"] > (limit := options.max_bad_records):
            place, cause, _ = records.bad[0]
            if limit:
                cause += f". There are more bad records than the {limit:,} of --max_bad_records"
            raise source.error(chunk.offset + place, cause, options)
        number, done = source.layout.lines_above + 1, 0
        for place, cause, record in records.bad:
            number, done = number + _lines_in(chunk, done, place), place
            rejected = positions.Rejected(source.file.path, "", cause, record)
            unplaced = positions.Unplaced(chunk.key, source.unit, number, rejected)
            self.side_outputs.append(TaggedOutput(BAD, unplaced))


def _table(fields: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(fields.values()), list(fields))


def _lines_in(chunk: Chunk, start: int, stop: int) -> int:
    if chunk.source.layout.kind is Kind.PARQUET:
        return stop - start
    return int(np.count_nonzero(chunk.payload[start:stop] == chunk.source.layout.newline))
