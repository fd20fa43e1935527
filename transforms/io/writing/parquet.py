"""Writing tables as Parquet."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class ParquetTuning:
    """How a part is encoded. A column that comes dictionary-encoded is stored that way.

    Attributes:
      row_group_rows: Each table starts a row group, and a longer one is cut.
      dictionary: Further columns to store with a dictionary.
      encodings: Parquet encodings of other columns, such as `DELTA_BINARY_PACKED`.
      compression: One codec, or a codec for each column.
      page_checksums: Lets any reader, also of only some row groups, detect damage to values.
    """

    row_group_rows: int = 1 << 20
    dictionary: tuple[str, ...] = ()
    encodings: Mapping[str, str] = field(default_factory=dict)
    compression: str | Mapping[str, str] = "snappy"
    page_checksums: bool = False


def write_parquet(
    sink: Any, tables: Iterable[pa.Table], schema: pa.Schema, tuning: ParquetTuning
) -> None:
    tables = iter(tables)
    first = next(tables, None)
    encoded = [f for f in (first.schema if first else ()) if pa.types.is_dictionary(f.type)]
    for column in encoded:
        index = schema.get_field_index(column.name)
        schema = schema.set(index, schema.field(index).with_type(column.type))
    compression = tuning.compression
    # An iterator lets go of its list at the end, so that the first table is freed like the rest.
    tables = itertools.chain(iter([first] if first else []), tables)
    del first
    # Each page would otherwise be two calls into Python, and as many waits for the GIL.
    buffered = pa.BufferedOutputStream(pa.PythonFile(sink, "w"), _BUFFER_BYTES)
    with (
        buffered,
        pq.ParquetWriter(
            buffered,
            schema,
            # Without Arrow's own schema in the file, dictionary columns read back as plain values.
            store_schema=False,
            use_dictionary=[*tuning.dictionary, *(column.name for column in encoded)],
            column_encoding=dict(tuning.encodings) or None,
            write_statistics=False,
            compression=compression if isinstance(compression, str) else dict(compression),
            write_page_checksum=tuning.page_checksums,
            dictionary_pagesize_limit=1 << 30,
            write_batch_size=1 << 14,
        ) as writer,
    ):
        for table in tables:
            writer.write_table(_conformed(table, schema), tuning.row_group_rows)
            del table  # Before the next is made.


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [
        table[f.name] if table[f.name].type == f.type else table[f.name].cast(f.type)
        for f in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)
