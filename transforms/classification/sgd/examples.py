"""Turning a shard's hands into what every round reads: features of numbered rows, in order."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out, offsets_from, runs_within
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.kernels import kernel
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification.sgd.dealing import Hand, visiting_order
from transforms.classification.sgd.layout import feature_rule
from transforms.classification.sgd.settings import Sgd

# A round holds this many features at a time, in memory that the allocator hands out again.
_FEATURES_AT_ONCE = 1 << 19


class Examples(NamedTuple):
    """Consecutive documents: their features by row of the shard's layout, and their labels."""

    features: Sparse
    label_offsets: Int64s
    labels: Int32s


class Rows(NamedTuple):
    """Rows of a shard's layout: the biases', and for each row the scale of its term."""

    bias: int
    scale: Floats


def examples_of(
    hands: Iterable[tuple[Hand, Int32s]], rows: Rows, labels: Sequence[str], settings: Sgd
) -> Iterator[Examples]:
    """Each hand comes with the row of each of its terms, or -1 for a term that was left out."""
    label_ids = Dictionary.of(Strings.of(labels))
    parts, labellings, hashes = [], [], []
    for hand, row_of_term in hands:
        counts, given = hand.counts, hand.labelling
        parts.append(Sparse(counts.offsets, row_of_term.take(counts.columns), counts.values))
        positions = label_ids.find(hand.labels).take(given.columns)
        labellings.append(Sparse(given.offsets, positions, given.values))
        hashes.append(hand.hashes)
    counts, labelling = Sparse.concat(parts), Sparse.concat(labellings)
    del parts
    order = visiting_order(np.concatenate(hashes))
    sizes = offsets_from(np.diff(counts.offsets).take(order) + 1)
    for first, stop in runs_within(sizes, _FEATURES_AT_ONCE):
        given = labelling.take(order[first:stop])
        features = _features(counts.take(order[first:stop]), rows, settings)
        yield Examples(features, given.offsets, given.columns)


def _features(counts: Sparse, rows: Rows, settings: Sgd) -> Sparse:
    rule, size = feature_rule(settings), len(counts.columns) + len(counts)
    offsets, columns = np.zeros_like(counts.offsets), np.empty(size, np.int32)
    values = np.empty(size, np.float32)
    documents = (counts.offsets, counts.columns, rule.frequencies(counts.values.astype(np.int64)))
    bias = settings.steps.bias_feature
    _scale(*documents, rows.scale, rule.unit_length, rows.bias, bias, offsets, columns, values)
    return Sparse(offsets, columns[: offsets[-1]], values[: offsets[-1]])


@kernel
def _scale(
    offsets: Int64s,
    rows: Int32s,
    frequencies: Out[Floats],
    scale: Floats,
    unit_length: bool,
    bias_row: int,
    bias_feature: float,
    new_offsets: Out[Int64s],
    new_rows: Out[Int32s],
    features: Out[Numbers],
) -> None:
    filled = 0
    for document in range(len(offsets) - 1):
        squares = 0.0
        for entry in range(offsets[document], offsets[document + 1]):
            if rows[entry] >= 0:
                frequencies[entry] *= scale[rows[entry]]
                squares += frequencies[entry] ** 2
        factor = 1 / np.sqrt(squares) if unit_length else 1.0
        for entry in range(offsets[document], offsets[document + 1]):
            if rows[entry] >= 0:
                new_rows[filled], features[filled] = rows[entry], frequencies[entry] * factor
                filled += 1
        new_rows[filled], features[filled] = bias_row, bias_feature
        filled += 1
        new_offsets[document + 1] = filled
