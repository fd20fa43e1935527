"""Chunks: the parts of a file that can be parsed apart from each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from transforms.blocks.errors import InputError
from transforms.blocks.parcels import consume, pack
from transforms.blocks.sizing import Sizing
from transforms.io.reading import cutting, limits, streams
from transforms.io.reading.files import InputFile
from transforms.io.reading.layout import Kind, Layout, settle
from transforms.io.reading.options import ReadOptions


@dataclass(frozen=True)
class Source:
    """A file, its place among the read's files, and its layout."""

    index: int
    file: InputFile
    layout: Layout

    @classmethod
    def of(cls, index: int, file: InputFile, options: ReadOptions) -> "Source":
        return cls(index, file, settle(file, options))

    @property
    def unit(self) -> str:
        return "row" if self.layout.kind is Kind.PARQUET else "line"

    def error(self, offset: int, cause: str, options: ReadOptions) -> InputError:
        """Names the record at `offset`. Counting the lines above it reads the file again."""
        above = offset
        if self.layout.kind is not Kind.PARQUET:
            if offset > limits.COUNTED_BYTES:
                return InputError(f"{self.file.path}, byte {offset:,}: {cause}.")
            with streams.open_text(self.file, options) as stream:
                pieces = streams.pieces_of(stream, offset)
                above = sum(piece.count(self.layout.newline) for piece in pieces)
        return InputError(f"{self.file.path}, {self.unit} {above + 1}: {cause}.")


@dataclass(frozen=True)
class Chunk:
    """`length` bytes from `offset` in the file's text; in Parquet, both count rows.

    Attributes:
      payload: The bytes or the table, maybe packed. None if it is to be read from the file.
      lines_above: Counted only for `ReadOptions.locations`, and only in a file read in order.
    """

    source: Source
    offset: int
    length: int
    payload: Any = None
    long_line: cutting.LongLine | None = None
    lines_above: int | None = None

    @property
    def key(self) -> tuple[int, int]:
        return self.source.index, self.offset


def stream_chunks(source: Source, options: ReadOptions, size: int) -> Iterator[Chunk]:
    """All of a file, in order, with the payloads."""
    if source.layout.kind is Kind.PARQUET:
        yield from _parquet_tables(source, size, 0, None)
        return
    with streams.open_text(source.file, options) as stream:
        start = sum(map(len, streams.pieces_of(stream, source.layout.start)))
        window = cutting.Window(stream, start, expected=source.file.text_bytes + 1)
        lines = source.layout.lines_above
        for chunk in _cut(window, source, options, size):
            if options.locations:
                chunk = replace(chunk, lines_above=lines)
                lines += int(np.count_nonzero(chunk.payload == source.layout.newline))
            yield chunk


def _cut(
    window: cutting.Window, source: Source, options: ReadOptions, size: int
) -> Iterator[Chunk]:
    try:
        for offset, data, long_line in cutting.cut(
            window, source.layout, size, options.cuts_records
        ):
            yield Chunk(source, offset, len(data), data, long_line)
    except cutting.UncuttableError as error:
        raise source.error(error.offset, error.cause, options) from None


def is_read_in_place(source: Source, options: ReadOptions) -> bool:
    """Whether chunks are byte ranges of the stored file."""
    return source.layout.kind is not Kind.PARQUET and streams.is_seekable(source.file, options)


def has_free_ranges(source: Source, options: ReadOptions) -> bool:
    """Whether a record's start can be found from any offset. In CSV, quotes hide line ends."""
    plain_lines = source.layout.kind is not Kind.CSV and source.layout.newline == ord("\n")
    return plain_lines and is_read_in_place(source, options)


