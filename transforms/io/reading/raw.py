"""Reading lines and named columns, for inputs that are not documents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from transforms.blocks import ledger
from transforms.blocks.arrays import Bytes, Int64s
from transforms.blocks.documents import BlockKey
from transforms.blocks.errors import InputError
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.io.reading.chunks import Chunk, Source
from transforms.io.reading.files import InputFile
from transforms.io.reading.options import Purpose, ReadOptions
from transforms.io.reading.records import Records, records_of
from transforms.io.reading.tasks import Reading, SmallFiles, chunks_of, deal_tasks, plan


@dataclass(frozen=True)
class _Located:
    key: BlockKey
    source: Source
    options: ReadOptions
    offsets: Int64s

    def __len__(self) -> int:
        return len(self.offsets)

    def error(self, row: int, cause: str) -> InputError:
        """An error to raise, which names the file and the line of this block's `row`."""
        return self.source.error(int(self.offsets[row]), cause.rstrip("."), self.options)


@dataclass(frozen=True)
class LineBlock(_Located):
    """Line i is the valid UTF-8 `text[starts[i]:ends[i]]`: never blank, and without its ending."""

    text: Bytes
    starts: Int64s
    ends: Int64s


@dataclass(frozen=True)
class ColumnBlock(_Located):
    """`table` has the columns that were asked for, as strings. JSON and Parquet may give nulls."""

    table: pa.Table


class _ReadRaw(Composite):
    def __init__(
        self, files: Sequence[InputFile], reading: Reading, make: Callable[..., _Located]
    ) -> None:
        super().__init__()
        self._tasks = plan(files, reading.options, reading.sizing)
        self._reading, self._make = reading, make

    def expand(self, begin: Any) -> ledger.Audited:
        tasks, entries = deal_tasks(begin, self._tasks, self._reading)
        step = flat_map(_read, self._reading, self._make)
        read = tasks | "Read" >> step.with_outputs(ledger.LEDGER, main="blocks")
        return ledger.Audited(read.blocks, (*entries, read[ledger.LEDGER]))


class ReadLines(_ReadRaw):
    """The start of a pipeline -> `Audited` `LineBlock`s. `name` starts its ledger accounts."""

    def __init__(
        self, files: Sequence[InputFile], sizing: Sizing, name: str, encoding: str = "utf-8"
    ) -> None:
        options = ReadOptions(input_format="txt", encoding=encoding)
        super().__init__(files, Reading(name, options, sizing, len(files) > 1), _line_block)


class ReadColumns(_ReadRaw):
    """The start of a pipeline -> `Audited` `ColumnBlock`s, from CSV, TSV, JSON Lines or Parquet.

    A TSV file without a header is taken to have just `columns`, in that order. Of `options`, only
    the format and the encoding count.
    """

    def __init__(
        self,
        files: Sequence[InputFile],
        columns: Sequence[str],
        sizing: Sizing,
        name: str,
        options: ReadOptions | None = None,
    ) -> None:
        names, given = tuple(columns), options or ReadOptions()
        options = ReadOptions(
            Purpose.TABLE,
            input_format=given.input_format,
            encoding=given.encoding,
            columns=names,
            text_columns=names[:1],
            keep_columns=names,
        )
        super().__init__(files, Reading(name, options, sizing, len(files) > 1), _column_block)


def _line_block(records: Records, at: _Located) -> LineBlock:
    return LineBlock(at.key, at.source, at.options, at.offsets, *records.texts)


def _column_block(records: Records, at: _Located) -> ColumnBlock:
    return ColumnBlock(at.key, at.source, at.options, at.offsets, pa.table(records.fields))


def _read(task: SmallFiles | Chunk, reading: Reading, make: Callable[..., Any]) -> Iterator[Any]:
    entries: list[Any] = []
    for chunk in chunks_of(task, reading, entries):
        records = records_of(chunk, reading.options)
        for place, cause, _ in records.bad:
            raise chunk.source.error(chunk.offset + place, cause, reading.options)
        if len(records):
            offsets = records.places + chunk.offset
            yield make(records, _Located(chunk.key, chunk.source, reading.options, offsets))
    yield from entries
