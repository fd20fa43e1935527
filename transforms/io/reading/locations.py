"""Where each record is, for a later step that finds fault with one."""

import functools
import json

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Int64s
from transforms.blocks.ranges import read_range
from transforms.blocks.sizing import MIB
from transforms.blocks.strings import Strings
from transforms.io.reading import limits
from transforms.io.reading.chunks import Chunk
from transforms.io.reading.layout import Kind
from transforms.io.reading.positions import as_arrow

_UNCOUNTED = b"uncounted"
_SEGMENT_BYTES = 4 * MIB


def with_locations(fields: pa.Table, chunk: Chunk, places: Int64s) -> pa.Table:
    """Adds the columns that `place_of` reads."""
    source, metadata = chunk.source, None
    if source.layout.kind is Kind.PARQUET:
        above = chunk.offset + places
    else:
        above = np.searchsorted(np.flatnonzero(chunk.payload == source.layout.newline), places)
        above += chunk.lines_above or 0
        if chunk.lines_above is None:
            metadata = {_UNCOUNTED: json.dumps([chunk.offset, source.file.modified])}
    file = Strings.of([json.dumps([source.file.path, source.unit])]).to_arrow()
    columns = [
        pa.DictionaryArray.from_arrays(as_arrow(np.zeros(len(places), np.int64)), file),
        as_arrow(above + 1),
    ]
    names = [*fields.column_names, "_file", "_line"]
    return pa.Table.from_arrays([*fields.columns, *columns], names, metadata=metadata)


def place_of(fields: pa.Table, row: int) -> tuple[str, str]:
    """A record's file and position (`line 7`), or two empty strings if no reader located it."""
    if "_file" not in fields.column_names:
        return "", ""
    path, unit = json.loads(fields["_file"][row].as_py())
    number = fields["_line"][row].as_py()
    if uncounted := (fields.schema.metadata or {}).get(_UNCOUNTED):
        offset, modified = json.loads(uncounted)
        if offset > limits.COUNTED_BYTES:
            return path, f"{unit} {number} after byte {offset:,}"
        for start in range(0, offset, _SEGMENT_BYTES):
            number += _lines_in(path, modified, start, min(_SEGMENT_BYTES, offset - start))
    return path, f"{unit} {number}"


@functools.cache
def _lines_in(path: str, _modified: float, start: int, length: int) -> int:
    """Cached, so that a worker reads a file once however many records it asks about."""
    data = np.empty(length, np.uint8)
    return int(np.count_nonzero(data[: read_range(path, start, data.data)] == ord("\n")))
