"""Parsing many small files as one chunk, since each parse has a fixed cost."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from transforms.blocks.arrays import Int64s, offsets_from
from transforms.blocks.errors import InputError
from transforms.io.reading import limits
from transforms.io.reading.chunks import Chunk
from transforms.io.reading.cutting import end_of_records
from transforms.io.reading.layout import Kind
from transforms.io.reading.options import ReadOptions
from transforms.io.reading.records import Records, records_of


def similar_runs(chunks: Iterable[Chunk], size: int) -> Iterator[list[Chunk]]:
    """Neighbours that can be parsed together, up to `size` bytes of them. Others come alone."""
    run: list[Chunk] = []
    held = 0
    for chunk in chunks:
        joins = _can_join(chunk)
        if run and not (
            joins and chunk.source.layout == run[0].source.layout and held + chunk.length < size
        ):
            yield run
            run, held = [], 0
        if joins:
            run.append(chunk)
            held += chunk.length + 1
        else:
            yield [chunk]
    if run:
        yield run


def parse_together(run: list[Chunk], options: ReadOptions) -> tuple[Records, Int64s] | None:
    """The records and how many each chunk has; None if a fault needs to be traced to its file."""
    payloads = [_ended(chunk) for chunk in run]
    payload = np.frombuffer(b"".join(payloads), np.uint8)
    try:
        records = records_of(replace(run[0], length=len(payload), payload=payload), options)
    except InputError:
        return None
    edges = np.searchsorted(records.places, offsets_from([*map(len, payloads)]))
    return None if records.bad else (records, np.diff(edges))


def _can_join(chunk: Chunk) -> bool:
    layout = chunk.source.layout
    if layout.kind is Kind.PARQUET or chunk.long_line or chunk.length > limits.SMALL_FILE_BYTES:
        return False
    if layout.kind is not Kind.CSV:
        return True
    # A quote that one file leaves open must not be closed by the next.
    data = bytearray(_ended(chunk))
    return end_of_records(data, len(data), layout) == len(data)


def _ended(chunk: Chunk) -> memoryview | bytes:
    data, newline = memoryview(chunk.payload), chunk.source.layout.newline
    return data if data[-1] == newline else bytes(data) + bytes([newline])
