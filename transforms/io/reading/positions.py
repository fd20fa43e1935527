"""Record numbers and line numbers, which a chunk knows only once the earlier ones are counted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Int64s
from transforms.blocks.documents import BlockKey
from transforms.blocks.errors import InputError
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings


class Rejected(NamedTuple):
    """A bad record. Its `position` reads `line 7` or `row 7`."""

    file: str
    position: str
    cause: str
    record: str


class ChunkCount(NamedTuple):
    """`lines` is counted only when bad records are allowed; `prefix` starts the chunk's ids."""

    key: tuple[int, int]
    prefix: str
    records: int
    lines: int


class Above(NamedTuple):
    """What the earlier chunks of a chunk's file hold."""

    prefix: str
    records: int
    lines: int


Numbering: TypeAlias = dict[tuple[int, ...], Above]


def numbering_of(counts: Iterable[ChunkCount]) -> Numbering:
    numbering: Numbering = {}
    file, records, lines = -1, 0, 0
    for count in sorted(counts):
        if count.key[0] != file:
            file, records, lines = count.key[0], 0, 0
        numbering[count.key] = Above(count.prefix, records, lines)
        records, lines = records + count.records, lines + count.lines
    return numbering


def with_ids(fields: pa.Table, key: BlockKey, n_rows: int, numbering: Numbering | None) -> pa.Table:
    """A block's fields with their final, string `id` column.

    Until then, the ids of a big file without an id column are numbers within their chunk. Fields
    that have no `id` at all, and so come from no reader, are numbered from 1.
    """
    if "id" not in fields.column_names:
        ids = numbered([""], [n_rows], np.arange(1, n_rows + 1))
        return pa.table([ids, *fields.columns], names=["id", *fields.column_names])
    if not pa.types.is_integer(fields["id"].type):
        return fields
    if numbering is None:
        raise ValueError("These records have no ids yet, so the read's numbering is needed.")
    above = numbering[key[:2]]
    ids = numbered([above.prefix], [n_rows], fields["id"].to_numpy() + above.records)
    return fields.set_column(fields.column_names.index("id"), "id", ids)


def as_arrow(numbers: Int64s) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


def numbered(prefixes: Sequence[str], counts: Sequence[int] | Int64s, numbers: Int64s) -> pa.Array:
    """Ids, of which `counts[i]` in a row start with `prefixes[i]`."""
    ids = as_arrow(numbers).cast(pa.string())
    if not any(prefixes):
        return ids
    # A file's name need not be valid Unicode, but an id must.
    names = Strings.of(prefix.encode(errors="backslashreplace").decode() for prefix in prefixes)
    starts = names.take(np.arange(len(names)).repeat(counts)).to_arrow()
    return pc.binary_join_element_wise(starts, ids, Strings.of([""]).to_arrow()[0])


class Unplaced(NamedTuple):
    """A bad record whose position, in `unit`s, still lacks the lines of earlier chunks."""

    key: tuple[int, int]
    unit: str
    number: int
    rejected: Rejected


def place(unplaced: Unplaced, numbering: Numbering) -> list[Rejected]:
    number = numbering[unplaced.key].lines + unplaced.number
    return [unplaced.rejected._replace(position=f"{unplaced.unit} {number}")]


@dataclass(eq=False)
class LimitRejected(Composite):
    """A tuple of PCollections of `Rejected` -> one of them all, unless there are too many."""

    max_bad_records: int

    def expand(self, rejected: Any) -> beam.PCollection:
        return (
            tuple(rejected)
            | "Collect" >> beam.Flatten()
            | "One key" >> beam.Map(_under_one_key)
            | "Group" >> beam.GroupByKey()
            | "Count" >> flat_map(_within_limit, self.max_bad_records)
        )


def _under_one_key(rejected: Rejected) -> tuple[int, Rejected]:
    return 0, rejected


def _within_limit(group: tuple[int, Iterable[Rejected]], limit: int) -> Iterator[Rejected]:
    count = sum(1 for _ in group[1])
    if count > limit:
        first = min(group[1], key=lambda row: (row.file, len(row.position), row.position))
        raise InputError(
            f"There are {count:,} bad records, and --max_bad_records is {limit:,}. "
            f"The first: {first.file}, {first.position}: {first.cause}."
        )
    yield from group[1]
