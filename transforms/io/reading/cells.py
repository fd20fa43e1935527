"""What every parser gives: the cells of a chunk's good records, and its bad records."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bools, Bytes, Int64s
from transforms.blocks.strings import Strings
from transforms.io.reading import limits
from transforms.io.reading.options import ReadOptions


class Spans(NamedTuple):
    """Strings that are still inside the bytes of their file."""

    data: Bytes
    starts: Int64s
    ends: Int64s

    @classmethod
    def of(cls, column: "Spans | pa.Array") -> "Spans":
        if isinstance(column, Spans):
            return column
        strings = Strings.from_arrow(column)
        return cls(strings.data, strings.starts, strings.ends)

    def take(self, rows: Any) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])

    def at(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def to_arrow(self) -> pa.Array:
        return Strings.from_spans(*self).to_arrow()


class BadRecord(NamedTuple):
    place: int
    cause: str
    record: str

    @classmethod
    def of(cls, place: int, cause: str, record: bytes) -> "BadRecord":
        kept = record[: limits.MAX_REJECTED_BYTES].rstrip(b"\r\n")
        return cls(int(place), cause, kept.decode(errors="backslashreplace"))


@dataclass(frozen=True)
class Cells:
    """A record's place is the offset of its first byte in the chunk; in Parquet, its row there.

    Attributes:
      columns: By position in the layout: strings, or for labels also lists of strings.
    """

    places: Int64s
    columns: dict[int, Spans | pa.Array]
    bad: list[BadRecord] = field(default_factory=list)

    def arrow(self, column: int) -> pa.Array:
        values = self.columns[column]
        return values.to_arrow() if isinstance(values, Spans) else values


def is_utf8(data: Bytes) -> bool:
    return is_valid(Strings(data, np.array([0, len(data)])).to_arrow())


def is_valid(values: pa.Array | pa.Table) -> bool:
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def check_encoding(records: Spans, options: ReadOptions, bad: list[BadRecord]) -> Bools:
    """Which records are valid UTF-8. The others are added to `bad`."""
    valid = np.ones(len(records.starts), bool)
    if not is_utf8(records.data):
        for row in range(len(valid)):
            try:
                (record := records.at(row)).decode()
            except UnicodeDecodeError:
                valid[row] = False
                bad.append(BadRecord.of(records.starts[row], wrong_encoding(options), record))
                # The job is about to fail, so the rest need not be looked at.
                if len(bad) > options.max_bad_records:
                    valid[row:] = False
                    break
    return valid


def wrong_encoding(options: ReadOptions) -> str:
    return (
        f"it has bytes that are not {options.encoding}; name the file's encoding with --encoding "
        "(Windows often saves in cp1252)"
    )


def not_one_item(column: str) -> str:
    return (
        f"its {column!r} holds a list or an object, but --item_column takes one item a row; "
        "give each item a row of its own (explode in pandas, unnest in SQL)"
    )


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_strings(column: pa.Array | pa.ChunkedArray, keep_lists: bool = False) -> pa.Array:
    """Any column as strings: 7 and 7.0 are `7`, NaN is null and nested values are JSON."""
    column = whole(column)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if keep_lists and is_list(column.type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, as_strings(column.flatten()))
    if pa.types.is_nested(column.type):
        return pa.array(map(as_json, column.to_pylist()), pa.string())
    if isinstance(column.type, pa.BaseExtensionType):
        return pa.array([v if v is None else str(v) for v in column.to_pylist()], pa.string())
    if pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        integral = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
        integers = pa.array(np.where(integral, numbers, 0).astype(np.int64)).cast(pa.string())
        strings = pc.if_else(integral, integers, column.cast(pa.string()))
        return pc.if_else(np.isnan(numbers), None, strings)
    if pa.types.is_decimal(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    return column.cast(pa.string())


def as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, default=str)
