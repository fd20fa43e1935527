"""Between a model's arrays and its stored rows, which are checked before kernels see them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Floats, Numbers
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary, stable_hashes
from transforms.blocks.errors import InputError
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification import naive_bayes
from transforms.classification.linear import FeatureRule, Head, Shard, Weights, in_label_order
from transforms.classification.naive_bayes import LabelTotals
from transforms.classification.storage_format import StoredModel, row_group_of, shard_schema

_TERMS_PER_ROW_GROUP = 1 << 14
_CELLS_PER_ROW_GROUP = 1 << 18
LABEL_CODES = pa.dictionary(pa.int32(), pa.string())


class Rows(NamedTuple):
    """A shard of either kind. Columns of `cells` are positions in `labels`."""

    terms: Strings
    labels: Strings
    cells: Sparse
    per_term: Mapping[str, Floats]

    @classmethod
    def of_counts(cls, table: CountTable) -> "Rows":
        return cls(table.terms, table.columns, table.cells, {})

    @classmethod
    def of_weights(cls, shard: Shard, labels: Sequence[str]) -> "Rows":
        weights, size = shard.weights, len(shard.terms)
        per_term = {
            "shared": weights.shared if len(weights.shared) else np.zeros(size),
            "scale": weights.scale if len(weights.scale) else np.ones(size),
        }
        return cls(shard.terms, Strings.of(labels), weights.cells, per_term)

    def row_groups(self) -> list[Numbers]:
        """The rows of each row group."""
        terms, cells = len(self.terms), len(self.cells.values)
        count = math.ceil(max(terms / _TERMS_PER_ROW_GROUP, cells / _CELLS_PER_ROW_GROUP, 1))
        hashes = stable_hashes(self.terms)
        while True:
            order, offsets = group_order(row_group_of(hashes, count), count)
            # An empty group would not be written, and those after it would be misnumbered.
            if count == 1 or np.diff(offsets).all():
                return np.split(order, offsets[1:-1])
            count //= 2

    def tables(self, groups: Iterable[Numbers]) -> Iterator[pa.Table]:
        holds_counts = not self.per_term
        schema, labels = shard_schema(holds_counts, LABEL_CODES), self.labels.to_arrow()
        for rows in groups:
            cells = self.cells.take(rows)
            offsets = _to_arrow(cells.offsets, np.int32)
            codes = pa.DictionaryArray.from_arrays(_to_arrow(cells.columns, np.int32), labels)
            values = _to_arrow(cells.values, np.int64 if holds_counts else np.float64)
            columns = [
                self.terms.take(rows).to_arrow(),
                pa.ListArray.from_arrays(offsets, codes, schema.types[1]),
                pa.ListArray.from_arrays(offsets, values, schema.types[2]),
                *(_to_arrow(column.take(rows), np.float64) for column in self.per_term.values()),
            ]
            yield pa.Table.from_arrays(columns, schema=schema)


def counts_from(tables: Iterable[pa.Table], labels: Sequence[str], place: str) -> CountTable:
    rows = _rows_from(tables, labels, True, place)
    return CountTable(rows.terms, rows.labels, rows.cells)


def weights_from(tables: Iterable[pa.Table], labels: Sequence[str], place: str) -> Shard:
    rows = _rows_from(tables, labels, False, place)
    weights = Weights(in_label_order(rows.cells, len(labels)), **rows.per_term)
    return Shard(rows.terms, weights, len(labels))


def weights_of_terms(model: StoredModel, terms: Iterable[str]) -> Shard:
    """A shard of just those of the terms that the model gives weights to."""
    table = pa.Table.from_pylist(model.look_up(terms), shard_schema(model.holds_counts))
    return weights_in(model, [table.cast(shard_schema(model.holds_counts, LABEL_CODES))])


def weights_in(model: StoredModel, tables: Iterable[pa.Table]) -> Shard:
    """The weights of some of a model's rows, under the settings that it was saved with."""
    source = tables, model.labels
    if not model.holds_counts:
        return weights_from(*source, model.result.folder)
    counts = counts_from(*source, model.result.folder)
    return naive_bayes.derive_shard(counts, totals_of(model), model.naive_bayes)[0]


def head_facts(head: Head, rule: FeatureRule) -> dict[str, Any]:
    return asdict(head) | {"features": asdict(rule)}


def head_of(model: StoredModel) -> Head:
    """For Naive Bayes, the head under the settings that the model was saved with."""
    bias, base = (_per_label(model, name, np.float64) for name in ("bias", "base"))
    return Head(model.labels, bias, base, model.facts["scores_unseen"])


def rule_of(model: StoredModel) -> FeatureRule:
    return FeatureRule(**model.facts["features"])


def totals_of(model: StoredModel) -> LabelTotals:
    documents, unlisted = (
        dict(zip(model.labels, _per_label(model, name, np.int64).tolist(), strict=True))
        for name in ("documents", "unlisted")
    )
    return LabelTotals(documents, {label: count for label, count in unlisted.items() if count})


def _per_label(model: StoredModel, name: str, kind: type) -> Numbers:
    values: Numbers = np.array(model.facts[name], kind)
    if values.shape != (len(model.labels),) or not np.isfinite(values).all():
        raise model.result.damaged(f"`{name}` in its manifest is not one number for each label")
    return values


def _rows_from(
    tables: Iterable[pa.Table], labels: Sequence[str], holds_counts: bool, place: str
) -> Rows:
    def require(condition: Any, fault: str) -> None:
        if not condition:
            raise InputError(f"{place} is damaged: {fault}.")

    schema, known = shard_schema(holds_counts, LABEL_CODES), Dictionary.of(Strings.of(labels))
    no_values = np.zeros(0, np.int64 if holds_counts else np.float64)
    terms, cells = [], [Sparse(np.zeros(1, np.int64), np.zeros(0, np.int32), no_values)]
    per_term: dict[str, list[Floats]] = {name: [np.zeros(0)] for name in schema.names[3:]}
    for table in tables:
        require(table.schema == schema, "it does not have a model's columns")
        for batch in filter(len, table.to_batches()):
            offsets = _to_numpy(batch["labels"].offsets)
            require(np.array_equal(offsets, _to_numpy(batch[2].offsets)), "lists differ in length")
            require(np.diff(offsets).max() <= len(labels), "a term has too many labels")
            codes, values = batch["labels"].values, _to_numpy(batch[2].values)
            positions = known.find(Strings.from_arrow(codes.dictionary))
            require(MISSING not in positions, "it has a label that the manifest lacks")
            require(
                np.all(values > 0 if holds_counts else np.isfinite(values)), "a number is invalid"
            )
            columns = positions.take(_to_numpy(codes.indices))
            whole = Sparse(offsets.astype(np.int64), columns, values)
            cells.append(whole.slice(0, len(batch)))
            terms.append(Strings.from_arrow(batch["term"]))
            for name, parts in per_term.items():
                parts.append(_to_numpy(batch[name]))
    joined = {name: np.concatenate(parts) for name, parts in per_term.items()}
    return Rows(Strings.concat(terms), known.strings, Sparse.concat(cells), joined)


# Arrow's own conversions import pandas where it is installed, which takes longer than they do.
def _to_arrow(values: Numbers, kind: type) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values, kind))
    return pa.Array.from_buffers(pa.from_numpy_dtype(kind), len(values), [None, buffer])


def _to_numpy(values: pa.Array) -> Numbers:
    kind = np.dtype(str(values.type))
    return np.frombuffer(values.buffers()[1] or b"", kind)[values.offset :][: len(values)]
