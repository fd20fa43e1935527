"""Opening a stored result, without a pipeline."""

import contextlib
import io
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.manifest import MANIFEST, REJECTED, TABLE_FORMATS, Manifest, read_manifest
from transforms.io.stretches import CheckedReader

FileEntry: TypeAlias = dict[str, Any]
"""One of the manifest's `files`: `name`, `rows`, `bytes`, `xxh3`, and what its writer added."""

_SCALAR_TYPES = {"int32", "int64", "float", "double", "bool"}


@dataclass(frozen=True)
class Result:
    """A complete result. Damage found while reading it is an InputError that names the file."""

    folder: str
    manifest: Manifest

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    @property
    def format(self) -> str:
        return self.manifest.get("output_format", "parquet")

    @property
    def columns(self) -> list[str]:
        return list(self.manifest.get("columns", ()))

    @property
    def parts(self) -> list[FileEntry]:
        """The `part-*` files, in order."""
        return [file for file in self.manifest["files"] if file["name"].startswith("part-")]

    def path(self, file: FileEntry) -> str:
        return folders.join(self.folder, file["name"])

    def read_bytes(self, file: FileEntry) -> bytes:
        """A whole file, checked against its checksum."""
        with self.reading(file), folders.open_file(self.path(file)) as source:
            content = source.read()
        if xxhash.xxh3_64_hexdigest(content) != file.get("xxh3"):
            raise self.damaged(f"{file['name']} does not match its checksum")
        return content

    @contextlib.contextmanager
    def parquet(self, file: FileEntry, **options: Any) -> Iterator[pq.ParquetFile]:
        """Opens one part to read some of its row groups; options are `ParquetFile`'s."""
        path = self.path(file)
        opener = pa.OSFile if folders.is_local(path) else folders.open_file
        with self.reading(file), opener(path) as source:
            if "stretch_xxh3" in file:
                # Arrow's read-ahead would call back into Python from threads of its own.
                source, options = CheckedReader(source, file), options | {"pre_buffer": False}
            yield pq.ParquetFile(source, page_checksum_verification=True, **options)

    def read_part(self, file: FileEntry, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows of one part, in any of the tabular formats."""
        if self.format not in TABLE_FORMATS:
            raise InputError(f"{self.folder} is in the {self.format} format, which is no table.")
        content = self.read_bytes(file)
        with self.reading(file):
            if self.format == "parquet":
                return pq.ParquetFile(pa.BufferReader(content)).read(columns)
            read = _read_jsonl if self.format == "jsonl" else _read_tsv
            return read(content, self.manifest["columns"]).select(columns or self.columns)

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows, one part at a time."""
        return (self.read_part(file, columns) for file in self.parts)

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.tables(columns), promote_options="permissive")

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.folder} is damaged: {cause}.")

    @contextlib.contextmanager
    def reading(self, file: FileEntry) -> Iterator[None]:
        """Reports any failure to read or decode the file as damage to it."""
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise self.damaged(f"{file['name']} cannot be read ({str(error).strip()})") from error


def open_result(folder: str | os.PathLike[str], *kinds: str) -> Result:
    """Opens a result, of one of `kinds` if any are given, checking that its files are all there."""
    folder = folders.absolute(folder)
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(_why_no_result(folder))
    result = Result(folder, manifest)
    if kinds and result.kind not in kinds:
        raise InputError(f"{folder} holds {result.kind}, not {' or '.join(kinds)}.")
    sizes = folders.sizes(folder, subfolders=REJECTED)
    for file in manifest["files"]:
        name, size = file["name"], sizes.get(file["name"])
        if size is None:
            raise InputError(f"{folder} is incomplete: {name} is missing.")
        if size != file["bytes"]:
            raise result.damaged(f"{name} has {size:,} bytes instead of {file['bytes']:,}")
    return result


def _why_no_result(folder: str) -> str:
    if folders.is_local(folder) and os.path.isfile(folder):
        return f"{folder} is a file. Name the folder that holds {MANIFEST}."
    if folders.is_local(folder) and not os.path.exists(folder):
        return f"{folder} does not exist."
    return f"{folder} is incomplete or not a result: it has no {MANIFEST}."


def _scalar_types(columns: dict[str, str]) -> dict[str, pa.DataType]:
    """The type to parse each column as, lest `007` be taken for a number; nested ones aside."""
    return {
        name: pa.type_for_alias(kind) if kind in _SCALAR_TYPES else pa.string()
        for name, kind in columns.items()
        if "<" not in kind
    }


def _read_jsonl(content: bytes, columns: dict[str, str]) -> pa.Table:
    # Arrow's JSON reader would take labels such as 2024-01-01 inside a list for timestamps.
    rows = json.loads(b"[" + content.rstrip(b"\n").replace(b"\n", b",") + b"]")
    types = {name: kind for name, kind in _scalar_types(columns).items() if kind != pa.string()}
    types |= {name: pa.string() for name, kind in columns.items() if kind == "string"}
    return pa.table({n: pa.array([row[n] for row in rows], types.get(n)) for n in columns})


def _read_tsv(content: bytes, columns: dict[str, str]) -> pa.Table:
    from pyarrow import csv

    scalars = _scalar_types(columns)
    table = csv.read_csv(
        io.BytesIO(content),
        csv.ReadOptions(block_size=min(len(content) + 1, 2**31 - 1)),
        csv.ParseOptions(delimiter="\t", newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()) | scalars,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    for index, name in enumerate(columns):
        if name not in scalars:
            values = json.loads(f"[{','.join(table[index].fill_null('null').to_pylist())}]")
            table = table.set_column(index, name, pa.array(values))
    return table
