"""The parts of a linear classifier, whichever learner made it.

With x the document's features of terms that the model knows, label y scores

    bias[y] + sum over terms t of x[t] * (base[y] + shared[t] + cells[t, y])

Splitting the weight in three keeps Naive Bayes sparse: a term has cells only for the labels that
it was seen with.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out
from transforms.blocks.kernels import kernel
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings


@dataclass(frozen=True)
class FeatureRule:
    """How a term's count in a document becomes its feature.

    Attributes:
      frequency: The count itself, 1, or 1 + ln(count); it is multiplied by the term's `scale`.
      unit_length: Whether the features of known terms are then scaled to Euclidean length 1.
    """

    frequency: Literal["count", "binary", "sublinear"] = "count"
    unit_length: bool = False

    def frequencies(self, counts: Numbers) -> Floats:
        if self.frequency == "binary":
            return np.ones(len(counts))
        if self.frequency == "sublinear":
            frequencies = np.ones(len(counts))
            repeated = np.flatnonzero(counts > 1)
            frequencies[repeated] += np.log(counts.take(repeated))
            return frequencies
        return counts.astype(np.float64)


def _none() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Weights:
    """A row for each of some terms. Columns of `cells` are positions in the head's labels.

    A row that has every label has them in order; `in_label_order` sees to that. `shared` (0) and
    `scale` (1, or for instance an idf) may be empty where every term has that default.
    """

    cells: Sparse
    shared: Floats = field(default_factory=_none)
    scale: Floats = field(default_factory=_none)

    @classmethod
    def concat(cls, parts: Sequence["Weights"]) -> "Weights":
        return cls(
            Sparse.concat([part.cells for part in parts]),
            np.concatenate([part.shared for part in parts]),
            np.concatenate([part.scale for part in parts]),
        )

    def take(self, rows: Numbers) -> "Weights":
        shared, scale = (a.take(rows) if len(a) else a for a in (self.shared, self.scale))
        return Weights(self.cells.take(rows), shared, scale)


@dataclass(frozen=True, eq=False)
class Shard:
    """The weights of the terms that one partition owns."""

    terms: Strings
    weights: Weights
    label_count: int


@dataclass(frozen=True, eq=False)
class Head:
    """What a model has for each label, small enough for every worker to hold.

    Attributes:
      labels: In code-point order, which is the order that breaks ties.
      scores_unseen: Whether terms that the model lacks get the weight `base` rather than none.
    """

    labels: tuple[str, ...]
    bias: Floats
    base: Floats
    scores_unseen: bool = False


def in_label_order(cells: Sparse, label_count: int) -> Sparse:
    """The same cells, with full rows sorted so that the scorer can add them as vectors."""
    columns, values = cells.columns.copy(), cells.values.copy()
    _sort_full_rows(cells.offsets, cells.columns, cells.values, label_count, columns, values)
    return Sparse(cells.offsets, columns, values)


@kernel
def _sort_full_rows(
    offsets: Int64s,
    columns: Int32s,
    values: Numbers,
    label_count: int,
    sorted_columns: Out[Int32s],
    sorted_values: Out[Numbers],
) -> None:
    for row in range(len(offsets) - 1):
        if offsets[row + 1] - offsets[row] == label_count:
            for cell in range(offsets[row], offsets[row + 1]):
                sorted_columns[offsets[row] + columns[cell]] = columns[cell]
                sorted_values[offsets[row] + columns[cell]] = values[cell]
