"""Reading Parquet, a few thousand rows at a time."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transforms.blocks.errors import InputError
from transforms.blocks.sizing import MIB
from transforms.io.reading.cells import BadRecord, Cells, as_strings, is_valid, not_one_item
from transforms.io.reading.columns import Columns, choose_columns
from transforms.io.reading.files import InputFile
from transforms.io.reading.options import Purpose, ReadOptions
from transforms.io.reading.streams import open_decompressed, open_raw

# Stored sizes say little about dictionary-encoded text, so the rows of a batch are capped too.
_BATCH_ROWS = 4096
_BATCH_BYTES = 4 * MIB


class RowGroup(NamedTuple):
    number: int
    first_row: int
    rows: int
    size: int
    """Uncompressed bytes of the columns that are read."""


@contextlib.contextmanager
def open_parquet(file: InputFile) -> Iterator[pq.ParquetFile]:
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(open_raw(file))
        # A name such as x.parquet.gz often only tells how the pages inside are compressed.
        if file.compression and source.read(4) != b"PAR1":
            source = stack.enter_context(tempfile.TemporaryFile())
            with open_decompressed(file) as stream:
                shutil.copyfileobj(stream, source)
        try:
            yield pq.ParquetFile(
                source,
                buffer_size=8 * MIB if file.is_remote else MIB,
                pre_buffer=False,
                page_checksum_verification=True,
            )
        except (pa.ArrowException, UnicodeDecodeError) as error:
            raise InputError(f"Cannot read {file.path} as Parquet: {error}") from error


def columns_of(file: InputFile, options: ReadOptions) -> Columns:
    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
        columns = choose_columns(schema.names, options, file.path)
    item = schema.field(columns.texts[0])
    if options.purpose is Purpose.BASKET_ROWS and pa.types.is_nested(item.type):
        raise InputError(f"{file.path}: {not_one_item(item.name)}.")
    return columns


def row_groups(parquet: pq.ParquetFile, columns: Columns) -> list[RowGroup]:
    names = [columns.names[i] for i in columns.used]
    paths = [parquet.schema.column(leaf).path for leaf in range(parquet.metadata.num_columns)]
    leaves = [i for i, path in enumerate(paths) if path in names or path.split(".")[0] in names]
    groups, first_row = [], 0
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        size = sum(group.column(leaf).total_uncompressed_size for leaf in leaves)
        groups.append(RowGroup(number, first_row, group.num_rows, size))
        first_row += group.num_rows
    _check_rows(first_row, parquet.metadata.num_rows)
    return groups


def _check_rows(found: int, stated: int) -> None:
    if found != stated:  # `open_parquet` adds the file's name.
        raise pa.ArrowInvalid(f"found {found:,} rows where its metadata states {stated:,}.")


def tables(
    parquet: pq.ParquetFile, groups: Sequence[RowGroup], columns: Columns, size: int
) -> Iterator[tuple[int, pa.Table]]:
    """Tables of about `size` bytes, each after the number of rows above it in the file."""
    names = [columns.names[i] for i in columns.used]
    held: list[pa.RecordBatch] = []
    row, held_bytes = groups[0].first_row if groups else 0, 0
    for group in groups:
        rows = min(_BATCH_ROWS, 1 + group.rows * min(size, _BATCH_BYTES) // max(group.size, 1))
        read = 0
        for batch in parquet.iter_batches(rows, [group.number], names, use_threads=False):
            read += len(batch)
            held.append(batch := _decoded(batch))
            if (held_bytes := held_bytes + batch.nbytes) >= size:
                yield row, (table := pa.Table.from_batches(held))
                row, held, held_bytes = row + len(table), [], 0
        _check_rows(read, group.rows)
    if held:
        yield row, pa.Table.from_batches(held)


def _decoded(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def parse(table: pa.Table, columns: Columns, max_bad_records: int) -> Cells:
    def convert(rows: pa.Table) -> dict[int, pa.Array] | None:
        try:
            if is_valid(rows):
                return {i: as_strings(rows[columns.names[i]], i == columns.label) for i in used}
        except pa.ArrowInvalid:
            pass
        return None

    def invalid_rows(first: int, stop: int) -> Iterator[int]:
        if convert(table.take(np.arange(first, stop))) is None:
            if stop - first == 1:
                yield first
            else:
                yield from invalid_rows(first, (first + stop) // 2)
                yield from invalid_rows((first + stop) // 2, stop)

    used, places = columns.used, np.arange(len(table))
    if (converted := convert(table)) is not None:
        return Cells(places, converted)
    invalid = list(itertools.islice(invalid_rows(0, len(table)), max_bad_records + 1))
    bad = [BadRecord(row, "it has bytes that are not UTF-8", "") for row in invalid]
    places = places[:0] if len(bad) > max_bad_records else np.delete(places, invalid)
    return Cells(places, convert(table.take(places)) or {}, bad)
