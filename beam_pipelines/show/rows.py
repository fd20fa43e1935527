"""Picking a few rows out of a result, with only one of its parts in memory at a time."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from transforms.io.results import Result

Order: TypeAlias = Sequence[tuple[str, Literal["ascending", "descending"]]]

_PIECE_ROWS = 1 << 19


def pieces(result: Result, columns: Sequence[str]) -> Iterator[pa.Table]:
    for part in result.parts:
        if not part["rows"]:
            continue
        if result.format != "parquet":
            yield result.read_part(part, columns)
            continue
        file_content = pa.BufferReader(result.read_bytes(part))  # This checks its checksum.
        with result.reading(part), pq.ParquetFile(file_content) as file:
            for batch in file.iter_batches(_PIECE_ROWS, columns=columns):
                yield pa.table(batch)


class Best:
    """The first `count` rows, in `order`, of all the tables added."""

    def __init__(self, order: Order, count: int) -> None:
        self._order, self.count = list(order), count
        self._kept: pa.Table | None = None

    def __len__(self) -> int:
        return 0 if self._kept is None else len(self._kept)

    def add(self, table: pa.Table) -> None:
        if self._kept is not None and len(self) == self.count:
            name, direction = self._order[0]
            reaches = pc.greater_equal if direction == "descending" else pc.less_equal
            table = table.filter(reaches(table[name], self._kept[name][-1]))
        if not len(table):
            return
        if self._kept is not None:
            table = pa.concat_tables([self._kept, table], promote_options="permissive")
        chosen = pc.select_k_unstable(table, min(self.count, len(table)), self._order)
        self._kept = table.take(chosen)

    def rows(self, columns: Sequence[str]) -> list[tuple[Any, ...]]:
        if self._kept is None:
            return []
        return list(zip(*(self._kept[name].to_pylist() for name in columns), strict=True))


def best_of(tables: Iterable[pa.Table], order: Order, count: int) -> Best:
    best = Best(order, count)
    for table in tables:
        best.add(table)
    return best


def spellings(term: str) -> list[str]:
    """The term as it was typed, then as a tokenizer may have stored it."""
    term = term.encode(errors="replace").decode()
    normal = unicodedata.normalize("NFC", term.strip())
    return list(dict.fromkeys([term, normal, term.strip().lower(), normal.lower()]))