def split(
    source: Source, part: int, parts: int, options: ReadOptions, sizing: Sizing
) -> Iterator[Chunk]:
    """Small elements for one of a file's equal parts. Where it has none, the first takes all."""
    size = sizing.block_bytes
    if has_free_ranges(source, options):
        yield from _split_range(source, part, parts, options, size)
    elif part:
        return
    elif source.layout.kind is Kind.PARQUET:
        yield from _split_parquet(source, sizing)
    elif is_read_in_place(source, options):
        # A little over an equal share, since each chunk stops short of its last record.
        size = -(-source.file.size // parts) + size // 64
        yield from (replace(c, payload=None) for c in stream_chunks(source, options, size))
    else:
        for chunk in stream_chunks(source, options, size):
            yield replace(chunk, payload=pack(chunk.payload, sizing.scratch))


def _split_range(
    source: Source, part: int, parts: int, options: ReadOptions, size: int
) -> Iterator[Chunk]:
    """The lines that start within a range of bytes."""
    layout, total = source.layout, source.file.size
    first, stop = (layout.start + (total - layout.start) * n // parts for n in (part, part + 1))
    with streams.open_raw(source.file) as raw:
        start = first if first == layout.start else _line_start(raw, first, stop, layout.newline)
        if start >= stop:
            return
        reach = total if options.cuts_records else min(total, stop + limits.MAX_RECORD_BYTES + 2)
        end = _line_start(raw, stop, reach, layout.newline)
        if end - stop <= size // 2 and (end < reach or end == total):
            yield Chunk(source, start, end - start)
            return
        raw.seek(start)
        for chunk in _cut(cutting.Window(raw, start, end), source, options, size):
            yield replace(chunk, payload=None)


def _line_start(raw: BinaryIO, first: int, stop: int, newline: int) -> int:
    """Where the first line starts from `first` on, or `stop` if none does before that."""
    at = raw.seek(first - 1)
    for piece in streams.pieces_of(raw, stop - at):
        if (found := piece.find(newline)) >= 0:
            return at + found + 1
        at += len(piece)
    return stop


def _split_parquet(source: Source, sizing: Sizing) -> Iterator[Chunk]:
    """Runs of row groups. A group that would keep one worker busy alone is read here instead."""
    from transforms.io.reading import parquet

    with parquet.open_parquet(source.file) as file:
        groups = parquet.row_groups(file, source.layout.columns)
    fair_share = sum(group.size for group in groups) / sizing.workers
    too_big = max(1.5 * sizing.block_bytes, min(fair_share / 4, 16 * sizing.block_bytes))
    first = rows = size = 0
    for group in groups:
        stream = group.size > too_big or bool(source.file.compression)
        if rows and (stream or size + group.size / 2 > sizing.block_bytes):
            yield Chunk(source, first, rows)
            first, rows, size = first + rows, 0, 0
        if stream:
            stop = None if source.file.compression else first + group.rows
            for chunk in _parquet_tables(source, sizing.block_bytes, first, stop):
                yield replace(chunk, payload=pack(chunk.payload, sizing.scratch))
            if stop is None:
                return
            first = stop
        else:
            rows, size = rows + group.rows, size + group.size
    if rows:
        yield Chunk(source, first, rows)


def _parquet_tables(source: Source, size: int, first: int, stop: int | None) -> Iterator[Chunk]:
    from transforms.io.reading import parquet

    columns = source.layout.columns
    with parquet.open_parquet(source.file) as file:
        groups = [
            group
            for group in parquet.row_groups(file, columns)
            if group.rows and first <= group.first_row and (stop is None or group.first_row < stop)
        ]
        for row, table in parquet.tables(file, groups, columns, size):
            yield Chunk(source, row, len(table), table)


def load(chunk: Chunk, size: int) -> Iterator[Chunk]:
    """The chunk with its payload at hand; in several parts if it proves to be large."""
    if chunk.payload is not None:
        yield replace(chunk, payload=consume(chunk.payload))
    elif chunk.source.layout.kind is Kind.PARQUET:
        yield from _parquet_tables(
            chunk.source, size * 3 // 2, chunk.offset, chunk.offset + chunk.length
        )
    else:
        data = np.empty(chunk.length, np.uint8)
        with streams.open_raw(chunk.source.file) as raw:
            raw.seek(chunk.offset)
            if streams.read_into(raw, data.data) != chunk.length:
                raise streams.changed(chunk.source.file)
        yield replace(chunk, payload=data)
