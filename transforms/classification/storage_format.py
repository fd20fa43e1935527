"""A saved model, opened without Beam or Numba. docs/formats.md describes its files."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from transforms.blocks.errors import InputError
from transforms.blocks.term_hash import term_hash
from transforms.classification.settings import NaiveBayes
from transforms.io.manifest import MANIFEST, is_intact
from transforms.io.results import FileEntry, Result, open_result
from transforms.text.tokenizer import SplitFunction, Tokenizer

KIND = "model"
LABEL_LEAF = "labels.list.element"


def shard_schema(holds_counts: bool, label_type: pa.DataType | None = None) -> pa.Schema:
    def list_of(kind: pa.DataType) -> pa.DataType:
        return pa.list_(pa.field("element", kind, nullable=False))

    columns = {"term": pa.string(), "labels": list_of(label_type or pa.string())}
    if holds_counts:
        columns["counts"] = list_of(pa.int64())
    else:
        columns |= {"weights": list_of(pa.float64()), "shared": pa.float64(), "scale": pa.float64()}
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])


def row_group_of(hashes: Any, row_groups: int) -> Any:
    """The row group, within its shard, of the term with each hash."""
    return (hashes >> 32) % row_groups


@dataclass(frozen=True)
class ShardFile:
    """One partition's file. Small enough to send to a worker."""

    folder: str
    entry: FileEntry

    def row_groups(self) -> Iterator[pa.Table]:
        """All of them, once the whole file has passed its checksum."""
        result = Result(self.folder, {})
        content = pa.BufferReader(result.read_bytes(self.entry))
        with result.reading(self.entry):
            file = pq.ParquetFile(content, read_dictionary=[LABEL_LEAF], pre_buffer=False)
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, use_threads=False)


@dataclass(frozen=True)
class StoredModel:
    """`facts` is the manifest's `model`."""

    result: Result

    @property
    def facts(self) -> dict[str, Any]:
        return self.result.manifest["model"]

    @property
    def holds_counts(self) -> bool:
        """True for Naive Bayes; other models hold weights."""
        return self.facts["holds"] == "counts"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.facts["labels"])

    @property
    def partitions(self) -> int:
        return self.facts["partitions"]

    @property
    def terms(self) -> int:
        return self.result.manifest["rows"]

    @property
    def memory_bytes(self) -> int:
        return sum(file.entry["memory_bytes"] for file in self.files.values())

    @property
    def files(self) -> dict[int, ShardFile]:
        """By partition. One that owns no term has no file."""
        entries = (entry for entry in self.result.parts if entry["rows"])
        return {entry["partition"]: ShardFile(self.result.folder, entry) for entry in entries}

    @property
    def naive_bayes(self) -> NaiveBayes:
        settings = self.result.manifest["settings"]
        return NaiveBayes(**{field.name: settings[field.name] for field in fields(NaiveBayes)})

    def require_counts(self, purpose: str) -> None:
        if not self.holds_counts:
            raise InputError(
                f"{self.result.folder} holds weights. Only a Naive Bayes model, which holds "
                f"counts, can {purpose}."
            )

    def tokenizer(self, function: SplitFunction | None = None) -> Tokenizer:
        return Tokenizer.from_settings(self.result.manifest["settings"], function)

    def tables(self) -> Iterator[pa.Table]:
        """Every row, a few tens of thousands at a time."""
        for file in self.files.values():
            yield from file.row_groups()

    def look_up(self, terms: Iterable[str]) -> list[dict[str, Any]]:
        """The rows of those of the terms that the model has, reading only their row groups."""
        files, wanted = self.files, dict[int, dict[int, list[bytes]]]()
        for term in dict.fromkeys(terms):
            hashed = term_hash(term)
            if file := files.get(partition := hashed % self.partitions):
                group = row_group_of(hashed, file.entry["row_groups"])
                encoded = term.encode(errors="surrogatepass")
                wanted.setdefault(partition, {}).setdefault(group, []).append(encoded)
        return [
            row
            for partition, groups in wanted.items()
            for row in self._rows(files[partition].entry, groups)
        ]

    def _rows(self, entry: FileEntry, groups: dict[int, list[bytes]]) -> Iterator[dict[str, Any]]:
        import pyarrow.compute as pc

        with self.result.parquet(entry, read_dictionary=[LABEL_LEAF]) as file:
            for group, terms in groups.items():
                table = file.read_row_group(group, use_threads=False)
                found = pc.is_in(table["term"].cast(pa.binary()), pa.array(terms, pa.binary()))
                yield from table.filter(found).to_pylist()


def open_model(folder: str | os.PathLike[str]) -> StoredModel:
    """Raises an InputError for anything but a whole model."""
    result = open_result(folder, KIND)
    if not is_intact(result.manifest):
        raise result.damaged(f"{MANIFEST} does not match its checksum")
    return StoredModel(result)
