"""Turning tables into JSON Lines and TSV, a column at a time."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bytes
from transforms.blocks.errors import InputError
from transforms.blocks.tables import whole_dictionaries

_TEXT = pa.large_string()
_ROWS_AT_ONCE = 1 << 16
_Cells = Callable[[pa.Array], pa.Array]


def jsonl_chunks(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[Bytes]:
    for table in tables:
        yield from _lines(table.select(schema.names), _json, _json_keys(schema.names), "}\n")


def tsv_chunks(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[Bytes]:
    """Quotes as spreadsheets do. A null is an empty cell, and a list or struct is JSON."""
    header = pa.table([[name] for name in schema.names], schema.names)
    leads = ["", *"\t" * (len(schema) - 1)]
    for table in itertools.chain([header], tables):
        yield from _lines(table.select(schema.names), _tsv_cells, leads, "\n")


def joined(*pieces: pa.Array | str) -> pa.Array:
    """Concatenates columns and constants, row by row."""
    texts = [pa.scalar(p, _TEXT) if isinstance(p, str) else p.cast(_TEXT) for p in pieces]
    return pc.binary_join_element_wise(*texts, pa.scalar("", _TEXT))


def text_bytes(texts: pa.Array) -> Bytes:
    """The bytes of a column of strings, end to end."""
    if not len(texts):
        return np.zeros(0, np.uint8)
    _, offsets, data = texts.cast(_TEXT).buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return np.frombuffer(data or b"", np.uint8)[start:stop]


def _lines(table: pa.Table, cells: _Cells, leads: list[str], end: str) -> Iterator[Bytes]:
    """Each cell comes after its lead. Repeated strings and integers are spelt only once."""
    entries = {
        number: joined(leads[number], cells(dictionary))
        for number, dictionary in whole_dictionaries(table).items()
    }
    for batch in filter(len, table.to_batches(_ROWS_AT_ONCE)):
        pieces: list[pa.Array | str] = []
        for number, (lead, column) in enumerate(zip(leads, batch.columns, strict=True)):
            if number in entries:
                pieces.append(entries[number].take(column.indices))
            elif pa.types.is_integer(column.type) and not column.null_count:
                encoded = column.dictionary_encode()
                pieces.append(joined(lead, cells(encoded.dictionary)).take(encoded.indices))
            else:
                pieces += [lead, cells(_decoded(column))]
        yield text_bytes(joined(*pieces, end))


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _tsv_cells(column: pa.Array) -> pa.Array:
    if _is_bare(column.type):
        return _as_text(column).fill_null("")
    if pa.types.is_nested(column.type):
        texts = pc.if_else(column.is_valid(), _json(column), pa.scalar(None, _TEXT))
    else:
        texts = _as_text(column)
    needs_quotes = pc.equal(pc.binary_length(texts), 0)
    if _special_bytes(texts) & set(b'"\t\r\n'):
        needs_quotes = pc.match_substring_regex(texts, '^$|["\t\r\n]')
    if needs_quotes.true_count:
        quoted = joined('"', pc.replace_substring(texts, '"', '""'), '"')
        texts = pc.if_else(needs_quotes, quoted, texts)
    return texts.fill_null("")


def _json(column: pa.Array) -> pa.Array:
    column = _decoded(column)
    kind = column.type
    if pa.types.is_struct(kind):
        members = zip(_json_keys([f.name for f in kind]), map(_json, column.flatten()), strict=True)
        texts = joined(*itertools.chain.from_iterable(members), "}")
    elif pa.types.is_map(kind):
        entries = pa.struct([kind.key_field, kind.item_field])
        return _json(column.cast(pa.list_(entries)))
    elif pa.types.is_nested(kind):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        items = pa.LargeListArray.from_arrays(offsets, _json(column.flatten()))
        texts = joined("[", pc.binary_join(items, pa.scalar(",", _TEXT)), "]")
    elif _is_bare(kind):
        texts = _as_text(column)
        if pa.types.is_floating(kind):
            texts = pc.if_else(pc.is_finite(column.cast(pa.float64())), texts, _null_text())
    else:
        texts = joined('"', _escaped(_as_text(column)), '"')
    return pc.if_else(column.is_valid(), texts, _null_text()) if column.null_count else texts


def _null_text() -> pa.Scalar:
    return pa.scalar("null", _TEXT)


def _json_keys(names: list[str]) -> list[str]:
    """What comes before each value of an object."""
    keys = (json.dumps(name, ensure_ascii=False) for name in names)
    return [f"{',' if number else '{'}{key}:" for number, key in enumerate(keys)]


def _escaped(texts: pa.Array) -> pa.Array:
    # In falling order, which puts the backslash before the escapes that bring more of them.
    for byte in sorted(_special_bytes(texts), reverse=True):
        texts = pc.replace_substring(texts, chr(byte), json.dumps(chr(byte))[1:-1])
    return texts


def _special_bytes(texts: pa.Array) -> set[int]:
    """The control characters, quotes and backslashes that occur; nearly always none."""
    data = text_bytes(texts)
    special = data[(data < 0x20) | (data == ord('"')) | (data == ord("\\"))]
    return set(np.flatnonzero(np.bincount(special)).tolist())


def _is_bare(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _as_text(column: pa.Array) -> pa.Array:
    try:
        texts = column.cast(_TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"A column of type {column.type} cannot be written as text ({error}). "
            "Use --output_format parquet."
        ) from error
    if pa.types.is_floating(column.type):
        # Arrow writes 1.0 as 1, from which readers would infer a column of integers.
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        if whole.true_count:
            texts = pc.if_else(whole, joined(texts, ".0"), texts)
    return texts
