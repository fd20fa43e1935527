"""Writing one file of a result, on a worker, under a name that readers pass over."""

import contextlib
import io
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa
import xxhash

from transforms.blocks import progress
from transforms.blocks.errors import name_file
from transforms.io import folders
from transforms.io.manifest import TABLE_FORMATS
from transforms.io.stretches import StretchChecksums
from transforms.io.writing.destination import Destination
from transforms.io.writing.parquet import ParquetTuning, write_parquet


@dataclass(frozen=True)
class Part:
    """A file that is written but not published.

    Attributes:
      key: Unique among a result's parts, and the same in every attempt. Parts sort by it.
      staged: The file's name among the run's staged files.
      name: A fixed name, such as `vocab.txt`, in place of `part-NNNNN-<run><suffix>`.
      info: JSON values to add to the file's entry in the manifest.
    """

    key: Any
    staged: str
    suffix: str
    rows: int
    size: int
    checksum: str
    worker: str
    name: str | None = None
    info: Mapping[str, Any] = field(default_factory=dict)


def write_part(
    destination: Destination,
    key: Any,
    tables: Iterable[pa.Table],
    schema: pa.Schema,
    format: str = "parquet",
    tuning: ParquetTuning | None = None,
    info: Mapping[str, Any] | None = None,
    check_stretches: bool = False,
) -> Part:
    """Writes the schema's columns of each table, holding one table at a time.

    A string column may come dictionary-encoded. `info` is read after the last table. With
    `check_stretches`, a reader of only some of the file can check all that it reads.
    """
    if format not in TABLE_FORMATS:
        raise ValueError(f"Unknown output format {format!r}.")

    def write(sink: _Sink) -> None:
        sink.stretches = StretchChecksums() if check_stretches else None
        if format == "parquet":
            write_parquet(sink, sink.counting(tables), schema, tuning or ParquetTuning())
            return
        from transforms.io.writing import lines  # Arrow's compute functions are slow to import.

        encode = lines.jsonl_chunks if format == "jsonl" else lines.tsv_chunks
        for chunk in encode(sink.counting(tables), schema):
            sink.write(chunk)

    return _stage(destination, key, f".{format}", write, info, None)


def write_bytes(
    destination: Destination,
    key: Any,
    chunks: Iterable[tuple[Any, int]],
    suffix: str,
    info: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Part:
    """Writes (bytes or contiguous array, number of rows in it) pairs as they are."""

    def write(sink: _Sink) -> None:
        for chunk, rows in chunks:
            sink.write(chunk)
            sink.rows += int(rows)

    return _stage(destination, key, suffix, write, info, name)


class _Sink(io.RawIOBase):
    """Passes bytes on to a file, and keeps the figures that the manifest gives for it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.checksum = xxhash.xxh3_64()
        self.size = self.rows = 0
        self.stretches: StretchChecksums | None = None

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        progress.checkpoint()
        data = memoryview(pa.py_buffer(chunk))
        self._file.write(data)
        self.checksum.update(data)
        if self.stretches:
            self.stretches.update(data)
        self.size += len(data)
        return len(data)

    def counting(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for table in tables:
            if len(table):
                self.rows += len(table)
                yield table


def _stage(
    destination: Destination,
    key: Any,
    suffix: str,
    write: Callable[[_Sink], None],
    info: Mapping[str, Any] | None,
    name: str | None,
) -> Part:
    # A name of its own for each attempt, so that a retry never overwrites what was emitted.
    staged = f"{uuid.uuid4().hex}.staged"
    path = destination.staged(staged)
    try:
        with folders.create(path) as file:
            write(sink := _Sink(file))
    except BaseException as error:
        name_file(error, path)
        with contextlib.suppress(OSError):
            folders.delete([path])
        raise
    if not folders.exists(destination.claim):
        # The run is over, and nobody else will tidy up after this late attempt.
        folders.delete([path])
        folders.delete_if_empty(destination.staging)
        if not destination.committed():
            raise destination.lost()
    checksum = sink.checksum.hexdigest()
    info = dict(info or {}) | (sink.stretches.fields() if sink.stretches else {})
    return Part(
        key, staged, suffix, sink.rows, sink.size, checksum, progress.this_worker(), name, info
    )
