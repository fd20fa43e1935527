"""Reading a table of weights into a model."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam

from transforms.blocks.errors import InputError
from transforms.blocks.ledger import LEDGER, received, sent
from transforms.blocks.parcels import Packed, pack, pack_values, unpack
from transforms.blocks.sizing import MIB, Sizing
from transforms.blocks.steps import Composite, Gather, flat_map
from transforms.classification.imported import rows
from transforms.classification.imported.table import COLUMNS, Features, from_metadata
from transforms.classification.linear import FeatureRule, Head
from transforms.classification.model import LinearModel
from transforms.io.reading import ColumnBlock, InputFile, ReadColumns, ReadOptions, find_files
from transforms.io.reading.parquet import open_parquet
from transforms.text.tokenizer import Tokenizer, TokenizerLike

_BIASES = "biases"
_ROWS_ACCOUNT = "rows of weights"
# A row may take ten bytes in its file and takes ten times that while it is parsed.
_BLOCK_BYTES = 8 * MIB


def recorded_settings(files: Sequence[InputFile]) -> tuple[Tokenizer, Features] | None:
    """The tokenizer and features that `export_weights` recorded in the files, if it did."""
    recorded = {}
    for file in files:
        if file.extension == ".parquet":
            with open_parquet(file) as parquet:
                settings = from_metadata(parquet.schema_arrow.metadata or {}, file.path)
            if settings:
                recorded[settings] = file.path
    if len(recorded) > 1:
        raise InputError(f"{' and '.join(recorded.values())} are parts of different models.")
    return next(iter(recorded), None)


class ReadWeights(Composite):
    """The start of a pipeline -> a model for `Classify`, from a table of term, label and weight.

    Args:
      files: A file, folder or glob.
      tokenizer, features: What the weights were trained on. A file from `export_weights` records
        them; for any other they default to the unicode tokenizer and plain counts.
    """

    def __init__(
        self,
        files: str | os.PathLike[str] | Sequence[InputFile],
        tokenizer: TokenizerLike | None = None,
        features: Features | None = None,
        sizing: Sizing = Sizing(),  # noqa: B008  (it is frozen)
        encoding: str = "utf-8",
    ) -> None:
        super().__init__()
        self._files = (
            find_files([os.fspath(files)]) if isinstance(files, str | os.PathLike) else files
        )
        recorded = recorded_settings(self._files)
        default_tokenizer, default_features = recorded or (Tokenizer(), Features())
        self._tokenizer = Tokenizer.of(tokenizer or default_tokenizer)
        self._features = features or default_features
        if recorded and recorded != (self._tokenizer, self._features):
            raise InputError("The weights were exported with another tokenizer or other features.")
        self._sizing, self._encoding = sizing, encoding

    def expand(self, begin: Any) -> LinearModel:
        sizing, features = self._sizing, self._features
        reading = Sizing(min(sizing.block_bytes, _BLOCK_BYTES), 1, sizing.workers, sizing.scratch)
        options = ReadOptions(encoding=self._encoding)
        blocks, read = begin | "Read" >> ReadColumns(
            self._files, COLUMNS, reading, "weights", options
        )
        split = flat_map(_split, self._tokenizer, features, sizing, keyed=True)
        parts, biases, cut = blocks | "Split" >> split.with_outputs(_BIASES, LEDGER, main="parts")
        head = (biases,) | "Biases" >> Gather(rows.head_of)
        merge = flat_map(_merge, beam.pvalue.AsSingleton(head), features, sizing, keyed=True)
        shards, merged = (
            parts
            | "Group" >> beam.GroupByKey()
            | "Make shards" >> merge.with_outputs(LEDGER, main="shards")
        )
        rule = FeatureRule(features.features, features.unit_length)  # type: ignore[arg-type]
        entries = (*read, cut, merged)
        return LinearModel(shards, head, self._tokenizer, rule, sizing.partitions, entries=entries)


def _split(
    block: ColumnBlock, tokenizer: Tokenizer, features: Features, sizing: Sizing
) -> Iterator[Any]:
    weights, biases = rows.parse(block.table, block.error, tokenizer, features)
    yield from pack_values(weights.split(sizing.partitions), sizing.scratch)
    for bias in biases:
        yield beam.pvalue.TaggedOutput(_BIASES, bias)
    yield sent(_ROWS_ACCOUNT, len(block))


def _merge(
    group: tuple[int, Iterable[Packed[rows.Rows]]], head: Head, features: Features, sizing: Sizing
) -> Iterator[Any]:
    partition, parts = group
    shard = rows.shard_of(map(unpack, parts), head.labels, features)
    yield partition, pack(shard, sizing.scratch)
    biases = 0 if partition else len(head.labels)
    yield received(
        _ROWS_ACCOUNT, len(shard.weights.cells.values) + len(shard.weights.scale) + biases
    )
