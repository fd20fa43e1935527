"""Saving a model and reading it back, as steps of a pipeline."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import apache_beam as beam

from transforms.blocks import progress
from transforms.blocks.arrays import size_of
from transforms.blocks.counts import CountTable
from transforms.blocks.ledger import LEDGER, received, sent
from transforms.blocks.parcels import Packed, Reference, unpack
from transforms.blocks.steps import Composite, Gather, flat_map, ungroup
from transforms.classification import naive_bayes, storage_shards
from transforms.classification.linear import FeatureRule, Head, Shard
from transforms.classification.model import LinearModel
from transforms.classification.naive_bayes import LabelTotals, ShardSums
from transforms.classification.settings import NaiveBayes
from transforms.classification.storage_format import (
    KIND,
    LABEL_LEAF,
    ShardFile,
    StoredModel,
    open_model,
    shard_schema,
)
from transforms.classification.storage_shards import LABEL_CODES, Rows
from transforms.classification.strategy import ModelSize
from transforms.classification.training import Counts, NaiveBayesModel, head_from_sums
from transforms.io import folders, writing
from transforms.io.writing import Commit, Destination, ParquetTuning, announce, write_part
from transforms.text.tokenizer import SplitFunction

_SUMS, _SMALL = "sums", "small"
_READ_ACCOUNT, _WRITTEN_ACCOUNT = "shards of the saved model", "shards to save"
_TUNING = ParquetTuning(row_group_rows=1 << 26, dictionary=(LABEL_LEAF,))


@dataclass(frozen=True)
class _StoredShard(Reference[Any]):
    """Stands for a shard until a step needs it, so that it is never copied to scratch."""

    file: ShardFile | None
    labels: tuple[str, ...]
    holds_counts: bool

    def load(self) -> CountTable | Shard:
        convert = storage_shards.counts_from if self.holds_counts else storage_shards.weights_from
        if not self.file:
            return convert([], self.labels, "")
        progress.advance(self.file.entry["memory_bytes"])
        place = folders.join(self.file.folder, self.file.entry["name"])
        return convert(self.file.row_groups(), self.labels, place)


class ReadModel(Composite):
    """The start of a pipeline -> a model for `Classify`. The manifest is read at once.

    Args:
      model: The folder that `WriteModel` or the `train` command wrote.
      tokenizer: The Python function that the model was trained with, if it was.
    """

    def __init__(
        self, model: str | os.PathLike[str] | StoredModel, tokenizer: SplitFunction | None = None
    ) -> None:
        super().__init__()
        self._model = model if isinstance(model, StoredModel) else open_model(model)
        self._tokenizer = self._model.tokenizer(tokenizer)

    def expand(self, begin: Any) -> NaiveBayesModel | LinearModel:
        model, tokenizer = self._model, self._tokenizer
        size = ModelSize(len(model.labels), model.memory_bytes / max(model.terms, 1))
        if model.holds_counts:
            shards, totals, _ = _list_shards(begin, model, storage_shards.totals_of(model))
            return NaiveBayesModel(
                shards, totals, tokenizer, model.naive_bayes, model.partitions, size=size
            )
        shards, head, _ = _list_shards(begin, model, storage_shards.head_of(model))
        rule = storage_shards.rule_of(model)
        return LinearModel(shards, head, tokenizer, rule, model.partitions, size)


@dataclass(eq=False)
class ReadStoredCounts(Composite):
    """The start of a pipeline -> the `Counts` of a saved Naive Bayes model, to add others to."""

    model: StoredModel

    def expand(self, begin: Any) -> Counts:
        self.model.require_counts("be added to")
        totals = storage_shards.totals_of(self.model)
        shards, totals, listed = _list_shards(begin, self.model, totals)
        tables, loaded = shards | "Load" >> flat_map(_load).with_outputs(LEDGER, main="tables")
        return Counts((tables,), (totals,), (listed, loaded))


def _list_shards(begin: Any, model: StoredModel, small: Any) -> tuple[beam.PCollection, ...]:
    """(partition, stand-in) spread over the workers; `small` as an element; ledger entries."""
    files, labels = model.files, model.labels
    shards = [
        _StoredShard(files.get(p), labels, model.holds_counts) for p in range(model.partitions)
    ]
    step = flat_map(_emit, shards, small, keyed=True).with_outputs(_SMALL, LEDGER, main="shards")
    listed, small, entries = begin | "Once" >> beam.Impulse() | "List shards" >> step
    dealt = listed | "Deal" >> beam.GroupByKey() | "Ungroup" >> flat_map(ungroup, keyed=True)
    return dealt, small, entries


def _emit(_: bytes, shards: list[_StoredShard], small: Any) -> Iterator[Any]:
    yield from enumerate(shards)
    yield beam.pvalue.TaggedOutput(_SMALL, small)
    yield sent(_READ_ACCOUNT, len(shards))


def _load(listed: tuple[int, _StoredShard]) -> Iterator[Any]:
    yield listed[1].load()
    yield received(_READ_ACCOUNT, 1)


@dataclass(eq=False)
class WriteModel(Composite):
    """A model -> its manifest, once it is saved. The folder is checked when this is applied.

    Attributes:
      output: A folder that is new or empty or, with `overwrite`, holds an earlier result.
      settings: More for the manifest's settings, such as those of the learner of some weights.
      inputs: The files that the model has counted, from `storage_inputs.identify`.
      rejected: As for `Commit`.
    """

    output: str | os.PathLike[str] | Destination
    overwrite: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[dict[str, Any]] = ()
    rejected: Sequence[beam.PCollection] = ()

    def _extract_input_pvalues(self, model: Any) -> tuple[Any, dict[str, beam.PCollection]]:
        # Beam's hook for an input that is not a PCollection: it lets `model | WriteModel` work.
        if not isinstance(model, NaiveBayesModel | LinearModel):
            raise TypeError(f"WriteModel takes a model, not {type(model).__name__}.")
        return model, {"shards": model.shards}

    def expand(self, model: NaiveBayesModel | LinearModel) -> beam.PCollection:
        destination = self.output
        if not isinstance(destination, Destination):
            destination = writing.claim_output(destination, self.overwrite)
            # Nobody would let go if the pipeline failed. A later job takes the folder over instead.
            writing.release(destination)
        settings = {**self.settings, **model.tokenizer.to_settings()}
        facts = {"partitions": model.partitions, "inputs": list(self.inputs)}
        if isinstance(model, NaiveBayesModel):
            settings |= asdict(model.settings)
            totals = beam.pvalue.AsSingleton(model.totals)
            write = flat_map(_write_counts, destination, totals, model.settings)
            parts, sums, entries = model.shards | "Write shards" >> write.with_outputs(
                _SUMS, LEDGER, main="parts"
            )
            describe = Gather(_describe_counts, model.settings, facts)
            described = (sums, model.totals) | "Describe" >> describe
            checks: tuple[beam.PCollection, ...] = (entries,)
        else:
            write = flat_map(_write_weights, destination, beam.pvalue.AsSingleton(model.head))
            parts, entries = model.shards | "Write shards" >> write.with_outputs(
                LEDGER, main="parts"
            )
            describe = flat_map(_describe_weights, model.rule, facts)
            described, expected = model.head | "Describe" >> describe.with_outputs(
                LEDGER, main="facts"
            )
            checks = (entries, expected)
        return parts | "Commit" >> Commit(
            destination,
            KIND,
            settings,
            shard_schema(isinstance(model, NaiveBayesModel)),
            entries=(*model.entries, *checks),
            rejected=self.rejected,
            extras=(described,),
        )


def _write_rows(rows: Rows, partition: int, destination: Destination) -> list[Any]:
    groups, schema = rows.row_groups(), shard_schema(not rows.per_term, LABEL_CODES)
    size = size_of([rows.terms, rows.cells])
    info = {"partition": partition, "row_groups": len(groups), "memory_bytes": size}
    tables = rows.tables(groups)
    part = write_part(
        destination, partition, tables, schema, tuning=_TUNING, info=info, check_stretches=True
    )
    return announce(part)


def _write_counts(
    counted: tuple[int, Packed[CountTable]],
    destination: Destination,
    totals: LabelTotals,
    settings: NaiveBayes,
) -> Iterator[Any]:
    partition, table = counted[0], unpack(counted[1])
    yield from _write_rows(Rows.of_counts(table), partition, destination)
    _, sums = naive_bayes.derive_shard(table, totals, settings)
    yield beam.pvalue.TaggedOutput(_SUMS, (partition, sums))


def _describe_counts(
    sums: Iterable[tuple[int, ShardSums]],
    gathered: Iterable[LabelTotals],
    settings: NaiveBayes,
    facts: dict[str, Any],
) -> dict[str, Any]:
    totals = next(iter(gathered))
    head = head_from_sums(sums, [totals], settings, facts["partitions"])
    per_label = {
        "documents": totals.document_counts(),
        "unlisted": [totals.unlisted.get(label, 0) for label in totals.labels],
    }
    scoring = storage_shards.head_facts(head, naive_bayes.feature_rule(settings))
    return {"model": {"holds": "counts", **scoring, **per_label, **facts}}


def _write_weights(
    weighted: tuple[int, Packed[Shard]], destination: Destination, head: Head
) -> Iterator[Any]:
    partition, shard = weighted
    yield from _write_rows(Rows.of_weights(unpack(shard), head.labels), partition, destination)
    yield received(_WRITTEN_ACCOUNT, 1)


def _describe_weights(head: Head, rule: FeatureRule, facts: dict[str, Any]) -> Iterator[Any]:
    yield {"model": {"holds": "weights", **storage_shards.head_facts(head, rule), **facts}}
    yield sent(_WRITTEN_ACCOUNT, facts["partitions"])
