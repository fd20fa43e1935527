"""Reading a stored matrix, without a pipeline."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.errors import InputError
from transforms.blocks.term_hash import term_hash
from transforms.io.results import FileEntry, Result, open_result

KIND = "cooccurrence"
GLOVE_VOCABULARY = "vocab.txt"
GLOVE_RECORD = np.dtype([("term", "<i4"), ("neighbor", "<i4"), ("count", "<f8")])
_NAMES = ("term", "neighbor")


def load_matrix(folder: str | os.PathLike[str], value: str = "count") -> tuple[Any, list[str]]:
    """A `cooccur` result as a square SciPy CSR array of `value`, and its terms.

    Row i and column i belong to `terms[i]`. The terms are those in any cell, in code-point order;
    for the GloVe format, the lines of `vocab.txt`.
    """
    from scipy import sparse

    result = open_result(folder, KIND)
    if value not in result.columns[2:]:
        raise InputError(f"{result.folder} has no {value!r}: only {', '.join(result.columns[2:])}.")
    tables = list(matrix_tables(result, [*_NAMES, value]))
    if result.format == "glove":
        terms = _glove_terms(result)
    else:
        names = [chunk.dictionary for t in tables for name in _NAMES for chunk in t[name].chunks]
        terms = pa.chunked_array(names, pa.string()).unique().sort()
    rows, columns = (_numbers([t[name] for t in tables], terms) for name in _NAMES)
    values = np.concatenate([table[value].to_numpy() for table in tables])
    matrix = sparse.csr_array((values, (rows, columns)), shape=(len(terms), len(terms)))
    return matrix, terms.to_pylist()


def matrix_tables(result: Result, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """The rows, a part at a time, in any format. `term` and `neighbor` are dictionary-encoded."""
    reader = _PartReader(result)
    return (reader.read(part, columns or result.columns) for part in result.parts)


def find_row(result: Result, term: str) -> pa.Table:
    """All the cells of one term, in no order. Only parts that may have it are opened."""
    term = term.encode(errors="replace").decode()
    parts = [part for part in result.parts if _may_hold(part, term)] or result.parts[:1]
    reader = _PartReader(result)
    with ThreadPoolExecutor(min(8, pa.cpu_count())) as threads:
        found = list(threads.map(lambda part: reader.find(part, term), parts))
    return pa.concat_tables(found, promote_options="permissive")


def _may_hold(part: FileEntry, term: str) -> bool:
    if "bands" in part:
        return term_hash(term) % part["bands"] == part["band"]
    first, last = part.get("term_prefixes", ("", ""))
    return first <= term and term[: len(last)] <= last


class _PartReader:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._terms = _glove_terms(result) if result.format == "glove" else None

    def read(self, part: FileEntry, columns: list[str]) -> pa.Table:
        if self._terms is not None:
            return self._read_records(part).select(columns)
        if self._result.format == "parquet":
            with self._result.parquet(part, read_dictionary=_NAMES) as file:
                return file.read(columns)
        table = self._result.read_part(part, columns)
        encoded = [table[n].dictionary_encode() if n in _NAMES else table[n] for n in columns]
        return pa.table(encoded, names=columns)

    def find(self, part: FileEntry, term: str) -> pa.Table:
        if self._result.format != "parquet":
            return _rows_of(self.read(part, self._result.columns), term)
        with self._result.parquet(part, read_dictionary=_NAMES) as file:
            # A row group's dictionary has only its own terms, and comes with its first row.
            groups = [
                group
                for group in range(file.num_row_groups)
                for batch in [next(file.iter_batches(1, [group], ["term"], False), None)]
                if batch is not None and batch["term"].dictionary.index(term).as_py() >= 0
            ]
            return _rows_of(file.read_row_groups(groups), term)

    def _read_records(self, part: FileEntry) -> pa.Table:
        records = np.frombuffer(self._result.read_bytes(part), GLOVE_RECORD)
        columns = {n: pa.DictionaryArray.from_arrays(records[n] - 1, self._terms) for n in _NAMES}
        counts = records["count"].astype(pa.type_for_alias(self._count_type).to_pandas_dtype())
        return pa.table(columns | {"count": counts})

    @property
    def _count_type(self) -> str:
        return self._result.manifest["columns"]["count"]


def _rows_of(table: pa.Table, term: str) -> pa.Table:
    """With plain strings."""
    wanted = [pc.equal(c.indices, c.dictionary.index(term)) for c in table["term"].chunks]
    rows = table.filter(pa.chunked_array(wanted, pa.bool_()))
    columns = [rows[n].cast(pa.string()) if n in _NAMES else rows[n] for n in rows.column_names]
    return pa.table(columns, names=rows.column_names)


def _glove_terms(result: Result) -> pa.Array:
    (file,) = (file for file in result.manifest["files"] if file["name"] == GLOVE_VOCABULARY)
    lines = result.read_bytes(file).decode().split("\n")[:-1]
    return pa.array([line.rpartition(" ")[0] for line in lines], pa.string())


def _numbers(columns: list[pa.ChunkedArray], terms: pa.Array) -> np.ndarray:
    """Where each value of dictionary-encoded columns stands in `terms`."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    names = pa.chunked_array([chunk.dictionary for chunk in chunks], pa.string())
    places, start = pc.index_in(names, terms).to_numpy(), 0
    numbers = [np.zeros(0, np.int32)]
    for chunk in chunks:
        numbers.append(places[start:].take(chunk.indices.to_numpy()))
        start += len(chunk.dictionary)
    return np.concatenate(numbers)
